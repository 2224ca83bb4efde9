"""RGNMR with smooth weights: the step for when only the data is known."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ...objectives import Verdict
from ...steps import Iterate
from .estimate import EXACT, MATCH, Estimate
from .gauss_newton import gauss_newton
from .low_rank import LowRank
from .regression import repair
from .spectral import SIGNIFICANT, leading_components
from .verdict import SETTLED, judge_estimate

if TYPE_CHECKING:
    from ..._utils.arrays import Point
    from .problem import RobustCompletion

SMALL = 5000  # entries; below, the spectral test has little power, and a trial costs little


@dataclass(frozen=True)
class Search:
    """The state of `SmoothRGNMR`."""

    estimate: Estimate
    scale: float  # τ
    max_rank: int
    lower: Estimate | None = None  # the estimate before the last rise of the rank
    hurdle: float = math.inf  # the forecast that this rise must get below
    age: int = 0  # iterations since the rank was last examined
    repairs: tuple[float, ...] = ()  # the misfit at each repair so far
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
    seed
        For the random projections and subsets. `solve` sets it from its `rng`.
    """

    seed: int = 0

    max_iter: ClassVar[int] = 300
    relative_change: ClassVar[bool] = True

    def seeded(self, rng: np.random.Generator) -> "SmoothRGNMR":
        return replace(self, seed=int(rng.integers(2**63)))

    def init(self, problem: "RobustCompletion", point: "Point", /) -> Iterate[Search]:
        model = problem.data.to_model(point)
        estimate = Estimate(problem.data, model.above(1e-14 * model.values[0]))
        done = not model.values[0] and estimate.exact
        search = Search(estimate, estimate.scale, problem.rank, done=done)
        return _iterate(problem, search, math.inf)

    def update(
        self, problem: "RobustCompletion", current: Iterate[Search], k: int, /
    ) -> Iterate[Search]:
        search, before = current.state, current.state.estimate
        estimate, gain, change = gauss_newton(before, search.scale)
        scale = max(EXACT if estimate.exact else estimate.scale, 0.03 * search.scale)
        progress = 1 - estimate.misfit / max(before.misfit, EXACT)
        settled = gain < SETTLED and progress < 0.01 and scale > 0.9 * search.scale
        search = replace(search, estimate=estimate, scale=scale, age=search.age + 1)
        rng = np.random.default_rng([self.seed, k])
        if estimate.exact:
            search = _pruned(search)
            while search.estimate.exact and not search.done:
                search = _repaired(search, rng)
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


def _pruned(search: Search) -> Search:
    """Without the components that have sunk well below the noise, or that serve a single line."""
    estimate, pattern = search.estimate, search.estimate.data.pattern
    model = estimate.model.above(pattern.noise_edge * max(0.2 * estimate.noise, MATCH))
    for _ in pattern.sides:
        # A line with a component of its own can hide its outliers in it.
        private = np.einsum("ir,ir->i", model.left, model.left) > 0.99
        if 0 < private.sum() < model.rank < len(private) / 2:
            U, V = model.factors
            model = LowRank.of(U * ~private[:, None], V).truncated(model.rank - private.sum())
        model = model.T
    if model.rank == estimate.model.rank:
        return search
    return replace(search, estimate=Estimate(estimate.data, model))


def _with_better_rank(search: Search, settled: bool, rng: np.random.Generator) -> Search:
    """Raise the rank if the residual calls for it; take the last rise back if it did not pay."""
    estimate, lower, data = search.estimate, search.lower, search.estimate.data
    rank = estimate.model.rank
    if lower and estimate.forecast >= search.hurdle * (0.7 if rank <= lower.model.rank else 1):
        if not settled and search.age < 10:
            return search
        return Search(lower, lower.scale, max_rank=lower.model.rank, repairs=search.repairs)
    room = min(search.max_rank - rank, max(rank // 2, 4))
    while room and data.pattern.degrees_of_freedom(rank + room) >= data.pattern.size:
        room -= 1
    if not room or (not settled and search.age < 2):
        return search
    U, V, strengths = leading_components(data, estimate.residual, room, rng, passes=6)
    on_trial = strengths[0] < SIGNIFICANT
    if on_trial and not (settled and data.pattern.size < SMALL):
        return replace(search, age=-2)  # wait longer before looking again
    hurdle = (0.88 if on_trial else 1) * estimate.forecast
    higher = Estimate(data, estimate.model.plus(U, V))
    return replace(search, estimate=higher, lower=estimate, hurdle=hurdle, age=0)


def _repaired(search: Search, rng: np.random.Generator) -> Search:
    """Refit stuck lines. The search is done when there are none, or when trying stops helping."""
    estimate, misfit = search.estimate, max(search.estimate.misfit, EXACT)
    if sum(earlier < 1.2 * misfit for earlier in search.repairs) < (12 if estimate.exact else 2):
        estimate = repair(estimate, rng, margin=1.0 if estimate.exact else 3.0)
    if estimate is search.estimate:
        return replace(search, done=True)
    return replace(search, estimate=estimate, repairs=(*search.repairs, misfit))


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
