"""One loop for every problem and every step."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

from .arrays import Point, Seed
from .inputs import check_count, check_positive
from .mistakes import catch_mistakes
from .problem import Problem, as_problem
from .result import Result, Status
from .run import Run, iterates
from .step import Iterate, Step
from .steps import Auto

_MAX_ITER = 10_000
_ENDS_ALL_STARTS = (Status.STOPPED, Status.INTERRUPTED, Status.MAX_TIME)


def iterate(
    problem: Any, step: Step[Any, Any] | None = None, x0: Point = None, *, rng: Seed = None
) -> Iterator[Iterate[Any]]:
    """Yield the start and then every iterate, until the step is finished or you break off.

    Nothing is checked on the way or at the end. The arguments are those of `solve`.
    """
    problem, generator = as_problem(problem), np.random.default_rng(rng)
    step = _choose_step(problem, step, generator)
    start = step.init(problem, _first_start(problem, x0, generator))
    return itertools.chain([start], iterates(problem, step, start))


def solve(
    problem: Any,
    step: Step[Any, Any] | None = None,
    x0: Point = None,
    *,
    max_iter: int | None = None,
    tol: float = 1e-12,
    max_time: float | None = None,
    record: Mapping[str, Callable[[Point], Any]] | None = None,
    callback: Callable[[Iterate[Any]], Any] | None = None,
    progress: bool | None = None,
    rng: Seed = None,
    n_starts: int | None = None,
    verify: bool = True,
    warn: bool = True,
) -> Result:
    """Minimize `problem`, and check whether that worked.

    Parameters
    ----------
    problem
        A `Problem`, or a `pymanopt.Problem`.
    step
        How to move. By default the problem's own step, or else `Auto`.
    x0
        The start. By default the problem's own, or else a random point; on O(n), one in each of
        its two components.
    max_iter
        The most steps from each start. By default the step's own budget (30,000 for `Auto`), or
        else 10,000.
    tol
        The run ends when a step moves less than `tol * manifold.unit(point)`. Above 1e-8, it
        also widens the stationarity check to ten times that.
    max_time
        The most seconds for all starts together.
    record
        Functions of the point, by name. Their values go into `result.history`.
    callback
        Called with each `Iterate` after the start. A true value stops the solve.
    progress
        Whether to show a progress bar. By default it appears after two seconds, unless the
        output goes to a file.
    rng
        A seed or a `Generator`, for random starts and steps.
    n_starts
        The number of starts; all but the first are random. The lowest cost wins. By default
        one; but four on O(n) up to n = 8, where sign flips make local minima and starts are cheap.
    verify
        False skips the checks at the start and at the end, and the warning. Such a run is never
        called converged.
    warn
        Whether a run that did not converge issues a `ConvergenceWarning`.

    Returns
    -------
    Result
        Also after Ctrl-C, with the best point so far.
    """
    began, generator = perf_counter(), np.random.default_rng(rng)
    problem = as_problem(problem)
    step = _choose_step(problem, step, generator)
    if max_iter is None:
        max_iter = getattr(step, "max_iter", _MAX_ITER)
    if max_time not in (None, math.inf):
        check_positive(max_time, "max_time", or_zero=True)
    run = Run(
        problem,
        step,
        max_iter=check_count(max_iter, "max_iter", 0),
        tol=check_positive(tol, "tol", or_zero=True),
        max_time=math.inf if max_time is None else max_time,
        began=began,
        record=_check_record(record or {}),
        callback=callback,
        progress=progress if progress is None else bool(progress),
        verify=verify,
    )
    starts = _starts(problem, x0, n_starts, generator)
    first = next(starts)
    n_evals = catch_mistakes(problem, first) if verify and not problem.trusted else 0
    results: list[Result] = []
    for start in itertools.chain([first], starts):
        results.append(run.from_start(start))
        if results[-1].status in _ENDS_ALL_STARTS:
            break
    result = replace(
        _winner(results),
        n_evals=n_evals + sum(each.n_evals for each in results),
        time=perf_counter() - began,
        starts=tuple(results) if len(results) > 1 else (),
    )
    if warn and verify:
        result.warn()
    return result


def _choose_step(problem: Problem, step: Any, rng: np.random.Generator) -> Step[Any, Any]:
    if step is None:
        step = problem.default_step() or Auto()
    if isinstance(step, type) or not (hasattr(step, "init") and hasattr(step, "update")):
        raise TypeError(
            f"step must be an object with init and update, such as mk.RSGM() or "
            f"mk.RSGM(mk.Geometric(0.1, 0.9)); got {type(step).__name__}. Pass a start as x0=."
        )
    return step.seeded(rng) if hasattr(step, "seeded") else step


def _check_record(record: Any) -> Mapping[str, Callable[[Point], Any]]:
    if not isinstance(record, Mapping) or not all(map(callable, record.values())):
        raise TypeError('record must map names to functions, as in {"error": lambda x: ...}.')
    if taken := {"cost", "change"} & set(record):
        raise ValueError(f"The history has {taken.pop()!r} already: record under another name.")
    return record


def _first_start(problem: Problem, x0: Point, rng: np.random.Generator) -> Point:
    return problem.initial_point(rng) if x0 is None else problem.manifold.check_point(x0, "x0")


def _starts(
    problem: Problem, x0: Point, count: int | None, rng: np.random.Generator
) -> Iterator[Point]:
    manifold = problem.manifold

    def elsewhere(start: Point) -> list[Point]:
        return manifold.other_components(start) if problem.search_components else []

    first = _first_start(problem, x0, rng)
    others = elsewhere(first) if x0 is None else []
    if count is None:
        count = 4 if others and manifold.dim <= 28 else 1
    count = check_count(count, "n_starts")
    yield from [first, *others]
    for _ in range(count - 1):
        start = manifold.random_point(rng)
        yield from [start, *elsewhere(start)]


def _winner(results: list[Result]) -> Result:
    """The lowest cost, with ties going to a run that converged."""
    best = min(results, key=lambda result: result.cost)
    tied = [r for r in results if r.converged and r.cost <= best.cost + 1e-12 * abs(best.cost)]
    best = min(tied, key=lambda result: result.cost, default=best)
    if results[-1].status in (Status.STOPPED, Status.INTERRUPTED):
        return replace(best, status=results[-1].status, message=results[-1].message)
    return best
