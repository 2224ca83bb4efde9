"""Passes over a table of samples that are safe in any units and stay in the cache."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._utils.arrays import Array
from .robust import order_statistic

_BLOCK_ENTRIES = 2**17


def row_lengths(X: Array) -> Array:
    """The Euclidean norm of each row. Its square may overflow or underflow."""
    if X.shape[1] == 1:
        return np.abs(X[:, 0])
    lengths = np.sqrt(np.einsum("ij,ij->i", X, X))
    if lengths.size and (lengths.min() < 1e-140 or lengths.max() > 1e140):
        extreme = np.flatnonzero((lengths < 1e-140) | (lengths > 1e140))
        lengths[extreme] = np.hypot.reduce(X[extreme], axis=1)
    return lengths


def unit_rows(X: Array) -> Array:
    """Each row divided by its length. Zero rows stay zero."""
    lengths = row_lengths(X)
    return X / np.where(lengths > 0, lengths, 1.0)[:, None]


def blocks(X: Array) -> list[Array]:
    """Views of consecutive rows, few enough for their temporaries to stay in the cache."""
    size = max(_BLOCK_ENTRIES // X.shape[1], 2048)
    return [X[start : start + size] for start in range(0, len(X), size)]


def evenly_spaced(X: Array, count: float) -> Array:
    """At least `count` rows, if there are so many. The golden ratio avoids any period of theirs."""
    if (stride := int(len(X) / count)) < 2:
        return X
    steps = np.arange(len(X) // stride)
    return X.take(((steps + steps * 0.618033988749895 % 1) * stride).astype(int), axis=0)


def sum_over_blocks(X: Array, terms: Callable[[Array], tuple[Any, ...]]) -> tuple[Any, ...]:
    """Add up, term by term, what `terms` returns for each block of rows."""
    first, *rest = blocks(X)
    totals = terms(first)
    for block in rest:
        totals = tuple(total + term for total, term in zip(totals, terms(block)))
    return totals


def has_fill_value(X: Array, nearest: float = 10.0) -> Array:
    """Which rows hold a code for "missing", such as −9999: one that recurs, far out in its column.

    Such rows all point along a few axes, so no weight would keep them from attracting a fit.
    Far is ten median deviations out; or `nearest`, if one row in forty has the value.
    """
    few = np.sort(evenly_spaced(X, 200).T)
    distinct = np.ones(few.shape, dtype=bool)  # a value counts once, however often it is filled
    distinct[:, 1:] = few[:, 1:] > few[:, :-1]
    half = distinct.sum(axis=1) // 2
    middle = order_statistic(few, distinct, half)
    spread = order_statistic(np.abs(few - middle[:, None]), distinct, half)
    # A drawing may have a floor far below a thin layer, so the other columns have a say too.
    spread = np.where(spread > 0, np.maximum(spread, np.sort(spread)[len(spread) // 2]), np.inf)
    far = (middle - nearest * spread > X) | (middle + nearest * spread < X)
    filled = np.zeros(len(X), dtype=bool)
    suspects = np.sort(X[far])
    for j in np.flatnonzero(far.any(axis=0)) if (suspects[1:] == suspects[:-1]).any() else ():
        values, counts = np.unique(X[far[:, j], j], return_counts=True)
        least = np.where(np.abs(values - middle[j]) > 10 * spread[j], 1, len(X) / 40 + 3)
        filled |= np.isin(X[:, j], values[(counts > least) & (counts > counts.sum() / 10)])
    return filled


def find_spike(X: Array) -> tuple[list[int], float] | None:
    """The commonest value that recurs far more often than those next to it, and its columns."""
    ordered = np.sort(evenly_spaced(X, 400).T)
    run, spikes = ordered.shape[1] // 40 + 3, []
    for column in np.flatnonzero((ordered[:, run:] == ordered[:, :-run]).any(axis=1)):
        values, counts = np.unique(ordered[column], return_counts=True)
        if len(values) > 3:
            is_next = (gaps := np.diff(values)) < 10 * np.sort(gaps)[len(gaps) // 2]
            beside = np.maximum(np.r_[0, counts[:-1] * is_next], np.r_[counts[1:] * is_next, 0])
            spikes += [
                (counts[k], values[k], int(column))
                for k in np.flatnonzero(counts > np.maximum(12 * beside, run))
            ]
    spikes.sort(reverse=True)
    return (
        ([column for _, value, column in spikes if value == spikes[0][1]], spikes[0][1])
        if spikes
        else None
    )


def with_positive_peaks(columns: Array) -> Array:
    """`columns` with the signs that make the largest entry of each positive; the first, of ties."""
    size = np.abs(columns)
    peaks = np.argmax(size >= (1 - 1e-6) * size.max(axis=0), axis=0)
    return columns * np.sign(columns[peaks, np.arange(columns.shape[1])])


def check_width(X: Array, width: int, name: str) -> Array:
    """Return new samples `X` if they have as many columns as the fitted ones."""
    if X.shape[1] != width:
        raise ValueError(f"{name} has {X.shape[1]} columns, but the fit was made with {width}.")
    return X
