"""The loop itself: one run from one start, and the judgement of where it ended."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

from .arrays import Point
from .monitor import Monitor
from .problem import Problem
from .result import Result, Status
from .stationarity import RADIUS, TOLERANCE, check_stationarity
from .step import Iterate, Step, Verdict

catches_interrupts = ContextVar("catches_interrupts", default=True)


def iterates(
    problem: Problem, step: Step[Any, Any], current: Iterate[Any], first_k: int = 0
) -> Iterator[Iterate[Any]]:
    """The iterates after `current`, until the step is finished."""
    for k in itertools.count(first_k):
        if current.finished:
            return
        current = step.update(problem, current, k)
        yield current


@dataclass(frozen=True)
class Run:
    """The checked arguments of `solve`, ready to be applied to any start."""

    problem: Problem
    step: Any  # a Step, perhaps with some of the optional hooks
    max_iter: int
    tol: float
    max_time: float
    began: float
    record: Mapping[str, Callable[[Point], Any]]
    callback: Callable[[Iterate[Any]], Any] | None
    progress: bool | None
    verify: bool

    def from_start(self, start: Point) -> Result:
        began, verdict = perf_counter(), Verdict(False, "")
        monitor = Monitor(self.record, self.progress, self.max_iter)
        try:
            monitor.see(self.step.init(self.problem, start))
            status, verdict = self._descend_and_judge(monitor)
        except KeyboardInterrupt:
            if monitor.n_iter < 0 or not catches_interrupts.get():
                raise
            status = Status.INTERRUPTED
        finally:
            monitor.close()
        answer = self._answer(monitor)
        return Result(
            point=answer.point,
            cost=float(answer.cost),
            status=status,
            message=self._message(status, verdict),
            n_iter=monitor.n_iter,
            n_evals=monitor.n_evals,
            history=monitor.history(),
            time=perf_counter() - began,
            last=monitor.last,
        )

    def _descend_and_judge(self, monitor: Monitor) -> tuple[Status, Verdict]:
        current, stalled_at, retried = monitor.last, math.inf, False
        while True:
            status = self._descend(monitor, current)
            if not self.verify or status not in (Status.UNCHECKED, Status.MAX_ITER):
                return status, Verdict(False, "")
            answer = self._answer(monitor)
            improved = answer.cost < stalled_at - 1e-13 * abs(answer.cost)
            # A restart that left for a worse basin has not yet tried the answer's own.
            hopeful = improved or (answer is not monitor.last and not retried)
            can_restart = hopeful and status is Status.UNCHECKED and hasattr(self.step, "restart")
            # While restarts still help, a stricter check makes them win the last digits,
            # and keeps the floor of a very narrow valley from passing for its end.
            verdict = self._judge(answer, strict=can_restart)
            monitor.n_evals += verdict.n_evals
            if verdict.converged:
                return Status.CONVERGED, verdict
            if status is Status.MAX_ITER:
                return status, verdict
            if not can_restart:
                return Status.STALLED, verdict
            stalled = replace(monitor.last, point=answer.point, cost=answer.cost)
            current = self.step.restart(self.problem, stalled)
            stalled_at, retried = answer.cost, not improved
            monitor.n_evals += current.n_evals

    def _descend(self, monitor: Monitor, current: Iterate[Any]) -> Status:
        """Step until something ends the run. UNCHECKED means that it ended by itself."""
        stream = iterates(self.problem, self.step, current, monitor.n_iter)
        while not current.finished:
            if monitor.n_iter >= self.max_iter:
                return Status.MAX_ITER
            if perf_counter() - self.began >= self.max_time:
                return Status.MAX_TIME
            current = next(stream)
            monitor.see(current)
            if self.callback and self.callback(current):
                return Status.STOPPED
            if self._vanished(current):
                break
        return Status.UNCHECKED

    def _vanished(self, current: Iterate[Any]) -> bool:
        if getattr(self.step, "relative_change", False):
            return current.change <= self.tol
        return current.change <= self.tol * self.problem.manifold.unit(current.point)

    def _answer(self, monitor: Monitor) -> Iterate[Any]:
        return monitor.last if hasattr(self.step, "judge") else monitor.best()

    def _judge(self, answer: Iterate[Any], strict: bool) -> Verdict:
        if hasattr(self.step, "judge"):
            return self.step.judge(self.problem, answer)
        radius, tol = (RADIUS / 1000, TOLERANCE / 1000) if strict else (RADIUS, TOLERANCE)
        radius = max(radius, 10 * self.tol)
        return check_stationarity(self.problem, answer.point, radius=radius, tol=tol).verdict

    def _message(self, status: Status, verdict: Verdict) -> str:
        carry_on = "or carry on with x0=result.point."
        stall_advice = "" if hasattr(self.step, "judge") else _STALL_ADVICE
        sentences = {
            Status.CONVERGED: ["Converged.", verdict.reason],
            Status.STALLED: ["Stalled short of a solution.", verdict.reason, stall_advice],
            Status.MAX_ITER: [
                f"Not converged within max_iter={self.max_iter}.",
                verdict.reason,
                f"Raise max_iter, {carry_on}",
            ],
            Status.MAX_TIME: [f"Stopped at max_time={self.max_time:g} s. Raise it, {carry_on}"],
            Status.STOPPED: ["Stopped by the callback. The point was not checked."],
            Status.INTERRUPTED: ["Interrupted. This is the best point so far, unchecked."],
            Status.UNCHECKED: ["The steps vanished. With verify=False the point was not checked."],
        }
        return " ".join(filter(None, sentences[status]))


_STALL_ADVICE = (
    "The steps vanished at a point that is not stationary. Let them shrink more slowly (a larger "
    "beta or mu0, a smaller tol), or carry on with mk.solve(problem, x0=result.point)."
)
