"""The Riemannian subgradient method (Zhu, Ding, Tsakiris, Robinson and Vidal, 2019)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ..arrays import Point, Vector
from ..problem import Problem
from ..step import Iterate
from .lengths import first_length
from .schedules import Course, Halving, Schedule, as_schedule


class RSGMState(NamedTuple):
    """The Riemannian subgradient at the iterate, and what the schedule may know."""

    subgradient: Vector
    course: Course


@dataclass(frozen=True)
class RSGM:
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
        length = first_length(problem.manifold, point)
        before = Course(-math.inf, math.inf, 0, 0.0, 0.0, length, problem.manifold.max_step)
        return self._arrive(problem, point, before, math.nan)

    def update(
        self, problem: Problem, current: Iterate[RSGMState], k: int, /
    ) -> Iterate[RSGMState]:
        B, (G, course) = current.point, current.state
        mu = as_schedule(self.schedule)(k, course)
        direction = G / course.slope if self.normalize else G
        B = problem.manifold.retraction(B, -mu * direction)
        return self._arrive(problem, B, course, mu)

    def _arrive(
        self, problem: Problem, point: Point, course: Course, mu: float
    ) -> Iterate[RSGMState]:
        manifold = problem.manifold
        cost, subgradient = problem.evaluate(point)
        size, length = manifold.norm(point, subgradient), mu * course.stride
        slope, stride = (size, 1.0) if self.normalize else (size * size, size)
        if math.isnan(mu):
            course = course._replace(cost=cost, slope=slope, stride=stride)
        else:
            course = course.after(length, cost, slope, stride)
        metrics = {"step_size": mu, "subgradient_norm": size}
        finished = slope == 0 or manifold.dim == 0
        state = RSGMState(subgradient, course)
        return Iterate(point, cost, length, state, metrics, finished=finished)
