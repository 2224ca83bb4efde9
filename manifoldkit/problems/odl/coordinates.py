"""The coordinates in which a dictionary is learned, and the way back from them."""

import math
from dataclasses import dataclass

import numpy as np

from ..._utils.arrays import Array
from ..._utils.linalg import norm
from ..robust import magnitude_quantile
from ..samples import evenly_spaced, has_fill_value, row_lengths, unit_rows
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
    n_filled, n_left_out
        How many samples hold a fill value. They are left out, unless too few would remain.
    """

    problem: ShiftedODL
    centre: Array
    axes: Array
    spread: float
    n_filled: int = 0
    n_left_out: int = 0

    @classmethod
    def of(cls, Y: Array, whiten: bool) -> "Coordinates":
        filled = has_fill_value(Y, nearest=5)
        filled |= _is_blank(Y, filled)
        n_filled = int(np.count_nonzero(filled))
        n_left_out = n_filled if len(Y) - n_filled >= 2 * Y.shape[1] + 10 else 0
        centre, rows, lengths = _around_centre(Y[~filled] if n_left_out else Y)
        if not lengths.any():  # any atoms will do, so let the first point to the samples
            axis = unit_rows(centre[None]).T if centre.any() else np.eye(len(centre), 1)
            return cls(ShiftedODL(np.array([[0.0, 1.0]]), True), centre, axis, norm(centre))

        # Copies of the centre say nothing of the atoms, and must not crowd out the other samples.
        if (surplus := np.flatnonzero(lengths == 0)[np.count_nonzero(lengths) :]).size:
            rows, lengths = np.delete(rows, surplus, axis=0), np.delete(lengths, surplus)

        # A last column, of the size of the others, carries the offset.
        spread = max(magnitude_quantile(lengths[lengths > 0]), 1e-30 * lengths.max())
        rows[:, -1] = height = spread / math.sqrt(len(centre))
        rows /= np.hypot(lengths, height)[:, None]
        rows, axes = _whitened(rows) if whiten else _within_span(rows)
        problem = ShiftedODL(rows, not whiten)
        return cls(problem, centre, height * axes, spread, n_filled, n_left_out)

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
    few = evenly_spaced(Y, 400)
    centre = np.sort(few.T)[:, len(few) // 2]
    for _ in range(5):  # Weiszfeld's iteration
        if not (lengths := row_lengths(deviations := few - centre)).all():
            break
        weights = lengths.min() / lengths
        centre = centre + weights @ deviations / weights.sum()
    rows = np.zeros((len(Y), len(centre) + 1))
    return centre, rows, row_lengths(np.subtract(Y, centre, out=rows[:, :-1]))


def _is_blank(Y: Array, filled: Array) -> Array:
    """Which samples have one recurring value in every column, unless that is amid the others."""
    blank = (Y[:, 0] == Y[:, -1]) & ~filled
    blank[blank] = (Y[blank] == Y[blank, :1]).all(axis=1)
    if Y.shape[1] < 3 or not len(Y) / 100 + 1 < np.count_nonzero(blank) < np.count_nonzero(~filled):
        return np.zeros(len(Y), dtype=bool)
    centre, _, lengths = _around_centre(evenly_spaced(Y[~(blank | filled)], 400))
    blank[blank] = row_lengths(Y[blank] - centre) > np.median(lengths)
    return blank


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
