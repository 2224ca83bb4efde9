"""Several guesses at the inliers compete under one robust score.

All work on unit rows Z whose inliers span `rank` dimensions. A guess is the vector of the rows'
distances from a subspace, which are sines of angles.
"""

from collections.abc import Iterator

import numpy as np

from ...arrays import Array
from ..samples import unit_rows
from ..stages import Stages
from .irls import IRLS
from .noise import first_split
from .problem import DPCP
from .scatter import inlier_scatter
from .sides import Side, principal_axes

_BATCH, _MAX_BATCHES, _JURY = 128, 16, 600


def best_guess(Z: Array, rank: int, stages: Stages, rng: np.random.Generator) -> Array:
    """Try the guesses in turn, until one is beyond doubt. Ctrl-C gives the best so far."""
    side = Side.smaller(Z.shape[1], rank)
    best = side.distances(Z, side.least_squares(Z))
    if rank in (0, side.width) or len(Z) <= rank + 1 or best.max() < 1e-12 or stages.interrupted:
        return best
    with stages:
        for guess in _guesses(Z, side, stages, rng):
            best = min(best, guess, key=lambda distances: score(distances, rank))
            if first_split(best**2 + 1e-24, rank)[1] > 100:
                break
    return best


def score(distances: Array, rank: int) -> Array:
    """The mean logarithm of the smallest quarter of the distances; lower is better.

    It needs no scale and no share of inliers. The `rank` smallest are left out, since any subspace
    can pass through that many. Digits beyond the fourth count little, or a few samples that line
    up exactly, as rounded coordinates do, would outweigh a large noisy plane.
    """
    closest = np.sort(distances)[..., rank : _quarter(distances.shape[-1], rank)]
    return (np.log(closest + 1e-4) + 0.05 * np.log(closest + 1e-12)).mean(axis=-1)


def sketch(Z: Array, width: int, rng: np.random.Generator) -> Array:
    """The rows' directions in about their `width` strongest dimensions.

    Any linear map keeps the inliers in a subspace, so they can be told apart there, cheaply.
    """
    if width >= Z.shape[1]:
        return Z
    space = np.linalg.qr(Z.T @ rng.standard_normal((len(Z), width)))[0]
    return unit_rows(Z @ np.linalg.qr(Z.T @ (Z @ space))[0])


def _guesses(Z: Array, side: Side, stages: Stages, rng: np.random.Generator) -> Iterator[Array]:
    if side.dim <= 8 or len(Z) <= 2 * side.dim:
        guess, conclusive = _from_minimal_samples(Z, side, rng)
        yield guess
        if conclusive:
            return
    axes = inlier_scatter(Z)[1]
    yield Side(side.width, side.dim, True).distances(Z, axes[:, side.dim :])
    yield _from_dpcp(Z, side, stages)


def _from_dpcp(Z: Array, side: Side, stages: Stages) -> Array:
    """DPCP from the spectral start, on whitened rows: that widens its basin."""
    spreads, axes = principal_axes(Z, 0)
    whitening = axes / np.maximum(spreads, 0.3 * np.sqrt(np.mean(spreads**2)))
    problem = DPCP(unit_rows(Z @ whitening), side.codim)
    start = np.eye(side.width)[:, side.dim :]
    normals = stages.run("DPCP", problem, IRLS(), start, tol=1e-6, max_iter=150).point
    return problem.side.distances(Z, np.linalg.qr(whitening @ normals)[0])


def _from_minimal_samples(Z: Array, side: Side, rng: np.random.Generator) -> tuple[Array, bool]:
    """The best span of `rank` random rows, as in RANSAC, and whether enough were tried.

    Unlike DPCP, this is not misled by outliers that cluster or that lie all on one side.
    """
    rank, guesses = side.dim, []
    jury = Z[rng.choice(len(Z), min(len(Z), _JURY), replace=False)]
    shuffles = -(-_BATCH // (len(Z) // rank))  # no sample may hold a row twice
    for batch in range(1, _MAX_BATCHES + 1):
        picks = [rng.permutation(len(Z))[: len(Z) // rank * rank] for _ in range(shuffles)]
        bases = np.linalg.qr(Z[np.concatenate(picks).reshape(-1, rank)[:_BATCH]].mT)[0]
        inside = (bases.mT.reshape(-1, side.width) @ jury.T).reshape(_BATCH, rank, -1)
        distances = np.sqrt(np.abs(1 - np.einsum("brn,brn->bn", inside, inside)))
        for basis in bases[np.argsort(score(distances, rank))[: 3 if batch == 1 else 1]]:
            guess = _concentrate(Z, side, Side(side.width, rank, False).distances(Z, basis))
            guesses.append((score(guess, rank), guess))
        best = min(guesses, key=lambda scored: scored[0])[1]
        share = min(first_split(best**2 + 1e-24, rank)[0].mean(), 0.4)
        if batch * _BATCH * share**rank >= 12:
            return best, True
    return best, False


def _concentrate(Z: Array, side: Side, distances: Array) -> Array:
    """Refit to the closest quarter of the rows, so that noise in a minimal sample averages out."""
    count = _quarter(len(Z), side.dim)
    refit = distances
    for _ in range(2):
        closest = Z[np.argpartition(refit, count - 1)[:count]]
        refit = side.distances(Z, side.least_squares(closest))
    return min(distances, refit, key=lambda guess: score(guess, side.dim))


def _quarter(n: int, rank: int) -> int:
    """A quarter of n, but up to a half of few, beyond the `rank` that fit for nothing."""
    spare = n - rank
    return rank + max(spare // 4, min((spare + 1) // 2, 20))
