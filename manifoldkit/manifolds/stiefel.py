"""Matrices with orthonormal columns."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.linalg import expm
from scipy.linalg.lapack import dpotrf, dpotrs

from .._utils.arrays import Array
from .._utils.inputs import check_count
from .._utils.linalg import adjoint, norm, polar, symmetric_part
from .base import Manifold, entries, name_of, on_arrays


class Frames(Manifold):
    """The geometry of XᵀX = I, which Stiefel, Grassmann and Rotations build on."""

    max_step = 0.5
    broadcasts = True

    def nearest(self, ambient: Array) -> Array:
        return polar(ambient)

    def projection(self, point: Array, vector: Array) -> Array:
        return vector - point @ symmetric_part(adjoint(point) @ vector)

    def weingarten(self, point: Array, tangent_vector: Array, normal_vector: Array) -> Array:
        return -self.projection(point, tangent_vector @ (adjoint(point) @ normal_vector))

    def _explain(self, array: Array, gap: float) -> str:
        defect = norm(adjoint(array) @ array - np.eye(array.shape[-1]))
        return f"‖XᵀX − I‖ = {defect:.2g}. Orthonormalize it with manifold.nearest."


class Stiefel(Frames):
    """n × p matrices with orthonormal columns; the orthogonal group O(n) if p = n.

    With `complex=True` the columns are complex, XᴴX = I, and p = n gives the unitary group.
    The retraction is the polar projection. Geodesic distance has no closed form here, so `dist`
    is ‖X − Y‖ and there is no `log`.
    """

    def __init__(self, n: int, p: int, *, complex: bool = False) -> None:
        self.n = n = check_count(n, "n")
        self.p = p = check_count(p, "p", 1, n)
        self.dtype, dim = entries(complex), p * (2 * n - p) if complex else p * (2 * n - p - 1) // 2
        super().__init__(name_of("Stiefel", n, p, complex=complex), dim, (n, p))

    @on_arrays
    def exp(self, point: Array, tangent_vector: Array) -> Array:
        """Follow the geodesic (Edelman, Arias and Smith, 1998, section 2.2.2)."""
        X, V = np.broadcast_arrays(point, tangent_vector)
        A, S = adjoint(X) @ V, adjoint(V) @ V
        flow = expm(np.block([[A, -S], [np.broadcast_to(np.eye(self.p), A.shape), A]]))
        return np.concatenate([X, V], axis=-1) @ flow[..., : self.p] @ expm(-A)

    def weighted_projection(self, point: Array, weights: Array) -> Callable[[Array], Array] | None:
        if self.p > 40:  # the work grows with p⁶
            return None
        solve = symmetric_solver(masked_gram(point, weights))
        return lambda G: weights * (G - point @ solve(symmetric_part(point.T @ (weights * G))))

    def other_components(self, point: Array) -> list[Array]:
        return [reflected(point)] if self.p == self.n and self.dtype is float else []


def reflected(matrix: Array) -> Array:
    """`matrix` with its last column negated, and so with the other determinant."""
    return np.concatenate([matrix[..., :-1], -matrix[..., -1:]], axis=-1)


def masked_gram(X: Array, weights: Array) -> Array:
    """The linear map Λ ↦ Xᵀ(weights ⊙ XΛ), as a p × p × p × p array."""
    p = X.shape[1]
    derivative, columns = np.zeros((p, p, p, p)), np.arange(p)
    derivative[:, columns, :, columns] = (X.T * weights.T[:, None, :]) @ X
    return derivative


def symmetric_solver(linear: Array, ridge: float = 0.0) -> Callable[[Array], Array]:
    """A function that finds the symmetric Λ with sym(linear(Λ)) = S: a multiplier of XᵀX = I."""
    p = len(linear)
    rows, cols = _upper_triangle(p)
    matrix = linear[rows, cols] + linear[cols, rows]
    matrix = matrix[:, rows, cols] + matrix[:, cols, rows]
    matrix.flat[:: len(rows) + 1] += ridge
    factor = dpotrf(matrix)[0]

    def solve(S: Array) -> Array:
        half = np.zeros((p, p))
        half[rows, cols] = dpotrs(factor, 2 * S[rows, cols])[0]
        return half + half.T

    return solve


_upper_triangle = cache(np.triu_indices)
