"""Subspaces, and the angles between them."""

from typing import Any

import numpy as np
from scipy.linalg import orth

from .._utils.arrays import Array, Seed, gaussian
from .._utils.inputs import as_matrix, check_count
from .._utils.linalg import adjoint, polar, ratio
from .._utils.slices import lengths
from .base import as_numbers, entries, name_of, on_arrays
from .fused import Differentiated, fused
from .geodesic import aligned_difference, stretched
from .stiefel import Frames, reflected


class Grassmann(Frames):
    """p-dimensional subspaces of Rⁿ, each stored as any n × p orthonormal basis B.

    B and BQ are the same point for every orthogonal Q, so a cost must have f(BQ) = f(B). With
    `complex=True` they are subspaces of Cⁿ, and Q is unitary.

    `dist` is the norm of the vector of principal angles. `chordal_distance` is min ‖x − yQ‖, the
    distance of Zhu et al. (2019).
    """

    def __init__(self, n: int, p: int, *, complex: bool = False) -> None:
        self.n = n = check_count(n, "n")
        self.p = p = check_count(p, "p", 1, n)
        self.dtype, dim = entries(complex), p * (n - p) * (2 if complex else 1)
        super().__init__(name_of("Grassmann", n, p, complex=complex), dim, (n, p))

    def projection(self, point: Array, vector: Array) -> Array:
        return vector - point @ (adjoint(point) @ vector)

    @on_arrays
    def exp(self, point: Array, tangent_vector: Array) -> Array:
        """Follow the geodesic, which turns each principal direction at a constant rate."""
        left, angles, right = np.linalg.svd(tangent_vector, full_matrices=False)
        angles = angles[..., None, :]
        return (point @ adjoint(right) * np.cos(angles) + left * np.sin(angles)) @ right

    @on_arrays
    def log(self, point_a: Array, point_b: Array) -> Array:
        """The shortest tangent vector that `exp` takes to the span of `point_b`."""
        left, cosines, right = np.linalg.svd(adjoint(point_a) @ point_b)
        away = self.projection(point_a, point_b @ adjoint(right))
        sines = lengths(away, -2)
        return (away * ratio(np.arctan2(sines, cosines[..., None, :]), sines)) @ adjoint(left)

    def align(self, reference: Array, x: Array) -> Array:
        reference = self._operand(reference)
        return reference @ polar(adjoint(reference) @ self._operand(x))

    def principal_angles(self, x: Array, y: Array) -> Array:
        """The principal angles between two points, in increasing order."""
        return principal_angles(x, y)

    def random_equivalent(self, point: Array, rng: Seed = None) -> Array:
        shape = (*point.shape[:-2], self.p, self.p)
        Q = polar(gaussian(np.random.default_rng(rng), shape, self.dtype))
        turns = np.linalg.det(Q).real[..., None, None] > 0
        return point @ np.where(turns, reflected(Q), Q)  # never the identity

    @fused
    def _chord(self, x: Array, y: Array) -> Differentiated:
        return aligned_difference(x, y)

    @fused
    def _arc(self, x: Array, y: Array) -> Differentiated:
        return stretched(self, x, y, aligned_difference(x, y))


def principal_angles(A: Any, B: Any) -> Array:
    """The principal angles between the column spans of `A` and `B`, in increasing order.

    Each comes from both its sine and its cosine, so tiny and large angles are read alike.

    >>> principal_angles([[1, 0], [0, 1], [0, 0]], [[1, 0], [0, 1], [0, 1]]) * 180 / np.pi
    array([ 0., 45.])
    """
    first, second = _orthonormal_basis(A, "A"), _orthonormal_basis(B, "B")
    if len(first) != len(second):
        raise ValueError(f"A has {len(first)} rows and B has {len(second)}: they must agree.")
    if first.shape[1] < second.shape[1]:
        first, second = second, first
    overlap = adjoint(first) @ second
    cosines = np.linalg.svd(overlap, compute_uv=False)
    sines = np.linalg.svd(second - first @ overlap, compute_uv=False)[::-1]
    return np.arctan2(sines, cosines)


def _orthonormal_basis(vectors: Any, name: str) -> Array:
    array = as_numbers(vectors, name)
    array = array[:, None] if array.ndim == 1 else array
    as_matrix(array.real, name)  # for its check of the shape
    return orth(array)
