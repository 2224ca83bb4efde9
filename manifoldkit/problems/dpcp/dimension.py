"""The dimension of the subspace: choosing it, and checking that the samples support it."""

import math

import numpy as np

from ...arrays import Array
from ..stages import Stages
from .cloud import Cloud
from .scatter import inlier_scatter
from .search import Estimate, search
from .sides import Side
from .starts import sketch

_CLEAR_GAP, _EXACT_GAP = math.log(10), math.log(1e8)


def search_any_dimension(cloud: Cloud, stages: Stages, rng: np.random.Generator) -> Estimate:
    """Fit a few trial dimensions, and take the largest gap in the spectrum of their inliers.

    A trial need not be right: a larger subspace that holds the inliers singles them out as well.
    """
    n, width = cloud.directions.shape
    lowest = 1 + cloud.affine
    if n < lowest or width <= lowest:  # one sample, or one column
        return search(cloud, int(not cloud.affine), stages, rng)
    Z, first = _first_trial(cloud, rng)
    others = range(width - 1, lowest - 1, -1) if width <= 4 else [width - 1]
    trials: dict[int, Estimate] = {}
    best_evidence, best_rank = -1.0, first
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


def _first_trial(cloud: Cloud, rng: np.random.Generator) -> tuple[Array, int]:
    """Look for a gap in ever wider sketches of the cloud."""
    n, width = cloud.directions.shape
    widest = width if n >= 2 * width or width <= 8 else max(n // 2, min(n, 8))
    breadth = min(64, widest)
    while True:
        Z = sketch(cloud.directions, breadth, rng)
        rank, gap = _largest_gap(Z, 1 + cloud.affine, share=0.3)
        if breadth == widest or gap > _CLEAR_GAP:
            return Z, rank
        breadth = min(2 * breadth, widest)


def _largest_gap(Z: Array, lowest: int, share: float) -> tuple[int, float]:
    """The rank at which the robust spectrum falls most, and the logarithm of that fall."""
    gaps = -np.diff(np.log(inlier_scatter(Z, share)[0]))[lowest - 1 : len(Z) - 1]
    # Any n rows lie in n dimensions, so that gap counts only if there is no other.
    if not gaps.size or (len(Z) < Z.shape[1] and gaps.max() < _EXACT_GAP):
        return len(Z), 0.0
    return lowest + int(np.argmax(gaps)), float(gaps.max())


def require_span(cloud: Cloud, dim: int) -> None:
    """Refuse a cloud that lies in a smaller subspace, as every larger one fits it equally well."""
    Z, rank = cloud.directions, dim + cloud.affine
    if rank <= 1:
        return
    axes = Side(Z.shape[1], rank, by_normals=False).least_squares(Z)
    spreads = np.sqrt(np.mean((Z @ axes) ** 2, axis=0))
    spanned = int(np.sum(spreads > max(1e-11, 3 * cloud.rounding))) - cloud.affine
    if spanned < dim:
        names = {0: "are all the same", 1: "all lie on one line", 2: "all lie in one plane"}
        raise ValueError(
            f"The samples are too degenerate to define a subspace of dimension {dim}: they "
            f"{names.get(spanned, f'span only {spanned} dimensions')} ({len(Z)} distinct). "
            f"Add samples, pass dim={spanned}, or leave the dimension to be chosen."
        )


def doubt_about_span(estimate: Estimate) -> str | None:
    """The reason, if the inliers fill only part of the subspace and chance decided the rest."""
    problem, (noise, membership, squares) = estimate.problem, estimate.beliefs
    side, inliers, (frame, offset) = problem.side, membership > 0.5, estimate.result.point
    if side.dim < 2 or side.codim == 0 or inliers.sum() < 4 * problem.rank:
        return None
    inside = problem.cloud.points[inliers][:: max(inliers.sum() // (50 * side.dim), 1)] - offset
    spreads = np.quantile(np.abs(inside @ side.basis(frame)), 0.8, axis=0)
    level = math.sqrt(np.mean(squares[inliers]) / side.codim)
    if spreads.min() > 2 * level or spreads.max() < 30 * level or noise.share >= 1 > 1e7 * level:
        return None
    return (
        f"The inliers spread beyond their noise in only {np.sum(spreads > 2 * level)} of the "
        f"{side.dim} dimensions, so they do not determine the subspace. Pass a smaller dim, or "
        "leave it to be chosen."
    )
