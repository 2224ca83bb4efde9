"""RGNMR with smooth weights: the step for when only the data is known."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ...linalg import norm
from ...step import Iterate, Verdict
from .estimate import EXACT, MATCH, Estimate
from .linearized import solve_linearized
from .low_rank import LowRank
from .regression import repair
from .spectral import SIGNIFICANT, leading_components
from .verdict import SETTLED, judge_estimate
from .weights import smooth_weights, standardize

if TYPE_CHECKING:
    from ...arrays import Point
    from .problem import RobustCompletion

SMALL = 5000  # entries; below, the spectral test has little power, and a trial costs little


@dataclass(frozen=True)
class Search:
    """The state of `SmoothRGNMR`."""

    estimate: Estimate
    scale: float  # τ
    max_rank: int
    lower: Estimate | None = None  # the estimate before the last rise of the rank
    age: int = 0  # iterations since the rank was last examined
    repairs: int = 0
    done: bool = False


@dataclass(frozen=True)
class SmoothRGNMR:
    """Gauss–Newton steps under Cauchy's weights, with the scale and the rank found on the way.

    Each step solves RGNMR's linearized least squares with weights 1 / (τ² + residual²) in place of
    a set of outliers. τ follows the median residual down, to zero on exact data and to the noise
    otherwise. A ridge in proportion to τ² steadies lines with few entries, and vanishes with τ.

    The rank starts at the number of components that stand out of the data. When progress slows,
    it rises by those that stand out of the residual, up to the problem's rank. So small singular
    values are met at their own scale, and a bound that is too high costs nothing. Before the run
    ends, rows and columns that are stuck on their outliers are refitted.

    Parameters
    ----------
    robust
        False gives every entry the same weight: plain least squares at the rank of the start.
    seed
        For the random projections and subsets. `solve` sets it from its `rng`.
    """

    robust: bool = True
    seed: int = 0

    max_iter: ClassVar[int] = 300
    relative_change: ClassVar[bool] = True

    def seeded(self, rng: np.random.Generator) -> "SmoothRGNMR":
        return replace(self, seed=int(rng.integers(2**63)))

    def init(self, problem: "RobustCompletion", point: "Point", /) -> Iterate[Search]:
        model = problem.data.to_model(point)
        estimate = Estimate(problem.data, model.above(1e-14 * model.values[0]))
        max_rank = problem.rank if self.robust else estimate.model.rank
        return _iterate(problem, Search(estimate, estimate.scale, max_rank), math.inf)

    def update(
        self, problem: "RobustCompletion", current: Iterate[Search], k: int, /
    ) -> Iterate[Search]:
        search, before = current.state, current.state.estimate
        model, gain, change = self._gauss_newton(before, search.scale)
        estimate = Estimate(problem.data, model)
        scale = max(2 * estimate.misfit, 0.03 * search.scale, EXACT)
        progress = 1 - estimate.misfit / max(before.misfit, EXACT)
        settled = gain < SETTLED and progress < 0.01 and scale > 0.9 * search.scale
        search = replace(search, estimate=estimate, scale=scale, age=search.age + 1)
        rng = np.random.default_rng([self.seed, k])
        if not self.robust:
            search = replace(search, done=estimate.exact or settled)
        elif estimate.exact:
            search = _repaired(_pruned(search), rng)
        elif settled or (progress < 0.3 and search.age > 1):
            search = _with_better_rank(_pruned(search), settled, rng)
            if settled and search.estimate is estimate:
                search = _repaired(search, rng)
        # Only `done` may end the run: a step can vanish while a component is still missing.
        return _iterate(problem, search, change if search.done else max(change, 10 * EXACT))

    def judge(self, problem: "RobustCompletion", last: Iterate[Search]) -> Verdict:
        if not last.state.done:
            return Verdict(False, "The fit was still moving.")
        return judge_estimate(last.state.estimate, problem.rank_bound)

    def _gauss_newton(self, estimate: Estimate, scale: float) -> tuple[LowRank, float, float]:
        """The next model, the squared move in standard errors, and the relative move."""
        pattern, (Q_U, values, Q_V) = estimate.data.pattern, estimate.model
        z = standardize(estimate.residual, scale)
        weights, prior = np.ones_like(z), None
        if self.robust:
            weights = smooth_weights(pattern, z)
            # Empirical Bayes: a component's variance is its energy plus what noise would give it.
            prior = 1 / (10 * (values / scale) ** 2 + max(pattern.shape) / pattern.density)
        at = LowRank(Q_U, values / scale, Q_V)
        accuracy = min(max(10 * estimate.misfit, 0.003), 0.1)  # far off, more would be wasted
        A, B, gain = solve_linearized(pattern, at, weights, z, prior=prior, accuracy=accuracy)
        linearized = np.hstack([Q_U * values + scale * A, Q_U]), np.hstack([Q_V, scale * B])
        model = LowRank.of(*linearized).truncated(len(values))
        change = scale * math.hypot(norm(A), norm(B)) / (norm(model.values) or 1.0)
        return model, gain / (estimate.freedom * pattern.size), change


def _pruned(search: Search) -> Search:
    """Without the components that have sunk well below the noise."""
    estimate, pattern = search.estimate, search.estimate.data.pattern
    edge = sum(np.sqrt(pattern.shape)) / math.sqrt(pattern.density)
    model = estimate.model.above(edge * max(0.2 * estimate.noise, MATCH))
    if model.rank == estimate.model.rank:
        return search
    return replace(search, estimate=Estimate(estimate.data, model))


def _with_better_rank(search: Search, settled: bool, rng: np.random.Generator) -> Search:
    """Raise the rank if the residual calls for it, and take the last rise back if it did not pay."""
    estimate, lower, data = search.estimate, search.lower, search.estimate.data
    rank = estimate.model.rank
    if lower and (rank <= lower.model.rank or estimate.forecast >= lower.forecast):
        if not settled:
            return search
        return Search(lower, lower.scale, max_rank=lower.model.rank, repairs=search.repairs)
    room = min(search.max_rank - rank, max(rank // 2, 4))
    while room and data.pattern.degrees_of_freedom(rank + room) >= data.pattern.size:
        room -= 1
    if not room or (not settled and search.age < 2):
        return search
    U, V, strengths = leading_components(data, estimate.residual, room, rng, passes=6)
    if strengths[0] < SIGNIFICANT and not (settled and data.pattern.size < SMALL):
        return replace(search, age=-2)
    higher = Estimate(data, estimate.model.plus(U, V))
    return replace(search, estimate=higher, lower=estimate, age=0)


def _repaired(search: Search, rng: np.random.Generator) -> Search:
    """Refit stuck lines. The search is done when there are none, or when trying stops helping."""
    estimate = search.estimate
    if search.repairs < (12 if estimate.exact else 2):
        estimate = repair(estimate, rng, margin=1.0 if estimate.exact else 3.0)
    if estimate is search.estimate:
        return replace(search, done=True)
    return replace(search, estimate=estimate, repairs=search.repairs + 1)


def _iterate(problem: "RobustCompletion", search: Search, change: float) -> Iterate[Search]:
    estimate = search.estimate
    return Iterate(
        problem.data.to_point(estimate.model, problem.rank),
        problem.cost_of(estimate.residual),
        change,
        search,
        {"rank": estimate.model.rank, "noise": estimate.noise * problem.data.unit},
        finished=search.done,
    )
