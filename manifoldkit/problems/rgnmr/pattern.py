"""The set Ω of observed places, and the few passes over it that everything else is made of.

A quantity on Ω is a vector with one value an entry, in row-major order. A *line* is a row or a
column: most of the method treats the two alike, through a `Side`.
"""

import copy
import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._utils.arrays import Array

_BLOCK = 2**16  # numbers worked on at a time, so that they stay in the cache


class Batch(NamedTuple):
    """Some lines, with their entries padded to one length."""

    lines: Array
    entries: Array  # positions in a quantity on Ω, one row for each line
    present: Array  # false on the padding


class Side:
    """The rows, or the columns, of a pattern."""

    def __init__(self, index: Array, across: Array, counts: Array, matrix: Any) -> None:
        self.index = index  # each entry's line
        self.across = across  # each entry's line on the other side
        self.counts = counts
        self.size = len(counts)
        self._matrix = matrix
        self._shape, self._area = matrix.shape, math.prod(matrix.shape)
        self._by_rows = matrix.format == "csr"
        self._full = len(index) == self._area

    def multiply(self, values: Array, factor: Array) -> Array:
        """For each line i, the sum over its entries (i, j) of valuesᵢⱼ · factor[j]."""
        if self._full:
            return values.reshape(self._shape, order="C" if self._by_rows else "F") @ factor
        if self._is_dense_for(math.prod(factor.shape[1:])):
            table = np.zeros(self._shape, values.dtype, "C" if self._by_rows else "F")
            table.ravel("K")[self._places] = values
            return table @ factor
        if factor.ndim == 1:
            return _with_values(self._matrix, values) @ factor
        width = factor.shape[1]
        if width > 2 and width % 4:  # whole vector registers are faster than odd remainders
            factor = np.hstack([factor, np.zeros((len(factor), -width % 4), factor.dtype)])
        if self._by_rows and 1 < width <= 16:
            halves = (_with_values(self._interleaved, values) @ factor)[:, :width]
            return halves[: self.size] + halves[self.size :]
        return (_with_values(self._matrix, values) @ factor)[:, :width]

    def _is_dense_for(self, width: int) -> bool:
        """Whether BLAS on the whole table, gaps included, beats a sparse product this wide."""
        overhead = 2**15  # of a call to SciPy, in multiplications
        return overhead + len(self.index) * width > self._area * (3 + width / 10)

    @cached_property
    def _places(self) -> Array:
        rows, cols = (self.index, self.across) if self._by_rows else (self.across, self.index)
        return rows * self._shape[self._by_rows] + cols

    @cached_property
    def _interleaved(self) -> Any:
        """Each row as two that take its entries in turn, so that no addition waits for the last."""
        from scipy.sparse import coo_array

        like = self._matrix
        rows = self.index.astype(like.indices.dtype)
        rows[1::2] += self.size
        return coo_array((like.data, (rows, like.indices)), (2 * self.size, like.shape[1]))

    def sum(self, values: Array) -> Array:
        """The sum of each line. Flags are counted."""
        values = values.astype(np.float32) if values.dtype == bool else values
        if self._by_rows and not self._full and self.counts.all():  # runs of neighbours: faster
            return np.add.reduceat(values, self._matrix.indptr[:-1])
        return self.multiply(values, np.ones(self._shape[1], values.dtype))

    def spread(self, per_line: Array) -> Array:
        """Each line's value, repeated on its entries."""
        if self._by_rows:
            return per_line.repeat(self.counts)
        if self._full:
            return np.tile(per_line, self._shape[1])
        return per_line.take(self.index, mode="wrap")  # "wrap" skips a slow bounds check

    def batches(self, chosen: Array, width: int = 1) -> Iterator[Batch]:
        """The `chosen` lines that have entries, grouped by length and sized for `width` copies."""
        lines = np.flatnonzero(chosen & (self.counts > 0))
        if not len(lines):
            return
        counts = self.counts[lines]
        starts = np.cumsum(self.counts)[lines] - counts
        octave = np.floor(np.log2(counts.max() / counts))
        for level in np.unique(octave):
            members = np.flatnonzero(octave == level)
            slots = np.arange(counts[members].max())
            per_batch = max(1, 8 * _BLOCK // (len(slots) * width))
            for first in range(0, len(members), per_batch):
                part = members[first : first + per_batch, None]
                present = slots < counts[part]
                entries = starts[part] + slots * present
                entries = entries if self._by_rows else self._by_line.take(entries)
                yield Batch(lines[part[:, 0]], entries, present)

    @cached_property
    def _by_line(self) -> Array:
        """The positions of the entries, sorted by their line on this side."""
        positions = np.arange(len(self.index), dtype=self._matrix.indices.dtype)
        return _with_values(self._matrix, positions).tocsr().data


class Pattern:
    """Places in a matrix of the given shape, sorted by row."""

    def __init__(self, rows: Array, cols: Array, shape: tuple[int, int]) -> None:
        from scipy.sparse import csr_array

        self.shape, self.size = shape, len(rows)
        self.tall = shape[0] >= shape[1]
        self.density = self.size / shape[0] / shape[1]
        # The singular value that noise of variance 1 on the entries can pass for.
        self.noise_edge = float(np.sqrt(shape).sum() / np.sqrt(self.density or 1.0))
        narrow = np.int32 if max(self.size, *shape) < 2**30 else np.int64
        rows, cols = rows.astype(np.intp, copy=False), cols.astype(np.intp, copy=False)
        self._starts = np.searchsorted(rows, np.arange(shape[0] + 1))
        structure = np.ones(self.size, bool), cols.astype(narrow), self._starts.astype(narrow)
        matrix = csr_array(structure, shape)
        self.rows = Side(rows, cols, np.diff(self._starts), matrix)
        self.cols = Side(cols, rows, np.bincount(cols, minlength=shape[1]), matrix.T)
        self.sides = self.rows, self.cols

    @cached_property
    def blocky(self) -> bool:
        """Whether rows share more columns, or fewer, than they would if the gaps were independent.

        Such gaps have a rank of their own, which the data then seems to have too.
        """
        probes = np.linspace(0, self.shape[0] - 1, 4).astype(int)
        seen = np.zeros((self.shape[1], len(probes)), np.float32)
        for k, row in enumerate(probes):
            seen[self.cols.index[self._starts[row] : self._starts[row + 1]], k] = 1
        shares = self.cols.counts @ seen / self.size
        shared = self.rows.multiply(np.ones(self.size, np.float32), seen)
        expected = self.rows.counts[:, None] * shares
        variances = expected * (1 - shares) * (1 - self.density) + 0.5
        return bool(np.median((shared - expected) ** 2 / variances, axis=0).max() > 3)

    def sample(self, U: Array, V: Array) -> Array:
        """The entries of U·Vᵀ on Ω."""
        if self.density == 1:
            return np.dot(U, V.T).ravel()
        values, Vt = np.empty(self.size, U.dtype), np.ascontiguousarray(V.T)
        # Whole blocks of the product cost BLAS less than gathering factors, unless Ω is thin.
        if self.density > max(0.08 - 0.002 * len(Vt), 0.012) and len(Vt) > 1:
            height, places = self._places_in_blocks
            for rows, entries in self._blocks(height):
                (U[rows] @ Vt).take(places[entries], out=values[entries], mode="wrap")
            return values
        for rows, entries in self._blocks(_BLOCK * self.shape[0] // (2 * self.size + 1) + 1):
            cols, counts, block = self.cols.index[entries], self.rows.counts[rows], values[entries]
            np.multiply(U[rows, 0].repeat(counts), Vt[0].take(cols, mode="wrap"), out=block)
            for u, v in zip(U[rows, 1:].T, Vt[1:]):
                block += u.repeat(counts) * v.take(cols, mode="wrap")
        return values

    @cached_property
    def _places_in_blocks(self) -> tuple[int, Array]:
        height = max(_BLOCK // self.shape[1], 4)
        row_offsets = np.arange(self.shape[0]) % height * self.shape[1]
        return height, row_offsets.repeat(self.rows.counts) + self.cols.index

    def _blocks(self, height: int) -> Iterator[tuple[slice, slice]]:
        for top in range(0, self.shape[0], height):
            bottom = min(top + height, self.shape[0])
            yield slice(top, bottom), slice(self._starts[top], self._starts[bottom])


def _with_values(matrix: Any, values: Array) -> Any:
    matrix = copy.copy(matrix)  # shares the places, and skips SciPy's checks of them
    matrix.data = values
    return matrix
