"""A smooth cost plus a sparsity penalty."""

import math
from collections.abc import Callable
from typing import Any, Literal

from .._utils.arrays import Array
from .._utils.linalg import norm, symmetric_part
from ..manifolds import Sphere, Stiefel
from .penalties import Penalty
from .problem import Problem, Verdict
from .tangent_prox import tangent_prox

_MOST_COLUMNS = 80  # for the proximal step as a test: its memory grows with their fourth power


class CompositeProblem(Problem):
    """Minimize `smooth(x) + penalty(x)` on a Sphere or Stiefel manifold.

    Any step solves it. Its default, `ProximalGradient`, gives exact zeros.

    Parameters
    ----------
    manifold, smooth, gradient
        As the manifold, cost and subgradient of a `Problem`; the cost must be smooth.
    penalty
        `mk.L1(weight)` or `mk.L21(weight)`.
    """

    def __init__(
        self,
        manifold: Any,
        smooth: Callable[[Array], Any],
        penalty: Penalty,
        gradient: Callable[[Array], Array] | Literal[True] | None = None,
        *,
        symmetry: Callable[[Array, Array], Array] | None = None,
    ) -> None:
        self.smooth, self.penalty = Problem(manifold, smooth, gradient), penalty
        super().__init__(self.smooth.manifold, symmetry=symmetry)
        if not isinstance(self.manifold, Sphere | Stiefel):
            raise ValueError(f"CompositeProblem needs Sphere or Stiefel, not {self.manifold}.")
        if not isinstance(penalty, Penalty):
            raise TypeError(f"penalty must be mk.L1(weight) or mk.L21(weight), got {penalty!r}.")

    def cost(self, point: Array) -> float:
        return self.smooth.cost(point) + self.penalty(point)

    def cost_and_gradient(self, point: Array) -> tuple[float, Array]:
        cost, gradient = self.smooth.cost_and_gradient(point)
        return cost + self.penalty(point), gradient + self.penalty.subgradient(point)

    def scales(self, point: Array, gradient: Array) -> tuple[float, float]:
        """The size of the gradients that cancel at a solution, and that of the smooth part's."""
        aside = 0.1 * self.manifold.random_tangent_vector(point, rng=0)
        nearby = self.smooth.cost_and_gradient(self.manifold.retraction(point, aside))[1]
        smooth = max(norm(gradient), norm(nearby))
        return self.penalty.weight * math.sqrt(point.size) + 1e-4 * smooth or 1.0, smooth

    def first_multiplier(self, X: Array, G: Array) -> Array:
        """A guess at the multiplier of XᵀX = I, where the smooth part has the gradient G."""
        return symmetric_part(X.T @ (G + self.penalty.subgradient(X)))

    def certify(self, point: Array) -> Verdict | None:
        """A point is stationary exactly if the proximal step from it is zero."""
        X = point.reshape(len(point), -1)
        if X.shape[1] > _MOST_COLUMNS:
            return None
        G = self.smooth.cost_and_gradient(point)[1].reshape(X.shape)
        t = 1 / self.scales(point, G)[0]
        multiplier = self.first_multiplier(X, G)
        for _ in range(5):  # from a rough multiplier, one call may not finish
            Z, multiplier = tangent_prox(X, G, self.penalty, t, multiplier)
            if (residual := norm(Z - X)) <= 1e-6:
                break
        return Verdict(
            residual <= 1e-6, f"The proximal gradient is {residual:.1g} of its scale.", 2
        )
