"""The unit sphere."""

import math

import numpy as np

from .._utils.arrays import Array
from .._utils.inputs import check_count
from .._utils.linalg import norm
from .base import Manifold
from .geodesic import geodesic_distance


class Sphere(Manifold):
    """Unit vectors in Rⁿ, stored with shape (n,). Here x and −x are different points."""

    max_step = 0.5

    def __init__(self, n: int) -> None:
        self.n = check_count(n, "n")
        super().__init__(f"Sphere({self.n})", self.n - 1, (self.n,))

    def nearest(self, ambient: Array) -> Array:
        length = norm(ambient)
        return ambient / length if length else np.eye(1, self.n)[0]

    def projection(self, point: Array, vector: Array) -> Array:
        return vector - (point @ vector) * point

    def weingarten(self, point: Array, tangent_vector: Array, normal_vector: Array) -> Array:
        return -(point @ normal_vector) * tangent_vector

    def exp(self, point: Array, tangent_vector: Array) -> Array:
        """Follow the great circle that leaves `point` along `tangent_vector`."""
        angle = norm(tangent_vector)
        return math.cos(angle) * point + np.sinc(angle / math.pi) * tangent_vector

    def log(self, point_a: Array, point_b: Array) -> Array:
        """The shortest tangent vector that `exp` takes to `point_b`; any one at the antipode."""
        angle = 2 * math.atan2(norm(point_b - point_a), norm(point_b + point_a))
        chord = point_b - point_a if angle < math.pi / 2 else point_b + point_a
        direction = self.projection(point_a, chord)
        if norm(direction) <= 1e-8 * norm(chord):  # equal or opposite: every direction serves
            direction = self.projection(point_a, np.eye(1, self.n, int(abs(point_a).argmin()))[0])
        return angle * self.nearest(direction)

    def dist(self, x: Array, y: Array) -> float:
        """The angle between `x` and `y`. It may be used in a cost."""
        return geodesic_distance(self._operand(x), self._operand(y), self)

    def other_components(self, point: Array) -> list[Array]:
        return [-point] if self.n == 1 else []

    def _explain(self, array: Array, gap: float) -> str:
        return f"its norm is {norm(array):.6g}, not 1. Divide it by its norm."
