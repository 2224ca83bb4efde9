"""Shor's r-algorithm (Shor and Zhurbenko, 1971) on a manifold."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from .._utils.arrays import Array, Point
from .._utils.inputs import check_positive
from .._utils.linalg import norm
from ..objectives import Problem
from ..objectives.derivatives import OUT_OF_DOMAIN
from ..objectives.sample import Subgradient
from ..objectives.scales import variable_scales
from .base import Iterate, Step
from .dilation_matrix import DENSE_LIMIT, DilationMatrix

_MAX_STRIDES = 60


class DilationState(NamedTuple):
    """The subgradient g, the change of variables diag(scales)·M, and the stride h in them.

    `lowest` is the lowest cost so far, and `idle` the iterations since it was reached.
    """

    subgradient: Array
    matrix: DilationMatrix
    stride: float
    scales: Any = 1.0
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
        manifold, here = problem.manifold, Subgradient(problem, point)
        M, h = DilationMatrix.identity(here.gradient.size), manifold.typical_step(point)
        state = DilationState(here.gradient, M, self.first_stride or h)
        start = Iterate(point, here.value, math.nan, state, finished=manifold.dim == 0)
        # A zero subgradient may as well mark a maximum, such as the origin in phase retrieval.
        if here.gradient.any() or start.finished:
            return start
        return self.restart(problem, start)

    def restart(self, problem: Problem, current: Iterate[DilationState]) -> Iterate[DilationState]:
        """Reset M to the variables' scales, and look around with a short stride."""
        manifold, x = problem.manifold, current.point
        scales, n_evals = variable_scales(manifold, partial(Subgradient, problem), x)
        g = manifold.coordinates(x).of_tangent(manifold.random_tangent_vector(x, rng=0))
        state = DilationState(g, DilationMatrix.identity(g.size), 1e-4 * manifold.unit(x))
        if scales is not None:
            state = state._replace(subgradient=g / scales, scales=scales)
        return Iterate(x, current.cost, math.nan, state, n_evals=n_evals)

    def update(
        self, problem: Problem, current: Iterate[DilationState], k: int, /
    ) -> Iterate[DilationState]:
        manifold, x, (g, M, h, scales, lowest, idle) = (
            problem.manifold,
            current.point,
            current.state,
        )
        frame, u = manifold.coordinates(x), M.transposed_times(scales * g)
        d = scales * M.times(u / (norm(u) or 1.0))
        tangent = frame.to_tangent(d)
        d = frame.of_tangent(tangent)
        size, moved = norm(d), 0.0
        if not size > 1e-150:  # M has shrunk to nothing
            return replace(current, change=0.0, n_evals=0, finished=True)

        for strides in range(1, _MAX_STRIDES):
            h = min(h, manifold.max_step / size)
            try:
                here = Subgradient(problem, manifold.retraction(x, -h * tangent))
            except OUT_OF_DOMAIN:
                if moved or strides == _MAX_STRIDES - 1:
                    break
                h /= 10
                continue
            x, moved = here.point, moved + h
            if here.gradient @ d <= 0:
                break
            tangent = here.coordinates.to_tangent(d)
            h *= 1.0 if strides == 1 else 1.3 if strides <= 8 else 2.0
        if not moved or (here.value == current.cost and not here.gradient.any()):  # flat: stay
            return replace(current, change=0.0, n_evals=strides, finished=True)
        cost, moved = here.value, moved * norm(d / scales)
        # Shrinking after every single stride would stall in high dimensions, where each stride
        # crosses many kinks and the cost still falls.
        if strides == 1 and cost >= current.cost:
            h *= 0.7

        before = here.coordinates.of_tangent(here.coordinates.to_tangent(g))
        r = M.transposed_times(scales * (here.gradient - before))
        if length := norm(r):
            # Mild contraction is fastest on easy problems; a long run needs the strong cure.
            M = M.contracted(r / length, 0.15 if k >= 300 and r.size <= DENSE_LIMIT else 0.5)
        lowest, idle = (cost, 0) if cost < lowest - 1e-15 * abs(cost) else (lowest, idle + 1)
        state = DilationState(here.gradient, M, h, scales, lowest, idle)
        # At the level of rounding, steps can go on for ever without shrinking.
        return Iterate(x, cost, moved, state, n_evals=strides, finished=idle > 300)
