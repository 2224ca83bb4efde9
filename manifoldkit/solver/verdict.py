"""The one meaning of converged: stationary for the problem that was stated.

The evidence is the step's multipliers if it has any, else the problem's own certificate, else the
hull of the subgradients nearby.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..objectives import Problem, Verdict
from ..objectives.constraints import Indicator
from ..objectives.derivatives import OUT_OF_DOMAIN
from ..objectives.trace import Trace
from ..steps import Iterate
from .kinks import on_kinks
from .optimality import Optimality
from .plateau import look_around
from .result import Status
from .stationarity import RADIUS, TOLERANCE, check_stationarity


@dataclass(frozen=True)
class Finding:
    """What a check found: `CONVERGED`, `STALLED` or `INFEASIBLE`, and the evidence.

    `slack` is the cost that the check cannot resolve. A `provisional` failure came from a
    stricter test than convergence asks for; an `inconclusive` one from a test that does not apply.
    At a `flat` point, all gradients nearby are zero. `details` go into the result.
    """

    status: Status
    reason: str = ""
    n_evals: int = 0
    residual: float = math.nan
    slack: float = 0.0
    provisional: bool = False
    inconclusive: bool = False
    flat: bool = False
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def converged(self) -> bool:
        return self.status is Status.CONVERGED

    def revised(self, verdict: Verdict) -> "Finding":
        """This finding, overruled by `verdict`."""
        status = Status.CONVERGED if verdict.converged else Status.STALLED
        n_evals = self.n_evals + verdict.n_evals
        return replace(self, status=status, reason=verdict.reason, n_evals=n_evals)


_UNDEFINED = Finding(
    Status.STALLED, "The cost is not defined all around it, so no test applies.", inconclusive=True
)


def judge(problem: Problem, answer: Iterate[Any], tol: float, strict: bool = False) -> Finding:
    """Check `answer`. `strict` sharpens the hull's test, which a narrow valley can deceive."""
    finding = _UNDEFINED
    if answer.slopes is not None:
        with suppress(*OUT_OF_DOMAIN):
            finding = _by_multipliers(problem, answer, tol)
    if finding.inconclusive and not problem.constraints:
        with suppress(*OUT_OF_DOMAIN):
            if certificate := problem.certify(answer.point):
                return Finding(Status.UNCHECKED).revised(certificate)
            finding = _by_hull(problem, answer, tol, strict)
    if finding.flat and finding.converged:
        return finding.revised(look_around(problem, answer.point, answer.cost))
    return finding


def _by_hull(problem: Problem, answer: Iterate[Any], tol: float, strict: bool) -> Finding:
    factor = 1e-3 if strict else 1.0
    radius = max(factor * RADIUS, 10 * tol)
    check = check_stationarity(problem, answer.point, radius=radius, tol=factor * TOLERANCE)
    finding = Finding(
        Status.CONVERGED if check else Status.STALLED,
        check.evidence,
        check.n_evals,
        check.measure,
        provisional=strict and not check,
        flat=check.flat,
    )
    with suppress(*OUT_OF_DOMAIN):
        if check and problem.readable_cost and Trace(problem, answer.point).has_atoms:
            kinks = _describe(Optimality(problem, answer.point, {}), TOLERANCE, 1e-6)["kinks"]
            return replace(finding, details={"kinks": kinks})
    return finding


def _by_multipliers(problem: Problem, answer: Iterate[Any], aim: float) -> Finding:
    check, tol = Optimality(problem, answer.point, answer.slopes or {}), max(TOLERANCE, 10 * aim)
    details = _describe(check, tol, margin=min(max(10 * check.residual, 1e-8), 1e-5))
    status, reason = Status.STALLED, f"The optimality conditions are off by {check.residual:.1g}."
    if check.residual <= tol and not check.explains_the_cost(100 * max(aim, 1e-12)):
        reason = "Some terms of the cost are taken to be on their kinks, but are not small in it."
    elif check.residual <= tol:
        status = Status.CONVERGED
        reason = f"The optimality conditions hold to {check.residual:.1g}."
    elif not details["feasible"]:
        reason = f"A constraint is violated by {details['violation']:.2g}."
        if check.constraints_conflict():
            status = Status.INFEASIBLE
    return Finding(
        status,
        reason,
        check.n_evals,
        check.residual,
        slack=tol * check.cost_scale,
        flat=check.flat,
        inconclusive=status is Status.STALLED and (check.has_a_cusp or not check.slopes),
        details=details,
    )


def _describe(check: Optimality, tol: float, margin: float) -> dict[str, Any]:
    """The fields of a `Result` that tell about constraints and kinks."""
    trace = check.trace
    kinks = {key: on_kinks(each, margin * check.sizes[key]) for key, each in trace.atoms.items()}
    return {
        "violation": max(
            (float(v.max(initial=0)) for v in trace.violations().values()), default=0.0
        ),
        "feasible": bool(check.infeasibility <= tol),
        "multipliers": tuple(0.0 - check.slopes[key] for key in trace.constraints),
        "active": tuple(kinks.pop(key) for key in trace.constraints),
        "kinks": tuple(kinks.values()),
    }


def unchecked(problem: Problem, answer: Iterate[Any]) -> Finding:
    """What is known of a point that is returned without a check: whether it is feasible."""
    if not problem.constraints:
        return Finding(Status.UNCHECKED)
    values = [np.asarray(each.values(answer.point)) for each in problem.constraints]
    violations = [abs(c.indicator.project(z)) for c, z in zip(problem.constraints, values)]
    slopes = answer.slopes or {}
    details: dict[str, Any] = {
        "violation": max(float(np.max(each, initial=0.0)) for each in violations),
        "feasible": answer.infeasibility <= TOLERANCE,
        "multipliers": tuple(0.0 - u for key, u in slopes.items() if key[0] is Indicator),
    }
    reason = f"A constraint is violated by {details['violation']:.2g}."
    return Finding(Status.UNCHECKED, "" if details["feasible"] else reason, details=details)
