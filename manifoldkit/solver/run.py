"""One run from one start: descend, check, and restart for as long as that helps."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from .._utils.arrays import Point
from ..objectives import Problem
from ..objectives.derivatives import OUT_OF_DOMAIN
from ..steps import Iterate, Step
from .advice import atom_advice
from .budget import Budget
from .loop import descend
from .monitor import Monitor
from .result import Result, Status
from .verdict import Finding, judge, unchecked

_FRUITLESS_RESTARTS = 2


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
        log = Monitor(self.record, self.budget.progress, self.max_iter)
        status, checked = Status.INTERRUPTED, None
        with np.errstate(all="ignore"):  # what is computed is tested
            log.see(step.init(self.problem, start))
            with log, self.budget:
                status, checked = self._settle(step, log)
            answer, finding = checked or (log.best(), unchecked(self.problem, log.best()))
            message = self._message(status, finding, step, log)
        return Result(
            point=answer.point,
            cost=float(answer.cost),
            status=status,
            message=message,
            n_iter=log.n_iter,
            n_evals=log.n_evals,
            history=log.history(),
            time=perf_counter() - log.began,
            last=log.last,
            residual=finding.residual,
            **finding.details,
        )

    def _settle(
        self, step: Step, log: Monitor
    ) -> tuple[Status, tuple[Iterate[Any], Finding] | None]:
        current: Iterate[Any] | None = log.last
        lowest_cost, lowest_residual, fruitless = math.inf, math.inf, 0
        while current:
            status = descend(self.problem, step, current, self.tol, self.budget, log)
            if not self.verify or status not in (Status.UNCHECKED, Status.MAX_ITER):
                return status, None
            answer, finding = self._examine(step, log, strict=status is Status.UNCHECKED)
            if finding.status is not Status.STALLED or status is Status.MAX_ITER:
                break
            gained = answer.cost < lowest_cost - 1e-13 * abs(answer.cost)
            fruitless = 0 if gained or finding.residual < lowest_residual / 2 else fruitless + 1
            lowest_cost = min(lowest_cost, answer.cost)
            lowest_residual = min(lowest_residual, finding.residual)
            current = self._restart(step, answer, log) if fruitless < _FRUITLESS_RESTARTS else None
        if finding.provisional or not (
            finding.converged or answer is log.best() or answer.infeasibility
        ):
            answer, finding = log.best(), self._judge(step, log.best(), log)
        if finding.status is Status.STALLED and status is Status.MAX_ITER:
            return status, (answer, finding)
        return finding.status, (answer, finding)

    def _restart(self, step: Step, answer: Iterate[Any], log: Monitor) -> Iterate[Any] | None:
        try:
            fresh = step.restart(self.problem, answer.with_state(log.last.state))
        except OUT_OF_DOMAIN:  # such as √z at z = 0
            return None
        log.n_evals += fresh.n_evals if fresh else 0
        return fresh

    def _examine(self, step: Step, log: Monitor, strict: bool) -> tuple[Iterate[Any], Finding]:
        """The iterate to return or to go on from, and what the check says of it."""
        if log.last.slopes is not None:  # such a method does not lower the cost at every step
            finding = self._judge(step, log.last, log)
            if not finding.converged or log.best(finding.slack) is log.last:
                return log.last, finding
            lower = self._judge(step, log.best(), log, strict)
            if lower.details.get("feasible", True):
                return log.best(), lower
            log.forget_best()  # it seemed feasible only in the units of the start
            return log.last, finding
        return log.best(), self._judge(step, log.best(), log, strict)

    def _judge(
        self, step: Step, answer: Iterate[Any], log: Monitor, strict: bool = False
    ) -> Finding:
        finding = judge(self.problem, answer, self.tol, strict)
        if finding.converged and (own := step.judge(self.problem, log.last)) and not own.converged:
            finding = finding.revised(own)
        log.n_evals += finding.n_evals
        return finding

    def _message(self, status: Status, finding: Finding, step: Step, log: Monitor) -> str:
        sentences = {
            Status.CONVERGED: ["Converged.", finding.reason],
            Status.STALLED: [
                "Stalled at a point that is not stationary.",
                finding.reason,
                "Steps led to where the cost or its subgradient is not finite." * log.left_domain,
                step.advice(log.last) if status is Status.STALLED else "",
            ],
            Status.INFEASIBLE: [
                "The constraints cannot be met near here.",
                finding.reason,
                "No small move lessens that. Check the constraints, or try other starts.",
            ],
            Status.MAX_ITER: [
                f"Not converged within max_iter={self.max_iter}.",
                finding.reason,
                "Raise max_iter, or carry on with x0=result.point.",
            ],
            Status.UNCHECKED: ["The steps vanished. With verify=False the point was not checked."],
        }.get(status, [self.budget.message, finding.reason])
        failed = status in (Status.STALLED, Status.MAX_ITER, Status.MAX_TIME)
        if self.verify and (failed or (status is Status.CONVERGED and log.n_evals > 3000)):
            sentences.append(atom_advice(self.problem, log.best().point))
        return " ".join(filter(None, sentences))
