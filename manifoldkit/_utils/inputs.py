"""The one place that takes the user's input: every form of it leaves here as float64."""

import math
import numbers
import reprlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..limits import require_memory
from .arrays import Array

_Time = np.datetime64 | np.timedelta64


def check_count(value: Any, name: str, low: int = 1, high: float | None = None) -> int:
    """Return `value` as an int between `low` and `high`, both included."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a whole number, got {value!r}.")
    if not float(value).is_integer():
        raise ValueError(f"{name} must be a whole number, got {value}.")
    count = int(float(value))
    if count < low or (high is not None and count > high):
        allowed = f"at least {low}" if high is None else f"between {low} and {high}"
        raise ValueError(f"{name} must be {allowed}, got {value}.")
    return count


def check_positive(value: Any, name: str, *, or_zero: bool = False) -> float:
    """Return `value` as a finite float above zero."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, got {value!r}.")
    number = float(value)
    if not (math.isfinite(number) and (number > 0 or (or_zero and number == 0))):
        allowed = "zero or positive" if or_zero else "positive"
        raise ValueError(f"{name} must be {allowed} and finite, got {value}.")
    return number


def as_array(values: Any, name: str, *, allow_nan: bool = False) -> Array:
    """Return `values` as a C-ordered float64 array, which may share the caller's memory.

    Masked entries, `None` and pandas' `NA` become NaN.
    """
    if hasattr(values, "shape"):
        shape = " × ".join(map(str, values.shape))
        require_memory(8 * math.prod(values.shape), f"A dense copy of {name} ({shape})")
    if _is_sparse(values):
        values = _without_repeats(values, name).toarray()
    elif _is_pandas(values):
        values = _from_pandas(values, name)
    elif _is_polars(values) and values.width:  # as a whole, it would turn its dates into numbers
        columns = [_to_float(each.to_numpy(), f"Column {each.name!r} of {name}") for each in values]
        values = np.stack(columns, axis=1)
    array = _to_float(values, name)
    _refuse_nonfinite(array, name, allow_nan)
    return array


def as_matrix(X: Any, name: str = "X", allow_nan: bool = False) -> Array:
    """`as_array` for a table with at least one row and one column."""
    matrix = as_array(X, name, allow_nan=allow_nan)
    _require_table(matrix.shape, name)
    return matrix


class Entries(NamedTuple):
    """The observed entries of a matrix, sorted by row and then by column."""

    rows: Array
    cols: Array
    values: Array
    shape: tuple[int, int]


def as_entries(X: Any, name: str = "X") -> Entries:
    """The observed entries of `X`: the stored ones if it is sparse, and never NaN or masked ones.

    A stored zero is an observation. Repeated coordinates, and zeros that may be mere padding,
    are refused.
    """
    if _is_sparse(X):
        _require_table(X.shape, name)
        stored = _without_repeats(X, name)
        _refuse_padding(X, X.nnz - np.count_nonzero(stored.data), name)
        values = _to_float(stored.data, name)
        _refuse_nonfinite(values, name, allow_nan=True, coordinates=stored.coords)
        seen = ~np.isnan(values)
        rows, cols, values = stored.row[seen], stored.col[seen], values[seen]
    else:
        X = as_matrix(X, name, allow_nan=True)
        seen = ~np.isnan(X)
        (rows, cols), values = np.nonzero(seen), X[seen]
    index = np.int32 if max(X.shape) < 2**31 else np.int64
    shape = int(X.shape[0]), int(X.shape[1])
    return Entries(rows.astype(index, copy=False), cols.astype(index, copy=False), values, shape)


@dataclass(frozen=True)
class Labels:
    """The row and column labels of a data frame, to be put back on answers that are tables."""

    index: Any = None
    columns: Any = None

    @classmethod
    def of(cls, X: Any) -> "Labels":
        """The labels of `X`. Only pandas has row labels, and only data frames have any."""
        if _is_pandas(X) and X.ndim == 2:
            return cls(X.index, X.columns)
        return cls(None, X.columns) if _is_polars(X) else cls()

    def align(self, X: Any, name: str = "X") -> Any:
        """New samples `X`, with their columns in the order of these, the fitted ones.

        Where either side has no labels, columns go by position. Other labels are refused.
        """
        columns = Labels.of(X).columns
        if columns is None or self.columns is None or list(columns) == list(self.columns):
            return X
        given, fitted = list(columns), list(self.columns)
        if set(given) != set(fitted) or not len(given) == len(fitted) == len(set(fitted)):
            raise ValueError(
                f"{name} has other column labels than the fit: {reprlib.repr(given)} in place of "
                f"{reprlib.repr(fitted)}. Rename them, or pass an array to go by position."
            )
        return X.loc[:, fitted] if _is_pandas(X) else X.select(fitted)

    def table(self, values: Array, rows: bool = True, columns: bool = True) -> Any:
        """`values` under the row labels, the column labels or both."""
        if self.index is None:
            return values
        import pandas as pd

        return pd.DataFrame(values, self.index if rows else None, self.columns if columns else None)

    def per_row(self, values: Array) -> Any:
        """One value a row, under the row labels."""
        if self.index is None:
            return values
        import pandas as pd

        return pd.Series(values, self.index)


