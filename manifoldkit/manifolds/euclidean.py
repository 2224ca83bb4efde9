"""Flat space."""

import math

import numpy as np

from .._utils.arrays import Array
from .._utils.inputs import check_count
from .base import Manifold


class Euclidean(Manifold):
    """All real arrays of one shape: `Euclidean(3)`, `Euclidean(4, 2)`."""

    def __init__(self, *shape: int) -> None:
        if not shape:
            raise ValueError("Euclidean needs a shape, such as Euclidean(3) or Euclidean(4, 2).")
        shape = tuple(check_count(size, "each size of Euclidean") for size in shape)
        super().__init__(f"Euclidean({', '.join(map(str, shape))})", math.prod(shape), shape)

    def nearest(self, ambient: Array) -> Array:
        return ambient

    def projection(self, point: Array, vector: Array) -> Array:
        return vector

    def weingarten(self, point: Array, tangent_vector: Array, normal_vector: Array) -> Array:
        return np.zeros(self.shape)

    def exp(self, point: Array, tangent_vector: Array) -> Array:
        return point + tangent_vector

    def log(self, point_a: Array, point_b: Array) -> Array:
        return point_b - point_a
