"""The samples that a subspace is fitted to, in units that make every cloud look alike."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._utils.arrays import Array
from ..samples import row_lengths
from .representation import Representation
from .rounding import (
    columns_with_levels,
    dither,
    has_fill_value,
    is_on_one_level,
    is_surplus_copy,
    standard_ranks,
)

_FAR = 5.0  # in multiples of the cloud's size


@dataclass(frozen=True, eq=False)
class Cloud:
    """Samples in standard units.

    Attributes
    ----------
    points
        For a linear subspace, the samples scaled to unit length. For an affine one, the samples
        moved by `centre` and divided by `size`.
    lengths
        How far each sample is from `centre`, in multiples of `size`.
    centre, size
        A sample in the midst of the others (the origin, if linear), and the median distance to it.
    dithered, levels
        If some columns have few levels: the same samples with their rounding undone at random,
        and the ranks in those columns.
    """

    points: Array
    lengths: Array
    centre: Array
    size: float
    affine: bool
    dithered: "Cloud | None" = None
    levels: Array | None = None

    @classmethod
    def of(cls, X: Array, affine: bool) -> "Cloud":
        centre = _medoid(X) if affine else np.zeros(X.shape[1])
        lengths = np.sort(row_lengths(X[:: -(-len(X) // 500)] - centre))
        lengths = lengths[lengths > 0]
        size = float(lengths[len(lengths) // 2]) if len(lengths) else abs(X).max() or 1.0
        size = max(size, 1e-15 * np.abs(centre).max())  # finer differences are rounding errors
        return cls(X, lengths, centre, size, affine).holding(X)

    def holding(self, X: Array) -> "Cloud":
        """Other samples in the same units."""
        moved = np.empty_like(X, order="F" if X.shape[1] < 8 else "C")  # long runs are quick
        np.subtract(X, self.centre, out=moved)
        distances = row_lengths(moved)
        # The bounds keep squares finite. Beyond them, only a sample's direction matters.
        lengths = np.minimum(distances, min(1e50 * self.size, 1e308)) / self.size + 1e-50
        if self.affine:
            moved /= np.maximum(1e-50 * distances, self.size)[:, None]
        else:
            moved /= np.where(distances > 0, distances, 1.0)[:, None]
        return Cloud(moved, lengths, self.centre, self.size, self.affine)

    def place_of(self, offset: Array) -> Array:
        """An offset among `points`, in the samples' own coordinates."""
        return self.centre + self.size * offset

    def weights(self, relative: bool) -> Array:
        """What turns a point's squared distance into that of its sample, or into a squared sine.

        Far samples always count by their angle, so that none has more leverage than a near one.
        """
        if self.affine:
            return (_FAR / np.maximum(self.lengths, _FAR)) ** 2
        return np.ones(len(self.points)) if relative else np.minimum(self.lengths, _FAR) ** 2

    def may_owe_to_rounding(
        self, inliers: Array, form: Representation, frame: Array, is_exact: bool
    ) -> bool:
        """Whether the inliers lie on one level, or exactly on a plane of the levels' lattice."""
        if self.dithered is None or self.levels is None:
            return False
        if is_exact:
            is_continuous = (self.dithered.points == self.points).all(axis=0)
            probe = is_continuous * np.sqrt(np.arange(2, form.width + 2))
            if np.abs(form.residuals(probe[None], frame)).max() < 1e-6:
                return True
        return bool(is_on_one_level(inliers[None], self.levels)[0])

    @cached_property
    def precision(self) -> float:
        """The error that floating point may have left in `points`."""
        return 1e-15 + 1e-15 * float(np.abs(self.centre).max()) / self.size

    @property
    def zero_level(self) -> float:
        """Distances below this, in the units of `points`, count as zero."""
        return max(1e-8, self.precision)

    @cached_property
    def directions(self) -> Array:
        """Unit vectors that lie in a linear subspace just when the samples lie in theirs.

        Affine samples get a further coordinate 1, which adds one to the subspace's dimension.
        """
        if not self.affine:
            return self.points
        last = 1 / np.sqrt(1 + self.lengths**2)
        return np.vstack([self.points.T * last, last]).T


def prepare(
    X: Array, dim: int | None, affine: bool, rng: np.random.Generator
) -> tuple[Cloud, bool]:
    """The informative rows, or as many as a search can profit from; and whether that is all."""
    breadth = X.shape[1] if dim is None else min(X.shape[1], 32 + 4 * dim)
    limit = max(2500, min(len(X) // 4, 5000), min(400 * breadth, max(50_000, 20 * breadth)))
    rows, columns, complete = X[:0], np.arange(0), len(X) <= limit
    if not complete:
        some = X.take(rng.choice(len(X), limit, replace=False), axis=0)
        rows, columns = _informative(some, dim, affine)
    if len(rows) <= limit // 4:
        rows, columns = _informative(X, dim, affine)
        if not (complete := len(rows) <= limit):
            rows = rows.take(rng.choice(len(rows), limit, replace=False), axis=0)
    if not len(rows):
        if dim:
            raise ValueError(f"X is all zero, so it defines no subspace of dimension {dim}.")
        rows = X[:1]
    cloud = Cloud.of(rows, affine)
    if len(columns) and len(columns := columns[np.ptp(rows[:, columns], axis=0) > 0]):
        dithered = cloud.holding(dither(rows, columns, cloud.size, rng))
        cloud = replace(cloud, dithered=dithered, levels=standard_ranks(rows[:, columns]))
    return cloud, complete


def _informative(X: Array, dim: int | None, affine: bool) -> tuple[Array, Array]:
    """The rows that can tell subspaces apart, and their columns with levels.

    Left out are fill values, surplus copies, and zero rows, which lie on every linear subspace.
    """
    if not len(columns := columns_with_levels(X)):
        return X, columns
    useless = has_fill_value(X, columns)
    if 10 * np.count_nonzero(~useless) < len(X):  # so common a value is the data itself
        useless[:] = False
    if not affine:
        useless |= ~X.any(axis=1)
    # Copies are evidence only for a point, or for a line through the origin.
    if len(columns) == X.shape[1] and (dim is None or dim + affine > 1):
        useless |= is_surplus_copy(X, affine)
    rows = X[~useless]
    return rows, columns_with_levels(rows) if 0 < len(rows) < len(X) else columns


def _medoid(X: Array) -> Array:
    """Among a few samples, the one nearest to the others. Unlike a median, it follows rotations."""
    few = X[:: -(-len(X) // 24)]
    distances = row_lengths((few[:, None] - few).reshape(-1, X.shape[1])).reshape(len(few), -1)
    return few[np.sort(distances)[:, : len(few) // 2 + 1].sum(axis=1).argmin()]
