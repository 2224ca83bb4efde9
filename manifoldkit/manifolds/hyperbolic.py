"""Hyperbolic space, as the hyperboloid."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from autograd.tracer import isbox

from .._utils.arrays import Array, Seed
from .._utils.inputs import check_count
from .._utils.linalg import dot, norm, ratio
from .base import Manifold, on_arrays
from .coordinates import Coordinates
from .fused import Differentiated, fused
from .stacks import Shape


class Hyperbolic(Manifold):
    """n-dimensional hyperbolic space: the (x₀, x₁, …, xₙ) with x₀ = √(1 + x₁² + … + xₙ²).

    The metric is Minkowski's, ⟨a, b⟩ = −a₀b₀ + a₁b₁ + … + aₙbₙ. Far from the origin those terms
    cancel, so everything is computed from the space coordinates instead. `nearest` and `projection`
    keep them, and set the time coordinate.

    Examples
    --------
    >>> far, further = ([np.cosh(r), np.sinh(r), 0] for r in (30, 30.001))
    >>> float(Hyperbolic(2).dist(far, further).round(12))
    0.001
    """

    broadcasts = True

    def __init__(self, n: int) -> None:
        self.n = n = check_count(n, "n")
        super().__init__(f"Hyperbolic({n})", n, (n + 1,))

    def coordinates(self, point: Array) -> "Boost":
        return Boost(self, point)

    @on_arrays
    def nearest(self, ambient: Array) -> Array:
        return _joined(_time(ambient[..., 1:]), ambient[..., 1:])

    def projection(self, point: Array, vector: Array) -> Array:
        return _joined(dot(point[..., 1:] / point[..., :1], vector[..., 1:]), vector[..., 1:])

    def euclidean_to_riemannian_hessian(
        self, point: Array, gradient: Array, hessian: Array, tangent_vector: Array
    ) -> Array:
        bending = dot(point, gradient) * tangent_vector
        return self.euclidean_to_riemannian_gradient(point, hessian) + bending

    @on_arrays
    def exp(self, point: Array, tangent_vector: Array) -> Array:
        """cosh(t)·x + sinh(t)·v/t, where t is the length of v."""
        t = _length(self.coordinates(point).at_origin(tangent_vector))
        return self.nearest(np.cosh(t) * point + ratio(np.sinh(t), t) * tangent_vector)

    def retraction(self, point: Array, tangent_vector: Array) -> Array:
        """`exp`; not finite beyond the range of floats."""
        with np.errstate(all="ignore"):
            return self.exp(point, tangent_vector)

    @on_arrays
    def log(self, point_a: Array, point_b: Array) -> Array:
        """The tangent vector that `exp` takes to `point_b`."""
        boost = self.coordinates(point_a)
        w = boost.image_of(point_b)[0]
        return boost.from_origin(w * ratio(np.arcsinh(size := _length(w)), size))

    def transport(self, point_a: Array, point_b: Array, tangent_vector_a: Array) -> Array:
        """Parallel transport: the least turn of the coordinates that keeps the geodesic's angle."""
        here, there = self.coordinates(point_a), self.coordinates(point_b)
        leaving, arriving = _unit(here.image_of(point_b)[0]), -_unit(there.image_of(point_a)[0])
        v, middle = here.at_origin(tangent_vector_a), _unit(leaving + arriving)
        return there.from_origin(v - 2 * dot(middle, v) * middle + 2 * dot(leaving, v) * arriving)

    def random_point(self, rng: Seed = None, leading: Shape = ()) -> Array:
        """A random point about one unit from the origin."""
        return self.nearest(self._gaussian(rng, leading) / math.sqrt(self.n))

    def _operand(self, point: Any) -> Array:
        array = super()._operand(point)
        if not isbox(array) and np.any(abs(array[..., :1] / _time(array[..., 1:]) - 1) > 1e-3):
            raise ValueError(f"The point is not on {self}: {self._explain(array, math.nan)}")
        return array

    def _size(self, point: Array) -> float:
        return min(norm(point), 1e5)  # rounding moves a point sideways in proportion

    @fused
    def _arc(self, x: Array, y: Array) -> Differentiated:
        """The coordinates of log(x, y)."""
        boost = self.coordinates(x)
        w, y_across, y0 = boost.image_of(y)
        sinh, e, s, x0 = _length(w), boost.outward, boost.sinh, boost.cosh
        factor = ratio(np.arcsinh(sinh), sinh)

        def pullback(g: Array, which: Sequence[int]) -> list[Array]:
            cosh, u = np.hypot(1, sinh), _unit(w)
            along, across = boost.split(factor * g + (1 / cosh - factor) * dot(g, u) * u)
            spaces = (
                across + along / y0 * (cosh * e - s * y_across)
                if i
                else (s * along * y_across - (y0 + cosh) * across) / (1 + x0)
                - along * cosh / x0 * e
                for i in which
            )
            return [_joined(0.0, space) for space in spaces]

        return factor * w, pullback

    def _explain(self, array: Array, gap: float) -> str:
        return "its first coordinate must be √(1 + x₁² + … + xₙ²). manifold.nearest sets it."


