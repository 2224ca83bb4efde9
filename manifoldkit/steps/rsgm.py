"""The Riemannian subgradient method (Zhu, Ding, Tsakiris, Robinson and Vidal, 2019)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from .._utils.arrays import Point, Vector
from ..objectives.problem import Problem
from .base import Iterate, Step
from .schedules import Course, Geometric, Halving, Schedule, as_schedule


class RSGMState(NamedTuple):
    """The Riemannian subgradient at the iterate, and what the schedule may know."""

    subgradient: Vector
    course: Course


@dataclass(frozen=True)
class RSGM(Step):
    """Step against a subgradient, then return to the manifold: B ← retract(B − μₖ·G(B)).

    Parameters
    ----------
    schedule
        The step sizes μₖ. The default, `Halving`, needs no tuning.
    normalize
        Whether to use G/‖G‖ for G. Then μₖ is the step's length, and the cost's scale does not
        matter. False gives the method of the poster and of its theorem.
    """

    schedule: Schedule | Callable[[int], float] | None = None
    normalize: bool = True

    def __post_init__(self) -> None:
        rule = Halving() if self.schedule is None else as_schedule(self.schedule)
        object.__setattr__(self, "schedule", rule)

    def init(self, problem: Problem, point: Point, /) -> Iterate[RSGMState]:
        cost, G = problem.evaluate(point)
        size = problem.manifold.norm(point, G)
        course = Course.at_start(problem.manifold, point, cost, *self._slope_and_stride(size))
        finished = course.slope == 0 or problem.manifold.dim == 0
        metrics = {"step_size": math.nan, "subgradient_norm": size}
        return Iterate(point, cost, math.nan, RSGMState(G, course), metrics, finished=finished)

    def update(
        self, problem: Problem, current: Iterate[RSGMState], k: int, /
    ) -> Iterate[RSGMState]:
        B, (G, course) = current.point, current.state

        mu = as_schedule(self.schedule)(k, course)
        B = problem.manifold.retraction(B, -mu * (G / course.slope if self.normalize else G))
        cost, G = problem.evaluate(B)

        size, length = problem.manifold.norm(B, G), mu * course.stride
        course = course.after(length, cost, *self._slope_and_stride(size))
        metrics = {"step_size": mu, "subgradient_norm": size}
        return Iterate(B, cost, length, RSGMState(G, course), metrics, finished=course.slope == 0)

    def advice(self, last: Iterate[RSGMState]) -> str:
        if isinstance(self.schedule, Geometric):
            return "The steps shrank too fast: raise mu0 or beta, or use the default step."
        return "Use the default step, which copes with narrow valleys."

    def _slope_and_stride(self, size: float) -> tuple[float, float]:
        return (size, 1.0) if self.normalize else (size * size, size)
