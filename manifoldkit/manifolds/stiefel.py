"""Matrices with orthonormal columns."""

import numpy as np
from scipy.linalg import expm

from .._utils.arrays import Array
from .._utils.inputs import check_count
from .._utils.linalg import norm, polar
from .base import Manifold


class Frames(Manifold):
    """The geometry of XᵀX = I, which Stiefel, Grassmann and Rotations build on."""

    max_step = 0.5

    def nearest(self, ambient: Array) -> Array:
        return polar(ambient)

    def projection(self, point: Array, vector: Array) -> Array:
        return vector - point @ symmetric_part(point.mT @ vector)

    def weingarten(self, point: Array, tangent_vector: Array, normal_vector: Array) -> Array:
        return -self.projection(point, tangent_vector @ (point.mT @ normal_vector))

    def _explain(self, array: Array, gap: float) -> str:
        defect = norm(array.mT @ array - np.eye(array.shape[-1]))
        return f"‖XᵀX − I‖ = {defect:.2g}. Orthonormalize it with manifold.nearest."


class Stiefel(Frames):
    """n × p matrices with orthonormal columns; the orthogonal group O(n) if p = n.

    The retraction is the polar projection. Geodesic distance has no closed form here, so `dist`
    is ‖X − Y‖ and there is no `log`.
    """

    def __init__(self, n: int, p: int) -> None:
        self.n = n = check_count(n, "n")
        self.p = p = check_count(p, "p", 1, n)
        super().__init__(f"Stiefel({n}, {p})", n * p - p * (p + 1) // 2, (n, p))

    def exp(self, point: Array, tangent_vector: Array) -> Array:
        """Follow the geodesic (Edelman, Arias and Smith, 1998, section 2.2.2)."""
        A, S = point.T @ tangent_vector, tangent_vector.T @ tangent_vector
        flow = expm(np.block([[A, -S], [np.eye(self.p), A]]))[:, : self.p]
        return np.hstack([point, tangent_vector]) @ flow @ expm(-A)

    def other_components(self, point: Array) -> list[Array]:
        return [reflected(point)] if self.p == self.n else []


def symmetric_part(matrix: Array) -> Array:
    """(M + Mᵀ)/2."""
    return 0.5 * (matrix + matrix.mT)


def reflected(matrix: Array) -> Array:
    """`matrix` with its last column negated, and so with the other determinant."""
    return np.concatenate([matrix[..., :-1], -matrix[..., -1:]], axis=-1)
