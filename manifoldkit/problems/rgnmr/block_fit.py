"""The solves that `complete` runs on one connected block, and what they found."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._utils.arrays import Array, Parts
from ..._utils.inputs import Entries
from ...solver import Budget, Result, Status, solve
from . import doubts
from .determinacy import Support, find_support, noisy_support
from .estimate import MATCH, Estimate
from .factors import (
    further_factors,
    leading_part,
    posterior_near,
    principal_posterior,
    with_factors,
    with_more_factors,
    without_spare_factors,
)
from .model import AT_REST, FactorModel, Posterior
from .new_rows import NoisyRowModel, RowModel
from .noise import LEAST_VARIANCE
from .observations import Observations
from .problem import ExactCompletion, RobustCompletion
from .search import Search
from .steps import RGNMR, Annealing, VariationalEM

_SHARP = 0.15  # the relative misfit below which the search's end is the better start for EM


@dataclass(frozen=True)
class BlockFit:
    """The estimate U·Vᵀ of one block, in the user's units."""

    factors: Parts
    rank: int
    noise: Array  # of each column
    support: Support
    row_model: RowModel | NoisyRowModel
    result: Result
    doubts: list[str]

    @property
    def exact(self) -> bool:
        return not self.noise.any()

    @property
    def may_do_better(self) -> bool:
        """Whether it is in doubt; or exact, but with columns that have no entry to spare."""
        if self.exact:
            return bool(np.any(~self.support.cols | self.support.unchecked[1]))
        return bool(self.doubts)


