"""Subspaces, and the angles between them."""

from typing import Any

import numpy as np
from autograd.tracer import getval
from scipy.linalg import orth

from .. import atoms
from .._utils.arrays import Array, Seed
from .._utils.inputs import as_array, as_matrix, check_count
from .._utils.linalg import polar
from .geodesic import geodesic_distance
from .stiefel import Frames, reflected


class Grassmann(Frames):
    """p-dimensional subspaces of Rⁿ, each stored as any n × p orthonormal basis B.

    B and BQ are the same point for every orthogonal Q, so a cost must have f(BQ) = f(B).
    """

    def __init__(self, n: int, p: int) -> None:
        self.n = n = check_count(n, "n")
        self.p = p = check_count(p, "p", 1, n)
        super().__init__(f"Grassmann({n}, {p})", p * (n - p), (n, p))

    def projection(self, point: Array, vector: Array) -> Array:
        return vector - point @ (point.T @ vector)

    def exp(self, point: Array, tangent_vector: Array) -> Array:
        """Follow the geodesic, which turns each principal direction at a constant rate."""
        left, angles, right = np.linalg.svd(tangent_vector, full_matrices=False)
        return (point @ right.T * np.cos(angles) + left * np.sin(angles)) @ right

    def log(self, point_a: Array, point_b: Array) -> Array:
        """The shortest tangent vector that `exp` takes to the span of `point_b`."""
        left, cosines, right = np.linalg.svd(point_a.T @ point_b)
        away = self.projection(point_a, point_b @ right.T)
        sines = atoms.norm(away, axis=0)
        return (away * (np.arctan2(sines, cosines) / np.where(sines > 0, sines, 1))) @ left.T

    def dist(self, x: Array, y: Array) -> float:
        """The norm of the vector of principal angles. It may be used in a cost."""
        return geodesic_distance(self._operand(x), self._operand(y), self)

    def chordal_distance(self, x: Array, y: Array) -> float:
        """min ‖x − yQ‖ over orthogonal Q, the RSGM poster's distance. It may be used in a cost."""
        x, y = self._operand(x), self._operand(y)
        # Q is optimal, so its own derivative does not count and autograd may take it as constant.
        return atoms.norm(x - y @ polar(getval(y).T @ getval(x)))

    def align(self, reference: Array, x: Array) -> Array:
        reference = self._operand(reference)
        return reference @ polar(reference.T @ self._operand(x))

    def principal_angles(self, x: Array, y: Array) -> Array:
        """The principal angles between two points, in increasing order."""
        return principal_angles(x, y)

    def random_equivalent(self, point: Array, rng: Seed = None) -> Array:
        Q = polar(np.random.default_rng(rng).standard_normal((self.p, self.p)))
        return point @ (reflected(Q) if np.linalg.det(Q) > 0 else Q)  # never the identity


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
    overlap = first.T @ second
    cosines = np.linalg.svd(overlap, compute_uv=False)
    sines = np.linalg.svd(second - first @ overlap, compute_uv=False)[::-1]
    return np.arctan2(sines, cosines)


def _orthonormal_basis(vectors: Any, name: str) -> Array:
    array = as_array(vectors, name)
    return orth(as_matrix(array[:, None] if array.ndim == 1 else array, name))
