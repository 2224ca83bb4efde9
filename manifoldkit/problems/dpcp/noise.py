"""The law of the inliers' distances, and the threshold that follows from it."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri, gammainc, xlogy

from ..._utils.arrays import Array

_SHELL = 3  # a slab and its shell together, in volumes of the slab


class Noise(NamedTuple):
    """A gamma law for the inliers' squared distances, above an even background of outliers.

    Attributes
    ----------
    variance
        The mean of the law.
    shape
        Half the degrees of freedom: c/2 for Gaussian noise in c normal directions, and less if
        its size varies between directions or samples.
    threshold
        The squared distance past which a sample is likelier to be an outlier.
    half_weight
        The squared distance at which a sample counts half in a fit.
    excess
        How many more samples lie within the threshold than the background explains.
    """

    variance: float
    shape: float
    threshold: float
    half_weight: float
    excess: float

    @classmethod
    def of(cls, squares: Array) -> "Noise":
        """A first law, for the squared distances of guessed inliers."""
        largest = float(squares.max())
        return cls(float(squares.sum()) / len(squares), 0.5, largest, largest, len(squares))

    def refitted(self, squares: Array, rank: int, codim: int) -> "Noise":
        """The law that matches the moments of the `squares` within this one's threshold.

        The background is read from the shell just outside, so far outliers play no part.
        """
        bound = max(self.threshold, float(squares.min()))
        inside = squares.compress(squares <= bound)
        count, total = len(inside), float(inside.sum())
        spare, shape = max(count - rank, 1), 0.5  # the fit absorbs `rank` distances
        if codim > 1:
            shape = min(max((total / count) ** 2 / (inside.var() + 1e-300), 0.5), codim / 2)
        shell, edge = _shell(squares.compress(squares > bound), bound, shape, rank)
        volume = math.expm1(min(shape * math.log(edge / bound), 100))  # over that of the slab
        strays = min(shell / volume, 0.8 * spare)
        own = max(total - strays * bound * shape / (shape + 1), total / 8) / (spare - strays)
        cut = max(shape * bound / self.variance, shape + 1)  # the window cuts off the law's tail
        variance = own * float(gammainc(shape, cut) / gammainc(shape + 1, cut))

        # With no outliers to weigh against, let hardly any inlier fall outside or lose weight.
        limit = float(fdtri(2 * shape, 2 * shape * (spare + 3), 1 - 1e-3 / len(squares)))
        half = limit + 2 / shape
        if shell and squares.max() > limit * variance:
            peak = shape * math.log(shape * bound / variance) - math.lgamma(shape + 1)
            even = (math.log((spare - strays) / strays) + peak) / shape
            limit = min(limit, max(even, 1 + 2 / math.sqrt(shape)))
            # Outliers on one side would tilt the fit, as a kerb does a road. So a sample counts
            # half only where the odds are twenty to one in its favour.
            half = min(half, max(even - math.log(20) / shape, 1 + 0.7 / math.sqrt(shape)))
        return Noise(variance, shape, limit * variance, half * variance, count - strays)

    def is_exact(self, zero_level: float) -> bool:
        return self.variance < 10 * zero_level**2

    def weights(self, squares: Array) -> Array:
        """1 for sure inliers, 0 for sure outliers, and between them a logistic curve's tangent."""
        weights = (self.half_weight + self._ramp / 2 - squares) / self._ramp
        return np.minimum(np.maximum(weights, 0, out=weights), 1, out=weights)

    def loss(self, squares: Array, weights: Array) -> float:
        """Σρ(square), where ρ′ gives the `weights`. It is about minus a log-likelihood."""
        n, start = len(squares), self.half_weight - self._ramp / 2
        total = np.minimum(squares, start).sum() + self._ramp / 2 * (n - weights @ weights)
        return float(total) * self.shape / self.variance

    def standard_errors(self, gain: Array | float) -> float:
        """How far a least-squares fit has moved, if it lowered the sum of squares by `gain`."""
        return math.sqrt(max(gain, 0.0) * 2 * self.shape / self.variance)

    @property
    def _ramp(self) -> float:
        return 4 * self.variance / self.shape

    def evidence(self, squares: Array, rank: int, seen: float) -> float:
        """The log-likelihood ratio of the count within the threshold, against that in the shell.

        The middle of any cloud is somewhat denser, so the background may fall off like the noise.
        `seen` is the share of the shell from which there are `squares`.
        """
        outside = squares.compress(squares > self.threshold)
        if not len(outside):
            return 0.0
        outer, edge = _shell(outside, self.threshold, self.shape, rank)
        inner, edge = len(squares) - len(outside) - rank, max(edge, float(outside.min()))
        rate = self.shape * len(outside) / outside.sum()
        slab, both = gammainc(self.shape, [rate * self.threshold, rate * edge])
        chance = (slab + 1e-300) / (slab + seen * (both - slab) + 1e-299)
        if inner <= chance * (inner + outer):
            return 0.0
        share = inner / (inner + outer)
        return float(xlogy(inner, share / chance) + xlogy(outer, (1 - share) / (1 - chance)))


def _shell(outside: Array, bound: float, shape: float, rank: int) -> tuple[int, float]:
    """How many of the squares `outside` lie in the shell, and the square at which it ends.

    Real noise has long tails, which would pass for background right beside the slab. So the shell
    takes in a fifth of the outliers at least, and several for each that a fit can pull in.
    """
    edge, n = bound * _SHELL ** (1 / shape), len(outside)
    least = max(n // 5, min(4 * rank, 3 * n // 4))
    if (count := int(np.count_nonzero(outside <= edge))) < least:
        return least, float(np.partition(outside, least)[least])
    return count, edge