class Boost(Coordinates):
    """The isometry that slides the point to the origin, where the metric is Euclidean.

    At distance r from the origin it shrinks the outward part of a vector by cosh r.
    """

    def __init__(self, manifold: Hyperbolic, point: Array) -> None:
        super().__init__(manifold, point)
        self.space = point[..., 1:]
        self.sinh = _length(self.space)
        self.cosh, self.outward = np.hypot(1, self.sinh), _unit(self.space)

    def split(self, space: Array) -> tuple[Array, Array]:
        """The outward component of a space vector, and the rest of it."""
        along = dot(self.outward, space)
        return along, space - along * self.outward

    def at_origin(self, tangent_vector: Array) -> Array:
        """The space part of a tangent vector, boosted to the origin."""
        along, across = self.split(tangent_vector[..., 1:])
        return self.split(across)[1] + along / self.cosh * self.outward

    def from_origin(self, v: Array) -> Array:
        """Undo `at_origin`."""
        along, across = self.split(v)
        return _joined(self.sinh * along, across + self.cosh * along * self.outward)

    def of_tangent(self, tangent_vector: Array) -> Array:
        return self.at_origin(tangent_vector).ravel()

    def of_gradient(self, gradient: Array) -> Array:
        along, across = self.split(gradient[..., 1:])
        return (across + (self.cosh * along + self.sinh * gradient[..., :1]) * self.outward).ravel()

    def to_tangent(self, numbers: Array) -> Array:
        return self.from_origin(numbers.reshape(self.space.shape))

    def image_of(self, other: Array) -> tuple[Array, Array, Array]:
        """The space part of the boosted `other`; then its sideways part and its time, as they were.

        The length of the first is sinh of the distance.
        """
        y, s = other[..., 1:], self.sinh
        y0, y_along, gap = _time(y), dot(self.outward, y), y - self.space
        # x has no sideways part, so the shorter of y and y − x gives y's with the least rounding.
        across = self.split(self.split(np.where(2 * y_along > s, gap, y))[1])[1]
        # On the same side of the origin, the two products cancel: divide the difference of their
        # squares by their sum.
        first, second = self.cosh * y_along, s * y0
        squares = dot(self.outward, gap) * (y_along + s) - s * s * dot(across, across)
        same_side = y_along > 0
        along = np.where(
            same_side, squares / np.where(same_side, first + second, 1), first - second
        )
        return across + along * self.outward, across, y0


def _length(space: Array) -> Array:
    return np.sqrt(dot(space, space))


def _unit(space: Array) -> Array:
    size = _length(space)
    return space / (size + (size == 0))


def _time(space: Array) -> Array:
    return np.sqrt(1 + dot(space, space))


def _joined(time: Any, space: Array) -> Array:
    joined = np.empty((*np.broadcast_shapes(np.shape(time), space.shape)[:-1], space.shape[-1] + 1))
    joined[..., :1], joined[..., 1:] = time, space
    return joined
