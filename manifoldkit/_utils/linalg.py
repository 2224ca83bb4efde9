"""The two pieces of linear algebra that every manifold needs."""

import numpy as np
from scipy.linalg.blas import dnrm2

from .arrays import Array


def norm(array: Array) -> float:
    """Euclidean norm of all the entries. Their squares may overflow or underflow."""
    return dnrm2(array.ravel()) if array.size else 0.0


def polar(matrix: Array) -> Array:
    """The matrix with orthonormal columns nearest to `matrix` (or to each one of a stack).

    It is U·Vᵀ for the thin SVD U·Σ·Vᵀ. A solver's iterates are almost orthonormal already, and
    there the Newton–Schulz iteration A ← A − A(AᵀA − I)/2 gets the same several times faster.
    """
    identity = np.eye(matrix.shape[-1], dtype=matrix.dtype)
    last_round = 1e-8 if matrix.itemsize == 8 else 3e-4  # a round squares the defect
    while norm(matrix) < 1e15:  # beyond, AᵀA could overflow
        defect = matrix.mT @ matrix - identity
        size = norm(defect)
        if not size < 0.1:
            break
        matrix = matrix - matrix @ (0.5 * defect)
        if size < last_round:
            return matrix
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right
