"""The samples that a subspace is fitted to, in units that make every cloud look alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._utils.arrays import Array
from ..samples import row_lengths, unit_rows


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
    """

    points: Array
    lengths: Array
    centre: Array
    size: float
    affine: bool

    @classmethod
    def of(cls, X: Array, affine: bool) -> "Cloud":
        centre = _medoid(X) if affine else np.zeros(X.shape[1])
        lengths = row_lengths(X - centre)
        size = float(np.median(lengths[lengths > 0])) if lengths.any() else abs(X).max() or 1.0
        size = max(size, 1e-15 * np.abs(centre).max())  # finer differences are rounding errors
        return cls(X, lengths, centre, size, affine).holding(X)

    def holding(self, X: Array) -> "Cloud":
        """Other samples in the same units."""
        moved = np.empty_like(X, order="F" if X.shape[1] < 8 else "C")  # long runs are quick
        np.subtract(X, self.centre, out=moved)
        distances = row_lengths(moved)
        # The clip keeps squares finite. Beyond it, only a sample's direction matters.
        lengths = np.clip(distances, 1e-50 * self.size, min(1e50 * self.size, 1e308)) / self.size
        if self.affine:
            moved /= np.maximum(1e-50 * distances, self.size)[:, None]
        else:
            moved /= np.where(distances > 0, distances, 1.0)[:, None]
        return Cloud(moved, lengths, self.centre, self.size, self.affine)

    def place_of(self, offset: Array) -> Array:
        """An offset among `points`, in the samples' own coordinates."""
        return self.centre + self.size * offset

    @cached_property
    def rounding(self) -> float:
        """The error that storing the samples may have left in `points`."""
        return 1e-15 + 1e-15 * np.abs(self.centre).max() / self.size

    @property
    def resolution(self) -> float:
        """Distances below this, in the units of `points`, are not told apart."""
        return max(1e-8, self.rounding)

    @cached_property
    def directions(self) -> Array:
        """Unit vectors that lie in a linear subspace just when the samples lie in theirs.

        Affine samples get a further coordinate 1, which adds one to the subspace's dimension.
        """
        if not self.affine:
            return self.points
        return unit_rows(np.column_stack([self.points, np.ones(len(self.points))]))

    @cached_property
    def reach(self) -> Array:
        """How the outliers' squared distances vary: not at all, except that far points go far."""
        return np.maximum(self.lengths / 3, 1) ** 2 if self.affine else np.ones(len(self.points))


def working_set(
    X: Array, dim: int | None, affine: bool, rng: np.random.Generator
) -> tuple[Array, bool]:
    """The distinct rows, or as many as a search can profit from; and whether that is all."""
    breadth = X.shape[1] if dim is None else min(X.shape[1], 32 + 4 * dim)
    limit = max(5000, min(400 * breadth, max(50_000, 20 * breadth)))
    # Copies are evidence only for a point, or for a line through the origin.
    merge = dim is None or dim + affine > 1
    if len(X) > limit:
        rows = _informative(X[rng.choice(len(X), limit, replace=False)], affine, merge)
        if len(rows) > limit // 4:
            return rows, False
    rows = _informative(X, affine, merge)
    if len(rows) > limit:
        return rows[rng.choice(len(rows), limit, replace=False)], False
    return rows, True


def _informative(X: Array, affine: bool, merge: bool) -> Array:
    """Without zero rows, which lie on every linear subspace, and with one copy of each row.

    Otherwise any subspace through a much repeated sample, such as a sensor's code for "no
    return", would fit many samples exactly. Copies of x stay if −x has copies too: that is a line.
    """
    if not affine:
        X = X[X.any(axis=1)]
    if not merge or len(np.unique(X[:, 0])) == len(X):
        return X
    keys = _as_keys(X)
    distinct, first, counts = np.unique(keys, return_index=True, return_counts=True)
    keep = np.zeros(len(X), dtype=bool)
    keep[first] = True
    if not affine:
        repeated = distinct[counts > 1]
        keep |= np.isin(keys, repeated) & np.isin(_as_keys(-X), repeated)
    return X[keep]


def _as_keys(X: Array) -> Array:
    return (X + 0.0).view(f"V{X.itemsize * X.shape[1]}").ravel()  # adding 0 turns −0 into 0


def _medoid(X: Array) -> Array:
    """Among a few samples, the one nearest to the others. Unlike a median, it follows rotations."""
    few = X[:: -(-len(X) // 32)]
    distances = row_lengths((few[:, None] - few).reshape(-1, X.shape[1])).reshape(len(few), -1)
    return few[np.argmin(np.sort(distances)[:, : len(few) // 2 + 1].sum(axis=1))]
