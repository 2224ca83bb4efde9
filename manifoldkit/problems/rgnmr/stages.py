"""The solves that `complete` runs on one connected block."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np

from ...arrays import Point
from ...inputs import Entries
from ...result import Result, Status
from ...solver import solve
from .estimate import Estimate
from .problem import RobustCompletion
from .reweighting import SMALL, SmoothRGNMR
from .trimming import RGNMR

CUT_SHORT = (Status.MAX_TIME, Status.STOPPED, Status.INTERRUPTED)


def estimate_in(result: Result) -> Estimate:
    """The estimate that either step ended with."""
    return result.last.state.estimate


@dataclass
class Stages:
    """Runs solves under one clock and one source of randomness, and counts their work."""

    rng: np.random.Generator
    max_time: float | None = None
    options: dict[str, Any] = field(default_factory=dict)
    began: float = field(default_factory=perf_counter)
    n_evals: int = 0

    def reweight(self, entries: Entries, rank: int | None) -> Result:
        """Smooth weights; and where they may have missed an exact fit, other ways to one."""
        problem = RobustCompletion(entries, rank and min(rank, *entries.shape))
        result = self._solve(problem, SmoothRGNMR())
        try:
            for rival, step in _second_tries(problem, entries, result):
                start = rival.initial_point(self.rng, full_rank=True)
                other = self._solve(rival, step, start, max_iter=60)
                if other.status in CUT_SHORT:
                    return replace(result, status=other.status, message=other.message)
                if other.converged and estimate_in(other).exact:
                    return other
        except KeyboardInterrupt:
            return interrupted(result)
        return result

    def trim(self, entries: Entries, start: Estimate, n_outliers: int) -> Result:
        """The poster's iteration, from `start` and at its rank."""
        rank = start.model.rank
        problem = RobustCompletion(entries, rank, n_outliers)
        return self._solve(problem, RGNMR(), start.data.to_point(start.model, rank))

    def _solve(self, problem: Any, step: Any, start: Point = None, **defaults: Any) -> Result:
        options = defaults | self.options
        if self.max_time is not None:
            options["max_time"] = max(self.max_time - (perf_counter() - self.began), 0.0)
        result = solve(problem, step, start, rng=self.rng, warn=False, **options)
        self.n_evals += result.n_evals
        if result.status is Status.MAX_TIME:
            return replace(result, message=f"Stopped at max_time={self.max_time:g} s. Raise it.")
        return result


def interrupted(result: Result) -> Result:
    """`result`, when Ctrl-C came between two solves."""
    return replace(
        result, status=Status.INTERRUPTED, message="Interrupted. This is the fit so far."
    )


def _second_tries(
    problem: RobustCompletion, entries: Entries, result: Result
) -> Iterator[tuple[RobustCompletion, SmoothRGNMR]]:
    """In a small matrix, a component can hide among the noise until all are fitted at once."""
    estimate, pattern = estimate_in(result), problem.data.pattern
    small = pattern.size < SMALL
    if result.status in CUT_SHORT or (estimate.exact and result.converged):
        return
    if estimate.exact and not small and problem.rank_bound in (None, estimate.model.rank):
        return
    if pattern.density == 1 and problem.rank_bound == min(pattern.shape):
        if not (result.converged and estimate.relative_misfit < 0.1):
            yield problem, SmoothRGNMR(robust=False)  # the matrix itself has this rank
        return
    crowded = pattern.degrees_of_freedom(estimate.model.rank + 1) > 0.25 * pattern.size
    if result.converged and not (small and crowded):
        return
    ranks = {problem.rank_bound, *range(1, min(problem.rank, 8) + 1 if small else 0)}
    for rank in sorted(filter(None, ranks)):
        if rank >= estimate.model.rank and pattern.degrees_of_freedom(rank) < pattern.size:
            rival = RobustCompletion(entries, rank)
            yield rival, SmoothRGNMR(robust=False)
            if rank == problem.rank_bound:
                yield rival, SmoothRGNMR()
