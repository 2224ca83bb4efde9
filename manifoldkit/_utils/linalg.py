"""The linear algebra that the manifolds share. It takes real or complex arrays, and stacks."""

import math

import numpy as np
from scipy.linalg.blas import dnrm2

from .arrays import Array, flatten


def norm(array: Array) -> float:
    """Euclidean norm of all the entries. Their squares may overflow or underflow."""
    return dnrm2(flatten(array)) if array.size else 0.0


def dot(a: Array, b: Array) -> Array:
    """Re Σ conj(a)·b along the last axis, in a shape that broadcasts against both."""
    if a.ndim == 1 == b.ndim:
        return a.conj().dot(b).real
    return np.einsum("...i,...i->...", a.conj(), b).real[..., None]


def adjoint(matrix: Array) -> Array:
    """The conjugate transpose, Mᴴ."""
    if matrix.ndim > 2:  # stacks are multiplied several times faster in C order
        return np.ascontiguousarray(matrix.mT.conj())
    return matrix.T.conj()


def symmetric_part(matrix: Array) -> Array:
    """(M + Mᴴ)/2."""
    return 0.5 * (matrix + adjoint(matrix))


def with_eigenvalues(values: Array, vectors: Array) -> Array:
    """U·diag(values)·Uᴴ."""
    return (vectors * values[..., None, :]) @ adjoint(vectors)


def ratio(top: Array, bottom: Array, at_zero: float = 1.0) -> Array:
    """top/bottom, with the limit `at_zero` where both vanish."""
    zero = bottom == 0
    return (top + at_zero * zero) / (bottom + zero)


def polar(matrix: Array) -> Array:
    """The matrix with orthonormal columns nearest to `matrix`; NaN if that is not finite.

    It is U·Vᴴ for the thin SVD U·Σ·Vᴴ. A solver's iterates are almost orthonormal already, and
    there the Newton–Schulz iteration A ← A − A(AᴴA − I)/2 gets the same several times faster.
    """
    if not (length := norm(matrix)) < math.inf:
        return np.full_like(matrix, np.nan)
    identity = np.eye(matrix.shape[-1], dtype=matrix.dtype)
    last_round = 1e-8 if matrix.real.itemsize == 8 else 3e-4  # a round squares the defect
    single = matrix.ndim == 2
    while length < 1e15:  # beyond, AᴴA could overflow
        defect = adjoint(matrix) @ matrix - identity
        size = norm(defect) if single else _largest_norm(defect)
        if not size < (0.1 if single else 0.9):  # a stack's SVD is slow: it is worth more rounds
            break
        matrix = matrix - matrix @ (0.5 * defect)
        if size < last_round:
            return matrix
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


def _largest_norm(stack: Array) -> float:
    rows = stack.reshape(-1, stack.shape[-2] * stack.shape[-1])
    return math.sqrt(dot(rows, rows).max(initial=0.0))
