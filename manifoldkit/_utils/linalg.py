"""The linear algebra that the manifolds share. It takes real or complex arrays, and stacks."""

import math

import numpy as np
from scipy.linalg.blas import dnrm2

from .arrays import Array, Vector, flatten


def norm(array: Vector) -> float:
    """Euclidean norm of all the entries. Their squares may overflow or underflow."""
    numbers = flatten(array)
    if len(numbers) > 500 and numbers.dtype == float:  # three times faster, where it is safe
        square = np.vdot(numbers, numbers)
        if 1e-200 < square < 1e200:
            return math.sqrt(square)
    return dnrm2(numbers) if len(numbers) else 0.0


def dot(a: Array, b: Array) -> Array:
    """Re Σ conj(a)·b along the last axis, in a shape that broadcasts against both."""
    if a.ndim == 1 == b.ndim:
        return a.conj().dot(b).real
    return np.einsum("...i,...i->...", a.conj(), b).real[..., None]


def adjoint(matrix: Array) -> Array:
    """The conjugate transpose, Mᴴ."""
    return matrix.mT.conj()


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
    For a tall A that is well conditioned, A(AᴴA)⁻¹ᐟ² is faster still.
    """
    if not (length := norm(matrix)) < math.inf:
        return np.full_like(matrix, np.nan)
    identity = np.eye(matrix.shape[-1], dtype=matrix.dtype)
    last_round = 1e-8 if matrix.real.itemsize == 8 else 3e-4  # a round squares the defect
    single = matrix.ndim == 2
    tall = single and len(matrix) >= max(500, 20 * len(identity))
    while length < 1e15:  # beyond, AᴴA could overflow
        defect = adjoint(matrix) @ matrix - identity
        size = norm(defect) if single else _largest_norm(defect)
        if tall and size > last_round:
            values, vectors = np.linalg.eigh(defect)
            if values[0] > -0.75 and values[-1] < 3:
                return matrix @ with_eigenvalues((1 + values) ** -0.5, vectors)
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
