"""The one score under which all subspaces compete, whatever start they came from.

A slab is the set of rows within some width of a subspace, and its shell is the layer just outside.
The shell shows how many rows the slab would hold by chance. The score is the number that it holds
beyond that, discounted as far as the slab is not much wider than thick.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..._utils.arrays import Array
from ..samples import row_lengths
from .cloud import TIED
from .representation import Representation, principal_axes

SHARP = 16.0
"""A slab's rows count half if they spread this many times as far as their noise."""


def score(excess: Any, flatness: Any) -> Any:
    """The score of a slab with an `excess` of rows, whose spread is `flatness` times its noise."""
    return excess * flatness**2 / (flatness**2 + SHARP**2)


def rounding_step(distances: Array) -> Array:
    """For an exact fit, the distance to the next level; or zero, if the samples form none.

    Rounding puts samples on parallel levels. Those on one level could truly lie anywhere within
    half a step of it, so no slab about it counts as thinner than that.
    """
    beside = np.sort(np.where(distances > TIED, distances, 1e9))
    is_level = (beside[:, 2:] - beside[:, :-2])[:, :12] < TIED  # a few strays may come first
    first = beside[:, 2:14].min(axis=1, keepdims=True, where=is_level, initial=1e9)
    # Across a void, the levels beyond it tell the step. They may lie on both sides.
    is_new = (np.diff(beside) > TIED) & (beside[:, :-1] >= first)
    fifth = beside[:, 1:].min(axis=1, keepdims=True, where=is_new.cumsum(axis=1) > 3, initial=1e9)
    steps = np.minimum(first, (fifth - first) / 2)
    return np.where(steps > 20 * TIED, steps, 0)


class Guess(NamedTuple):
    """A slab: its score, and which rows it holds."""

    score: float
    inliers: Array


@dataclass(frozen=True, eq=False)
class Rows:
    """The unit rows Z on which the starts look for a linear subspace of dimension `rank`.

    `lengths` are those that the rows had before they were scaled. No spread counts as more than
    `widest`, which favours thin slabs.
    """

    Z: Array
    lengths: Array
    rank: int
    has_levels: bool
    widest: float = math.inf

    def take(self, indices: Array) -> "Rows":
        return replace(self, Z=self.Z.take(indices, axis=0), lengths=self.lengths.take(indices))

    def mapped(self, matrix: Array) -> "Rows":
        """After a linear map, which keeps the inliers in a subspace."""
        lengths = np.maximum(row_lengths(Z := self.Z @ matrix), 1e-100)
        Z /= lengths[:, None]
        return replace(self, Z=Z, lengths=self.lengths * lengths / lengths.mean())

    def whitened(self) -> "Rows":
        """After the linear map under which the rows spread evenly."""
        spreads, axes = principal_axes(self.Z, self.Z.shape[1])
        return self.mapped(axes / np.maximum(spreads, 1e-7 * spreads[0]))

    @cached_property
    def spread(self) -> float:
        """About how far the rows of a slab spread in its narrowest direction."""
        return float(principal_axes(self.Z, 0)[0][self.rank - 1]) / math.sqrt(len(self.Z)) + 1e-9

    def slabs(self, frames: Array, form: Representation, spread: Any) -> tuple[Array, Array, Array]:
        """About each transposed frame: the best slab's score, the squares, and that at its edge."""
        squares = frames.reshape(-1, form.width) @ self.Z.T.astype(frames.dtype, copy=False)
        squares *= squares
        if form.shape[1] > 1:
            squares = squares.reshape(len(frames), -1, len(self.Z)).sum(axis=1)
        squares = squares if form.by_normals else np.abs(1 - squares)
        ordered, (counts, with_shell) = np.sort(squares), _slab_sizes(len(self.Z), form.dim)
        edges = np.maximum(ordered.take(counts - 1, axis=1), 1e-14)
        inner, outer = edges.copy(), ordered.take(with_shell - 1, axis=1)
        if (exact := edges[:, 0] < TIED**2).any():
            steps = rounding_step(np.sqrt(squares[exact]) * self.lengths) / np.median(self.lengths)
            inner[exact] = np.maximum(inner[exact], steps**2 / 4)
            outer[exact] *= (edges[exact] < TIED**2) | (steps == 0)  # a level competes by itself
        # Real outliers do not fill all c normal directions, so a slab's volume is taken as w^√c.
        power = math.sqrt(form.codim) / 2
        volumes = np.minimum(np.maximum(outer / inner, 1), 1e15 ** (1 / power)) ** power
        chance = (with_shell - counts).astype(inner.dtype) / (volumes - 0.999999)
        # Any subspace can pass through `dim` rows, and a count varies by its square root.
        excess = (counts - form.dim).astype(inner.dtype) - chance - 2 * np.sqrt(chance)
        spread = np.minimum(spread, self.widest, dtype=inner.dtype)
        scores = score(excess, flatness := spread * np.sqrt(2 * form.codim / inner))
        best = np.arange(len(frames)), (scores * flatness**0.02).argmax(axis=1)  # thin, if tied
        return scores[best], squares, edges[best]

    def best(self, frames: Array, form: Representation, spread: Any) -> Guess:
        """The best slab about any of the transposed `frames`."""
        scores, squares, edges = self.slabs(frames, form, spread)
        return Guess(float(scores[k := scores.argmax()]), squares[k] <= edges[k])


@lru_cache(maxsize=64)
def _slab_sizes(n: int, rank: int) -> tuple[Array, Array]:
    """How many of the nearest rows the slabs hold that are tried, without and with their shells."""
    counts = np.unique(np.geomspace(min(rank + 2 + n // 25, n), n, 16).round().astype(int))
    return counts, np.minimum(counts + np.maximum(counts // 2, 2 * rank + n // 12), n)