# These tests go by attributes, so that dense input never pays for importing the libraries.
def _is_sparse(values: Any) -> bool:
    return hasattr(type(values), "tocoo")


def _is_pandas(values: Any) -> bool:
    return hasattr(type(values), "iloc")


def _is_polars(values: Any) -> bool:
    return hasattr(type(values), "get_column")


def _from_pandas(table: Any, name: str) -> Array:
    frame = table if table.ndim == 2 else table.to_frame()
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(frame.dtypes)):
        return table.to_numpy(dtype=float)
    columns = np.full(frame.shape, np.nan)
    for position, (label, column) in enumerate(frame.items()):
        present = column.notna().to_numpy(dtype=bool)
        if present.any():
            where = f"Column {label!r} of {name}"
            columns[present, position] = _to_float(column[present].to_numpy(), where)
    return columns.reshape(table.shape)


def _to_float(values: Any, name: str) -> Array:
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, _to_float(values.data, name))
    if isinstance(values, list | tuple) and any(np.ma.isMaskedArray(row) for row in values):
        values = [_to_float(row, name) for row in values]  # np.asarray would drop the masks
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is ragged: its rows must all have one length.") from error
    if array.dtype.kind == "c":
        raise ValueError(f"{name} is complex. Only real numbers are supported.")
    if array.dtype.kind == "O":
        array = np.array([_to_number(item, name) for item in array.flat]).reshape(array.shape)
    elif array.dtype.kind not in "biuf":
        found = "text" if array.dtype.kind in "SUT" else f"{array.dtype} values"
        raise ValueError(f"{name} holds {found}, not numbers. Drop or encode them.")
    return np.asarray(array, dtype=float, order="C")


def _to_number(item: Any, name: str) -> float:
    if item is None or type(item).__name__ == "NAType":
        return math.nan
    if not hasattr(item, "__float__") or isinstance(item, str | complex | _Time):
        found = "text" if isinstance(item, str) else type(item).__name__
        raise ValueError(f"{name} holds {found} ({item!r}), not numbers. Drop or encode it.")
    return float(item)


def _without_repeats(matrix: Any, name: str) -> Any:
    """The stored entries as a sorted COO array, zeros included."""
    from scipy.sparse import coo_array

    stored = matrix.tocoo()
    place = np.ravel_multi_index(stored.coords, stored.shape)
    if np.all(place[1:] > place[:-1]):
        return stored
    order = np.argsort(place)
    repeats = order[1:][np.diff(place[order]) == 0]
    if repeats.size:
        first = tuple(int(axis[repeats[0]]) for axis in stored.coords)
        raise ValueError(
            f"{name} stores {repeats.size} repeated coordinates, such as {first}. Keep one value "
            "for each, or call sum_duplicates() if their sum is what you mean."
        )
    coordinates = tuple(axis[order] for axis in stored.coords)
    return coo_array((stored.data[order], coordinates), shape=stored.shape)


def _refuse_padding(matrix: Any, n_zeros: int, name: str) -> None:
    padded = matrix.format == "dia" or (matrix.format == "bsr" and matrix.blocksize != (1, 1))
    if padded and n_zeros:
        raise ValueError(
            f"{name} stores {n_zeros} zeros in the sparse {matrix.format.upper()} format, which "
            "pads with zeros, so gaps cannot be told from observed zeros. Build it as COO or CSR. "
            "If no zero was observed, convert it with tocsr() and call eliminate_zeros()."
        )


def _require_table(shape: tuple[int, ...], name: str) -> None:
    if len(shape) != 2:
        raise ValueError(f"{name} must be 2-D, with one sample a row, but has shape {shape}.")
    if 0 in shape:
        raise ValueError(f"{name} is empty: its shape is {shape}.")


def _refuse_nonfinite(
    array: Array, name: str, allow_nan: bool, coordinates: tuple[Array, ...] | None = None
) -> None:
    good = ~np.isinf(array) if allow_nan else np.isfinite(array)
    if good.all():
        return
    first = tuple(int(i) for i in np.unravel_index(np.argmin(good), array.shape))
    kind = "infinite" if np.isinf(array[first]) else "NaN (missing)"
    if coordinates is not None:
        first = tuple(int(axis[first]) for axis in coordinates)
    remedy = "Mark missing entries with NaN." if allow_nan else "Drop or fill them."
    raise ValueError(f"{name} has {kind} values, the first at index {first}. {remedy}")
