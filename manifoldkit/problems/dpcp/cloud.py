"""The samples that a subspace is fitted to, in units that make every cloud look alike."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array
from ..samples import evenly_spaced, has_fill_value, row_lengths
from .representation import Representation

TIED = 3e-6
"""Values that differ by less lie on one level. That allows for data in single precision."""

_FAR = 5.0  # in multiples of the cloud's size


class Units(NamedTuple):
    """Where the samples are, and how finely they were recorded.

    Attributes
    ----------
    centre, size
        A sample amid the others (the origin, if not `affine`), and the median distance to it.
    precision, steps
        The error of floating point, and that step of each column which rounding leaves in it.
        Both are in multiples of `size`.
    has_levels, fullest
        Whether a column has only a few values; and the largest share of rows with one value.
    """

    centre: Array
    size: float
    affine: bool
    precision: float
    steps: Array
    has_levels: bool
    fullest: float

    @classmethod
    def of(cls, X: Array, affine: bool) -> "Units":
        centre = _medoid(X) if affine else np.zeros(X.shape[1])
        lengths = np.sort(row_lengths(few := evenly_spaced(X, 250) - centre))
        lengths, error = lengths[lengths > 0], 1e-15 * float(np.abs(centre).max())
        size = max(lengths[len(lengths) // 2] if len(lengths) else np.abs(X).max() or 1.0, error)
        ordered = np.sort(few.T)
        is_gap = (gaps := ordered[:, 1:] - ordered[:, :-1]) > 1e-9 * size
        index = np.arange(1, len(few))
        repeats = index - np.maximum.accumulate(index * is_gap, axis=1)  # equal values before each
        is_rounded = (repeats == 1).sum(axis=1) > 1  # one repeated value alone is no rounding
        steps = is_rounded * gaps.min(axis=1, where=gaps > TIED * size, initial=_FAR * size) / size
        has_levels = bool((is_rounded & (is_gap.sum(axis=1) < 12)).any())
        fullest = float(repeats.max(initial=0)) / len(few)
        return cls(centre, float(size), affine, 1e-15 + error / size, steps, has_levels, fullest)


@dataclass(frozen=True, eq=False)
class Cloud:
    """Samples xᵢ as the `points` wᵢ·(xᵢ − centre)/size, with the `weights` wᵢ.

    Far samples are drawn in, so that they count by their angle and have no more leverage than near
    ones. If `relative`, every sample counts by its angle. A subspace is a pair (frame, offset).
    """

    points: Array
    weights: Array
    units: Units
    relative: bool

    @classmethod
    def of(cls, X: Array, units: Units, relative: bool) -> "Cloud":
        points = np.empty_like(X, order="F" if X.shape[1] < 8 else "C")  # long runs are quick
        lengths = row_lengths(np.subtract(X, units.centre, out=points))
        if relative:
            divisors = np.where(lengths > 0, lengths, units.size)
        else:
            divisors = np.maximum(lengths / _FAR, units.size)
        points /= divisors[:, None]
        weights = units.size / np.minimum(
            np.maximum(divisors, 1e-30 * units.size), 1e30 * units.size
        )
        return cls(points, weights, units, relative)

    def with_lengths(self) -> "Cloud":
        """A `relative` cloud, for noise that has one size in long samples and short ones."""
        lengths = np.minimum(1 / self.weights, _FAR)
        return Cloud(self.points * lengths[:, None], self.weights * lengths, self.units, False)

    @property
    def zero_level(self) -> float:
        """Distances below this count as zero."""
        return max(1e-8, self.units.precision)

    def residuals(self, form: Representation, frame: Array, offset: Array) -> Array:
        residuals = form.residuals(self.points, frame)
        if self.units.affine:
            residuals -= (form.residuals(offset[None], frame).T * self.weights).T
        return residuals

    def squares(self, form: Representation, frame: Array, offset: Array) -> Array:
        """The squared distances, each times wᵢ², and never below those that count as zero."""
        R = self.residuals(form, frame, offset)
        return (
            R[:, 0] ** 2 if R.shape[1] == 1 else np.einsum("ij,ij->i", R, R)
        ) + self.zero_level**2

    def centred(self, trust: Array) -> tuple[Array, Array]:
        """The points less their mean under `trust`, each times √trust; and that mean."""
        points, weights, roots = self.points, self.weights, np.sqrt(trust, dtype=float)
        if points.shape[1] >= 8 and not trust.all():  # otherwise copying costs more than it saves
            points, weights, roots = (
                a.compress(trust > 0, axis=0) for a in (points, weights, roots)
            )
        columns, weights, mean = points.T * roots, weights * roots, np.zeros(points.shape[1])
        if self.units.affine:
            mean = columns @ weights / (weights @ weights)
            columns -= mean[:, None] * weights
        return columns.T, mean

    def least_squares(
        self, form: Representation, trust: Array, near: Array | None = None
    ) -> tuple[Array, Array]:
        """Weighted PCA: the subspace with the least sum of the squares, each times its `trust`."""
        points, mean = self.centred(trust)
        return form.least_squares(points, near), mean

    def lifted(self) -> tuple[Array, Array]:
        """Unit rows that lie in a linear subspace just when the samples lie in theirs.

        Affine samples get a further coordinate 1. Also returns the length that each row had.
        """
        Z = np.vstack([self.points.T, self.weights]).T if self.units.affine else self.points
        lengths = np.maximum(row_lengths(Z), 1e-100)
        return Z / lengths[:, None], lengths / self.weights


def prepare(
    X: Array, dim: int | None, affine: bool, rng: np.random.Generator
) -> tuple[Array, bool]:
    """The informative rows, or as many as a search can profit from; and whether that is all."""
    breadth = X.shape[1] if dim is None else min(X.shape[1], 32 + 4 * dim)
    limit = max(2500, min(len(X) // 4, 5000), min(400 * breadth, max(50_000, 20 * breadth)))
    for count in (limit, len(X)):
        some = X if count >= len(X) else X.take(rng.choice(len(X), count, replace=False), axis=0)
        rows = _informative(some, dim, affine)
        if len(rows) > limit // 4 or some is X:
            break
    if not len(rows):
        if dim:
            raise ValueError(f"X is all zero, so it defines no subspace of dimension {dim}.")
        rows = X[:1]
    return evenly_spaced(rows, limit), some is X and len(rows) < 2 * limit


def _informative(X: Array, dim: int | None, affine: bool) -> Array:
    """X without the rows that would bear out any subspace: fill values, zeros, surplus copies."""
    useless = has_fill_value(X)
    if len(X) - np.count_nonzero(useless) < 2 * X.shape[1] + 10:
        useless[:] = False
    if not affine:
        useless |= ~X.any(axis=1)
    if dim is None or dim + affine > 1:  # copies are evidence for a point, or a line through 0
        useless |= _is_surplus_copy(X, affine)
    return X[~useless] if useless.any() else X


def _is_surplus_copy(X: Array, affine: bool) -> Array:
    """Which rows repeat an earlier one more often than is usual, as a code for "no return" does.

    In the linear case, copies of x stay if −x has copies too: that is a line.
    """
    if not ((first := np.sort(X[:, 0]))[2:] == first[:-2]).any():
        return np.zeros(len(X), dtype=bool)
    keys = np.einsum("ij,j->i", X, np.cos(np.arange(X.shape[1])) / X.shape[1])  # fingerprints
    distinct, position, counts = np.unique(keys, return_inverse=True, return_counts=True)
    earlier = np.empty(len(X), dtype=int)
    earlier[position.argsort()] = np.arange(len(X)) - np.repeat(counts.cumsum() - counts, counts)
    surplus = earlier >= np.sort(counts)[-min(10 * X.shape[1], len(counts))]
    return surplus if affine else surplus & ~np.isin(-keys, distinct[counts > 1])


def _medoid(X: Array) -> Array:
    """Among a few samples, the one nearest to the others. Unlike a median, it follows rotations."""
    few = X[:: -(-len(X) // 24)]
    distances = row_lengths((few[:, None] - few).reshape(-1, X.shape[1])).reshape(len(few), -1)
    return few[np.sort(distances)[:, : len(few) // 2 + 1].sum(axis=1).argmin()]
