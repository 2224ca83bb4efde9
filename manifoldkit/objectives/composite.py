"""A smooth cost plus a sparsity penalty."""

from collections.abc import Callable
from typing import Any, Literal

from .._utils.arrays import Array
from ..manifolds import Sphere, Stiefel
from .penalties import Penalty
from .problem import Problem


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
