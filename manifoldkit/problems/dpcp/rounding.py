"""What a table's repeated values mean: rounding levels, fill values and copies of a row.

Each of them puts many samples exactly on a subspace that says nothing about the data.
"""

import numpy as np
from scipy.linalg import orth

from ..._utils.arrays import Array
from ..samples import evenly_spaced


def columns_with_levels(X: Array) -> Array:
    """The columns in which one value takes over a hundredth of the rows."""
    ordered = np.sort(evenly_spaced(X, 800).T)
    run = max(ordered.shape[1] // 100, 1)
    return np.flatnonzero((ordered[:, run:] == ordered[:, :-run]).any(axis=1))


def rounding_steps(values: Array, size: float) -> Array:
    """The width of the interval that rounds to each of the `values`, in a cloud of this `size`.

    The step may vary, as for depth from whole disparities. It is the smallest of the gaps nearby,
    so one exact value among continuous ones has hardly any.
    """
    order = values.argsort()
    gaps = np.diff(values[order])
    is_real = gaps > 1e-5 * size  # arithmetic splits a level into values that differ in a few bits
    if not is_real.any():
        return np.zeros(len(values))
    gaps = np.concatenate([[np.inf] * 2, gaps[is_real], [np.inf] * 2])
    level = np.zeros(len(values), dtype=int)
    level[order[1:]] = is_real.cumsum()
    return np.minimum.reduce([gaps[:-3], gaps[1:-2], gaps[2:-1], gaps[3:]])[level]


def dither(X: Array, columns: Array, size: float, rng: np.random.Generator) -> Array:
    """X with each value of `columns` moved at random within the interval that rounds to it."""
    X = X.copy()
    for column in columns:
        X[:, column] += rounding_steps(X[:, column], size) * rng.uniform(-0.5, 0.5, len(X))
    return X


def standard_ranks(X: Array) -> Array:
    """The ranks in each column, with mean 0 and variance 1. Ranks have no outliers."""
    ordered = np.sort(X.T)
    ranks = np.array(
        [o.searchsorted(x) + o.searchsorted(x, "right") for o, x in zip(ordered, X.T)]
    ).T
    return (ranks - len(X)) / ranks.std(axis=0)


def is_on_one_level(inliers: Array, levels: Array) -> Array:
    """For each row of the masks `inliers`: may they owe their flatness to rounding?

    They may if they vary in some column much less than all the rows do, or if only they obey some
    equation among yes/no columns. `levels` holds the `standard_ranks` of the columns.
    """
    shares = inliers / np.maximum(inliers.sum(axis=1, keepdims=True), 1)
    suspect = (shares @ levels**2 - (shares @ levels) ** 2 < 0.5).any(axis=1)
    # The extremes of a standardized column multiply to −1 just if it has two values.
    flags = levels[:, np.abs(levels.max(axis=0) * levels.min(axis=0) + 1) < 1e-9][:, :24]
    if flags.shape[1] > 1:
        some = evenly_spaced(np.arange(len(flags)), 1000)
        white, masks = orth(np.c_[flags, np.ones(len(flags))][some]), inliers[:, some]
        moments = np.tensordot(masks, white[:, None] * white[:, :, None], 1)
        suspect |= np.linalg.eigvalsh(moments)[:, 0] < 0.1 * masks.mean(axis=1)
    return suspect


def has_fill_value(X: Array, columns: Array) -> Array:
    """Which rows hold a code for "missing", such as −9999.

    That is a repeated value at one end of its column, over three interquartile ranges from the
    rest of it.
    """
    levels = [np.unique(X[:, column]) for column in columns]
    filled, usual = np.zeros(len(X), dtype=bool), None
    for column, values in zip(columns, levels):
        for end, rest in [(0, values[1:]), (-1, values[:-1])] if len(values) > 2 else []:
            gap, rows = abs(rest[end] - values[end]), X[:, column] == values[end]
            if gap > 3 * _interquartile_range(rest) and np.count_nonzero(rows) > 1:
                # A drawing may have a floor far below a thin layer, so ask the other columns too.
                usual = usual or _usual_width(X[:1000])
                filled |= rows & (gap > 3 * usual)
    return filled


def _usual_width(X: Array) -> float:
    """The lower median, over the columns, of the width of their distinct values."""
    return sorted(_interquartile_range(np.unique(column)) for column in X.T)[(X.shape[1] - 1) // 2]


def _interquartile_range(ordered: Array) -> float:
    return ordered[3 * len(ordered) // 4] - ordered[len(ordered) // 4]


def is_surplus_copy(X: Array, affine: bool) -> Array:
    """Which rows repeat an earlier one more often than is usual in this table.

    Any subspace through a much repeated row, such as a sensor's code for "no return", fits all its
    copies. In the linear case, copies of x stay if −x has copies too: that is a line.
    """
    keys = _as_keys(X)
    distinct, position, counts = np.unique(keys, return_inverse=True, return_counts=True)
    usual = np.sort(counts)[-min(10 * X.shape[1], len(counts))]
    earlier = np.empty(len(X), dtype=int)
    earlier[np.argsort(position)] = np.arange(len(X)) - np.repeat(counts.cumsum() - counts, counts)
    if affine:
        return earlier >= usual
    return (earlier >= usual) & ~np.isin(_as_keys(-X), distinct[counts > 1])


def _as_keys(X: Array) -> Array:
    return (X + 0.0).view(f"V{X.itemsize * X.shape[1]}").ravel()  # adding 0 turns −0 into 0
