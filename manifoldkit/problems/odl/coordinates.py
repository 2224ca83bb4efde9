"""The coordinates in which a dictionary is learned, and the way back from them."""

import math
from dataclasses import dataclass

import numpy as np

from ..._utils.arrays import Array
from ..._utils.linalg import norm
from ..robust import magnitude_quantile
from ..samples import row_lengths, unit_rows
from .problem import ShiftedODL


@dataclass(frozen=True, eq=False)
class Coordinates:
    """The samples around their centre, within their span, and whitened if that was asked.

    Attributes
    ----------
    problem
        The problem for the samples in these coordinates, each weighted to unit length.
    centre
        A point amid the samples. It moves with them, so that nothing else depends on an offset.
    axes
        The unit vectors of the coordinates, as columns in the space of the samples.
    spread
        The typical distance of a sample from the centre.
    n_left_out
        The number of samples that hold a fill value.
    """

    problem: ShiftedODL
    centre: Array
    axes: Array
    spread: float
    n_left_out: int

    @classmethod
    def of(cls, Y: Array, whiten: bool) -> "Coordinates":
        centre, rows, lengths = _around_centre(Y)
        if n_left_out := int(np.count_nonzero(filled := _filled(Y, rows, lengths))):
            centre, rows, lengths = _around_centre(Y[~filled])
        if not lengths.any():  # any atoms will do, so let the first point to the samples
            axis = unit_rows(centre[None]).T if centre.any() else np.eye(len(centre), 1)
            return cls(ShiftedODL(np.array([[0.0, 1.0]]), True), centre, axis, norm(centre), 0)

        # A last column, of the size of the others, carries the offset.
        spread = max(magnitude_quantile(lengths[lengths > 0]), 1e-30 * lengths.max())
        rows[:, -1] = height = spread / math.sqrt(len(centre))
        rows /= np.hypot(lengths, height)[:, None]
        rows, axes = _whitened(rows) if whiten else _within_span(rows)
        return cls(ShiftedODL(rows, not whiten), centre, height * axes, spread, n_left_out)

    def with_lengths(self) -> ShiftedODL:
        """The problem for noisy samples, of which the long ones are the more reliable.

        They get their lengths back, but the longest tenth is cut so that none of them dominates.
        """
        weights = self.problem.Y[:, -1:]
        return self.problem.with_samples(
            self.problem.Y / np.maximum(weights, magnitude_quantile(weights, 0.1))
        )

    def model(self, point: Array) -> tuple[Array, Array]:
        """The unit atoms and the offset that `point` stands for."""
        B, shift = point[:-1], point[-1]
        atoms = self.axes @ (B if self.problem.orthogonal else np.linalg.inv(B).T)
        return unit_rows(atoms.T).T, self.centre - atoms @ shift


def _around_centre(Y: Array) -> tuple[Array, Array, Array]:
    """About the geometric median, the samples less it with a spare column, and their lengths."""
    few = Y[:: max(len(Y) // 400, 1)]
    centre = np.sort(few.T)[:, len(few) // 2]
    for _ in range(5):  # Weiszfeld's iteration
        if not (lengths := row_lengths(deviations := few - centre)).all():
            break
        weights = lengths.min() / lengths
        centre = centre + weights @ deviations / weights.sum()
    rows = np.zeros((len(Y), len(centre) + 1))
    return centre, rows, row_lengths(np.subtract(Y, centre, out=rows[:, :-1]))


def _filled(Y: Array, rows: Array, lengths: Array) -> Array:
    """Which samples hold a fill value, such as −9999.

    They lie beyond a gap in the distances from the centre, and share the entry that takes them
    there. All point along a few axes, so no weight would keep them from attracting an atom.
    """
    ordered, filled = np.unique(lengths), np.zeros(len(Y), bool)
    ordered = ordered[max(len(ordered) // 5, 2 * Y.shape[1] + 10) :]
    if (gaps := np.flatnonzero(ordered[1:] > 5 * ordered[:-1])).size:
        far = np.flatnonzero(lengths > ordered[gaps[0]])
        peaks = Y[far, np.abs(rows[far]).argmax(axis=1)]
        _, value, counts = np.unique(peaks, return_inverse=True, return_counts=True)
        filled[far] = counts[value] > 1
    return filled


def _within_span(rows: Array) -> tuple[Array, Array]:
    """The rows in orthonormal coordinates of their span, and the axes of those."""
    energies, axes = _principal_axes((rows.T @ rows)[:-1, :-1])
    if len(energies) == len(axes):
        return rows, np.eye(len(axes))
    return np.column_stack([rows[:, :-1] @ axes, rows[:, -1]]), axes


def _whitened(rows: Array) -> tuple[Array, Array]:
    """The same in coordinates that make the unit rows about white (Tyler, 1987).

    Whitening changes the lengths of the rows, and so it is repeated.
    """
    axes = np.eye(rows.shape[1] - 1)
    for _ in range(10):
        gram = (rows.T @ rows)[:-1, :-1] * len(axes) / len(rows)
        units = np.sqrt(gram.diagonal())[:, None] + 1e-100  # each column may have its own
        energies, directions = _principal_axes(gram / units / units.T)
        white = rows[:, :-1] @ (directions / units / np.sqrt(energies))
        rows = unit_rows(np.column_stack([white, rows[:, -1]]))
        axes = axes @ (directions * units * np.sqrt(energies))
        if energies[-1] * units.max() ** 2 < 1.5 * energies[0] * units.min() ** 2:
            break
    return rows, axes


def _principal_axes(gram: Array) -> tuple[Array, Array]:
    energies, axes = np.linalg.eigh(gram)
    used = energies > 1e-13 * energies[-1]
    return energies[used], axes[:, used]
