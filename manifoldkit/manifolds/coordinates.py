"""The one way in which steps, checks and diagnostics see a manifold's metric."""

from typing import Any

from .._utils.arrays import Array, Point, Vector, flatten, unflatten


class Coordinates:
    """Tangent vectors at one point as flat real vectors, whose dot product is the metric.

    There may be more coordinates than dimensions; the tangent vectors then fill a subspace.
    Coordinates vary smoothly with the point, so keeping them is a way to transport a vector.
    This class serves the metric of the surrounding space, where flattening is all it takes.
    """

    def __init__(self, manifold: Any, point: Point) -> None:
        self.manifold, self.point = manifold, point

    def of_tangent(self, tangent_vector: Vector) -> Array:
        """The coordinates of a tangent vector."""
        return flatten(tangent_vector)

    def of_gradient(self, gradient: Vector) -> Array:
        """The coordinates of the Riemannian gradient, from the Euclidean one."""
        return flatten(self.manifold.euclidean_to_riemannian_gradient(self.point, gradient))

    def to_tangent(self, numbers: Array) -> Vector:
        """The tangent vector whose coordinates are nearest to `numbers`."""
        like = self.manifold.embed(self.point)
        return self.manifold.projection(self.point, unflatten(numbers, like))
