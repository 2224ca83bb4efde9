"""The dimension of the subspace: choosing it, and checking that the samples support it."""

import math

import numpy as np

from ..._utils.arrays import Array
from ..stages import Stages
from .cloud import Cloud
from .scatter import inlier_scatter
from .search import Estimate, search
from .sides import Side, principal_axes
from .starts import sketch

_CLEAR_GAP, _EXACT_GAP = math.log(10), math.log(1e8)


def search_any_dimension(cloud: Cloud, stages: Stages, rng: np.random.Generator) -> Estimate:
    """Fit a few trial dimensions, and take the largest gap in the spectrum of their inliers.

    A trial need not be right: a larger subspace that holds the inliers singles them out as well.
    """
    n, width = cloud.directions.shape
    lowest = 1 + cloud.affine
    Z, first, gap = _first_trial(cloud, rng)
    if n <= width and gap < _CLEAR_GAP:  # so few samples that nothing beats their own span
        return search(cloud, _spanned_dim(cloud, n), stages, rng)
    others = range(width - 1, lowest - 1, -1) if width <= 4 else [width - 1]
    trials: dict[int, Estimate] = {}
    best_evidence, best_rank = -1.0, first
    with stages:
        for rank in dict.fromkeys([first, *(others if Z.shape[1] == width <= n else [])]):
            trials[rank] = search(cloud, rank - cloud.affine, stages, rng)
            inliers = Z[trials[rank].beliefs.membership > 0.5]
            if len(inliers) < lowest:
                continue
            suggested, gap = _largest_gap(inliers, lowest, share=0.9)
            if (evidence := gap * (len(inliers) - suggested)) > best_evidence:
                best_evidence, best_rank = evidence, suggested
            if stages.interrupted or (gap > _EXACT_GAP and suggested == rank and width > 4):
                break
    return trials.get(best_rank) or search(cloud, best_rank - cloud.affine, stages, rng)


def _first_trial(cloud: Cloud, rng: np.random.Generator) -> tuple[Array, int, float]:
    """Look for a gap in ever wider sketches of the cloud."""
    n, width = cloud.directions.shape
    widest = width if n > width else max(n // 2, 1)
    breadth = min(64, widest)
    while True:
        Z = sketch(cloud.directions, breadth, rng)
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
    if dim + cloud.affine > 1 and (spanned := _spanned_dim(cloud, dim + cloud.affine)) < dim:
        names = {0: "are all the same", 1: "all lie on one line", 2: "all lie in one plane"}
        how = names.get(spanned, f"span only {spanned} dimensions")
        raise ValueError(
            f"The samples are too degenerate to define a subspace of dimension {dim}: they "
            f"{how} ({len(cloud.points)} distinct). Add samples, pass dim={spanned}, or leave the "
            "dimension to be chosen."
        )


def _spanned_dim(cloud: Cloud, max_rank: int) -> int:
    """The dimension of the smallest subspace that holds every sample, up to a limit."""
    Z = cloud.directions
    axes = Side(Z.shape[1], max_rank, by_normals=False).least_squares(Z)
    spreads = np.sqrt(np.mean((Z @ axes) ** 2, axis=0))
    return max(int(np.sum(spreads > max(1e-11, 3 * cloud.rounding))) - cloud.affine, 0)


def doubt_about_span(estimate: Estimate) -> str | None:
    """The reason, if the inliers fill only part of the subspace and chance decided the rest."""
    problem, (noise, membership, squares) = estimate.problem, estimate.beliefs
    side, inliers, (frame, offset) = problem.side, membership > 0.5, estimate.result.point
    if side.dim == 0 or side.codim == 0 or inliers.sum() < 4 * problem.rank:
        return None
    some = np.flatnonzero(inliers)[:: max(inliers.sum() // (100 * side.dim), 1)]
    inside = (problem.cloud.points[some] - offset) @ side.basis(frame)
    # A few chance points would turn the axes, so find those without the points of most leverage.
    leverage = np.sum(np.linalg.qr(inside)[0] ** 2, axis=1)
    bulk = inside[leverage <= np.quantile(leverage, 0.8)]
    centre = bulk.mean(axis=0) * problem.cloud.affine
    axes = principal_axes(bulk - centre, side.dim)[1]
    spreads = np.quantile(np.abs((inside - centre) @ axes), 0.8, axis=0)
    level = math.sqrt(np.mean(squares[inliers]) / side.codim)
    if spreads.min() > 2 * level or noise.share >= 1 > 1e7 * level:
        return None
    return (
        f"The inliers spread beyond their noise in only {np.sum(spreads > 2 * level)} of the "
        f"{side.dim} dimensions, so they do not determine the subspace. Its dimension may be "
        "lower, or the inliers too few to be found."
    )
