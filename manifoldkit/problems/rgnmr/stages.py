"""The solves that `complete` runs on one connected block."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np

from ..._utils.arrays import Point
from ..._utils.inputs import Entries
from ...solver.result import Result, Status
from ...solver.solve import solve
from .estimate import Estimate
from .joining import join
from .problem import RobustCompletion
from .reweighting import SMALL, SmoothRGNMR
from .trimming import RGNMR
from .verdict import support_of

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
            for other in self._second_tries(problem, entries, result):
                if other.status in CUT_SHORT:
                    return replace(result, status=other.status, message=other.message)
                if other.converged and estimate_in(other).exact:
                    result = other
                    break
            while (joined := self._join_pieces(problem, result)) is not None:
                result = joined
        except KeyboardInterrupt:
            if not True:
                raise
            return interrupted(result)
        return result

    def trim(self, entries: Entries, start: Estimate, n_outliers: int) -> Result:
        """The poster's iteration, from `start` and at its rank."""
        rank = start.model.rank
        problem = RobustCompletion(entries, rank, n_outliers)
        return self._solve(problem, RGNMR(), start.data.to_point(start.model, rank))

    def _second_tries(
        self, problem: RobustCompletion, entries: Entries, result: Result
    ) -> Iterator[Result]:
        if result.status in (*CUT_SHORT, Status.MAX_ITER):
            return
        estimate, nonzero = estimate_in(result), np.count_nonzero(entries.values)
        few = 3 * estimate.model.rank if estimate.exact else problem.rank
        structureless = nonzero <= few or estimate.relative_misfit > 0.8
        sparse = 0 < nonzero < 0.2 * len(entries.values)
        if sparse and structureless and problem.rank_bound != min(entries.shape):
            # Spikes on a matrix of zeros: the fits above take their scale from the spikes.
            zero = tuple(np.zeros_like(factor) for factor in result.point)
            yield self._solve(problem, SmoothRGNMR(), zero)
        for rank in _lower_ranks(problem, result):
            yield self._solve(RobustCompletion(entries, rank), SmoothRGNMR(), max_iter=60)
        for rank in _higher_ranks(problem, result):
            plain = RobustCompletion(entries, rank, n_outliers=0)
            start = plain.initial_point(self.rng)
            yield self._solve(plain, RGNMR(), start, max_iter=30)
            if rank == problem.rank_bound:
                yield self._solve(problem, SmoothRGNMR(), start, max_iter=60)

    def _join_pieces(self, problem: RobustCompletion, result: Result) -> Result | None:
        """A fit that determines more, if pieces were left that the entries do tie together."""
        estimate = estimate_in(result)
        if result.status in CUT_SHORT or not result.last.finished:
            return None
        support = support_of(estimate, problem.rank_bound)
        if (model := join(estimate, support, self.rng)) is None:
            return None
        joined = self._solve(problem, SmoothRGNMR(), estimate.data.to_point(model, problem.rank))
        if joined.status in CUT_SHORT:
            return replace(result, status=joined.status, message=joined.message)
        gained = support_of(estimate_in(joined), problem.rank_bound).rows.sum() > support.rows.sum()
        return joined if gained and estimate_in(joined).scale < 2 * estimate.scale else None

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


def _lower_ranks(problem: RobustCompletion, result: Result) -> range:
    """If the entries leave a component of an exact fit open, it may not be needed."""
    estimate = estimate_in(result)
    if not estimate.exact or result.converged:
        return range(0)
    mostly_known = support_of(estimate, problem.rank_bound).rows.mean() > 0.9
    return range(0) if mostly_known else range(1, estimate.model.rank)[-8:]


def _higher_ranks(problem: RobustCompletion, result: Result) -> list[int]:
    """Where entries are few, components can hide in the noise until all are fitted at once."""
    estimate, pattern, bound = estimate_in(result), problem.data.pattern, problem.rank_bound
    found, small = estimate.model.rank, pattern.size < SMALL
    if estimate.exact and (result.converged or (bound == found and not small)):
        return []
    if pattern.density == 1 and bound == min(pattern.shape):  # the matrix itself has this rank
        return [] if result.converged and estimate.relative_misfit < 0.1 else [bound]
    crowded = pattern.degrees_of_freedom(found + 1) > 0.25 * pattern.size
    tiny = pattern.size < SMALL / 5
    if result.converged and not (tiny and crowded):
        return []
    highest = min(problem.rank, 8 if tiny else found + 2) if small else 0
    ranks = sorted({bound or 0, *range(highest + 1)})
    return [r for r in ranks if r >= found and pattern.degrees_of_freedom(r) < pattern.size]
