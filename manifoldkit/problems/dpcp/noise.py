"""The law of the inliers' distances, and the threshold that follows from it."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri, gammainc

from ..._utils.arrays import Array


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
    strays
        How many samples within the threshold the background explains.
    """

    variance: float
    shape: float
    threshold: float
    half_weight: float
    strays: float

    @classmethod
    def of(cls, squares: Array) -> "Noise":
        """A first law, for the squared distances of guessed inliers."""
        largest = float(squares.max())
        return cls(float(squares.sum()) / len(squares), 0.5, largest, largest, 0)

    def refitted(self, ordered: Array, rank: int, codim: int) -> "Noise":
        """The law that matches the moments of the `ordered` squares within this one's threshold."""
        bound = max(self.threshold, float(ordered[0]))
        inside = ordered[: ordered.searchsorted(bound, "right")]
        count, total = len(inside), float(inside.sum())
        spare, shape = max(count - rank, 1), 0.5  # the fit absorbs `rank` distances
        if codim > 1:
            shape = min(max((total / count) ** 2 / (inside.var() + 1e-300), 0.5), codim / 2)
        n_shell, edge = shell(ordered[count:], bound, shape, rank)
        volume = math.expm1(min(shape * math.log(edge / bound), 100))  # over that of the slab
        strays = min(n_shell / volume, 0.8 * spare)
        own = max(total - strays * bound * shape / (shape + 1), total / 8) / (spare - strays)
        cut = max(shape * bound / self.variance, shape + 1)  # the window cuts off the law's tail
        variance = float(max(own * gammainc(shape, cut) / gammainc(shape + 1, cut), ordered[0]))

        # With no outliers to weigh against, let hardly any inlier fall outside or lose weight.
        limit = float(fdtri(2 * shape, 2 * shape * (spare + 3), 1 - 1e-3 / len(ordered)))
        half = limit + 2 / shape
        if n_shell and ordered[-1] > limit * variance:
            peak = shape * math.log(shape * bound / variance) - math.lgamma(shape + 1)
            even = (math.log((spare - strays) / strays) + peak) / shape
            limit = min(limit, max(even, 1 + 2 / math.sqrt(shape)))
            # Outliers on one side would tilt the fit, as a kerb does a road. So a sample counts
            # half only at odds that rise with the strays: twenty to one if they are a tenth.
            half = min(
                half,
                max(even - math.log1p(200 * strays / spare) / shape, 1 + 0.7 / math.sqrt(shape)),
            )
        return Noise(variance, shape, limit * variance, half * variance, strays)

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


def shell(outside: Array, bound: float, shape: float, rank: int) -> tuple[int, float]:
    """How many of the ordered squares `outside` a slab lie in its shell, and where that ends.

    The shell has twice the slab's volume. But real noise has long tails, which would pass for
    background. So it takes a fifth of the outliers at least, and several for each that a fit can
    pull in.
    """
    edge, n = bound * 3 ** (1 / shape), len(outside)
    least, count = max(n // 5, min(4 * rank, 3 * n // 4)), int(outside.searchsorted(edge, "right"))
    return (least, float(outside[least])) if count < least else (count, edge)
