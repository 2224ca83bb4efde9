"""Any pymanopt manifold, through its public methods."""

import math
from functools import cached_property
from typing import Any

import autograd.numpy as anp
import numpy as np
from pymanopt.manifolds import PoincareBall
from pymanopt.manifolds.manifold import Manifold as PymanoptManifold

from ..._utils.arrays import Array, Point, Seed, flatten, gaussian
from ..._utils.linalg import norm
from ..base import Manifold
from ..coordinates import Coordinates, GramCoordinates
from ..stacks import Shape, one_by_one


def seeded_point(manifold: PymanoptManifold, rng: Seed) -> Point:
    """pymanopt draws from NumPy's global state: seed it for the call, then put it back."""
    saved = np.random.get_state()  # noqa: NPY002
    np.random.seed(np.random.default_rng(rng).integers(2**32))  # noqa: NPY002
    try:
        return manifold.random_point()
    finally:
        np.random.set_state(saved)  # noqa: NPY002


class Adapter(Manifold):
    """Their metric, retraction and distance, with tangent vectors in the shape of a point."""

    def __init__(self, manifold: PymanoptManifold) -> None:
        self.inner = manifold
        self.sample = self.random_point(0)
        embedded = self.embed(self.sample)
        if not isinstance(embedded, np.ndarray):
            raise ValueError(f"{manifold} cannot be used: its points are not single arrays.")
        self.dtype = complex if np.iscomplexobj(embedded) else float
        super().__init__(str(manifold), int(manifold.dim), embedded.shape, manifold.point_layout)
        other = self.embed(self.random_point(1))
        # If all points have one norm, it is bounded. In the ball, long steps end on the rim.
        if np.isclose(norm(embedded), norm(other)) or isinstance(manifold, PoincareBall):
            self.max_step = 0.5

    @cached_property
    def has_own_metric(self) -> bool:
        vector = self.projection(self.sample, gaussian(np.random.default_rng(1), self.shape))
        theirs = self.inner.norm(self.sample, self._theirs(self.sample, vector))
        return not math.isclose(np.real(theirs), norm(vector), rel_tol=1e-9, abs_tol=1e-12)

    def coordinates(self, point: Point) -> Coordinates:
        return (_TheirGradients if self.has_own_metric else Coordinates)(self, point)

    def random_point(self, rng: Seed = None, leading: Shape = ()) -> Point:
        return seeded_point(self.inner, rng)

    def nearest(self, ambient: Array) -> Array:
        return self.retraction(ambient, np.zeros_like(ambient))

    def projection(self, point: Point, vector: Array) -> Array:
        return self.inner.embedding(point, self._theirs(point, vector))

    def retraction(self, point: Point, tangent_vector: Array) -> Point:
        return self.inner.retraction(point, self._theirs(point, tangent_vector))

    def inner_product(self, point: Point, vector_a: Array, vector_b: Array) -> float:
        if not self.has_own_metric:
            return super().inner_product(point, vector_a, vector_b)
        a, b = self._theirs(point, vector_a), self._theirs(point, vector_b)
        return float(np.real(self.inner.inner_product(point, a, b)))

    def euclidean_to_riemannian_gradient(self, point: Point, gradient: Array) -> Array:
        if not self.has_own_metric:
            return self.projection(point, gradient)
        theirs = self.inner.euclidean_to_riemannian_gradient(point, gradient)
        return self.projection(point, self.inner.embedding(point, theirs))

    def exp(self, point: Array, tangent_vector: Array) -> Array:
        def exp(x: Array, v: Array) -> Array:
            return self.inner.exp(x, self._theirs(x, v)) if v.any() else x

        return one_by_one(exp, self.shape, point, tangent_vector)

    def log(self, point_a: Array, point_b: Array) -> Array:
        def log(x: Array, y: Array) -> Array:  # theirs may divide by zero at equal points
            return x - y if np.array_equal(x, y) else self.inner.embedding(x, self.inner.log(x, y))

        return one_by_one(log, self.shape, point_a, point_b)

    def check_point(self, point: Any, name: str = "point", leading: Shape = ()) -> Point:
        array = self._check_shape(point, name)
        try:
            with np.errstate(all="ignore"):  # outside an open set, their distance is undefined
                inside = not self._has("dist") or np.isfinite(self.inner.dist(array, self.sample))
        except np.linalg.LinAlgError:
            inside = False
        if not inside:
            raise ValueError(f"{name} is not on the {self}.")
        return super().check_point(array, name)

    def _theirs(self, point: Point, vector: Array) -> Any:
        """A tangent vector as they store it."""
        return self.inner.projection(point, vector)

    def _has(self, method: str) -> bool:
        return getattr(type(self.inner), method) is not getattr(PymanoptManifold, method)

    def _chord(self, x: Point, y: Point) -> Any:
        """Their distance if they have one: only that is known to respect their equivalence."""
        return self._arc(x, y)

    def _arc(self, x: Point, y: Point) -> Any:
        if self._has("log"):
            return one_by_one(self._coordinates_of_log, self.shape, x, y)
        if self._has("dist"):
            return anp.expand_dims(one_by_one(self.inner.dist, self.shape, x, y), self._axes)
        if self.has_own_metric:
            raise NotImplementedError(f"{self} has its own metric, and no distance.")
        return x - y


class _TheirGradients(GramCoordinates):
    """Their gradient conversion is the inverse of the metric: it takes one call for each entry."""

    def gram(self) -> Array:
        convert, projected = self.manifold.euclidean_to_riemannian_gradient, self._projected
        units = np.eye(len(projected))
        inverse = np.array([flatten(convert(self.point, self._unflatten(u))) for u in units])
        normal = (units - projected).T @ (units - projected)
        return projected @ np.linalg.solve(
            inverse + inverse.diagonal().mean() * normal, projected.T
        )
