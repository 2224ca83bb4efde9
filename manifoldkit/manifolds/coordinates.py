"""The one way in which steps, checks and diagnostics see a manifold's metric."""

import itertools
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from .._utils.arrays import Array, Point, Vector, flatten, unflatten

GRAM_LIMIT = 1000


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

    def toward(self, other: Point) -> Array:
        """The way to another point: the geodesic in an own metric, else the straight line."""
        manifold = self.manifold
        if manifold.has_own_metric:
            return self.of_tangent(manifold.log(self.point, other))
        return flatten(manifold.embed(other)) - flatten(manifold.embed(self.point))


class WeightedCoordinates(Coordinates):
    """For the metric Σ (weightᵢ·vᵢ)², in which the manifold's `projection` must be orthogonal.

    Parameters
    ----------
    manifold, point
        Whose tangent space this is.
    weights
        Positive, and in a shape that broadcasts against the point.
    """

    def __init__(self, manifold: Any, point: Array, weights: Array) -> None:
        super().__init__(manifold, point)
        self.weights = weights

    def of_tangent(self, tangent_vector: Array) -> Array:
        return flatten(self.weights * tangent_vector)

    def of_gradient(self, gradient: Array) -> Array:
        raised = gradient / self.weights / self.weights
        return self.of_tangent(self.manifold.projection(self.point, raised))

    def to_tangent(self, numbers: Array) -> Array:
        return self.manifold.projection(self.point, unflatten(numbers, self.point) / self.weights)

    def to_gradient(self, numbers: Array) -> Array:
        """A Euclidean gradient that `of_gradient` takes to these coordinates."""
        return self.weights * unflatten(numbers, self.point)


class GramCoordinates(Coordinates):
    """For a metric of which only `inner_product` is known. It is called for every pair of entries.

    With P the projection and LLᵀ the metric's Gram matrix, the coordinates of v are Lᵀv. The Gram
    matrix is extended so that what P removes is orthogonal to the tangent space.
    """

    def of_tangent(self, tangent_vector: Vector) -> Array:
        return flatten(tangent_vector) @ self._factor

    def of_gradient(self, gradient: Vector) -> Array:
        return self._solve(self._projected @ flatten(gradient), "N")

    def to_tangent(self, numbers: Array) -> Vector:
        return super().to_tangent(self._solve(numbers, "T"))

    def to_gradient(self, numbers: Array) -> Vector:
        """A Euclidean gradient that `of_gradient` takes to these coordinates."""
        return self._unflatten(self._factor @ numbers)

    def gram(self) -> Array:
        """The inner products of the projected unit arrays."""
        vectors = [self._unflatten(row) for row in self._projected]
        gram = np.empty_like(self._projected)
        for i, j in itertools.combinations_with_replacement(range(len(gram)), 2):
            gram[i, j] = gram[j, i] = self.manifold.inner_product(
                self.point, vectors[i], vectors[j]
            )
        return gram

    @cached_property
    def _projected(self) -> Array:
        """Pᵀ: a row for the projection of each unit array."""
        if (size := flatten(self.point).size) > GRAM_LIMIT:
            raise ValueError(
                f"{self.manifold} has its own metric on {size} numbers, and `inner_product` alone "
                f"serves up to {GRAM_LIMIT}. Write its `coordinates` method too."
            )
        units = map(self._unflatten, np.eye(size))
        return np.array([flatten(self.manifold.projection(self.point, unit)) for unit in units])

    @cached_property
    def _factor(self) -> Array:
        gram, removed = self.gram(), np.eye(len(self._projected)) - self._projected
        try:
            return np.linalg.cholesky(gram + (gram.diagonal().mean() or 1.0) * removed @ removed.T)
        except np.linalg.LinAlgError:
            raise np.linalg.LinAlgError(  # a step that went too far is taken back on this error
                f"The metric of {self.manifold} is not positive definite at this point, "
                "or too ill-conditioned to tell."
            ) from None

    def _solve(self, numbers: Array, transpose: str) -> Array:
        return solve_triangular(self._factor, numbers, transpose, lower=True, check_finite=False)

    def _unflatten(self, numbers: Array) -> Vector:
        return unflatten(numbers, self.point)
