"""Many small symmetric systems at once: one for each row, or for each column."""

from functools import cache

import numpy as np

from ..._utils.arrays import Array
from ...limits import require_memory
from .pattern import Side

_DAMPING = 1e-5  # keeps every system regular in single precision, and moves no fixed point
_FEW = 40


@cache
def triangle(size: int) -> tuple[Array, Array, Array]:
    """How a symmetric matrix is packed: the pairs (i, j), and the place of each pair.

    The lower triangle goes row by row, so a leading block of the matrix is a leading slice.
    """
    i, j = np.tril_indices(size)
    place = np.empty((size, size), int)
    place[i, j] = place[j, i] = np.arange(len(i))
    return i, j, place


def outer_products(vectors: Array) -> Array:
    """Each row's product with itself, packed."""
    i, j, _ = triangle(vectors.shape[1])
    return vectors[:, i] * vectors[:, j]


def invert(packed: Array, ridge: Array, damping: float = 0.0) -> tuple[Array, float]:
    """(G + ridge)⁻¹ for each packed row G, lines last; and the sum of their log-determinants.

    The inverse W of Cholesky's factor grows by one row at a time, for all the lines at once. That
    is many times faster than LAPACK on each, unless they are few.
    """
    size, count = len(ridge), len(packed)
    require_memory(2 * packed.itemsize * count * size**2, f"A rank-{size} fit to {count:,} lines")
    if count <= _FEW:
        G = packed[:, triangle(size)[2]] + ridge
        diagonal = np.einsum("nii->ni", G)
        diagonal += (damping or 1e-14) * diagonal + 1e-30
        inverses = np.linalg.inv(G).transpose(1, 2, 0).astype(packed.dtype)
        return inverses, -float(np.linalg.slogdet(G)[1].sum())
    inverses, log_det = np.empty((size, size, count), packed.dtype), 0.0
    width = 2**17 // (size**2 + 1) + 16
    for first in range(0, count, width):
        G = np.ascontiguousarray(packed[first : first + width].T)[triangle(size)[2]]
        diagonal = np.einsum("iin->in", G)
        G += ridge.astype(G.dtype)[..., None]
        floors = (damping or 1e-15) * diagonal + 1e-30
        diagonal += floors
        W, out = np.zeros_like(G), inverses[..., first : first + width]
        for k in range(size):
            pivot = diagonal[k]
            if k:
                row = np.einsum("ijn,jn->in", W[:k, :k], G[k, :k])
                pivot = np.maximum(pivot - np.einsum("in,in->n", row, row), floors[k])
            W[k, k] = 1 / np.sqrt(pivot)
            if k:
                np.einsum("ijn,in->jn", W[:k, :k], row * -W[k, k], out=W[k, :k])
        for k in range(size):
            out[k, : k + 1] = out[: k + 1, k] = np.einsum("ijn,in->jn", W[k:, : k + 1], W[k:, k])
        log_det += 2 * float(np.log(np.einsum("iin->in", W)).sum())
    return inverses, log_det


def apply(inverses: Array, targets: Array) -> Array:
    """Each line's matrix times its row of `targets`."""
    return np.einsum("ijn,jn->in", inverses, np.ascontiguousarray(targets.T)).T


class LineSystems:
    """For each line i, the system (Σⱼ wᵢⱼ·qⱼqⱼᵀ + ridge)·a = t, in single precision."""

    def __init__(self, side: Side, weights: Array, basis: Array, ridge: Array) -> None:
        self._inverses = invert(side.multiply(weights, outer_products(basis)), ridge, _DAMPING)[0]

    def solve(self, targets: Array) -> Array:
        """The solutions, one row a line."""
        return apply(self._inverses, targets)
