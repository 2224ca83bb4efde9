"""Several guesses at the inliers compete under one robust score.

All work on unit rows Z whose inliers span `rank` dimensions. A guess is the vector of the rows'
distances from a subspace, which are sines of angles.
"""

from collections.abc import Iterator

import numpy as np

from ..._utils.arrays import Array
from ..samples import row_lengths, unit_rows
from ..stages import Stages
from .hyperplanes import from_many_hyperplanes
from .irls import IRLS
from .minimal_samples import from_minimal_samples
from .problem import DPCP
from .scatter import inlier_scatter
from .score import first_split, score
from .sides import Side, principal_axes


def likely_inliers(
    Z: Array, rank: int, stages: Stages, rng: np.random.Generator
) -> Iterator[Array]:
    """Masks of the rows that may be inliers: the best bet first, and then longer shots."""
    side = Side.smaller(Z.shape[1], rank)
    best = side.distances(Z, side.least_squares(Z))
    if rank in (0, side.width) or len(Z) <= rank + 1 or best.max() < 1e-12 or stages.interrupted:
        yield first_split(best, rank)[0]
        return
    conclusive = False
    with stages:  # Ctrl-C leaves the best so far
        for guess, conclusive in _guesses(Z, side, stages, rng):
            best = min(best, guess, key=lambda distances: float(score(distances, rank)))
            if conclusive := conclusive or first_split(best, rank)[1] > 100:
                break
    yield first_split(best, rank)[0]
    if rank <= 4 and len(Z) > 1000 and not stages.interrupted:
        # A broad slab may have outscored a faint plane beside it, so look among the other rows.
        others = np.argsort(best)[2 * len(Z) // 5 :]
        closest = np.argsort(from_minimal_samples(Z[others], side, rng)[0])[: len(Z) // 10]
        yield np.isin(np.arange(len(Z)), others[closest])
    if len(Z) > 50 * rank and not stages.interrupted:  # the split may have missed a faint peak
        yield best <= np.quantile(best, 0.08)
    if not (conclusive or stages.interrupted):
        with stages:
            best = from_many_hyperplanes(Z, side, stages, rng)
        yield first_split(best, rank)[0]


def sketch(Z: Array, width: int, rng: np.random.Generator) -> Array:
    """The rows' directions in about their `width` strongest dimensions.

    Any linear map keeps the inliers in a subspace, so they can be told apart there, cheaply.
    """
    if width >= Z.shape[1]:
        return Z
    space = np.linalg.qr(Z.T @ rng.standard_normal((len(Z), width)))[0]
    return unit_rows(Z @ np.linalg.qr(Z.T @ (Z @ space))[0])


def _guesses(
    Z: Array, side: Side, stages: Stages, rng: np.random.Generator
) -> Iterator[tuple[Array, bool]]:
    """Each guess, and whether it makes the later ones needless."""
    if side.dim <= 8 or len(Z) <= 2 * side.dim:
        yield from_minimal_samples(Z, side, rng)
    problem = DPCP(Z, side.codim)
    normals = stages.run("DPCP", problem, None, problem.initial_point(), max_iter=15).point
    yield row_lengths(Z @ normals), False
    normals = inlier_scatter(Z)[1][:, side.dim :]
    yield row_lengths(Z @ normals), False
    yield _from_whitened_dpcp(Z, side, stages), False


def _from_whitened_dpcp(Z: Array, side: Side, stages: Stages) -> Array:
    """DPCP from the spectral start, on whitened rows: that widens its basin."""
    spreads, axes = principal_axes(Z, 0)
    whitening = axes / np.maximum(spreads, 0.3 * np.sqrt(np.mean(spreads**2)))
    problem = DPCP(unit_rows(Z @ whitening), side.codim)
    start = np.eye(side.width)[:, side.dim :]
    normals = stages.run("whitened DPCP", problem, IRLS(), start, tol=1e-4, max_iter=100).point
    return problem.side.distances(Z, np.linalg.qr(whitening @ normals)[0])
