"""pymanopt's manifolds that have no counterpart here, each with the geometry that it lacks.

Their own distances lose small digits, are NaN at equal points, and cannot be differentiated.
"""

import math
from typing import Any

import autograd.numpy as anp
import numpy as np

from ..._utils.arrays import Array, Seed
from ..._utils.linalg import adjoint, dot, polar
from ..coordinates import WeightedCoordinates
from ..fused import Differentiated, fused
from ..geodesic import aligned_difference
from ..grassmann import Grassmann
from ..hyperbolic import Hyperbolic
from ..sphere import Sphere
from .adapter import Adapter


class Subspace(Adapter):
    """Symmetric or skew-symmetric matrices."""

    def nearest(self, ambient: Array) -> Array:
        return self.projection(self.sample, ambient)

    def _arc(self, x: Array, y: Array) -> Any:
        return x - y


class UnitArrays(Adapter):
    """Arrays of norm one: a sphere in another shape."""

    def nearest(self, ambient: Array) -> Array:
        return self._as_sphere("nearest", ambient)

    def retraction(self, point: Array, tangent_vector: Array) -> Array:
        return self.nearest(point + tangent_vector)

    def exp(self, point: Array, tangent_vector: Array) -> Array:
        return self._as_sphere("exp", point, tangent_vector)

    def log(self, point_a: Array, point_b: Array) -> Array:
        return self._as_sphere("log", point_a, point_b)

    def _chord(self, x: Array, y: Array) -> Any:
        return x - y

    def _arc(self, x: Array, y: Array) -> Any:
        return self._as_sphere("_arc", x, y)

    def _as_sphere(self, method: str, *arrays: Array) -> Any:
        size = math.prod(self.shape)
        vectors = (anp.reshape(a, (*a.shape[: -len(self.shape)], size)) for a in arrays)
        result = getattr(Sphere(size), method)(*vectors)
        return anp.reshape(result, (*result.shape[:-1], *self.shape))


class SphereInSubspace(UnitArrays):
    """Unit vectors in a linear subspace."""

    def nearest(self, ambient: Array) -> Array:
        x = self.sample  # the subspace is spanned by one point and its tangent space
        inside = self.projection(x, ambient) + (x @ ambient) * x
        return super().nearest(inside) if inside.any() else x


class Oblique(UnitArrays):
    """Matrices whose columns have norm one."""

    def _as_sphere(self, method: str, *arrays: Array) -> Any:
        columns = (anp.swapaxes(array, -1, -2) for array in arrays)
        return anp.swapaxes(getattr(Sphere(self.shape[0]), method)(*columns), -1, -2)


class Positive(Adapter):
    """Positive entries, in the metric that makes their logarithms Euclidean."""

    def coordinates(self, point: Array) -> WeightedCoordinates:
        return WeightedCoordinates(self, point, 1 / point)

    def retraction(self, point: Array, tangent_vector: Array) -> Array:
        with np.errstate(over="ignore", under="ignore"):  # 1/x² must stay a float
            return self.inner.exp(point, tangent_vector).clip(1e-150, 1e150)

    def _arc(self, x: Array, y: Array) -> Any:
        return anp.log(x / y)


class PoincareBall(Adapter):
    """The open unit ball, with the metric of hyperbolic space."""

    max_step = 1.0  # a few units lead to the boundary, where a cost of the entries is flat

    def coordinates(self, point: Array) -> WeightedCoordinates:
        return WeightedCoordinates(self, point, 2 / (1 - dot(point, point)))

    def retraction(self, point: Array, tangent_vector: Array) -> Array:
        moved = self.inner.exp(point, tangent_vector)  # a long step rounds onto the boundary
        return moved / np.maximum(np.sqrt(dot(moved, moved)) / (1 - 1e-15), 1)

    def _arc(self, x: Array, y: Array) -> Any:
        return Hyperbolic(self.shape[-1])._arc(_on_hyperboloid(x), _on_hyperboloid(y))


def _on_hyperboloid(point: Array) -> Any:
    squares = anp.sum(point * point, axis=-1, keepdims=True)
    return anp.concatenate([1 + squares, 2 * point], axis=-1) / (1 - squares)


class GramFactors(Adapter):
    """Factors Y that stand for YYᴴ, so that Y and YQ are one point."""

    def align(self, reference: Array, x: Array) -> Array:
        return reference @ polar(adjoint(reference) @ x)

    def random_equivalent(self, point: Array, rng: Seed = None) -> Array:
        rank = self.shape[1]
        return Grassmann(rank, rank, complex=self.dtype is complex).random_equivalent(point, rng)

    @fused
    def _arc(self, x: Array, y: Array) -> Differentiated:
        return aligned_difference(x, y)
