"""The default step for DPCP: descend until the inliers show, then fit them exactly."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from ...arrays import Array
from ...stationarity import check_stationarity
from ...step import Iterate, Verdict
from ...steps import RSGM, Geometric, SpaceDilation
from .exact_fit import exact_fit, is_stationary
from .irls import IRLS

if TYPE_CHECKING:
    from .problem import DPCP

_QUICK = RSGM(Geometric(0.25, 0.75))
_END_OF_RSGM, _END_OF_IRLS = 20, 80


class Leg(NamedTuple):
    """The step in charge and its own iterate. Once an exact fit is proved, there is neither."""

    step: Any
    iterate: Any


@dataclass(frozen=True)
class Pursuit:
    """RSGM with a few tries at an exact fit; if none succeeds, as under noise, slower steps.

    Subgradient steps gain a digit in eight passes, but two digits are enough to tell the inliers
    from the rest, and least squares on those gains all the others at once. Such a fit is taken
    only if it lowers the cost and is proved stationary. What follows RSGM is `IRLS` if there
    are several normals, and in the end `SpaceDilation`.
    """

    def init(self, problem: "DPCP", point: Array, /) -> Iterate[Leg]:
        return _led_by(_QUICK, _QUICK.init(problem, point))

    def update(self, problem: "DPCP", current: Iterate[Leg], k: int, /) -> Iterate[Leg]:
        step, before = current.state
        if k == _END_OF_RSGM or (k == _END_OF_IRLS and isinstance(step, IRLS)):
            # With several normals, a noisy minimum is smooth, and that suits IRLS.
            step = IRLS() if k < _END_OF_IRLS and problem.side.codim > 1 else SpaceDilation()
            before = step.init(problem, before.point)
        after = _led_by(step, step.update(problem, before, k))
        if not (k in (5, 9, 14, 19) or k % 40 == 0 < k):
            return after
        point, distances, n_evals = exact_fit(problem, after.point, error=after.change)
        n_evals += after.n_evals
        if point is not None:
            cost = problem.unit * float(distances.sum())
            if cost <= after.cost and is_stationary(problem, point, distances):
                change = float(problem.manifold.chordal_distance(point, current.point))
                return Iterate(point, cost, change, Leg(None, None), {}, n_evals + 1, finished=True)
        return replace(after, n_evals=n_evals)

    def judge(self, problem: "DPCP", last: Iterate[Leg], /) -> Verdict:
        if last.state.step is None:
            return Verdict(
                True, "The samples on the subspace have subgradients that cancel the rest."
            )
        check = check_stationarity(problem, last.point)
        return Verdict(check.stationary, check.evidence, check.n_evals)


def _led_by(step: Any, own: Iterate[Any]) -> Iterate[Leg]:
    return Iterate(own.point, own.cost, own.change, Leg(step, own), {}, own.n_evals, own.finished)
