"""The search for an exact fit: Gauss–Newton steps under Cauchy's weights, at a rising rank."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._utils.arrays import Array
from .determinacy import Support, find_support
from .estimate import EXACT, MATCH, SETTLED, Estimate
from .gauss_newton import gauss_newton
from .observations import Observations
from .repairs import join, repair
from .spectral import SIGNIFICANT, leading_components

SMALL = 5000  # entries; below, the spectral test has little power, and a trial costs little


def spectral_start(data: Observations, max_rank: int, rng: np.random.Generator) -> Estimate:
    """The components that stand out of the data."""
    U, V, strengths = leading_components(data, data.values, 8, rng)
    if len(strengths) == 8 < max_rank:
        U, V, strengths = leading_components(data, data.values, 24, rng)
    if data.ties.sparse and strengths[0] < SIGNIFICANT:
        # The nonzero entries are spikes on a matrix of zeros, unless they repeat as counts do.
        spikes = np.abs(data.values * data.pattern.cols.spread(data.col_units))[data.values != 0]
        U = U * (2 * len(np.unique(np.log(spikes + 1e-300).round(6))) <= len(spikes))
    rank = 1 if data.pattern.blocky else min(max_rank, data.highest_rank)
    return Estimate.of(data, U[:, :rank], V[:, :rank], np.zeros((len(V), data.n_offsets)))


def _private(basis: Array) -> tuple[Array, int]:
    """The few lines that have directions of `basis` to themselves, and how many directions."""
    (size, rank), leverages = basis.shape, np.einsum("ir,ir->i", basis, basis)
    lines = np.flatnonzero(leverages > 0.99)
    if len(lines) or leverages.max() < 1 / 3 or size < 8 * rank:
        return lines, len(lines) * (2 * rank < size)
    lines = np.argpartition(leverages, -3)[-3:]
    return lines, int(np.sum(np.linalg.svd(basis[lines], compute_uv=False) ** 2 > 0.99))


def _lingering(estimate: Estimate) -> float:
    """The share of the entries that are all but matched."""
    sizes = np.abs(estimate.residual)
    return np.count_nonzero((sizes > MATCH) & (sizes < 1e3 * MATCH)) / len(sizes)


@dataclass(frozen=True)
class Search:
    """Where the search stands."""

    estimate: Estimate
    scale: float  # τ
    max_rank: int
    change: float = 1.0  # relative to the matrix
    lower: Estimate | None = None  # the estimate before the last rise of the rank
    hurdle: float = math.inf  # the GCV score that this rise must get below
    age: int = 0  # iterations since the rank was last examined
    repairs: tuple[float, ...] = ()  # the misfit at each repair so far
    joined: int = 0  # the places that were determined when pieces were last joined
    done: bool = False

    @classmethod
    def start(cls, estimate: Estimate, max_rank: int) -> "Search":
        estimate = estimate.without_zeros()
        done = not estimate.model.values[0] and estimate.exact
        return cls(estimate, estimate.scale, max_rank, done=done)

    @cached_property
    def support(self) -> Support:
        return find_support(self.estimate)

    @property
    def explains(self) -> bool:
        """Whether the fit is exact, with entries to spare that could have refuted it."""
        estimate = self.estimate
        if not (self.done and estimate.exact):
            return False
        if estimate.freedom >= 1:
            return False
        # A long column that agrees with next to nothing has noise of its own.
        cols = estimate.data.pattern.cols
        noisy = self.support.unresolved[1] | (cols.sum(self.support.outliers) > 0.75 * cols.counts)
        return not np.any(noisy & (cols.counts >= 4 * estimate.rank + 8))

    @property
    def may_have_spare_rank(self) -> bool:
        """Whether the fit is exact, but with gaps in blocks, open lines or a spike."""
        if not (self.done and self.estimate.exact):
            return False
        support, sides = self.support, self.estimate.data.pattern.sides
        left, values, right = self.estimate.model
        spike = np.max(left[:, -1] ** 2) * np.max(right[:, -1] ** 2) > 0.1
        return (
            spike
            or values[-1] < 1e-6 * values[0]
            or self.estimate.data.pattern.blocky
            or any(
                np.any(~known & ~unresolved & (side.counts > 2 * self.estimate.rank))
                for known, unresolved, side in zip(support[:2], support.unresolved, sides)
            )
        )

    def explains_as_much_as(self, other: "Search") -> bool:
        """Whether it is exact, without calling a piece that `other` explains outliers."""
        rejected, others = (np.sum(each.estimate.outliers) for each in (self, other))
        hidden = sum(self.estimate.data.pattern.shape) / 4  # outliers that spare components absorb
        return (
            self.explains
            and rejected <= 1.1 * others + hidden
            and self.support.size >= other.support.size
        )

    @property
    def incumbent(self) -> Estimate:
        """The estimate, or the one before it while a rise of the rank has yet to pay."""
        on_trial = self.lower and not self.done and self.estimate.gcv_score >= self.hurdle
        return self.lower if self.lower and on_trial else self.estimate

    def advance(self, rng: np.random.Generator) -> "Search":
        """One step. When progress slows, look at the rank; when it ends, at the stuck lines."""
        estimate, gain, change = gauss_newton(self.estimate, self.scale)
        lag = 0.03 * self.scale * (estimate.misfit > 1e-6)  # lets slow lines keep up, early on
        scale = max(EXACT if estimate.exact else estimate.scale, lag)
        progress = 1 - estimate.misfit / max(self.estimate.misfit, EXACT)
        # Where EM follows, it moves the fit by half a standard error anyway.
        roughly = estimate.data.n_offsets and estimate.data.pattern.size >= SMALL
        least_gain, least_progress = (0.1, 0.05) if roughly else (SETTLED, 0.01)
        settled = gain < least_gain and progress < least_progress and scale > 0.9 * self.scale
        search = replace(self, estimate=estimate, scale=scale, change=change, age=self.age + 1)
        if estimate.exact:
            if (share := _lingering(estimate)) > 1e-3 and (
                not self.estimate.exact or share < _lingering(self.estimate)
            ):
                return search  # lines that are still converging would pass for stuck
            search = search._pruned()
            while search.estimate.exact and not search.done:
                search = search._repaired(rng)
        elif estimate.data.n_offsets and search.age > 1 and progress < 0.1 and search._is_noisy:
            return replace(search, estimate=search.incumbent, done=True)._pruned()
        elif settled or (progress < 0.3 and search.age > 1):
            search = search._pruned()._with_better_rank(settled, rng)
            if settled and search.estimate is estimate:
                search = search._repaired(rng)
        return search._joined(rng) if search.done else search

    @property
    def _is_noisy(self) -> bool:
        """Whether the misfit is so large, even at a higher rank, that EM should take over."""
        if self.estimate.data.pattern.blocky and not self.estimate.data.ties.shares.any():
            return False  # the rank rises by one at a time, and each helps little
        little_help = self.lower and self.estimate.misfit > 0.75 * self.lower.misfit
        return self.estimate.relative_misfit > (0.2 if little_help else 0.7)

    def _pruned(self) -> "Search":
        """Without the components that have sunk well below the noise, or serve a single line."""
        estimate = self.estimate
        floor = estimate.data.pattern.noise_edge * max(0.2 * estimate.noise, MATCH)
        estimate = estimate.with_model(estimate.model.above(floor))
        for axis in (0, 1):
            # Lines with a component of their own can hide their outliers in it.
            lines, count = _private(estimate.bases[axis])
            if 0 < count < estimate.rank:
                rank, coefficients = estimate.rank, estimate.lines(axis).coefficients
                coefficients[lines, :rank] = 0
                estimate = estimate.with_lines(axis, coefficients)
                estimate = estimate.with_model(estimate.model.truncated(rank - count))
        return self if estimate.rank == self.estimate.rank else replace(self, estimate=estimate)

    def _with_better_rank(self, settled: bool, rng: np.random.Generator) -> "Search":
        """Raise the rank if the residual calls for it; undo the last rise if it did not pay."""
        estimate, lower, data = self.estimate, self.lower, self.estimate.data
        rank = estimate.rank
        if lower and estimate.gcv_score >= self.hurdle * (0.7 if rank <= lower.rank else 1):
            if not settled and self.age < 10:
                return self
            return Search(lower, lower.scale, lower.rank, repairs=self.repairs, joined=self.joined)
        count = max(rank // 2, 4)
        room = min(self.max_rank - rank, 1 if data.pattern.blocky else count)
        while room and data.degrees_of_freedom(rank + room) >= data.pattern.size:
            room -= 1
        if room <= 0 or (not settled and self.age < 2):
            return self
        U, V, strengths = leading_components(data, estimate.residual, count, rng, passes=6)
        on_trial = strengths[0] < SIGNIFICANT
        if on_trial and not (settled and data.pattern.size < SMALL):
            return replace(self, age=-2)  # wait longer before looking again
        hurdle = (0.88 if on_trial else 1) * estimate.gcv_score
        higher = estimate.plus(U[:, :room], V[:, :room])
        return replace(self, estimate=higher, lower=estimate, hurdle=hurdle, age=0)

    def _repaired(self, rng: np.random.Generator) -> "Search":
        """Refit stuck lines. The search is done when there are none, or trying stops helping."""
        estimate, misfit = self.estimate, max(self.estimate.misfit, EXACT)
        if sum(earlier < 1.2 * misfit for earlier in self.repairs) < (12 if estimate.exact else 2):
            estimate = repair(estimate, rng, margin=1.0 if estimate.exact else 3.0)
        if estimate is self.estimate:
            return replace(self, done=True)
        return replace(self, estimate=estimate, repairs=(*self.repairs, misfit))

    def _joined(self, rng: np.random.Generator) -> "Search":
        """Go on if a piece is still loose, and its ties can turn it into place."""
        if self.estimate.relative_misfit > 0.1 or self.estimate.data.pattern.density > 0.7:
            return self
        support = self.support
        if support.rows.all() or support.cols.all() or support.size <= self.joined:
            return self
        if (estimate := join(self.estimate, support.rows, support.cols, rng)) is None:
            return self
        return Search(estimate, estimate.scale, self.max_rank, joined=support.size)
