"""What all manifolds share: a subset of a space of arrays, with that space's inner product."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np
from autograd.tracer import isbox
from pymanopt.manifolds.manifold import RiemannianSubmanifold

from .. import atoms
from .._utils.arrays import Point, Seed, Vector, flatten, map_arrays
from .._utils.inputs import as_array
from .._utils.linalg import norm
from ..limits import require_memory
from .coordinates import Coordinates


class Manifold(RiemannianSubmanifold):
    """A manifold embedded in the arrays of one shape.

    To define your own, subclass this and write `nearest` and `projection`.

    Parameters
    ----------
    name
        How the manifold is printed.
    dim
        Its dimension.
    shape
        The shape of its points, which is also that of its tangent vectors.
    point_layout
        pymanopt's count of the arrays in a point.
    """

    max_step = math.inf
    """The longest step that is worth taking: finite if the manifold curves back on itself."""

    def __init__(self, name: str, dim: int, shape: tuple[Any, ...], point_layout: Any = 1) -> None:
        super().__init__(name, dim, point_layout)
        self.shape = shape

    def __repr__(self) -> str:
        return str(self)

    @abstractmethod
    def nearest(self, ambient: Vector) -> Point:
        """The point of the manifold nearest to any array of the right shape."""

    @abstractmethod
    def projection(self, point: Point, vector: Vector) -> Vector:
        """The orthogonal projection of `vector` onto the tangent space at `point`."""

    def retraction(self, point: Point, tangent_vector: Vector) -> Point:
        """Move along `tangent_vector`, then return to the manifold."""
        return self.nearest(point + tangent_vector)

    def transport(self, point_a: Point, point_b: Point, tangent_vector_a: Vector) -> Vector:
        """Carry a tangent vector from `point_a` to `point_b`, by projection."""
        return self.projection(point_b, tangent_vector_a)

    def to_tangent_space(self, point: Point, vector: Vector) -> Vector:
        return self.projection(point, vector)

    def inner_product(self, point: Point, vector_a: Vector, vector_b: Vector) -> float:
        """The metric: the sum of the products of the entries."""
        return float(flatten(vector_a) @ flatten(vector_b))

    def norm(self, point: Point, tangent_vector: Vector) -> float:
        """The length of a tangent vector."""
        return norm(flatten(tangent_vector))

    def coordinates(self, point: Point) -> Coordinates:
        """The tangent space at `point`, in coordinates that make the metric a dot product."""
        return Coordinates(self, point)

    def zero_vector(self, point: Point) -> Vector:
        return map_arrays(np.zeros_like, point)

    def pair_mean(self, point_a: Point, point_b: Point) -> Point:
        return self.exp(point_a, 0.5 * self.log(point_a, point_b))

    @property
    def typical_dist(self) -> float:
        return math.sqrt(max(self.dim, 1))

    def random_point(self, rng: Seed = None) -> Point:
        """A random point: the one nearest to a Gaussian array."""
        require_memory(8 * math.prod(self.shape), f"A point of {self}")
        return self.nearest(np.random.default_rng(rng).standard_normal(self.shape))

    def random_tangent_vector(self, point: Point, rng: Seed = None) -> Vector:
        """A tangent vector of length one in a uniformly random direction."""
        generator, zero = np.random.default_rng(rng), self.zero_vector(point)
        if self.dim == 0:
            return zero
        generator.random()  # or the seed that drew `point` would draw its normal vector
        vector = self.projection(point, map_arrays(lambda z: generator.normal(size=z.shape), zero))
        return vector / self.norm(point, vector)

    def embed(self, point: Point) -> Vector:
        """`point` in the coordinates of its tangent vectors: itself, unless stored in factors."""
        return point

    def align(self, reference: Point, x: Point) -> Point:
        """The member of `reference`'s equivalence class nearest to `x`."""
        return reference

    def random_equivalent(self, point: Point, rng: Seed = None) -> Point:
        """Another array for the same point, at which every valid cost has the same value."""
        return point

    def other_components(self, point: Point) -> list[Point]:
        """A point in each connected component that no path from `point` reaches."""
        return []

    def chordal_distance(self, x: Point, y: Point) -> float:
        """The straight-line distance min ‖x − y′‖ over y's class. It may be used in a cost."""
        return atoms.norm(self._operand(x) - self._operand(y))

    def dist(self, x: Point, y: Point) -> float:
        """The geodesic distance where it has a closed form, else `chordal_distance`."""
        return self.chordal_distance(x, y)

    def unit(self, point: Point) -> float:
        """The length that tolerances near `point` are relative to.

        It is 1, unless the point is so small or so large that the data must be in other units.
        """
        size = norm(flatten(point))
        return max(size, 1e-6) if size < 0.999 else max(1.0, 1e-3 * size)

    def check_point(self, point: Any, name: str = "point") -> Point:
        """Return a float64 copy of `point`, or raise `ValueError` if it is not on the manifold.

        Rounding errors up to those of single precision are repaired.
        """
        array = self._check_shape(point, name)
        repaired = self.nearest(array)
        gap, size = norm(array - repaired), norm(repaired)
        if not gap <= 1e-5 * size:
            raise ValueError(f"{name} is not on {self}: {self._explain(array, gap)}")
        return repaired if gap > 1e-14 * size else array.copy()

    def _operand(self, point: Any) -> Point:
        """An argument of a distance: traced by autograd, or else any array of the right shape."""
        return point if isbox(point) else self._check_shape(point, "The point")

    def _check_shape(self, point: Any, name: str) -> Point:
        array = as_array(point, name)
        if array.shape != self.shape:
            raise ValueError(
                f"{name} has shape {array.shape}, but points of {self} have shape {self.shape}."
            )
        return array

    def _explain(self, array: Point, gap: float) -> str:
        return f"the nearest point is {gap:.2g} away. Use manifold.nearest to get there."
