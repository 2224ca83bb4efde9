"""The observed entries, brought to a common scale so that nothing later depends on units."""

import numpy as np

from ..._utils.arrays import Array, Parts, Point
from ..._utils.inputs import Entries
from .low_rank import LowRank
from .pattern import Pattern, Side, order_statistic

_SAMPLE = 2**14  # entries enough to know a median to 1%


class Observations:
    """Entries Xᵢⱼ / (row_units[i] · col_units[j]), whose median magnitude is about 1.

    With `balance`, lines far larger or smaller than the rest get units of their own. That keeps
    the rank, and stops a column in grams from drowning a column in tonnes.
    """

    def __init__(self, entries: Entries, balance: bool) -> None:
        self.pattern = pattern = Pattern(entries.rows, entries.cols, entries.shape)
        # Zeros say nothing about scale, and any fit that is zero there matches them exactly.
        nonzero = np.flatnonzero(entries.values != 0)
        if len(nonzero) > _SAMPLE:
            nonzero = nonzero[np.sort(np.random.default_rng(0).integers(0, len(nonzero), _SAMPLE))]
        self.probes = nonzero if len(nonzero) else np.zeros(1, int)
        self.unit = self.quantile(entries.values, 0.5) or 1.0
        with np.errstate(over="ignore"):
            self.values = (entries.values / self.unit).clip(-1e100, 1e100)
        units = {side: np.ones(side.size) for side in pattern.sides}
        short_side_first = pattern.sides[::-1] if pattern.tall else pattern.sides
        for side in short_side_first if balance else ():
            units[side] = line_units(side, self.values, side is short_side_first[0])
            if np.any(units[side] != 1):
                self.values = (self.values / side.spread(units[side])).clip(-1e100, 1e100)
        self.row_units, self.col_units = (units[s] * np.sqrt(self.unit) for s in pattern.sides)

    def quantile(self, values: Array, level: float) -> float:
        """A quantile of the magnitudes of a quantity on Ω, from a fixed sample of the entries."""
        sample = np.abs(values[self.probes])
        position = min(int(level * len(sample)), len(sample) - 1)
        return float(np.partition(sample, position)[position])

    def residual(self, U: Array, V: Array) -> Array:
        """The entries minus U·Vᵀ."""
        fitted = self.pattern.sample(U, V)
        return np.subtract(self.values, fitted, out=fitted)

    def to_model(self, point: Point) -> LowRank:
        """A pair (U, V) in the user's units, as a matrix in ours."""
        return LowRank.of(point[0] / self.row_units[:, None], point[1] / self.col_units[:, None])

    def to_point(self, model: LowRank, width: int) -> Point:
        """Undo `to_model`. Columns of zeros fill the factors up to `width`."""
        U, V = np.zeros((len(model.left), width)), np.zeros((len(model.right), width))
        root = np.sqrt(model.values)
        U[:, : model.rank] = model.left * root * self.row_units[:, None]
        V[:, : model.rank] = model.right * root * self.col_units[:, None]
        return Parts((U, V))


def line_units(side: Side, values: Array, may_be_mixed: bool = False) -> Array:
    """Units that bring each line's lower quartile down to 3, or its upper quartile up to 1/4.

    The far quartile decides, so that outliers cannot pass for a change of units. If the lines are
    plainly different kinds of quantity, all are brought to one size.
    """
    size = np.abs(values)
    nonzero = side.sum(size > 0)
    large, small = side.sum(size > 3), nonzero - side.sum(size >= 1 / 4)

    def quartiles(chosen: Array) -> Array:
        found = np.ones((2, side.size))
        for lines, entries, present in side.batches(chosen & (nonzero >= 8)):
            sizes = size[entries]
            for row, level in zip(found, (0.25, 0.75)):
                row[lines] = order_statistic(sizes, present & (sizes > 0), level * nonzero[lines])
        return found

    lower, upper = quartiles(np.maximum(large, small) > 0.75 * nonzero)
    if may_be_mixed and (np.mean(lower > 3) > 0.1 or lower.max() > 30):
        return 1.5 * quartiles(nonzero > 0)[0]
    return np.maximum(lower / 3, 1) * np.minimum(4 * upper, 1)
