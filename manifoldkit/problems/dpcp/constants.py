"""A value that fills much of a column: the exact floor of a drawing, or a code for "missing"?

Either puts many samples exactly on a hyperplane. Measurements are never exact, so it is a code if
the other samples lie near a subspace with noise, unless it bounds and touches them as a floor does.
"""

import math
from collections.abc import Callable

import numpy as np

from ..._utils.arrays import Array
from ..samples import find_spike
from .candidate import CLEAR
from .doubts import Winner

_DOUBT = (
    "Many samples are constant in a column, while others lie near another subspace. If that "
    'constant is a code for "missing", drop its rows.'
)


def mind_constants(X: Array, winner: Winner, find: Callable[[Array, float], Winner]) -> Winner:
    """`winner`, or else the subspace of the rows of X without such a value.

    `find(rows, share)` looks for one that holds at least that share of the rows.
    """
    if (spike := find_spike(X)) is None:
        return winner
    columns, value = spike
    column, is_clean = columns[0], (X[:, columns] != value).all(axis=1)
    is_held, clean = X[:, column] == value, X[is_clean]
    if len(clean) < 2 * X.shape[1] + 10:
        return winner
    heights = np.sort(np.abs(clean[:, column] - value))
    is_apart = heights[1] > heights[len(heights) // 10] / 5
    cuts_through = abs(np.sign(clean[:, column] - value).mean()) < 0.9
    plane, doubts, _ = find(clean, 0.08 if is_apart or cuts_through else 0.2)
    other = Winner(plane, doubts, value)
    if not (plane.stands_out and plane.flatness > CLEAR):
        return winner
    rounding = math.sqrt(plane.shares @ plane.cloud.units.steps**2 / 12)
    is_rough = plane.level > 1.3 * rounding or plane.cloud.units.has_levels
    is_measured = is_rough and plane.has_tails and not plane.is_exact
    crosses = plane.shares[column] < 0.99
    if not ((winner.best.is_exact or crosses) and is_held[winner.best.inliers].mean() > 0.8):
        # The winner is no constant, but filled rows may have tilted or hidden it.
        is_same = plane.count > 0.7 * np.count_nonzero(winner.best.inliers & is_clean)
        is_same &= plane.thickness < 1.1 * winner.best.thickness
        is_better = is_same and is_measured and len(doubts) <= len(winner.doubts)
        return other if is_better or not winner.best.stands_out else winner
    is_apart &= heights[1] > 10 * plane.thickness
    is_main = 2 * plane.count > len(clean)
    if is_measured and is_apart:
        return other
    is_alike = _is_alike(X[is_held], clean, value)
    is_odd = (is_apart or cuts_through or is_alike) and not plane.is_exact
    if is_odd and (is_measured or (cuts_through and is_alike and crosses)):
        return Winner(plane, [*doubts, _DOUBT], value)
    if is_apart and is_main and (crosses or not plane.is_exact):
        return Winner(plane, [*doubts, _DOUBT], value)
    if is_odd or (is_main and (is_apart or is_measured)):
        return Winner(winner.best, [*winner.doubts, _DOUBT])
    return winner


def _is_alike(held: Array, clean: Array, value: float) -> bool:
    """Whether the other columns have one law in both, by the test of Kolmogorov and Smirnov.

    They do if values are missing at random, but not on the floor and the furniture of a drawing.
    """
    for ours, theirs in zip(np.sort(held.T), np.sort(clean.T)):
        ours, theirs = ours[ours != value], theirs[theirs != value]
        if min(len(ours), len(theirs)) > 10:
            gaps = ours.searchsorted(theirs) / len(ours) - theirs.searchsorted(theirs) / len(theirs)
            if np.abs(gaps).max() > 2 * math.sqrt(1 / len(ours) + 1 / len(theirs)):
                return False
    return True
