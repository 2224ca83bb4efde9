"""The one score under which all subspaces compete, whatever start they came from.

A slab is the set of rows within some width of a subspace, and its shell is the layer just outside.
The shell shows how many rows the slab would hold by chance. The score is the number it holds
beyond that, at the best width, with thick slabs discounted. So it needs no threshold.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array
from ..samples import unit_rows
from .representation import Representation, principal_axes
from .rounding import is_on_one_level

THIN = 0.06
"""The width, as a share of a typical distance, at which a slab's rows count half."""

_LOWEST, _N_BINS = -26, 29  # bin k holds the squared distances below 2^(k + _LOWEST)


class Guess(NamedTuple):
    """A slab: its score, and which rows it holds."""

    score: float
    inliers: Array


def score(squares: Array, form: Representation, widest: float = math.inf) -> tuple[Array, Array]:
    """The score and the best squared width up to `widest`, for each row of `squares`.

    Those are the squared distances of unit vectors from a subspace.
    """
    # The bin is the binary exponent, which single precision stores from bit 23 on, plus 126.
    exponents = squares.astype(np.float32, copy=False).view(np.int32) >> 23
    np.maximum(exponents, 126 + _LOWEST, out=exponents)
    n_cells = len(squares) * _N_BINS
    cells = exponents + np.arange(-126 - _LOWEST, n_cells - 126 - _LOWEST, _N_BINS)[:, None]
    counts = np.bincount(cells.ravel(), minlength=n_cells).reshape(-1, _N_BINS).astype(float)
    inside, chance, discount, edges = _kernels(form.codim, form.width)
    expected = counts @ chance
    # Any subspace can pass through `dim` rows, and a count varies by its square root.
    scores = (counts @ inside - expected - 2 * np.sqrt(expected) - form.dim) * discount
    best = scores[:, : edges.searchsorted(widest) + 1].argmax(axis=1)
    return scores[np.arange(len(best)), best], edges[best]


@dataclass(frozen=True, eq=False)
class Rows:
    """The unit rows Z on which subspaces through the origin are scored.

    For rounded samples there are also their `dithered` copies and their `levels`; see `Cloud`.
    """

    Z: Array
    dithered: "Rows | None" = None
    levels: Array | None = None

    def take(self, indices: Array) -> "Rows":
        levels = None if self.levels is None else self.levels.take(indices, axis=0)
        dithered = self.dithered and self.dithered.take(indices)
        return Rows(self.Z.take(indices, axis=0), dithered, levels)

    def mapped(self, matrix: Array) -> "Rows":
        """After a linear map, which keeps the inliers in a subspace."""
        dithered = self.dithered and self.dithered.mapped(matrix)
        return Rows(unit_rows(self.Z @ matrix), dithered, self.levels)

    def whitened(self, chosen: Array) -> "Rows":
        """After the linear map under which the `chosen` rows spread evenly."""
        spreads, axes = principal_axes(self.Z[chosen], self.Z.shape[1])
        return self.mapped(axes / np.maximum(spreads, 1e-7 * spreads[0]))

    def slabs(
        self, frames: Array, form: Representation, widest: float = math.inf
    ) -> tuple[Array, Array]:
        """The score and the rows of the best slab about each of the transposed `frames`.

        A slab on one level of a column is scored on the dithered rows. So an exact fit counts
        only as far as rounding cannot explain it.
        """
        squares = _squares(self.Z, frames, form)
        scores, edges = score(squares, form, widest)
        inliers = squares <= edges[:, None].astype(squares.dtype)
        if self.levels is None or self.dithered is None:
            return scores, inliers
        if (suspect := is_on_one_level(inliers, self.levels)).any():
            scores[suspect], inliers[suspect] = self.dithered.slabs(frames[suspect], form, widest)
        return scores, inliers

    def best(self, frames: Array, form: Representation, widest: float = math.inf) -> Guess:
        """The best slab about any of the transposed `frames`."""
        scores, inliers = self.slabs(frames, form, widest)
        return Guess(float(scores.max()), inliers[scores.argmax()])


def _squares(Z: Array, frames: Array, form: Representation) -> Array:
    """The squared distance of each row from each subspace, in the precision of `frames`."""
    parts = frames.reshape(-1, form.width) @ Z.T.astype(frames.dtype, copy=False)
    parts *= parts
    if form.shape[1] > 1:
        parts = np.minimum(parts.reshape(len(frames), -1, len(Z)).sum(axis=1), 1)
    return parts if form.by_normals else np.abs(1 - parts)


@lru_cache(maxsize=64)
def _kernels(codim: int, width: int) -> tuple[Array, Array, Array, Array]:
    """From a histogram to each slab's count and count by chance; its discount and squared width.

    Real outliers do not fill all c normal directions evenly, so their count within a width w is
    taken to grow as w^√c. The shell is about twice the slab's volume under that law.
    """
    power, edges = math.sqrt(max(codim, 1)), 2.0 ** (np.arange(_N_BINS) + _LOWEST)
    widths, n_steps = np.sqrt(edges * width) / power, math.ceil(3 / power)
    beyond = np.arange(_N_BINS)[:, None] - np.arange(_N_BINS)
    shell = (beyond > 0) & (beyond <= n_steps)
    # The first factor only breaks ties, in favour of the tighter slab.
    discount = (widths[0] / widths) ** 0.02 / (1 + (widths / THIN) ** 2)
    return 1.0 * (beyond <= 0), shell / (2 ** (n_steps * power / 2) - 1), discount, edges
