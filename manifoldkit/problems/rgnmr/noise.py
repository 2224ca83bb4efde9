"""The law of an entry around its estimate: ties, a tail, and gross errors."""

import math
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array
from .pattern import Side
from .weights import standardize

LEAST_VARIANCE = 1e-10
"""Of the noise in a standardized column. Below, rounding would swamp the posterior variances."""

_GROSS_WIDTH = 3.0  # gross errors follow Cauchy's law, this many column units wide
_SMALL_COUNT = 8.5
_DOFS = (2, 4, 8, 64)
_GAUSSIAN = 1e6  # degrees of freedom


class Ties(NamedTuple):
    """How many of a table's standardized values are at their column's centre, as counts are."""

    shares: Array  # of each column; 0 if no value repeats there
    steps: Array  # from the centre to the next value; 0 likewise
    sparse: bool  # whether nearly all entries are

    @property
    def coarse(self) -> bool:
        """Whether the noise is largely rounding, or the chance of a count."""
        return self.sparse or 2 * int(np.count_nonzero(self.steps > 0.25)) > len(self.steps)

    @property
    def least_variances(self) -> Array:
        """Else the noise could vanish, with all but the tied entries rejected."""
        return 1e-3 * self.shares**2

    @property
    def row_pooling(self) -> float:
        """How many entries' worth each ρᵢ is drawn towards 1. On a grid, rows sit still by luck."""
        return 1e3 if self.coarse else 12.0

    def allowed(self, tail: "Tail") -> "Tail":
        """On a coarse grid the noise is Gaussian: a tail would fit the mode, and miss the mean."""
        return tail._replace(dof=_GAUSSIAN) if self.coarse else tail

    def misses(self, cols: Side, residual: Array) -> Array:
        """Each squared residual, plus the least variance of its column."""
        squares = np.square(residual)
        if self.shares.any():
            squares += cols.spread(self.least_variances.astype(squares.dtype))
        return squares

    def gross_density(self, cols: Side, values: Array) -> Array:
        """The density of a gross error at each of the `values`."""
        sizes = np.abs(standardize(values, 1.0))
        density = 1 / (math.pi * _GROSS_WIDTH) / (1 + np.square(sizes / _GROSS_WIDTH))
        if self.sparse:
            # The unit is a typical nonzero entry. Those are the signal, though a spike at zero with
            # all else for gross errors would be likelier than any bell.
            density[(sizes < _SMALL_COUNT) & cols.spread(self.shares > 0)] = 0
        elif self.shares.any():  # a small count is no gross error, however rare it is in its column
            near = np.flatnonzero(sizes < cols.spread(_SMALL_COUNT * self.steps.astype(np.float32)))
            counts = values[near] / self.steps[cols.index[near]]
            density[near[np.abs(counts - counts.round()) < 1e-6]] *= 1e-12
        return density


class Tail(NamedTuple):
    """Student's t, mixed with a share of gross errors."""

    dof: float = 8  # ν
    gross: float = 0.03  # ε

    def density(self, squares: Array) -> Array:
        """(1 − ε) times Student's density, at the given squares of standardized residuals."""
        power = (self.dof + 1) / 2
        log_peak = math.lgamma(power) - math.lgamma(self.dof / 2) - math.log(self.dof * math.pi) / 2
        exponent = np.log1p(squares / self.dof)
        exponent *= -power
        # The floor keeps clear of subnormal numbers, which are slow.
        np.maximum(exponent, -60, out=exponent)
        return (1 - self.gross) * math.exp(log_peak) * np.exp(exponent, out=exponent)

    def weigh(self, squares: Array, roots: Array, broad: Array) -> tuple[Array, Array, Array]:
        """Each entry's likelihood, its chance of being sound, and its weight in units of 1/σ².

        `roots` is σ at each entry, and `broad` the density of a gross error there.
        """
        sound = self.density(squares) / roots
        sound *= (squares < 1e15) | (broad == 0)
        likelihood = sound + self.gross * broad
        sound /= likelihood
        return likelihood, sound, sound * (self.dof + 1) / (self.dof + squares)

    def weigh_left_out(
        self, misses: Array, uncertainty: Array, leverages: Array, variances: Array, broad: Array
    ) -> tuple[Array, Array]:
        """Each entry's chance of being sound and its weight, against a fit made without it.

        A fit bends towards the entries that it believes, and grows vague at those that it rejects.
        So `weigh` confirms either verdict, where few entries decide the fit.
        """
        free = (1 - leverages).clip(0.1, 1)  # the leverages are only so accurate
        vague = uncertainty / free
        total = variances + vague
        squares = np.minimum(misses / (free * free * total), 1e15)
        _, sound, weights = self.weigh(squares, np.sqrt(total), broad)
        return sound, weights * variances / (variances + (1 - weights).clip(0) * vague)

    def with_share(self, sound: Array) -> "Tail":
        """ε by a step of EM, from each entry's chance of being `sound`."""
        return Tail(self.dof, min(max(1 - float(sound.mean()), 1e-4), 0.9))

    def with_dof(self, squares: Array, roots: Array, broad: Array) -> "Tail":
        """ν one rung up or down, if that fits clearly better. The arguments are as in `weigh`."""
        if self.dof == _GAUSSIAN:
            return self
        rung = _DOFS.index(self.dof)

        def score(tail: Tail) -> float:
            likelihood = tail.density(squares) / roots + self.gross * broad
            return float(np.log(likelihood).sum()) + (tail.dof == self.dof)

        return max((Tail(dof, self.gross) for dof in _DOFS[max(rung - 1, 0) : rung + 2]), key=score)


def row_noise(rows: Side, before: Array, misses: Array, freedom: Array, pooling: float) -> Array:
    """ρ², from each entry's weighted squared residual under ρ² = `before`, and its freedom."""
    missed, counts = before * rows.sum(misses), rows.sum(freedom).clip(0)
    return np.minimum((missed + pooling) / (counts + pooling), 1e12)
