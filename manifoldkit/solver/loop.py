"""The loop: take steps until something ends them."""

from typing import Any

from ..objectives import Problem
from ..objectives.derivatives import OUT_OF_DOMAIN
from ..steps import Iterate, Step
from .budget import Budget
from .monitor import Monitor
from .result import Status


def descend(
    problem: Problem, step: Step, current: Iterate[Any], tol: float, budget: Budget, log: Monitor
) -> Status:
    """Step on from `current`, and say why that ended. `UNCHECKED` means: by itself.

    Nothing here decides whether the end is a solution. That is the job of `verdict.judge`.
    """
    while not current.finished:
        if status := budget.spent():
            return status
        if log.n_iter >= log.max_iter:
            return Status.MAX_ITER
        try:
            current = step.update(problem, current, log.n_iter)
            log.see(current)
        except OUT_OF_DOMAIN:  # the step went too far, but the best point so far stands
            log.left_domain = True
            break
        budget.show(current)
        if step.vanished(problem, current, tol):
            break
    return budget.ended or Status.UNCHECKED
