"""The subgradient method on a few samples at a time."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Point, Seed
from .._utils.inputs import check_count
from ..objectives import FiniteSum
from .base import Iterate, Step
from .schedules import Course, Halving, Schedule, as_schedule


class MinibatchState(NamedTuple):
    """The typical norm of a batch's subgradient, and what the schedule may know."""

    typical_norm: float
    course: Course


@dataclass(frozen=True)
class MinibatchRSGM(Step):
    """RSGM on a `FiniteSum`. One iteration is one pass through the shuffled samples.

    All the steps of a pass are divided by one number, the typical norm of a batch's subgradient.
    Dividing each by its own norm would reweight the batches, and move the minimizer.

    Parameters
    ----------
    batch_size
        The samples in a step. By default a twentieth of them, but at least 32.
    schedule
        The typical length of a step in pass k. The default needs no tuning.
    rng
        Seeds the shuffling. By default the `rng` of `solve` does.
    """

    batch_size: int | None = None
    schedule: Schedule | Callable[[int], float] | None = None
    rng: Seed = None

    max_iter = 2000

    def __post_init__(self) -> None:
        if self.batch_size is not None:
            check_count(self.batch_size, "batch_size")
        if self.schedule is not None:
            as_schedule(self.schedule)

    def seeded(self, rng: np.random.Generator) -> "MinibatchRSGM":
        return replace(self, rng=np.random.default_rng(rng if self.rng is None else self.rng))

    def init(self, problem: FiniteSum, point: Point, /) -> Iterate[MinibatchState]:
        if not isinstance(problem, FiniteSum):
            raise TypeError("MinibatchRSGM needs the samples: use mk.FiniteSum(manifold, loss, X).")
        _, typical = self._one_pass(problem, point, 0.0)
        cost = problem.cost(point)
        course = Course.at_start(problem.manifold, point, cost, typical, 1.0)
        return Iterate(point, cost, math.nan, MinibatchState(typical, course), {}, 2, typical == 0)

    def update(
        self, problem: FiniteSum, current: Iterate[MinibatchState], k: int, /
    ) -> Iterate[MinibatchState]:
        typical, course = current.state
        rule = self.schedule or Halving(patience=max(3, 30 // self._n_batches(problem)))
        length = as_schedule(rule)(k, course)
        point, typical = self._one_pass(problem, current.point, length / typical)
        cost = problem.cost(point)
        state = MinibatchState(typical, course.after(length, cost, typical, 1.0))
        return Iterate(point, cost, length, state, {"step_size": length}, 2, typical == 0)

    def _n_batches(self, problem: FiniteSum) -> int:
        n = problem.n_samples
        return math.ceil(n / (self.batch_size or max(32, n // 20)))

    def _one_pass(self, problem: FiniteSum, point: Point, mu: float) -> tuple[Point, float]:
        manifold, n = problem.manifold, problem.n_samples
        count, norms = self._n_batches(problem), []
        for rows in np.array_split(np.random.default_rng(self.rng).permutation(n), count):
            G = problem.batch(rows).subgradient(point)
            norms.append(manifold.norm(point, G))
            point = manifold.retraction(point, -mu * G)
        return point, math.hypot(*norms) / math.sqrt(count)
