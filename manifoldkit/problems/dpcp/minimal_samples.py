"""A guess from subspaces through random rows, as in RANSAC but with no threshold."""

import numpy as np

from ..._utils.arrays import Array
from .score import concentrate, first_split, score
from .sides import Side

_BATCH, _MAX_BATCHES, _JURY = 128, 32, 600


def from_minimal_samples(Z: Array, side: Side, rng: np.random.Generator) -> tuple[Array, bool]:
    """The best span of a few random rows, and whether enough spans were tried to be sure.

    Unlike DPCP, this is not misled by outliers that cluster or that lie all on one side.
    """
    rank, scored = side.dim, list[tuple[Array, Array]]()
    by_basis = Side(side.width, rank, by_normals=False)
    jury = Z[rng.choice(len(Z), min(len(Z), _JURY), replace=False)]
    for batch in range(1, _MAX_BATCHES + 1):
        bases = np.linalg.qr(Z[_draw(len(Z), rank, rng)].mT)[0]
        inside = (bases.mT.reshape(-1, side.width) @ jury.T).reshape(_BATCH, rank, -1)
        sines = np.sqrt(np.abs(1 - np.einsum("brn,brn->bn", inside, inside), dtype=np.float32))
        for basis in bases[np.argsort(score(sines, rank))[: 3 if batch == 1 else 1]]:
            raw = by_basis.distances(Z, basis)
            scored += [(score(guess, rank), guess) for guess in (raw, concentrate(Z, side, raw))]
        scored = [min(scored, key=lambda pair: float(pair[0]))]
        best = scored[0][1]
        inliers, contrast = first_split(best, rank)
        # A slab that is neither thin nor set apart says nothing about the share of inliers.
        credible = contrast > 3 or best[inliers].mean() < 0.02
        clean_samples = batch * _BATCH * min(inliers.mean(), 0.3) ** rank
        if contrast > 1e4 or (credible and clean_samples >= 6):
            return best, True
        if batch >= 4 and _MAX_BATCHES * _BATCH * 0.5**rank < 100:
            break  # in so many dimensions, other guesses make better use of the time
    return best, False


def _draw(n: int, rank: int, rng: np.random.Generator) -> Array:
    """A batch of samples of `rank` different rows each."""
    at_once = min(n // rank, _BATCH)
    picks = [rng.choice(n, (at_once, rank), replace=False) for _ in range(0, _BATCH, at_once)]
    return np.concatenate(picks)[:_BATCH]