@dataclass(frozen=True)
class Fitter:
    """The arguments of one call to `complete`."""

    rank: int | None
    rng: np.random.Generator
    budget: Budget
    max_iter: int | None = None

    def fit(self, entries: Entries) -> BlockFit:
        """The lowest rank that explains the entries: exactly if it can, and else with noise."""
        # EM has its own seed: else a loose bound would move it, through what the search draws.
        data, seed = Observations(entries, "standardized"), self.rng.integers(2**63)
        found = self._search(data)
        search: Search = found.last.state
        fit, cut_short = None, found.status is Status.MAX_ITER and self.max_iter is not None
        if not (_beyond_ties(search, data) or cut_short):
            with self.budget:
                rng = np.random.default_rng(seed)
                fit = self._with_noise(self._start(search.incumbent, rng), rng)
        fit = fit or _without_noise(found, search.incumbent, search.support)
        if fit.may_do_better and not (cut_short or self.budget.ended):
            with self.budget:
                fit = self._from_start_without_offsets(entries, data, fit)
        return fit

    def _start(self, near: Estimate, rng: np.random.Generator) -> Posterior:
        """The search's end, unless it fits so loosely that many weaker factors may be missing."""
        data = near.data
        corrupt = np.mean(np.abs(near.residual[data.probes]) > 4 * near.noise) > 0.15
        # On large data, a bound that the search has met spares the many first factors.
        held = near.rank == self.rank and data.pattern.size > 10**5
        if near.relative_misfit < _SHARP or held or (corrupt and not data.has_large_rows):
            return posterior_near(near)
        return principal_posterior(data, rng)

    def _from_start_without_offsets(
        self, entries: Entries, data: Observations, fit: BlockFit
    ) -> BlockFit:
        """An offset costs its column an entry, and so a matrix that has none needs fewer."""
        found = self.without_offsets(entries)
        search: Search = found.last.state
        if _beyond_ties(search, data):
            plain = _without_noise(found, search.estimate, search.support)
            better = (
                not fit.exact or plain.rank <= fit.rank or plain.support.size > fit.support.size
            )
            return plain if better else fit
        if fit.exact or self.budget.ended:
            return fit
        start = posterior_near(Estimate.at(data, search.incumbent.to_point()))
        other = self._with_noise(start, self.rng)
        # A spike at a fill value, with all the rest rejected, has a cost without a lower bound.
        better = other.result.cost < fit.result.cost and other.support.outliers.mean() < 0.5
        return other if other.exact or better else fit

    def without_offsets(self, entries: Entries) -> Result:
        """The search for an exact fit, in the poster's model."""
        return self._search(Observations(entries, "balanced"))

    def _search(self, data: Observations, start: Estimate | None = None) -> Result:
        """An exact fit that leaves long lines open may have spare components: bisect the rank."""
        best, low = self._solve(ExactCompletion(data, self.rank, start), Annealing()), 1
        while (search := best.last.state).may_have_spare_rank and low < search.estimate.rank:
            middle = (low + search.estimate.rank) // 2
            found = self._solve(ExactCompletion(data, middle), Annealing())
            if found.last.state.explains_as_much_as(search):
                best = found
            else:
                low = middle + 1
        return best

    def trim(self, entries: Entries, start: Estimate, n_outliers: int) -> BlockFit:
        """The poster's iteration, from `start` and at its rank."""
        problem = RobustCompletion(entries, start.rank, n_outliers)
        result = self._solve(problem, RGNMR(), start.to_point())
        state = result.last.state
        support = find_support(state.estimate)
        fit = _without_noise(result, state.estimate, support._replace(outliers=state.suspects))
        return replace(fit, doubts=doubts.of_trimmed_fit(state, support))

    def _with_noise(self, start: Posterior, rng: np.random.Generator) -> BlockFit:
        """Add factors while the residual has structure, until some turn out to be spare."""
        posterior = self._pruned(start)
        most = self._most_factors(posterior)
        while posterior.rank < most and not self.budget.ended:
            if not (further := further_factors(posterior, rng)):
                break
            more = with_more_factors(posterior, further)
            posterior = max(posterior, self._pruned(more), key=lambda each: each.rank)
            if posterior.rank < more.rank:
                break
        if posterior.rank > most:
            posterior = with_factors(posterior, most)
        result = self._solve(FactorModel(posterior), VariationalEM())
        posterior = result.last.state
        data, rank = posterior.data, min(posterior.rank, self.rank or most)
        if 0 < rank == posterior.rank and np.median(posterior.variances) < 100 * LEAST_VARIANCE:
            found = self._search(data, posterior.estimate)  # the limit σ → 0
            if (search := found.last.state).explains:
                return _without_noise(found, search.estimate, search.support)

        basis, loadings, omitted = leading_part(posterior, rank)
        variances = posterior.variances * np.median(posterior.row_variances) + omitted
        support, needed = noisy_support(posterior, rank)

        def held_down() -> bool:
            at_bound = rank == self.rank
            return at_bound and (rank < posterior.rank or bool(further_factors(posterior, rng)))

        return BlockFit(
            data.in_user_units(posterior.rows.means @ basis, loadings),
            rank,
            np.abs(data.col_units) * np.sqrt(variances),
            support,
            NoisyRowModel.of(posterior, loadings @ basis.T, support.cols, needed),
            result,
            doubts.of_noisy_fit(posterior, variances, support, held_down),
        )

    def _most_factors(self, posterior: Posterior) -> int:
        """The bound; but a fit that extrapolates may have further factors, which go unreported.

        Factors that are left out act as correlated noise. Over scattered entries that averages
        out. Beside a wide gap it passes for the factors that stay, and is magnified there.
        """
        if self.rank is None:
            return min(posterior.data.pattern.shape)
        return 2 * self.rank + 8 if posterior.extrapolates else self.rank

    def _pruned(self, start: Posterior) -> Posterior:
        """Roughly at rest, and then without its spare factors."""
        posterior: Posterior = self._solve(
            FactorModel(start), VariationalEM(2 * AT_REST)
        ).last.state
        return posterior if self.budget.ended else without_spare_factors(posterior)

    def _solve(self, problem: Any, step: Any, start: Any = None) -> Result:
        return solve(problem, step, start, max_iter=self.max_iter, rng=self.rng, budget=self.budget)


def _beyond_ties(search: Search, data: Observations) -> bool:
    """Whether the search explains `data`. Where values are tied, the medians alone match much."""
    estimate = search.estimate
    if not (search.explains and data.ties.shares.mean() > 0.25 and estimate.model.values[0]):
        return search.explains
    telling = np.count_nonzero(data.values) - data.degrees_of_freedom(estimate.rank)
    return 2 * int(estimate.outliers.sum()) <= max(int(telling), 0)


def _without_noise(result: Result, estimate: Estimate, support: Support) -> BlockFit:
    data, rank = estimate.data, int(np.count_nonzero(estimate.model.values))
    U, V = estimate.to_point()
    if data.n_offsets and support.cols.any():
        # If the factors can make the offsets too, they do, and U·Vᵀ has no further column.
        scaled = (V / data.col_units[:, None])[support.cols]
        means = np.linalg.lstsq(scaled[:, :-1], scaled[:, -1])[0]
        if np.abs(scaled[:, :-1] @ means - scaled[:, -1]).max() < MATCH:
            U, V = U[:, :-1] + means, V[:, :-1]
    noise = np.abs(data.col_units) * np.sqrt(data.unit) * (0 if estimate.exact else estimate.noise)
    model = RowModel.of(estimate, support.cols)
    return BlockFit(
        Parts((U, V)),
        max(rank, int(V.any())),
        noise,
        support,
        model,
        result,
        doubts.of_exact_fit(support),
    )
