"""The observed entries, brought to a common scale so that nothing later depends on units."""

from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..._utils.arrays import Array, Parts
from ..._utils.inputs import Entries, as_entries, check_count
from ...limits import require_memory
from ..robust import magnitude_quantile
from .noise import Ties
from .pattern import Pattern
from .units import ColumnUnits, line_units

_SAMPLE = 2**14  # entries enough to know a median to 1%
_MAX_CHOSEN_RANK = 100


class Observations:
    """The values (Xᵢⱼ − centres[j]) / (row_units[i] · col_units[j]), of size about 1.

    "uniform" has one unit for all. "balanced" gives units of their own to the lines that are far
    larger or smaller than the rest. Both keep the rank. "standardized" centres and scales every
    column, and a fit to it has an offset in each.
    """

    def __init__(
        self, entries: Entries, scaling: Literal["uniform", "balanced", "standardized"]
    ) -> None:
        self.pattern = pattern = Pattern(entries.rows, entries.cols, entries.shape)
        (rows, cols), values = pattern.sides, entries.values
        self.n_offsets = int(scaling == "standardized")  # in each column
        self.row_units, self.col_units = np.ones(rows.size), np.ones(cols.size)
        (self.centres, tied, steps), self.shared = np.zeros((3, cols.size)), False
        self.unit = 1.0  # the part of the units that all the entries share
        if self.n_offsets:
            self.centres, self.col_units, tied, steps, self.shared = ColumnUnits.of(pattern, values)
            self.values = divided(values - cols.spread(self.centres), cols.spread(self.col_units))
            self.probes = _nonzero_sample(self.values)
            self._rescale(0, line_units(rows, self.values, raise_small=False))
        else:
            self.probes = _nonzero_sample(values)
            self.unit = self.quantile(values, 0.5) or 1.0
            self.values = divided(values, self.unit)
            self.row_units *= np.sqrt(self.unit)
            self.col_units *= np.sqrt(self.unit)
        for axis in ((1, 0) if pattern.tall else (0, 1)) if scaling == "balanced" else ():
            self._rescale(axis, line_units(pattern.sides[axis], self.values, raise_small=True))
        self.ties = Ties(tied, steps, 5 * int(np.count_nonzero(self.values != 0)) < pattern.size)

    def _rescale(self, axis: int, units: Array) -> None:
        if np.any(units != 1):
            self.values = divided(self.values, self.pattern.sides[axis].spread(units))
            (self.row_units, self.col_units)[axis][:] *= units

    @cached_property
    def ones(self) -> Array:
        """The left factor of the offsets: one column, or none."""
        return (1 / self.row_units)[:, None][:, : self.n_offsets]

    @cached_property
    def offset_basis(self) -> Array:
        """`ones`, at length 1."""
        return self.ones / np.linalg.norm(self.ones, axis=0)

    @cached_property
    def broad(self) -> Array:
        """The density of a gross error, at each entry."""
        return self.ties.gross_density(self.pattern.cols, self.values)

    @cached_property
    def large(self) -> Array:
        """The entries that are far from their column's centre."""
        return np.abs(self.values) > 4

    @cached_property
    def has_large_rows(self) -> bool:
        """Whether large entries bear each other out, as in the rows of large countries.

        They then share their rows far more often than gross errors would. Fill values may do so
        too, but those repeat.
        """
        (rows, cols), large = self.pattern.sides, self.large
        counts, by_chance = rows.sum(large), rows.sum(cols.spread(cols.sum(large) / cols.counts))
        crowded = counts @ (counts - 1) > 2 * by_chance @ by_chance + 6
        return bool(crowded and 2 * len(np.unique(self.values[large])) > large.sum())

    def quantile(self, values: Array, level: float) -> float:
        """A quantile of the magnitudes of a quantity on Ω, from a fixed sample of the entries."""
        return magnitude_quantile(values[self.probes], level)

    def residual(self, U: Array, V: Array) -> Array:
        """The entries minus U·Vᵀ."""
        fitted = self.pattern.sample(U, V)
        return np.subtract(self.values, fitted, out=fitted)

    def degrees_of_freedom(self, rank: int) -> int:
        """How many of the entries a fit of this rank can match, whatever they are."""
        (rows, cols), width = self.pattern.sides, rank + self.n_offsets
        usable = int(np.minimum(rows.counts, rank).sum() + np.minimum(cols.counts, width).sum())
        return min(max(usable - rank * width, rank), self.pattern.size)

    @cached_property
    def highest_rank(self) -> int:
        """The highest rank with fewer parameters than there are entries; from 1 to 100."""
        (n1, n2), count = self.pattern.shape, self.pattern.size
        ranks = np.arange(1, min(n1 - self.n_offsets, n2, _MAX_CHOSEN_RANK) + 1)
        return max(1, int(np.sum(ranks * n1 + (ranks + self.n_offsets) * (n2 - ranks) < count)))

    def in_user_units(self, U: Array, V: Array) -> Parts:
        """Factors of `values` as factors of X. With offsets, the last column of U is `ones`."""
        U, V = U * self.row_units[:, None], V * self.col_units[:, None]
        if self.n_offsets:
            U[:, -1] = 1
            V[:, -1] += self.centres
        return Parts((U, V))


def divided(values: Array, units: Array | float) -> Array:
    """values / units, cut off where squares would overflow."""
    with np.errstate(over="ignore"):
        quotient = values / units
    return quotient.clip(-1e100, 1e100, out=quotient)


def _nonzero_sample(values: Array) -> Array:
    """Zeros say nothing about scale, and any fit that is zero there matches them exactly."""
    nonzero = np.flatnonzero(values != 0)
    if len(nonzero) > _SAMPLE:
        return nonzero[np.sort(np.random.default_rng(0).integers(0, len(nonzero), _SAMPLE))]
    return nonzero if len(nonzero) else np.zeros(1, int)


def checked_entries(X: Any) -> Entries:
    """The observed entries of `X`, of which there must be some."""
    entries = X if isinstance(X, Entries) else as_entries(X)
    if not len(entries.values):
        raise ValueError("X has no observed entries: all are NaN, masked or not stored.")
    (n1, n2), count = entries.shape, len(entries.values)
    require_memory(120 * count + 64 * (n1 + n2), f"Completing {count:,} entries of {n1} × {n2}")
    # Having freed a block this large, glibc keeps the memory of temporary arrays for the next ones.
    # Else it hands that back each time, and page faults take a tenth of the fit.
    np.empty(min(80 * count, 30 * 2**20), np.uint8)
    return entries


def checked_sizes(entries: Entries, rank: Any, n_outliers: Any) -> tuple[int | None, int | None]:
    """`rank` and `n_outliers`, each either `None` or possible for these entries."""
    if rank is not None:
        rank = check_count(rank, "rank", 1, min(entries.shape))
    if n_outliers is not None:
        n_outliers = check_count(n_outliers, "n_outliers", 0, len(entries.values) - 1)
    return rank, n_outliers
