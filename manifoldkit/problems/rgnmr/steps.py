"""The steps: the poster's `RGNMR`, its smooth form, and the sweeps for the model with noise."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._utils.arrays import Point
from ..._utils.linalg import norm
from ...steps import Iterate, Relay, Step
from .estimate import Estimate, Factors
from .gauss_newton import correction_under, moved_by
from .model import AT_REST, Posterior
from .search import Search
from .trimming import Trimmed

STATIONARY = 1e-10
"""`SmoothRGNMR` ends when a step would lower the cost by less than this share of it."""


@dataclass(frozen=True)
class RGNMR(Step):
    """The iteration of Vaknin Laufer and Nadler, for a problem with ``n_outliers`` = k.

    With Λ the entries under suspicion, each step takes the pair of least norm in

        (U′, V′) = argmin ‖U·V′ᵀ + U′·Vᵀ − U·Vᵀ − X‖ over Ω ∖ Λ,

    and makes Λ the k largest residuals of that linearized estimate L. The point is the rank-r
    projection of L. Of the start, only the spans and the largest singular value matter.

    One thing is added: Λ leaves every row and column its r best entries.
    """

    max_iter = 100
    relative_change = True

    def init(self, problem: Any, point: Point, /) -> Iterate[Trimmed]:
        if problem.n_outliers is None:
            raise ValueError(
                "RGNMR needs RobustCompletion(X, rank, n_outliers=k). Without k, use SmoothRGNMR."
            )
        state = Trimmed.start(problem.data, problem.estimate_at(point).model, problem.n_outliers)
        return _iterate(problem, state.estimate, 1.0, state, {"churn": 0}, False)

    def update(self, problem: Any, current: Iterate[Trimmed], k: int, /) -> Iterate[Trimmed]:
        state = current.state.advance(problem.n_outliers)
        size = math.sqrt(problem.data.pattern.density) * norm(state.linearized.values)
        change = norm(state.residual - current.state.residual) / (size or 1.0)
        return _iterate(
            problem, state.estimate, change, state, {"churn": state.churn}, state.at_rest
        )

    def advice(self, last: Iterate[Any]) -> str:
        return "If the rank or n_outliers is a guess, leave it out: complete(X) finds both."


class SmoothRGNMR(Relay):
    """Gauss–Newton steps under smooth weights, with the scale and the rank found on the way.

    Each step solves RGNMR's linearized least squares with weights 1 / (τ² + residual²) in place of
    a set of outliers. τ follows the median residual down, to zero on exact data and to the noise
    otherwise. A ridge in proportion to τ² steadies lines with few entries, and vanishes with τ.

    The rank starts at the number of components that stand out of the data. When progress slows,
    it rises by those that stand out of the residual, up to the problem's rank. So small singular
    values are met at their own scale, and a bound that is too high costs nothing. Rows and columns
    that are stuck on their outliers are refitted. If the fit is not exact by then, the last steps
    take their weights from the problem's cost, until that is stationary.

    Parameters
    ----------
    seed
        For the random projections and subsets. `solve` sets it from its ``rng``.
    """

    def __init__(self, seed: int = 0) -> None:
        super().__init__((Annealing(seed), Reweighting()))

    def __repr__(self) -> str:
        return "SmoothRGNMR()"


@dataclass(frozen=True)
class Annealing(Step):
    """The search for an exact fit, and for its rank. On noisy data it ends at a robust start."""

    seed: int = 0

    max_iter = 300
    relative_change = True
    preliminary = True

    def seeded(self, rng: np.random.Generator) -> "Annealing":
        return replace(self, seed=int(rng.integers(2**63)))

    def vanished(self, problem: Any, current: Iterate[Any], tol: float) -> bool:
        return False  # a step can vanish while a component is still missing

    def init(self, problem: Any, point: Point, /) -> Iterate[Search]:
        return self._iterate(problem, Search.start(problem.estimate_at(point), problem.rank))

    def update(self, problem: Any, current: Iterate[Search], k: int, /) -> Iterate[Search]:
        return self._iterate(problem, current.state.advance(np.random.default_rng([self.seed, k])))

    def _iterate(self, problem: Any, search: Search) -> Iterate[Search]:
        estimate = search.incumbent
        metrics = {"rank": estimate.rank, "noise": estimate.noise * problem.data.unit}
        return _iterate(problem, estimate, search.change, search, metrics, search.done)


class Reweighting(Step):
    """Gauss–Newton steps under the weights of the problem's own cost, halved until that falls."""

    max_iter = 500
    relative_change = True

    def init(self, problem: Any, point: Point, /) -> Iterate[Estimate]:
        estimate = problem.estimate_at(point).without_zeros()
        return _iterate(problem, estimate, 1.0, estimate, {}, estimate.exact)

    def update(self, problem: Any, current: Iterate[Estimate], k: int, /) -> Iterate[Estimate]:
        size, weights = problem.weigh(current.state.residual)
        correction = correction_under(current.state, weights)
        length = math.hypot(norm(correction.A), norm(correction.B)) / norm(
            current.state.model.values
        )
        for share in 0.5 ** np.arange(20):
            moved = moved_by(current.state, correction, share)
            finished = moved.exact or correction.gain < 2 * STATIONARY * size**2
            after = _iterate(problem, moved, share * length, moved, {}, finished)
            if after.cost < current.cost:
                return after
        return replace(current, change=0.0, finished=True)


def _iterate(
    problem: Any, estimate: Estimate, change: float, state: Any, metrics: Any, finished: bool
) -> Iterate[Any]:
    point, cost = problem.point_at(estimate), problem.cost_at(estimate)
    return Iterate(point, cost, change, state, metrics, finished=finished)


@dataclass(frozen=True)
class VariationalEM(Step):
    """Sweeps over the rows, the columns, the noise and the tail of a `FactorModel`.

    It ends when the next sweep would move less than `rest` standard errors.
    """

    rest: float = AT_REST

    max_iter = 300
    relative_change = True

    def init(self, problem: Any, point: Factors, /) -> Iterate[Posterior]:
        finished = point.source.move < self.rest
        return Iterate(point, point.source.cost, 1.0, point.source, finished=finished)

    def update(self, problem: Any, current: Iterate[Posterior], k: int, /) -> Iterate[Posterior]:
        posterior, change = current.state.next, current.state.move
        current.state.release()
        metrics = {"rank": posterior.rank, "dof": posterior.tail.dof, "gross": posterior.tail.gross}
        finished = posterior.move < self.rest
        return Iterate(
            posterior.point, posterior.cost, change, posterior, metrics, finished=finished
        )
