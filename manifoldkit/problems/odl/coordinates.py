"""The coordinates in which a dictionary is learned, and the way back from them."""

from dataclasses import dataclass

import numpy as np

from ..._utils.arrays import Array
from ..samples import row_lengths, unit_rows
from .problem import ODL


@dataclass(frozen=True, eq=False)
class Coordinates:
    """The samples without the zero ones, within their span, and whitened if that was asked.

    Attributes
    ----------
    problem
        The problem for the samples in these coordinates, scaled to unit length.
    lengths
        Their lengths, relative to a long one and at most 1, so that no huge sample counts much.
    to_features
        Takes an atom from these coordinates to the original ones; None if they are the same.
    unused
        An orthonormal basis of the directions that no sample has.
    """

    problem: ODL
    lengths: Array
    to_features: Array | None
    unused: Array

    @classmethod
    def of(cls, Y: Array, whiten: bool) -> "Coordinates":
        lengths = row_lengths(Y)
        if not lengths.all():
            Y, lengths = Y[lengths > 0], lengths[lengths > 0]
        if not len(Y):  # any dictionary will do, so let a sample of the first axis stand in
            Y, lengths = np.eye(1, Y.shape[1]), np.ones(1)
        directions = Y / lengths[:, None]
        problem = ODL(directions)
        energies, axes = np.linalg.eigh(problem.gram)
        used = energies > 1e-13 * energies[-1]
        to_features = None
        if whiten or not used.all():
            spreads = np.sqrt(energies[used]) if whiten else 1.0
            inside, to_features = directions @ (axes[:, used] / spreads), axes[:, used] * spreads
            problem, lengths = ODL(unit_rows(inside)), lengths * row_lengths(inside)
        long = np.partition(lengths, 9 * len(lengths) // 10)[9 * len(lengths) // 10]
        return cls(problem, np.minimum(lengths, long) / long, to_features, axes[:, ~used])

    def dictionary(self, atoms: Array) -> Array:
        """The full dictionary in the original coordinates, with columns of unit length."""
        if self.to_features is None:
            return atoms
        return np.hstack([unit_rows((self.to_features @ atoms).T).T, self.unused])
