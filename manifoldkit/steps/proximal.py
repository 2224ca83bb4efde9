"""The manifold proximal gradient method, ManPG (Chen, Ma, So and Zhang, 2020)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Array
from .._utils.linalg import norm, polar
from ..limits import require_memory
from ..manifolds.stiefel import symmetric_part
from ..objectives import CompositeProblem
from ..objectives.derivatives import require_finite
from .base import Iterate, Step, Verdict
from .tangent_prox import tangent_prox


class ProximalState(NamedTuple):
    """What `ProximalGradient` carries from one iteration to the next."""

    gradient: Array  # of the smooth part
    previous: tuple[Array, Array]  # the point and its gradient, one iteration back
    run_up: int  # iterations since the momentum was last dropped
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
        X, penalty = point.reshape(len(point), -1), problem.penalty
        require_memory(24 * X.shape[1] ** 4, f"ProximalGradient with {X.shape[1]} columns")
        cost, G = _evaluate(problem, X)
        aside = 0.1 * problem.manifold.random_tangent_vector(point, rng=0)
        typical = max(
            norm(G), norm(_evaluate(problem, problem.manifold.retraction(point, aside))[1])
        )
        scale = penalty.weight * math.sqrt(X.size) + 1e-4 * typical or 1.0
        multiplier = symmetric_part(X.T @ (G + penalty.subgradient(X)))
        state = ProximalState(G, (X, G), 0, 1 / (scale + typical), multiplier, scale)
        return Iterate(point, cost, math.nan, state, n_evals=2)

    def update(
        self, problem: CompositeProblem, current: Iterate[ProximalState], k: int, /
    ) -> Iterate[ProximalState]:
        G, (X_old, G_old), run_up, t, multiplier, scale = current.state
        X = current.point.reshape(G.shape)
        for n_evals in range(1, 50):  # noqa: B007
            momentum = run_up / (run_up + 3)
            # Extrapolating the gradient too saves an evaluation, and is exact for a quadratic.
            Y, G_Y = polar(X + momentum * (X - X_old)), G + momentum * (G - G_old)
            Z, multiplier = tangent_prox(Y, G_Y, problem.penalty, t, multiplier)
            X_new = polar(Z)
            X_new[(Z == 0) & (np.abs(X_new) < 1e-13)] = 0.0  # rounding must not blur the zeros
            cost, G_new = _evaluate(problem, X_new)
            if cost <= current.cost + 1e-14 * (abs(cost) + scale):
                break
            run_up, t = 0, t if run_up else t / 2

        S = X_new - Y
        length, bend = norm(S), np.vdot(S, G_new - G_Y - S @ multiplier)
        residual = length / (t * scale)
        t = (
            min(0.7 * t, length**2 / bend)
            if t * bend > 1.2 * length**2
            else min(1.1 * t, 1e3 / scale)
        )
        run_up = 0 if np.vdot(S, X_new - X) < 0 else run_up + 1
        state = ProximalState(G_new, (X, G), run_up, t, multiplier, scale)
        point, metrics = X_new.reshape(current.point.shape), {"residual": residual}
        return Iterate(point, cost, length, state, metrics, n_evals, finished=residual < 1e-9)

    def judge(self, problem: CompositeProblem, final: Iterate[ProximalState]) -> Verdict:
        """A point is stationary exactly if the proximal step from it is zero."""
        state = final.state
        X, t = final.point.reshape(state.gradient.shape), 1 / state.scale
        residual = norm(
            tangent_prox(X, state.gradient, problem.penalty, t, state.multiplier)[0] - X
        )
        return Verdict(residual <= 1e-6, f"The proximal gradient is {residual:.1g} of its scale.")


def _evaluate(problem: CompositeProblem, X: Array) -> tuple[float, Array]:
    """The whole cost, and the gradient of its smooth part."""
    cost, gradient = problem.smooth.cost_and_gradient(X.reshape(problem.manifold.shape))
    require_finite(cost, gradient)
    return cost + problem.penalty(X), gradient.reshape(X.shape)
