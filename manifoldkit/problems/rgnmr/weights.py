"""How much each entry is believed, given its residual."""

import numpy as np

from ..._utils.arrays import Array
from ..robust import cauchy_weights, huber_weights, order_statistic
from .pattern import Pattern, Side


def standardize(residual: Array, scale: float) -> Array:
    """residual / scale in single precision, cut off where its square would overflow."""
    scaled = np.empty(len(residual), np.float32)
    with np.errstate(over="ignore"):
        np.multiply(residual, 1 / scale, out=scaled, casting="same_kind")
    return scaled.clip(-1e13, 1e13, out=scaled)


def local_scales(pattern: Pattern, z: Array) -> Array:
    """Each entry's scale: 1, or more where its row or column as a whole fits worse than that.

    A line's scale is its mean |z| under Huber's weights 1 / max(|z|, 1). A line that lags behind
    is then fitted on its own scale, where one scale for all would reject every entry in it.
    """
    size = np.abs(z)
    huber = huber_weights(size, 1.0)
    size *= huber
    by_row, by_col = (1.5 * side.sum(size) / (side.sum(huber) + 1e-30) for side in pattern.sides)
    scales = pattern.rows.spread(by_row.clip(1, np.inf))
    if by_col.max() > 1:
        np.maximum(scales, pattern.cols.spread(by_col), out=scales)
    return scales


def line_medians(side: Side, values: Array) -> Array:
    """The median of each line; zero for an empty one."""
    medians = np.zeros(side.size)
    for lines, entries, present in side.batches(side.counts > 0):
        medians[lines] = order_statistic(values[entries], present, side.counts[lines] // 2)
    return medians


def smooth_weights(pattern: Pattern, z: Array) -> Array:
    """Cauchy's weights 1 / (t² + z²), for standardized residuals z and local scales t."""
    return cauchy_weights(z, local_scales(pattern, z))


def trim(pattern: Pattern, residual: Array, count: int, rank: int) -> Array:
    """Flag the `count` largest residuals, but leave each line its `rank` smallest.

    A line with fewer than `rank` entries left could take any value.
    """
    size, flagged = np.abs(residual), np.zeros(pattern.size, bool)
    while count:
        flagged[:] = False
        flagged[np.argpartition(size, -count)[-count:]] = True
        flagged &= size >= 0
        spared = np.count_nonzero(size < 0)
        for side in pattern.sides:
            needed = np.minimum(side.counts, rank)
            for lines, entries, present in side.batches(side.counts - side.sum(flagged) < needed):
                largest_kept = order_statistic(size[entries], present, needed[lines] - 1)
                size[entries[size[entries] <= largest_kept[:, None]]] = -1
        if np.count_nonzero(size < 0) == spared:
            break
    return flagged
