"""Flat space."""

import math
from collections.abc import Callable

import numpy as np

from .._utils.arrays import Array
from .._utils.inputs import check_count
from .base import Manifold, entries, name_of, on_arrays


class Euclidean(Manifold):
    """All arrays of one shape: `Euclidean(3)`, `Euclidean(4, 2, complex=True)`."""

    broadcasts = True

    def __init__(self, *shape: int, complex: bool = False) -> None:
        if not shape:
            raise ValueError("Euclidean needs a shape, such as Euclidean(3) or Euclidean(4, 2).")
        shape = tuple(check_count(size, "each size of Euclidean") for size in shape)
        self.dtype, dim = entries(complex), math.prod(shape) * (2 if complex else 1)
        super().__init__(name_of("Euclidean", *shape, complex=complex), dim, shape)

    def nearest(self, ambient: Array) -> Array:
        return ambient

    def projection(self, point: Array, vector: Array) -> Array:
        return np.asarray(vector, self.dtype)

    def weighted_projection(self, point: Array, weights: Array) -> Callable[[Array], Array]:
        return lambda g: weights * g

    def weingarten(self, point: Array, tangent_vector: Array, normal_vector: Array) -> Array:
        return np.zeros_like(point)

    @on_arrays
    def exp(self, point: Array, tangent_vector: Array) -> Array:
        return point + tangent_vector

    @on_arrays
    def log(self, point_a: Array, point_b: Array) -> Array:
        return point_b - point_a
