"""The named solves of a one-call function, and what Ctrl-C does to them."""

from dataclasses import replace
from time import perf_counter
from typing import Any

from .._utils.arrays import Point
from ..objectives.problem import Problem
from ..solver.result import Result, Status
from ..solver.solve import solve


class Stages:
    """Runs solves one after another and keeps their results.

    Use it in a `with` block. Ctrl-C, during a solve or between two, then leaves that block and
    sets `interrupted`, so that the caller can return what it has.
    """

    def __init__(self) -> None:
        self.results: dict[str, Result] = {}
        self.interrupted = False
        self._began = perf_counter()

    def __enter__(self) -> "Stages":
        return self

    def __exit__(self, kind: Any, *_: Any) -> bool:
        caught = kind is KeyboardInterrupt and True
        self.interrupted |= caught
        return caught

    def run(self, name: str, problem: Problem, step: Any, start: Point, **options: Any) -> Result:
        """Solve without a warning, and by default without a verdict."""
        options.setdefault("verify", False)
        if n_before := sum(key.startswith(name) for key in self.results):
            name = f"{name} {n_before + 1}"
        result = self.results[name] = solve(problem, step, start, warn=False, **options)
        if result.status is Status.INTERRUPTED:
            raise KeyboardInterrupt
        return result

    def conclude(self, result: Result, point: Point) -> Result:
        """`result` as the outcome of all the stages. It warns if that is not convergence."""
        n_evals = sum(stage.n_evals for stage in self.results.values())
        result = replace(result, point=point, n_evals=n_evals, time=perf_counter() - self._began)
        if self.interrupted:
            message = "Interrupted. This is the best fit so far, unchecked."
            result = replace(result, status=Status.INTERRUPTED, message=message)
        result.warn()
        return result
