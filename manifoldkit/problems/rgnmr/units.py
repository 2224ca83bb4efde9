"""The centre and the unit of each column, and the units of lines that are far larger than most."""

from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array
from ..robust import order_statistic
from .pattern import Pattern, Side

_SHORT = 10  # entries; with fewer, a column says little about its own centre and unit


class ColumnUnits(NamedTuple):
    """(X − centres) / scales is of size 1, and stays the same if a column is shifted or scaled."""

    centres: Array
    scales: Array  # signed, so that a column and its negative look alike
    ties: Array  # the share of the values that are at the centre, if several are
    steps: Array  # then, the distance to the next value; in `scales`
    shared: bool  # whether the columns are of one kind, and so can learn from one another

    @classmethod
    def of(cls, pattern: Pattern, values: Array) -> "ColumnUnits":
        """Each column's own; but common ones for a table of ratings, whose columns are short."""
        side = pattern.cols
        own = np.zeros((4, side.size))
        for lines, entries, present in side.batches(side.counts > 0):
            own[:, lines] = _centre_scale_ties(values[entries], present)
        # A well-filled table with a few rare columns is still a table.
        if np.mean(side.counts < min(_SHORT, pattern.shape[0] / 4)) > max(0.1, pattern.density):
            sample = values[None, :: len(values) // 2**14 + 1]
            centre, scale, *tied = _centre_scale_ties(sample, np.ones(sample.shape, bool))
            ratios, long = np.abs(own[1] / scale), side.counts >= _SHORT / 2
            alike = np.abs(own[0] - centre) < 5 * np.abs(scale)
            alike &= ~long | ((ratios > 0.05) & (ratios < 5))
            if 2 * np.sum(alike & long) >= np.sum(long):
                own[:, alike] = centre, np.abs(scale), *tied
                return cls(own[0], own[1], own[2], own[3], shared=True)
        return cls(own[0], own[1], own[2], own[3], shared=False)


def _centre_scale_ties(table: Array, present: Array) -> tuple[Array, ...]:
    """For each row of a padded batch: its median, its winsorized spread, its ties and its step."""
    counts, lines = present.sum(axis=1), np.arange(len(table))
    ordered = np.where(present, table, np.inf)
    ordered.sort(axis=1)
    centres = ordered[lines, (counts - 1) // 2] / 2 + ordered[lines, counts // 2] / 2
    with np.errstate(over="ignore"):
        sizes = np.abs(np.subtract(ordered, centres[:, None], out=ordered), out=ordered)
    sizes.sort(axis=1)
    # Values at the centre say nothing about the spread, and a column of counts has mostly those.
    n_tied = np.count_nonzero(sizes <= 1e-15 * np.abs(centres[:, None]), axis=1)
    varies, last = n_tied < counts, counts - 1
    typical = np.where(varies, sizes[lines, np.minimum((n_tied + last) // 2, last)], 1.0)
    nearest = sizes[lines, np.minimum(n_tied, last)]
    with np.errstate(over="ignore"):
        capped = np.minimum(np.divide(sizes, typical[:, None], out=sizes), 12, out=sizes)
    capped *= present
    spread = typical * np.sqrt(np.einsum("ij,ij->i", capped, capped) / (counts - n_tied).clip(1))
    scales = np.where(varies, spread, np.abs(centres) + (centres == 0))
    first = table[lines, np.argmax(table != centres[:, None], axis=1)]
    ties, steps = np.where(n_tied > 1, [n_tied / counts, nearest / scales], 0.0)
    return centres, np.where(first < centres, -scales, scales), ties, steps


def line_units(side: Side, values: Array, *, raise_small: bool) -> Array:
    """Units that bring each line's lower quartile down to 3, or its upper quartile up to 1/4.

    The far quartile decides, so that outliers cannot pass for a change of units.
    """
    size = np.abs(values)
    nonzero, off = side.sum(size > 0), side.sum(size > 3)
    if raise_small:
        off = np.maximum(off, nonzero - side.sum(size >= 1 / 4))
    units = np.ones(side.size)
    for lines, entries, present in side.batches((off > 0.75 * nonzero) & (nonzero >= 8)):
        sizes = size[entries]
        lower, upper = (
            order_statistic(sizes, present & (sizes > 0), level * nonzero[lines])
            for level in (0.25, 0.75)
        )
        units[lines] = np.maximum(lower / 3, 1) * np.minimum(4 * upper, 1)
    return units
