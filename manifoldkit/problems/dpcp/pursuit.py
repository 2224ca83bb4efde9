"""The default step for DPCP: descend until the inliers show, then fit them exactly."""

from dataclasses import replace
from typing import Any

from ...objectives import Verdict
from ...solver.stationarity import check_stationarity
from ...steps import RSGM, Geometric, Iterate, SpaceDilation
from ...steps.relay import Relay, Stage
from .exact_fit import exact_fit, is_stationary
from .irls import IRLS

_PROVED = Verdict(True, "The samples on the subspace have subgradients that cancel the rest.")


class Pursuit(Relay):
    """RSGM with a few tries at an exact fit; if none succeeds, as under noise, slower steps.

    Subgradient steps gain a digit in eight passes, but one or two are enough to tell the inliers
    from the rest, and least squares on those gains all the others at once. Such a fit is taken
    only if it lowers the cost and is proved stationary.
    """

    @classmethod
    def for_codim(cls, codim: int) -> "Pursuit":
        """With several normals a noisy minimum is smooth, and that suits IRLS."""
        quick = RSGM(Geometric(0.25, 0.75))
        if codim == 1:
            return cls((quick, SpaceDilation()), turns=(20,))
        return cls((quick, IRLS(), SpaceDilation()), turns=(20, 100))

    def update(self, problem: Any, current: Iterate[Stage], k: int, /) -> Iterate[Any]:
        after = super().update(problem, current, k)
        if after.finished or not (k in (5, 9, 14, 19) or k % 40 == 39):
            return after
        point, distances, passes = exact_fit(problem, after.point, error=after.change)
        cost, n_evals = problem.unit * float(distances.sum()), after.n_evals + passes
        if point is None or cost > after.cost or not is_stationary(problem, point, distances):
            return replace(after, n_evals=n_evals)
        change = float(problem.manifold.chordal_distance(point, current.point))
        return Iterate(point, cost, change, _PROVED, {}, n_evals + 1, finished=True)

    def vanished(self, problem: Any, current: Iterate[Any], tol: float) -> bool:
        return current.finished or super().vanished(problem, current, tol)

    def restart(self, problem: Any, current: Iterate[Any]) -> Any:
        return None if current.state is _PROVED else super().restart(problem, current)

    def judge(self, problem: Any, last: Iterate[Any]) -> Verdict:
        return _PROVED if last.state is _PROVED else check_stationarity(problem, last.point).verdict
