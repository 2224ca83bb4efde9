"""One loop for every problem and every step."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from operator import call
from time import perf_counter
from typing import Any

import numpy as np

from .._utils.arrays import Point, Seed
from .._utils.inputs import check_count, check_positive
from .._utils.parallel import as_completed
from ..objectives import CompositeProblem, Problem, as_problem
from ..objectives.mistakes import catch_mistakes
from ..steps import Auto, ProximalGradient
from ..steps.base import Iterate, Step, as_step
from .budget import Budget
from .result import Result, Status
from .run import Run

_SMALL = 28  # the dimension of O(8)


def iterate(
    problem: Any, step: Any = None, x0: Point = None, *, rng: Seed = None
) -> Iterator[Iterate[Any]]:
    """Yield the start and then every iterate, until the step is finished or you break off.

    Nothing is checked on the way or at the end. The arguments are those of `solve`.
    """
    problem, generator = as_problem(problem), np.random.default_rng(rng)
    step = as_step(_choose_step(problem, step).seeded(generator))
    with np.errstate(all="ignore"):
        return _iterates(problem, step, step.init(problem, _first_start(problem, x0, generator)))


def _iterates(problem: Problem, step: Step, current: Iterate[Any]) -> Iterator[Iterate[Any]]:
    for k in itertools.count():
        yield current
        if current.finished:
            return
        with np.errstate(all="ignore"):  # steps test what they compute
            current = step.update(problem, current, k)


def solve(
    problem: Any,
    step: Any = None,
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
    n_jobs: int = 1,
    verify: bool = True,
    warn: bool = True,
    budget: Budget | None = None,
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
        The run ends when a step moves less than `tol * manifold.unit(point)`; or, for
        `AugmentedLagrangian`, when its residual is below `tol`. A large value also widens the
        stationarity check, to ten times that.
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
        The number of starts; all but the first are random. The lowest feasible cost wins. By
        default one; but four on O(n) up to n = 8, where sign flips make local minima.
    n_jobs
        How many starts run at once, through joblib; −1 uses all cores. The result is the same.
    verify
        False skips the checks at the start and at the end, and the warning. Such a run is never
        called converged.
    warn
        Whether a run that did not converge issues a `ConvergenceWarning`.
    budget
        For a function that solves several times: a shared `max_time`, `callback` and `progress`.
        The warning is then left to `budget.conclude`.

    Returns
    -------
    Result
        Also after Ctrl-C, with the best point so far.
    """
    shared, budget = budget is not None, budget or Budget(max_time, callback, progress)
    began, problem, generator = perf_counter(), as_problem(problem), np.random.default_rng(rng)
    step = _choose_step(problem, step)
    run = Run(
        problem,
        max_iter=check_count(step.max_iter if max_iter is None else max_iter, "max_iter", 0),
        tol=check_positive(tol, "tol", or_zero=True),
        budget=budget,
        record=_check_record(record or {}),
        verify=verify,
    )
    starts = list(_starts(problem, x0, n_starts, generator))
    # Each start has randomness of its own, so that the order in which they run does not matter.
    seeds = generator.integers(2**63, size=len(starts)) if len(starts) > 1 else [generator]
    steps = [as_step(step.seeded(np.random.default_rng(seed))) for seed in seeds]
    n_evals = catch_mistakes(problem, starts[0]) if verify and not problem.trusted else 0
    results = _run_all(run, steps, starts, n_jobs)
    result = replace(
        _winner(results, budget),
        n_evals=n_evals + sum(each.n_evals for each in results),
        time=perf_counter() - began,
        starts=tuple(results) if len(results) > 1 else (),
    )
    budget.n_evals += result.n_evals
    if warn and verify and not shared:
        result.warn()
    return result


def _choose_step(problem: Problem, step: Any) -> Step:
    if step is None:
        composite = isinstance(problem, CompositeProblem)
        step = problem.default_step() or (ProximalGradient() if composite else Auto())
    chosen = as_step(step)
    if problem.constraints and not chosen.handles_constraints:
        raise ValueError(
            f"{type(step).__name__} cannot handle constraints. Leave out the step, or use "
            "mk.AugmentedLagrangian()."
        )
    return chosen


def _run_all(run: Run, steps: list[Step], starts: list[Point], n_jobs: int) -> list[Result]:
    """The results of the starts, in their order, as far as the budget lasts."""
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, int | np.integer) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a positive integer, or -1 for all cores; got {n_jobs!r}.")
    calls = [partial(_numbered, i, run, *each) for i, each in enumerate(zip(steps, starts))]
    parallel = n_jobs != 1 and len(calls) > 1
    if parallel and run.budget.callback:
        raise ValueError("A callback cannot see starts in other processes. Use n_jobs=1.")
    results: dict[int, Result] = {}
    with run.budget:
        for number, result in as_completed(calls, n_jobs) if parallel else map(call, calls):
            results[number] = result
            if run.budget.spent():
                break
    return [results[i] for i in sorted(results)] or [calls[0]()[1]]


def _numbered(number: int, run: Run, step: Step, start: Point) -> tuple[int, Result]:
    return number, run.from_start(step, start)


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
        """A start in each other component, unless the cost is symmetric and would only repeat."""
        others = manifold.other_components(start) if problem.search_components else []
        if not others or problem.constraints or manifold.dim <= _SMALL:
            return others
        return [other for other in others if problem.cost(other) != problem.cost(start)]

    first = _first_start(problem, x0, rng)
    others = elsewhere(first) if x0 is None else []
    if count is None:
        count = 4 if others and manifold.dim <= _SMALL else 1
    count = check_count(count, "n_starts")
    yield from [first, *others]
    for _ in range(count - 1):
        start = manifold.random_point(rng)
        yield from [start, *elsewhere(start)]


def _winner(results: list[Result], budget: Budget) -> Result:
    """The lowest feasible cost, with ties going to a run that converged."""
    feasible = [result for result in results if result.feasible]
    best = min(feasible, key=lambda r: r.cost, default=min(results, key=lambda r: r.violation))
    # A run that was not finished may gain this much from a constraint that it barely meets.
    margin = (1e-6 if best.violation else 1e-12) * abs(best.cost)
    tied = [r for r in feasible if r.converged and r.cost <= best.cost + margin]
    best = min(tied, key=lambda result: result.cost, default=best)
    if budget.ended in (Status.STOPPED, Status.INTERRUPTED):
        return replace(best, status=budget.ended, message=budget.message)
    return best
