"""The unit sphere."""

from collections.abc import Callable, Sequence

import numpy as np

from .._utils.arrays import Array
from .._utils.inputs import check_count
from .._utils.linalg import dot, norm, ratio
from .._utils.slices import lengths, short_axis_outermost
from .base import Manifold, entries, name_of, on_arrays
from .fused import Differentiated, fused


class Sphere(Manifold):
    """Unit vectors in Rⁿ, or in Cⁿ with `complex=True`, stored with shape (n,).

    Here x and −x are different points, and `dist` is the angle between two.
    """

    max_step = 0.5
    broadcasts = True

    def __init__(self, n: int, *, complex: bool = False) -> None:
        self.n = n = check_count(n, "n")
        self.dtype, dim = entries(complex), (2 * n if complex else n) - 1
        super().__init__(name_of("Sphere", n, complex=complex), dim, (n,))

    def nearest(self, ambient: Array) -> Array:
        if ambient.ndim == 1 and 0 < (length := norm(ambient)) < np.inf:
            return ambient / length
        size = lengths(ambient, -1)
        if not size.all():
            ambient, size = np.where(size == 0, np.eye(1, self.n)[0], ambient), size + (size == 0)
        return ambient / size

    def projection(self, point: Array, vector: Array) -> Array:
        return vector - dot(point, vector) * point

    def weighted_projection(self, point: Array, weights: Array) -> Callable[[Array], Array]:
        normal = weights * point
        return lambda g: weights * g - (normal @ g / (normal @ point)) * normal

    def weingarten(self, point: Array, tangent_vector: Array, normal_vector: Array) -> Array:
        return -dot(point, normal_vector) * tangent_vector

    @on_arrays
    def exp(self, point: Array, tangent_vector: Array) -> Array:
        """Follow the great circle that leaves `point` along `tangent_vector`."""
        angle = lengths(tangent_vector, -1)
        return np.cos(angle) * point + np.sinc(angle / np.pi) * tangent_vector

    @on_arrays
    def log(self, point_a: Array, point_b: Array) -> Array:
        """The shortest tangent vector that `exp` takes to `point_b`; any one at the antipode."""
        minus, plus, a, b, angle = self._diagonals(point_a, point_b)
        direction = self.projection(point_a, np.where(a < b, -minus, plus))
        return ratio(angle, lengths(direction, -1), 0.0) * direction

    def other_components(self, point: Array) -> list[Array]:
        return [-point] if self.dim == 0 else []

    @fused
    def _arc(self, x: Array, y: Array) -> Differentiated:
        """The chord x − y, stretched to the length of the angle."""
        minus, plus, a, b, angle = self._diagonals(x, y)
        if abs(a * a + b * b - 4).max(initial=0.0) > 0.1:
            raise ValueError(f"Points of {self} have norm 1. Use manifold.nearest to get there.")
        factor = ratio(angle, a)

        def pullback(g: Array, which: Sequence[int]) -> list[Array]:
            # The angle is 2·arctan(a/b), and a² + b² = 4.
            along = dot(g, minus)
            through_minus = factor * g + ratio(along * (b / 2 - factor), a * a, 0.0) * minus
            through_plus = (-0.5 * along / b) * plus
            return [
                through_plus - through_minus if i else through_plus + through_minus for i in which
            ]

        return factor * minus, pullback

    def _diagonals(self, x: Array, y: Array) -> tuple[Array, Array, Array, Array, Array]:
        """x − y, x + y, their lengths and the angle, which from these has all its digits."""
        x, y = short_axis_outermost(x), short_axis_outermost(y)
        minus, plus = x - y, x + y
        a, b = np.sqrt(dot(minus, minus)), np.sqrt(dot(plus, plus))
        if (opposite := b < 1e-15).any():  # every direction leads there: take one
            aside = np.arange(self.n) == abs(minus).argmin(axis=-1)[..., None]
            aside = 1j * minus if self.dtype is complex else self.projection(minus / 2, 1.0 * aside)
            plus = np.where(opposite, 1e-20 * self.nearest(aside), plus)
            b = np.where(opposite, 1e-20, b)
        return minus, plus, a, b, 2 * np.arctan2(a, b)

    def _explain(self, array: Array, gap: float) -> str:
        return f"its norm is {norm(array):.6g}, not 1. Divide it by its norm."
