"""The dimension of the subspace: choosing it, and checking that the samples support it."""

import math

import numpy as np

from ..._utils.arrays import Array
from .cloud import Cloud
from .representation import Representation
from .scatter import inlier_scatter
from .search import SubspaceSearch, Winner
from .starts import sketch

_CLEAR_GAP, _EXACT_GAP = math.log(10), math.log(1e8)


def find_any_dimension(cloud: Cloud, search: SubspaceSearch) -> Winner:
    """Fit a few trial dimensions, and take the largest gap in the spectrum of their inliers.

    A trial need not be right: a larger subspace that holds the inliers singles them out as well.
    """
    n, width = cloud.directions.shape
    lowest = 1 + cloud.affine
    if _spanned_dim(cloud, lowest, n_rows=4) == 0 == _spanned_dim(cloud, lowest):
        return search.find(cloud, 0)
    Z, first, gap = _first_trial(cloud, search.rng)
    if n <= width and gap < _CLEAR_GAP:  # so few samples that nothing beats their own span
        return search.find(cloud, _spanned_dim(cloud, n))
    others = range(width - 1, lowest - 1, -1) if width <= 4 else [width - 1]
    trials: dict[int, Winner] = {}
    best_evidence, best_rank = -1.0, first
    for rank in dict.fromkeys([first, *(others if Z.shape[1] == width <= n else [])]):
        if clear := [each.estimate for each in trials.values() if not each.doubts]:
            estimate = search.challenge(clear[0], rank - cloud.affine)
        else:
            trials[rank] = search.find(cloud, rank - cloud.affine)
            estimate = trials[rank].estimate
        if estimate is None or len(inliers := Z[estimate.inliers]) < lowest:
            continue
        suggested, gap = _largest_gap(inliers, lowest, share=0.9)
        if (evidence := gap * (len(inliers) - suggested)) > best_evidence:
            best_evidence, best_rank = evidence, suggested
        if search.budget.spent():
            return trials.get(best_rank, trials[first])
        if gap > _EXACT_GAP and suggested == rank and width > 4:
            break
    return trials.get(best_rank) or search.find(cloud, best_rank - cloud.affine)


def _first_trial(cloud: Cloud, rng: np.random.Generator) -> tuple[Array, int, float]:
    """Look for a gap in ever wider sketches of the cloud."""
    n, width = cloud.directions.shape
    widest = width if n > width else max(n // 2, 1)
    breadth = min(64, widest)
    while True:
        Z = sketch(cloud, breadth, rng).Z
        rank, gap = _largest_gap(Z, 1 + cloud.affine, share=0.3)
        if breadth == widest or gap > _CLEAR_GAP:
            return Z, rank, gap
        breadth = min(2 * breadth, widest)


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
    rank = dim + cloud.affine
    if rank <= 1 or _spanned_dim(cloud, rank, n_rows=2 * rank) >= dim:  # as a rule, a few tell
        return
    if (spanned := _spanned_dim(cloud, rank)) < dim:
        names = {0: "are all the same", 1: "all lie on one line", 2: "all lie in one plane"}
        how = names.get(spanned, f"span only {spanned} dimensions")
        raise ValueError(
            f"The samples are too degenerate to define a subspace of dimension {dim}: they "
            f"{how} ({len(cloud.points)} distinct). Add samples, pass dim={spanned}, or leave the "
            "dimension to be chosen."
        )


def _spanned_dim(cloud: Cloud, max_rank: int, n_rows: int | None = None) -> int:
    """The dimension of the smallest subspace that holds every sample, up to a limit."""
    Z = cloud.directions[:n_rows]
    axes = Representation(Z.shape[1], max_rank, by_normals=False).least_squares(Z)
    spreads = np.sqrt(np.mean((Z @ axes) ** 2, axis=0))
    return max(int(np.sum(spreads > max(1e-11, 3 * cloud.precision))) - cloud.affine, 0)
