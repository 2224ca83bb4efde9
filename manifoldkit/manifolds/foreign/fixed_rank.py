"""pymanopt's matrices of fixed rank."""

from typing import Any

import autograd.numpy as anp
import numpy as np

from ..._utils.arrays import Array, Parts, Point, Seed
from ..._utils.inputs import as_array
from ..stacks import Shape
from ..stiefel import Stiefel
from .adapter import Adapter


class FixedRank(Adapter):
    """Points stay triples (u, s, vt); tangent vectors are full matrices."""

    has_own_metric = False

    def embed(self, point: Point) -> Array:
        return (point[0] * anp.expand_dims(point[1], -2)) @ point[2]

    def random_point(self, rng: Seed = None, leading: Shape = ()) -> Point:
        return Parts(super().random_point(rng))

    def zero_vector(self, point: Point) -> Array:
        return np.zeros(self.shape)

    def nearest(self, ambient: Array) -> Point:
        rank, (u, s, vt) = len(self.sample[1]), np.linalg.svd(ambient, full_matrices=False)
        return Parts((u[:, :rank], s[:rank], vt[:rank]))

    def projection(self, point: Point, vector: Array) -> Array:
        left, middle, right = super().projection(point, vector)
        return left @ middle @ right.T

    def retraction(self, point: Point, tangent_vector: Array) -> Point:
        if not np.isfinite(tangent_vector).all():
            return point * np.nan
        u, s, vt = super().retraction(point, tangent_vector)
        # An SVD chooses signs freely. Keep them, so that a cost of u or vt is continuous.
        signs = np.where((u * point[0]).sum(axis=0) + (vt * point[2]).sum(axis=1) < 0, -1.0, 1.0)
        return Parts((u * signs, s, vt * signs[:, None]))

    def euclidean_to_riemannian_gradient(self, point: Point, gradient: Point) -> Array:
        """The chain rule through the SVD, made finite at equal singular values."""
        (u, s, vt), (du, ds, dvt) = point, gradient
        A, B = u.T @ du, dvt @ vt.T
        turn_u, turn_v = A - A.T, B.T - B
        gaps, sums = s - s[:, None], s + s[:, None]
        # At equal singular values only a cost of the product has a gradient G, and A = UᵀGV·S.
        equal, product = abs(gaps) < 1e-6 * sums, A / s
        symmetric = np.where(equal, product + product.T, (turn_u + turn_v) / (gaps + equal * sums))
        middle = (symmetric + (turn_u - turn_v) / sums) / 2
        np.fill_diagonal(middle, ds)
        return (u @ middle + (du - u @ A) / s) @ vt + u @ ((dvt - B @ vt) / s[:, None])

    def check_point(self, point: Any, name: str = "point", leading: Shape = ()) -> Point:
        parts = Parts(as_array(part, name).copy() for part in point)
        shapes = [part.shape for part in self.sample]
        if [part.shape for part in parts] != shapes or not np.all(parts[1] > 0):
            raise ValueError(f"{name} must be (u, s, vt) with shapes {shapes} and s > 0.")
        for basis in (parts[0], parts[2].T):
            Stiefel(*basis.shape).check_point(basis, f"A singular basis of {name}")
        return parts

    def _operand(self, point: Any) -> Array:
        return super()._operand(self.embed(point))
