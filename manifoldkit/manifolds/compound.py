"""What products and powers share: they move each of their parts by that part's own rules."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from .._utils.arrays import Array, Point, Seed, Vector
from .base import Manifold
from .coordinates import Coordinates


class Compound(Manifold):
    """A manifold whose points are made of points of other manifolds."""

    @abstractmethod
    def _each(self, method: str, *arguments: Any, **options: Any) -> Any:
        """Call `method` on each part of the arguments, and put the results together."""

    def nearest(self, ambient: Vector) -> Point:
        return self._each("nearest", ambient)

    def projection(self, point: Point, vector: Vector) -> Vector:
        return self._each("projection", point, vector)

    def retraction(self, point: Point, tangent_vector: Vector) -> Point:
        return self._each("retraction", point, tangent_vector)

    def transport(self, point_a: Point, point_b: Point, tangent_vector_a: Vector) -> Vector:
        return self._each("transport", point_a, point_b, tangent_vector_a)

    def embed(self, point: Point) -> Vector:
        return self._each("embed", point)

    def zero_vector(self, point: Point) -> Vector:
        return self._each("zero_vector", point)

    def euclidean_to_riemannian_gradient(self, point: Point, gradient: Vector) -> Vector:
        return self._each("euclidean_to_riemannian_gradient", point, gradient)

    def euclidean_to_riemannian_hessian(self, point: Point, *vectors: Vector) -> Vector:
        return self._each("euclidean_to_riemannian_hessian", point, *vectors)

    def exp(self, point: Point, tangent_vector: Vector) -> Point:
        return self._each("exp", point, tangent_vector)

    def log(self, point_a: Point, point_b: Point) -> Vector:
        return self._each("log", point_a, point_b)

    def align(self, reference: Point, x: Point) -> Point:
        return self._each("align", reference, x)

    def random_equivalent(self, point: Point, rng: Seed = None) -> Point:
        return self._each("random_equivalent", point, rng=np.random.default_rng(rng))


class CompoundCoordinates(Coordinates, ABC):
    """The coordinates of the parts, one after the other."""

    @abstractmethod
    def _joined(self, method: str, whole: Vector, /) -> Array:
        """Call `method` on each part of `whole`, and join the coordinates."""

    def of_tangent(self, tangent_vector: Vector) -> Array:
        return self._joined("of_tangent", tangent_vector)

    def of_gradient(self, gradient: Vector) -> Array:
        return self._joined("of_gradient", gradient)

    def toward(self, other: Point) -> Array:
        return self._joined("toward", other)
