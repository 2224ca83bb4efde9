"""One run from one start: descend, check, and restart for as long as that helps."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

from .._utils.arrays import Point
from ..objectives import Problem, Verdict
from ..steps import Iterate, Step
from .budget import Budget
from .loop import descend
from .monitor import Monitor
from .result import Result, Status
from .stationarity import RADIUS, TOLERANCE, check_stationarity


@dataclass(frozen=True)
class Run:
    """The checked arguments of `solve`, ready to be applied to any start."""

    problem: Problem
    max_iter: int
    tol: float
    budget: Budget
    record: Mapping[str, Callable[[Point], Any]]
    verify: bool

    def from_start(self, step: Step, start: Point) -> Result:
        began, status, verdict = perf_counter(), Status.INTERRUPTED, Verdict(False, "")
        log = Monitor(self.record, self.budget.progress, self.max_iter)
        log.see(step.init(self.problem, start))
        with log, self.budget:
            status, verdict = self._descend_and_judge(step, log)
        answer = self._answer(step, log)
        return Result(
            point=answer.point,
            cost=float(answer.cost),
            status=status,
            message=self._message(status, verdict),
            n_iter=log.n_iter,
            n_evals=log.n_evals,
            history=log.history(),
            time=perf_counter() - began,
            last=log.last,
        )

    def _descend_and_judge(self, step: Step, log: Monitor) -> tuple[Status, Verdict]:
        current, stalled_at, retried = log.last, math.inf, False
        while True:
            status = descend(self.problem, step, current, self.tol, self.budget, log)
            if not self.verify or status not in (Status.UNCHECKED, Status.MAX_ITER):
                return status, Verdict(False, "")
            answer = self._answer(step, log)
            improved = answer.cost < stalled_at - 1e-13 * abs(answer.cost)
            hopeful = improved or (answer is not log.last and not retried)
            stalled = replace(log.last, point=answer.point, cost=answer.cost)
            hopeful &= status is Status.UNCHECKED and step.restart.__qualname__ != "Step.restart"
            verdict = self._judge(step, answer, strict=hopeful)
            log.n_evals += verdict.n_evals
            if verdict.converged:
                return Status.CONVERGED, verdict
            if not (hopeful and (again := step.restart(self.problem, stalled))):
                return status if status is Status.MAX_ITER else Status.STALLED, verdict
            current, stalled_at, retried = again, answer.cost, not improved
            log.n_evals += current.n_evals

    def _answer(self, step: Step, log: Monitor) -> Iterate[Any]:
        return log.last if _judges_itself(step) else log.best()

    def _judge(self, step: Step, answer: Iterate[Any], strict: bool) -> Verdict:
        if _judges_itself(step) and (verdict := step.judge(self.problem, answer)):
            return verdict
        if verdict := self.problem.certify(answer.point):
            return verdict
        radius, tol = (RADIUS / 1000, TOLERANCE / 1000) if strict else (RADIUS, TOLERANCE)
        radius = max(radius, 10 * self.tol)
        return check_stationarity(self.problem, answer.point, radius=radius, tol=tol).verdict

    def _message(self, status: Status, verdict: Verdict) -> str:
        sentences = {
            Status.CONVERGED: ["Converged.", verdict.reason],
            Status.STALLED: ["Stalled at a point that is not stationary.", verdict.reason],
            Status.MAX_ITER: [
                f"Not converged within max_iter={self.max_iter}.",
                verdict.reason,
                "Raise max_iter, or carry on with x0=result.point.",
            ],
            Status.UNCHECKED: ["The steps vanished. With verify=False the point was not checked."],
        }
        return " ".join(filter(None, sentences.get(status, [self.budget.message])))


def _judges_itself(step: Any) -> bool:
    return step.judge.__qualname__ not in ("Step.judge", "Relay.judge")
