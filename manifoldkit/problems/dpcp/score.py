"""How good is a guess? A guess is the vector of all the unit rows' distances from a subspace."""

import numpy as np

from ..._utils.arrays import Array
from .sides import Side


def score(distances: Array, rank: int) -> Array:
    """The mean logarithm of the smallest quarter of the distances; lower is better.

    It needs no scale and no share of inliers. The `rank` smallest are left out, since any subspace
    can pass through that many. Digits beyond the fourth count little, or a few samples that line
    up exactly, as rounded coordinates do, would outweigh a large noisy plane.
    """
    closest = np.sort(distances)[..., rank : _quarter(distances.shape[-1], rank)]
    return (np.log(closest + 1e-4) + 0.05 * np.log(closest + 1e-12)).mean(axis=-1)


def first_split(distances: Array, rank: int) -> tuple[Array, float]:
    """The inliers at first sight, and the contrast: how far the next point stands out from them.

    Among the k closest points for every k, it takes those with the largest ratio of the next
    distance to their own root mean square.
    """
    q, spare = distances**2 + 1e-24, len(distances) - rank
    if spare < 2:
        return np.ones(len(q), dtype=bool), 1.0
    ordered, extra = np.sort(q), np.arange(max(spare // 50, 1), max(4 * spare // 5, 1) + 1)
    contrasts = np.sqrt(ordered[rank + extra] * extra / np.cumsum(ordered)[rank + extra - 1])
    best = np.argmax(np.log(contrasts) - 4 / extra)  # a few points can stand apart by chance
    return q <= ordered[rank + extra[best] - 1], float(contrasts[best])


def concentrate(Z: Array, side: Side, distances: Array, rounds: int = 2) -> Array:
    """Improve a guess by refitting to the closest quarter of the rows."""
    count = _quarter(len(Z), side.dim)
    for _ in range(rounds):
        closest = Z.take(np.argpartition(distances, count - 1)[:count], axis=0)
        distances = side.distances(Z, side.least_squares(closest))
    return distances


def _quarter(n: int, rank: int) -> int:
    """A quarter of n, but up to a half of few, beyond the `rank` that fit for nothing."""
    spare = n - rank
    return rank + max(spare // 4, min((spare + 1) // 2, 20))
