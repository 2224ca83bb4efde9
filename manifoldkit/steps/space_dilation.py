"""Shor's r-algorithm (Shor and Zhurbenko, 1971) on a manifold."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from .._utils.arrays import Point, Vector, flatten, unflatten
from .._utils.inputs import check_positive
from .._utils.linalg import norm
from ..objectives.problem import Problem
from .base import Iterate, Step
from .dilation_matrix import DENSE_LIMIT, DilationMatrix
from .lengths import first_length

_MAX_STRIDES = 60


class DilationState(NamedTuple):
    """The subgradient g, the change of variables M, and the stride h in those variables.

    `lowest` is the lowest cost so far, and `idle` the iterations since it was reached.
    """

    subgradient: Vector
    matrix: DilationMatrix
    stride: float
    lowest: float = math.inf
    idle: int = 0


@dataclass(frozen=True)
class SpaceDilation(Step):
    """Subgradient steps in variables that are stretched across every kink that was crossed.

    Each iteration walks along −MMᵀg until the cost turns upward. The jump in the subgradient
    there points across the valley just crossed, and M is contracted in that direction. So narrow
    valleys become wide, and neither the scale nor the conditioning of the cost matters.

    M is a full matrix up to 1,500 unknowns. Beyond, it holds the last 100 contractions at most:
    memory is linear, but a cost that is ill-conditioned in many directions takes long.

    Parameters
    ----------
    first_stride
        By default a good part of the start's size. A short one keeps to the start's own basin.
    """

    first_stride: float | None = None

    max_iter = 30_000

    def __post_init__(self) -> None:
        if self.first_stride is not None:
            check_positive(self.first_stride, "first_stride")

    def init(self, problem: Problem, point: Point, /) -> Iterate[DilationState]:
        manifold = problem.manifold
        cost, g = problem.evaluate(point)
        M = DilationMatrix.identity(flatten(g).size)
        state = DilationState(g, M, self.first_stride or first_length(manifold, point))
        start = Iterate(point, cost, math.nan, state, finished=manifold.dim == 0)
        # A zero subgradient may as well mark a maximum, such as the origin in phase retrieval.
        if manifold.norm(point, g) or start.finished:
            return start
        return replace(start, state=self.restart(problem, start).state)

    def restart(self, problem: Problem, current: Iterate[DilationState]) -> Iterate[DilationState]:
        """Forget M, and look around with a short stride in an arbitrary direction."""
        g = problem.manifold.random_tangent_vector(current.point, rng=0)
        M, h = DilationMatrix.identity(flatten(g).size), 1e-4 * problem.manifold.unit(current.point)
        return Iterate(current.point, current.cost, math.nan, DilationState(g, M, h), n_evals=0)

    def update(
        self, problem: Problem, current: Iterate[DilationState], k: int, /
    ) -> Iterate[DilationState]:
        manifold, x, (g, M, h, lowest, idle) = problem.manifold, current.point, current.state
        u = M.transposed_times(flatten(g))
        d = manifold.projection(x, unflatten(M.times(u / (norm(u) or 1.0)), g))
        size, moved = manifold.norm(x, d), 0.0
        if size == 0:
            return replace(current, change=0.0, n_evals=0, finished=True)

        for strides in range(1, _MAX_STRIDES):
            h = min(h, manifold.max_step / size)
            x, moved = manifold.retraction(x, -h * d), moved + h * size
            cost, g_new = problem.evaluate(x)
            if manifold.inner_product(x, g_new, d) <= 0:
                break
            d = manifold.projection(x, d)
            h *= 1.0 if strides == 1 else 1.3 if strides <= 8 else 2.0
        if cost == current.cost and not manifold.norm(x, g_new):  # flat all around: stay
            return replace(current, change=0.0, n_evals=strides, finished=True)
        # Shrinking after every single stride would stall in high dimensions, where each stride
        # crosses many kinks and the cost still falls.
        if strides == 1 and cost >= current.cost:
            h *= 0.7

        r = M.transposed_times(flatten(g_new - manifold.projection(x, g)))
        if length := norm(r):
            # Mild contraction is fastest on easy problems; a long run needs the strong cure.
            M = M.contracted(r / length, 0.15 if k >= 300 and r.size <= DENSE_LIMIT else 0.5)
        lowest, idle = (cost, 0) if cost < lowest - 1e-15 * abs(cost) else (lowest, idle + 1)
        state = DilationState(g_new, M, h, lowest, idle)
        # At the level of rounding, steps can go on for ever without shrinking.
        return Iterate(x, cost, moved, state, n_evals=strides, finished=idle > 300)
