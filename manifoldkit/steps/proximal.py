"""The manifold proximal gradient method, ManPG (Chen, Ma, So and Zhang, 2020)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Array
from .._utils.linalg import norm, polar
from ..limits import require_memory
from ..objectives import CompositeProblem
from ..objectives.derivatives import require_finite
from ..objectives.tangent_prox import tangent_prox
from .base import Iterate, Step


class ProximalState(NamedTuple):
    """What `ProximalGradient` carries from one iteration to the next."""

    gradient: Array  # of the smooth part
    previous: tuple[Array, Array]  # the point and its gradient, one iteration back
    momentum_count: int  # iterations since the momentum was last dropped
    t: float
    multiplier: Array
    scale: float  # of the gradients that must cancel at a solution


@dataclass(frozen=True)
class ProximalGradient(Step):
    """A gradient step on the smooth part, a proximal step on the penalty, and a retraction.

    It solves a `CompositeProblem` with nothing to tune. The step size t follows the curvature that
    the steps meet. Nesterov's momentum speeds up ill-conditioned costs, and is dropped whenever it
    points uphill, so the cost never rises.
    """

    max_iter = 50_000

    def init(self, problem: CompositeProblem, point: Array, /) -> Iterate[ProximalState]:
        if not isinstance(problem, CompositeProblem):
            raise TypeError(
                "ProximalGradient needs the penalty apart from the smooth cost: use "
                "mk.CompositeProblem(manifold, smooth, mk.L1(weight))."
            )
        X = point.reshape(len(point), -1)
        require_memory(24 * X.shape[1] ** 4, f"ProximalGradient with {X.shape[1]} columns")
        cost, G = _evaluate(problem, X)
        scale, smooth = problem.scales(point, G)
        t, multiplier = 1 / (scale + smooth), problem.first_multiplier(X, G)
        state = ProximalState(G, (X, G), 0, t, multiplier, scale)
        return Iterate(point, cost, math.nan, state, n_evals=2)

    def update(
        self, problem: CompositeProblem, current: Iterate[ProximalState], k: int, /
    ) -> Iterate[ProximalState]:
        G, (X_old, G_old), momentum_count, t, multiplier, scale = current.state
        X = current.point.reshape(G.shape)
        for n_evals in range(1, 50):  # noqa: B007
            momentum = momentum_count / (momentum_count + 3)
            # Extrapolating the gradient too saves an evaluation, and is exact for a quadratic.
            Y, G_Y = polar(X + momentum * (X - X_old)), G + momentum * (G - G_old)
            Z, multiplier = tangent_prox(Y, G_Y, problem.penalty, t, multiplier)
            X_new = polar(Z)
            X_new[(Z == 0) & (np.abs(X_new) < 1e-13)] = 0.0  # rounding must not blur the zeros
            cost, G_new = _evaluate(problem, X_new)
            if cost <= current.cost + 1e-14 * (abs(cost) + scale):
                break
            momentum_count, t = 0, t if momentum_count else t / 2

        S = X_new - Y
        length, bend = norm(S), np.vdot(S, G_new - G_Y - S @ multiplier)
        residual = length / (t * scale)
        t = (
            min(0.7 * t, length**2 / bend)
            if t * bend > 1.2 * length**2
            else min(1.1 * t, 1e3 / scale)
        )
        momentum_count = 0 if np.vdot(S, X_new - X) < 0 else momentum_count + 1
        state = ProximalState(G_new, (X, G), momentum_count, t, multiplier, scale)
        point, metrics = X_new.reshape(current.point.shape), {"residual": residual}
        return Iterate(point, cost, length, state, metrics, n_evals, finished=residual < 1e-9)


def _evaluate(problem: CompositeProblem, X: Array) -> tuple[float, Array]:
    """The whole cost, and the gradient of its smooth part."""
    cost, gradient = problem.smooth.cost_and_gradient(X.reshape(problem.manifold.shape))
    require_finite(cost, gradient)
    return cost + problem.penalty(X), gradient.reshape(X.shape)
