"""The dimension of the subspace: choosing it, and checking that the samples support it."""

import math

import numpy as np

from ..._utils.arrays import Array
from ..samples import row_lengths
from .cloud import Cloud
from .doubts import Winner
from .representation import Representation
from .search import SubspaceSearch
from .starts import inlier_scatter

_CLEAR_GAP, _EXACT_GAP = math.log(10), math.log(1e8)


def find_any_dimension(search: SubspaceSearch) -> Winner:
    """Fit a few trial dimensions, and let them compete under the score.

    A trial need not be right. A larger subspace that holds the inliers singles them out as well,
    and the largest gap in their spectrum gives the next trial.
    """
    cloud, affine = search.cloud, search.cloud.units.affine
    n, width, lowest = len(cloud.points), cloud.points.shape[1] + affine, 1 + affine
    if _spanned_dim(cloud, lowest) == 0:
        return search.find(0)
    breadth, widest = 32, width if n > width else max(n // 2, 1)
    while True:  # look for a gap in ever wider sketches
        Z = search.sketch(lowest, breadth := min(2 * breadth, widest)).Z
        first, gap = _largest_gap(Z, lowest, share=0.3)
        if breadth == widest or gap > _CLEAR_GAP:
            break
    if n <= width and gap < _CLEAR_GAP:  # so few samples that nothing beats their own span
        return search.find(_spanned_dim(cloud, n))
    others = range(width - 1, lowest - 1, -1) if width <= 4 else [width - 1]
    ranks = [first, *(others if Z.shape[1] == width <= n else [])]
    trials: dict[int, Winner] = {}
    while ranks and not (trials and search.budget.spent()):
        if (rank := ranks.pop(0)) in trials:
            continue
        to_beat = max((each.best.score for each in trials.values() if not each.doubts), default=0)
        best = (trial := search.find(rank - affine, to_beat / 2)).best
        trials[rank] = trial
        if best.is_exact and not (trial.doubts or cloud.units.has_levels) and width > 4:
            break
        if best.count > lowest and len(trials) < 5:
            ranks.insert(0, _largest_gap(Z[best.inliers], lowest, share=0.9)[0])
    # A subspace that is another one with a yes/no column held constant says no more than that one.
    most = max((each.best.count for each in trials.values() if not each.doubts), default=0)
    least = most / 1.1 * cloud.units.has_levels
    whole = [t for t in trials.values() if not (t.best.pins_a_column and t.best.count < least)]
    return max(whole, key=lambda trial: trial.best.standing)


def _largest_gap(Z: Array, lowest: int, share: float) -> tuple[int, float]:
    """The rank at which the robust spectrum falls most, and the logarithm of that fall."""
    energies, _, n_inliers = inlier_scatter(Z, share)
    gaps, ranks = -np.diff(np.log(energies)), np.arange(1, len(energies))
    # Any n rows lie in n dimensions, and not many more lie near that many by chance.
    needed = np.where(gaps > _EXACT_GAP, ranks + 0.5, 1.5 * ranks)
    gaps[(ranks < lowest) | (n_inliers < needed)] = 0
    if not gaps.any():
        return min(len(Z), max(Z.shape[1] - 1, lowest)), 0.0
    return int(ranks[np.argmax(gaps)]), float(gaps.max())


def require_span(cloud: Cloud, dim: int) -> None:
    """Refuse a cloud that lies in a smaller subspace, as every larger one fits it equally well."""
    rank = dim + cloud.units.affine
    if rank > 1 and (spanned := _spanned_dim(cloud, rank)) < dim:
        names = {0: "are all the same", 1: "all lie on one line", 2: "all lie in one plane"}
        how = names.get(spanned, f"span only {spanned} dimensions")
        raise ValueError(
            f"The samples are too degenerate to define a subspace of dimension {dim}: they "
            f"{how} ({len(cloud.points)} distinct). Add samples, pass dim={spanned}, or leave the "
            "dimension to be chosen."
        )


def _spanned_dim(cloud: Cloud, max_rank: int) -> int:
    """The dimension of the smallest subspace that holds every sample, up to a limit."""
    for rows in slice(2 * max_rank + 2), slice(None):  # as a rule, a few tell
        Z = Cloud(cloud.points[rows], cloud.weights[rows], cloud.units, False).lifted()[0]
        axes = Representation(Z.shape[1], max_rank, by_normals=False).least_squares(Z)
        spreads = row_lengths((Z @ axes).T) / math.sqrt(len(Z))
        if (rank := np.count_nonzero(spreads > max(1e-11, 3 * cloud.units.precision))) == max_rank:
            break
    return max(int(rank) - cloud.units.affine, 0)
