"""What `complete` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._utils.arrays import Array
from ..._utils.inputs import Labels, as_entries
from ..._utils.report import Report
from ...limits import require_memory
from ...solver.result import ConvergenceWarning, Result
from .new_rows import RowModel


class UndeterminedWarning(ConvergenceWarning):
    """Part of a matrix cannot be told from its observed entries, and comes back as NaN."""


@dataclass(frozen=True, repr=False, eq=False)
class CompletionFit(Report):
    """A completed matrix, kept as its factors.

    Attributes
    ----------
    U, V
        The estimate is `U @ V.T`. Undetermined rows and columns are NaN. If the entries fall into
        disconnected blocks, these hold the largest; `predict` and `to_dense` know them all.
    rank
        The rank found.
    noise
        The standard deviation of the noise on the sound entries, in the units of X.
    result
        The verdict, and the history of the last stage.
    row_blocks, col_blocks
        Each row's and column's block, counted from 0, or −1 if it is undetermined. An entry is
        known where the two agree.
    unchecked_rows, unchecked_cols
        The positions of lines that rest on no more entries than the rank. They are determined,
        but an outlier among those entries cannot be seen.
    """

    U: Array
    V: Array
    rank: int
    noise: float
    result: Result
    row_blocks: Array
    col_blocks: Array
    unchecked_rows: Array
    unchecked_cols: Array
    _all_factors: tuple[Array, Array]
    _outlier_places: tuple[Array, Array]
    _row_models: tuple[RowModel, ...]
    _labels: Labels
    _sparse: bool

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the matrix."""
        return len(self.U), len(self.V)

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

    def predict(self, rows: Any, cols: Any) -> Array:
        """The estimate at the positions (rows[i], cols[i]), which broadcast as in NumPy."""
        rows, cols = _positions(rows, "rows", len(self.U)), _positions(cols, "cols", len(self.V))
        count = np.broadcast(rows, cols).size
        require_memory(32 * count, f"Predicting {count:,} entries")
        U, V = self._all_factors
        values = sum(u[rows] * v[cols] for u, v in zip(U.T, V.T))
        return np.where(self.row_blocks[rows] == self.col_blocks[cols], values, np.nan)[()]

    def to_dense(self) -> Any:
        """The estimate at every entry, observed or not; a data frame if X was one."""
        n1, n2 = self.shape
        require_memory(8 * n1 * n2, f"A dense copy of this {n1} × {n2} completion")
        U, V = self._all_factors
        dense = U @ V.T
        if len(self._row_models) > 1:
            dense[self.row_blocks[:, None] != self.col_blocks] = np.nan
        return self._labels.table(dense)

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
        rows, cols, values, shape = as_entries(X)
        labels, fitted_columns = Labels.of(X), self._labels.columns
        if shape[1] != len(self.V):
            raise ValueError(f"X has {shape[1]} columns, but the fit has {len(self.V)}.")
        if not (labels.columns is None or fitted_columns is None):  # noqa: SIM102
            if not labels.columns.equals(fitted_columns):
                raise ValueError("X has other column labels than the fit, or another order.")
        require_memory(32 * shape[0] * shape[1], f"Completing {shape[0]} × {shape[1]} new entries")
        given, completed = np.full(shape, np.nan), np.full(shape, np.nan)
        given[rows, cols] = values
        for model in self._row_models:
            completed[:, model.cols] = model.complete(given[:, model.cols], guess)
        return labels.table(completed)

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
