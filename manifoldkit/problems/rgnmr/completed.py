"""What `complete` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._utils.arrays import Array, Parts
from ..._utils.inputs import Labels, as_entries
from ..._utils.report import Report
from ...limits import require_memory
from ...solver.result import ConvergenceWarning, Result
from .new_rows import NoisyRowModel, RowModel


class UndeterminedWarning(ConvergenceWarning):
    """Part of a matrix cannot be told from its observed entries, and comes back as NaN."""


@dataclass(frozen=True, repr=False, eq=False)
class CompletionFit(Report):
    """A completed matrix, kept as its factors.

    Attributes
    ----------
    U, V
        The estimate is ``U @ V.T``, before any bounds. If the columns have offsets, those are the
        last column of V, and that of U is ones. Undetermined rows and columns are NaN. Of
        disconnected blocks these hold the largest; `predict` and `to_dense` know them all.
    rank
        The number of factors found. The offsets do not count.
    column_noise
        The standard deviation of the noise on each column's sound entries, in the column's units.
    result
        The verdict, and the history of the last stage.
    row_blocks, col_blocks
        Each row's and column's block, counted from 0, or −1 if it is undetermined. An entry is
        known where the two agree.
    unchecked_rows, unchecked_cols
        The positions of lines that rest on no more entries than the rank. They are determined,
        but an outlier among those entries cannot be seen.
    bounds
        The lowest and the highest value of each column, as two rows.
    """

    U: Array
    V: Array
    rank: int
    column_noise: Array
    result: Result
    row_blocks: Array
    col_blocks: Array
    unchecked_rows: Array
    unchecked_cols: Array
    bounds: Array
    _all_factors: tuple[Array, Array]
    _outlier_places: tuple[Array, Array]
    _row_models: tuple[RowModel | NoisyRowModel, ...]  # one a block
    _col_origins: Array  # the block that each column was fitted in, determined or not
    _row_origins: Array
    _col_means: Array  # of the estimate
    _labels: Labels
    _sparse: bool

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the matrix."""
        return len(self.U), len(self.V)

    @property
    def noise(self) -> float:
        """The median of `column_noise`; 0 for an exact fit."""
        known = self.column_noise[self.col_blocks >= 0]
        return float(np.median(known)) if known.size else np.nan

    @property
    def n_outliers(self) -> int:
        """How many observed entries were rejected."""
        return len(self._outlier_places[0])

    @cached_property
    def outliers(self) -> Any:
        """True at the rejected entries: a sparse array, data frame or array, as X was."""
        from scipy.sparse import csr_array

        flags = csr_array((np.ones(self.n_outliers, bool), self._outlier_places), self.shape)
        return flags if self._sparse else self._labels.table(flags.toarray())

    @property
    def undetermined_rows(self) -> Array:
        """The positions of the rows that are NaN."""
        return np.flatnonzero(self.row_blocks < 0)

    @property
    def undetermined_cols(self) -> Array:
        """The positions of the columns that are NaN."""
        return np.flatnonzero(self.col_blocks < 0)

    def predict(self, rows: Any, cols: Any, *, guess: bool = False) -> Array:
        """The estimate at the positions (rows[i], cols[i]), which broadcast as in NumPy.

        With ``guess``, an entry that the data leaves open gets its most likely value, not NaN. In
        an empty row that is the column's mean; in an empty column, the row's mean.
        """
        rows, cols = _positions(rows, "rows", len(self.U)), _positions(cols, "cols", len(self.V))
        count = np.broadcast(rows, cols).size
        require_memory(32 * count, f"Predicting {count:,} entries")
        U, V = self._all_factors
        values = sum(u[rows] * v[cols] for u, v in zip(U.T, V.T))
        if guess:
            together = self._row_origins[rows] == self._col_origins[cols]
            values = np.where(together, values, self._col_means[cols])
        else:
            block = self.row_blocks[rows]
            values = np.where((block == self.col_blocks[cols]) & (block >= 0), values, np.nan)
        return np.clip(values, *self.bounds[:, cols])[()]

    def to_dense(self) -> Any:
        """The estimate at every entry, observed or not; a data frame if X was one."""
        n1, n2 = self.shape
        require_memory(8 * n1 * n2, f"A dense copy of this {n1} × {n2} completion")
        U, V = self._all_factors
        dense = U @ V.T
        dense[self.undetermined_rows] = np.nan
        if self.col_blocks.any() or self.row_blocks.max() > 0:
            dense[self.row_blocks[:, None] != self.col_blocks] = np.nan
        return self._labels.table(self._within_bounds(dense))

    def complete_rows(self, X: Any, *, guess: bool = False) -> Any:
        """The estimate for new, partly observed and perhaps corrupted rows.

        Each row is fitted on its own, robustly, to the row space of this fit.

        Parameters
        ----------
        X
            The new rows, in any form that `complete` takes, with the same columns.
        guess
            A row with fewer entries than the rank comes back as NaN. With `guess` it gets its most
            likely values, given how the fitted rows are spread; an empty row gets their mean.
        """
        aligned = self._labels.align(X)
        rows, cols, values, shape = as_entries(aligned)
        if shape[1] != len(self.V):
            raise ValueError(f"X has {shape[1]} columns, but the fit has {len(self.V)}.")
        require_memory(32 * shape[0] * shape[1], f"Completing {shape[0]} × {shape[1]} new entries")
        given = np.full(shape, np.nan)
        given[rows, cols] = values
        completed = np.tile(self._col_means if guess else np.full(shape[1], np.nan), (shape[0], 1))
        for block, model in enumerate(self._row_models):
            if (own := self.col_blocks == block).any():
                completed[:, own] = model.complete(given[:, own], guess)
        return Labels.of(aligned).table(self._within_bounds(completed))

    def without_rows(self) -> "CompletionFit":
        """A copy that can still `complete_rows`, and whose size does not grow with the rows."""
        U, places = self.U[:0].copy(), np.zeros(0, int)
        last = replace(self.result.last, point=None, state=None)
        return replace(
            self,
            U=U,
            result=replace(self.result, point=Parts((U, self.V)), last=last),
            row_blocks=places,
            unchecked_rows=places,
            _all_factors=(U, self.V),
            _outlier_places=(places, places),
            _row_origins=places,
            _labels=Labels(None, self._labels.columns),
        )

    def _within_bounds(self, table: Array) -> Array:
        return table.clip(*self.bounds, out=table) if np.isfinite(self.bounds).any() else table

    def _summary(self) -> tuple[str, Mapping[str, object], str]:
        values = {
            "shape": "{} × {}".format(*self.shape),
            "rank": self.rank,
            "outliers": self.n_outliers,
            "noise": f"{self.noise:.3g}",
            "time": f"{self.result.time:.3g} s",
        }
        return f"Completion: {self.result.status.value}", values, self.result.message


def _positions(given: Any, name: str, size: int) -> Array:
    positions = np.asarray(given)
    if positions.size and positions.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold whole-number positions, got {positions.dtype} values.")
    if positions.size and not -size <= positions.min() <= positions.max() < size:
        worst = positions.max() if positions.max() >= size else positions.min()
        raise IndexError(f"{name} holds {worst}, but the matrix has only {size} of them.")
    return positions.astype(np.intp, copy=False)
