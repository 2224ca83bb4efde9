"""Robust statistics for all the problems: scales, weights and random subsets."""

import math

import numpy as np
from scipy.special import ndtri

from .._utils.arrays import Array


def magnitude_quantile(values: Array, level: float = 0.5) -> float:
    """The magnitude that the share `level` of all the entries stays below."""
    sizes = np.abs(values).ravel()
    position = min(int(level * sizes.size), sizes.size - 1)
    sizes.partition(position)
    return float(sizes[position])


def robust_scale(residuals: Array, level: float = 0.5) -> float:
    """The standard deviation of the centred Gaussian law that has the same quantile at `level`.

    Residuals above that quantile may be of any size. The default is the median absolute deviation.
    """
    return magnitude_quantile(residuals, level) / float(ndtri((1 + level) / 2))


def order_statistic(values: Array, present: Array, position: Array) -> Array:
    """In each row of a padded batch, the present value at `position` (from 0) in rising order."""
    ordered = np.sort(np.where(present, values, np.inf), axis=1)
    return ordered[np.arange(len(ordered)), position.astype(int)]


def huber_weights(sizes: Array, width: Array | float) -> Array:
    """width / max(size, width): least squares under these weights lowers Huber's loss."""
    return width / np.maximum(sizes, width)


def cauchy_weights(residuals: Array, scale: Array | float) -> Array:
    """1 / (scale² + residual²): least squares under these weights lowers Cauchy's loss."""
    variances = residuals * residuals
    variances += scale * scale
    return np.reciprocal(variances, out=variances)


def random_subsets(counts: Array | int, draws: Array) -> Array:
    """Subsets of range(count) without repeats, by Floyd's method.

    `draws` is trials × size, uniform on [0, 1). Each of `counts` gets a table of that shape.
    """
    trials, size = draws.shape
    chosen = np.zeros((*np.shape(counts), trials, size), int)
    for k in range(size):
        last = np.maximum(np.asarray(counts)[..., None] - size + k, 0)
        pick = (draws[:, k] * (last + 1)).astype(int)
        taken = (chosen[..., :k] == pick[..., None]).any(axis=-1)
        chosen[..., k] = np.where(taken, last, pick)
    return chosen


def subsets_needed(share: float, size: int, risk: float = 0.01) -> float:
    """How many random subsets include one of inliers alone, but for a chance of `risk`."""
    clean = share**size
    return 1.0 if clean >= 1 else math.log(risk) / math.log1p(-max(clean, 1e-300))
