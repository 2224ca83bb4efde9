"""Products of manifolds, ours and pymanopt's."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import autograd.numpy as anp
import numpy as np
import pymanopt

from .. import atoms
from .._utils.arrays import Parts, Point, Seed, Vector
from .base import Manifold
from .foreign import adopt


class Product(Manifold):
    """Several unknowns at once. A point is a tuple with one point of each factor."""

    def __init__(self, manifolds: Sequence[Any]) -> None:
        if not isinstance(manifolds, Sequence) or not manifolds:
            raise ValueError(f"Product takes a list of one or more manifolds, got {manifolds!r}.")
        self.manifolds = factors = tuple(as_manifold(factor) for factor in manifolds)
        super().__init__(
            " × ".join(map(str, factors)),
            sum(factor.dim for factor in factors),
            tuple(factor.shape for factor in factors),
            tuple(factor.num_values for factor in factors),
        )
        self.max_step = math.hypot(*(factor.max_step for factor in factors))

    def _each(self, method: str, *arguments: Any, **options: Any) -> Parts:
        return Parts(
            getattr(factor, method)(*(parts[i] for parts in arguments), **options)
            for i, factor in enumerate(self.manifolds)
        )

    def nearest(self, ambient: Vector) -> Point:
        return self._each("nearest", ambient)

    def projection(self, point: Point, vector: Vector) -> Vector:
        return self._each("projection", point, vector)

    def retraction(self, point: Point, tangent_vector: Vector) -> Point:
        return self._each("retraction", point, tangent_vector)

    def embed(self, point: Point) -> Vector:
        return self._each("embed", point)

    def zero_vector(self, point: Point) -> Vector:
        return self._each("zero_vector", point)

    def euclidean_to_riemannian_gradient(self, point: Point, gradient: Vector) -> Vector:
        return self._each("euclidean_to_riemannian_gradient", point, gradient)

    def weingarten(self, point: Point, tangent_vector: Vector, normal_vector: Vector) -> Vector:
        return self._each("weingarten", point, tangent_vector, normal_vector)

    def exp(self, point: Point, tangent_vector: Vector) -> Point:
        return self._each("exp", point, tangent_vector)

    def log(self, point_a: Point, point_b: Point) -> Vector:
        return self._each("log", point_a, point_b)

    def align(self, reference: Point, x: Point) -> Point:
        return self._each("align", reference, x)

    def random_point(self, rng: Seed = None) -> Point:
        return self._each("random_point", rng=np.random.default_rng(rng))

    def random_equivalent(self, point: Point, rng: Seed = None) -> Point:
        return self._each("random_equivalent", point, rng=np.random.default_rng(rng))

    def other_components(self, point: Point) -> list[Point]:
        """Up to 15 of them: their number doubles with every factor O(n)."""
        choices = [[x, *others] for x, others in zip(point, self._each("other_components", point))]
        return [Parts(parts) for parts in itertools.islice(itertools.product(*choices), 1, 16)]

    def dist(self, x: Point, y: Point) -> float:
        """The norm of the vector of the factors' distances."""
        return atoms.norm(anp.array(list(self._each("dist", x, y))))

    def chordal_distance(self, x: Point, y: Point) -> float:
        return atoms.norm(anp.array(list(self._each("chordal_distance", x, y))))

    def check_point(self, point: Any, name: str = "point") -> Point:
        count = len(self.manifolds)
        if not isinstance(point, tuple | list) or len(point) != count:
            found = f"{len(point)}" if isinstance(point, tuple | list) else type(point).__name__
            raise ValueError(f"{name} must be a tuple of {count} parts for {self}, got {found}.")
        return self._each("check_point", point, [f"{name}[{i}]" for i in range(count)])


def as_manifold(manifold: Any) -> Manifold:
    """Return `manifold`, or its counterpart here if it is one of pymanopt's."""
    if isinstance(manifold, Manifold):
        return manifold
    if isinstance(manifold, pymanopt.manifolds.Product):
        return Product(manifold.manifolds)
    return adopt(manifold)
