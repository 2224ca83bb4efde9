"""What all manifolds share: a subset of a space of arrays, with a metric."""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property, singledispatch, wraps
from typing import Any

import autograd.numpy as anp
import numpy as np
from autograd.tracer import isbox
from pymanopt.manifolds.manifold import RiemannianSubmanifold

from .. import atoms
from .._utils.arrays import Array, Point, Seed, Vector, flatten, gaussian, map_arrays
from .._utils.inputs import as_array
from .._utils.linalg import norm
from .._utils.slices import lengths
from ..limits import require_memory
from .coordinates import Coordinates, GramCoordinates
from .fused import fused
from .geodesic import coordinates_of_log
from .stacks import Shape, one_by_one


class Manifold(RiemannianSubmanifold):
    """A manifold embedded in the arrays of one shape.

    To define your own, subclass this and write `nearest` and `projection`. The metric is then that
    of the surrounding space. For another, write `inner_product` or `coordinates`, and `log`.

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

    dtype: type = float
    """`float` or `complex`: the entries of a point."""

    broadcasts = False
    """Whether the methods take stacks of points along leading axes. If not, `Power` loops."""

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
        """Carry a tangent vector from `point_a` to `point_b`, by keeping its coordinates."""
        if not self.has_own_metric:
            return self.projection(point_b, tangent_vector_a)
        numbers = self.coordinates(point_a).of_tangent(tangent_vector_a)
        return self.coordinates(point_b).to_tangent(numbers)

    def to_tangent_space(self, point: Point, vector: Vector) -> Vector:
        return self.projection(point, vector)

    @cached_property
    def has_own_metric(self) -> bool:
        """Whether lengths are measured otherwise than in the surrounding space."""
        return self._defines("inner_product") or self._defines("coordinates")

    def coordinates(self, point: Point) -> Coordinates:
        """The tangent space at `point`, in coordinates that make the metric a dot product."""
        return (GramCoordinates if self.has_own_metric else Coordinates)(self, point)

    def inner_product(self, point: Point, vector_a: Vector, vector_b: Vector) -> float:
        """The metric. By default it is Re Σ conj(aᵢ)·bᵢ."""
        if not (self.has_own_metric or isinstance(vector_a, tuple | list)):
            return float(np.vdot(vector_a, vector_b).real)
        if self.dtype is complex:
            vector_a, vector_b = vector_a + 0j, vector_b + 0j
        numbers = self.coordinates(point).of_tangent if self.has_own_metric else flatten
        return float(numbers(vector_a) @ numbers(vector_b))

    def norm(self, point: Point, tangent_vector: Vector) -> float:
        """The length of a tangent vector."""
        if not self.has_own_metric:
            return norm(tangent_vector)
        if self._defines("inner_product"):
            return math.sqrt(self.inner_product(point, tangent_vector, tangent_vector))
        return norm(self.coordinates(point).of_tangent(tangent_vector))

    def euclidean_to_riemannian_gradient(self, point: Point, euclidean_gradient: Vector) -> Vector:
        """The tangent vector whose inner products are the derivatives that the gradient gives."""
        if not self.has_own_metric:
            return self.projection(point, euclidean_gradient)
        coordinates = self.coordinates(point)
        return coordinates.to_tangent(coordinates.of_gradient(euclidean_gradient))

    @cached_property
    def blocks(self) -> tuple[int, int]:
        """The number of independent copies in a point, and of coordinates in each copy."""
        point = self.random_point(0)
        return 1, self.coordinates(point).of_tangent(self.zero_vector(point)).size

    def zero_vector(self, point: Point) -> Vector:
        return map_arrays(np.zeros_like, point)

    def pair_mean(self, point_a: Point, point_b: Point) -> Point:
        return self.exp(point_a, 0.5 * self.log(point_a, point_b))

    @property
    def typical_dist(self) -> float:
        return math.sqrt(max(self.dim, 1))

    def random_point(self, rng: Seed = None, leading: Shape = ()) -> Point:
        """A random point, or a stack of the shape `leading`: the nearest to a Gaussian array."""
        return self.nearest(self._gaussian(rng, leading))

    def random_start(self, cost: Callable[[Point], float], rng: Seed = None) -> Point:
        """Where a solve of `cost` starts if it is not told."""
        return self.random_point(rng)

    def random_tangent_vector(self, point: Point, rng: Seed = None) -> Vector:
        """A tangent vector of length one in a uniformly random direction."""
        generator, zero = np.random.default_rng(rng), self.zero_vector(point)
        if self.dim == 0:
            return zero
        generator.random()  # or the seed that drew `point` would draw its normal vector
        coordinates = self.coordinates(point)
        vector = coordinates.to_tangent(generator.normal(size=coordinates.of_tangent(zero).size))
        return vector / norm(coordinates.of_tangent(vector))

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

    def chordal_distance(self, x: Point, y: Point) -> Any:
        """The straight-line distance min ‖x − y′‖ over y's class; `dist` in an own metric.

        It broadcasts over leading axes, and may be used in a cost.
        """
        if self.has_own_metric and self._defines("dist"):
            return self.dist(x, y)
        return self._length(self._chord(self._operand(x), self._operand(y)))

    def dist(self, x: Point, y: Point) -> Any:
        """The geodesic distance where it has a closed form, else `chordal_distance`.

        It broadcasts over leading axes, and may be used in a cost.
        """
        if not self.has_own_metric and self._defines("chordal_distance"):
            return self.chordal_distance(x, y)
        return self._length(self._arc(self._operand(x), self._operand(y)))

    def unit(self, point: Point) -> float:
        """The length that tolerances near `point` are relative to.

        It is 1, unless the point is so small or so large that the data must be in other units.
        """
        size = self._size(point)
        return max(size, 1e-6) if size < 0.999 else max(1.0, 1e-3 * size)

    def typical_step(self, point: Point) -> float:
        """A good length for a first step from `point`: a good part of the point's own size."""
        limit = min(self.max_step, self.typical_dist) if self.has_own_metric else self.max_step
        return min(0.3 * (self._size(point) or 1.0), limit)

    def preconditioner(self, point: Point, last_move: float) -> Callable[[Vector], Vector] | None:
        """A rough inverse of the curvature that the way of storing a point gives to any cost."""
        return None

    def weighted_projection(self, point: Point, weights: Array) -> Callable[[Array], Array] | None:
        """The map from g to the tangent v that minimizes Σ vᵢ²/2wᵢ − ⟨g, v⟩, if that is cheap."""
        return None

    def check_point(self, point: Any, name: str = "point", leading: Shape = ()) -> Point:
        """Return a float64 copy of `point`, or raise `ValueError` if it is not on the manifold.

        Rounding errors up to those of single precision are repaired. With `leading`, it checks a
        stack of that shape.
        """
        array = self._check_shape(point, name, leading)
        repaired = self.nearest(array)
        gaps, sizes = lengths(array - repaired, self._axes), lengths(repaired, self._axes)
        if not np.all(near := gaps <= 1e-5 * sizes):
            first = np.unravel_index(np.argmin(near), leading)
            place = name + "".join(f"[{i}]" for i in first)
            reason = self._explain(array[first], gaps[first].item())
            raise ValueError(f"{place} is not on {self}: {reason}")
        return repaired if np.any(gaps > 1e-14 * sizes) else array.copy()

    # A distance is the norm of an array that is smooth in both points. The solver then finds the
    # kink at x = y as one atom, and a product's distance is the norm of its factors' arrays.

    def _length(self, z: Any) -> Any:
        # A second derivative is taken beside the kink: on it, that of dist² would read zero.
        return atoms.norm(z + 1e-50 if isbox(z) and isbox(z._value) else z, self._axes)

    def _chord(self, x: Point, y: Point) -> Any:
        """The array whose norm is `chordal_distance`."""
        return self._arc(x, y) if self.has_own_metric else x - y

    def _arc(self, x: Point, y: Point) -> Any:
        """The array whose norm is `dist`."""
        if not self.has_own_metric:
            return self._chord(x, y)
        if not self._defines("log"):
            raise NotImplementedError(f"{self} has its own metric, so distances need its `log`.")
        return one_by_one(self._coordinates_of_log, self.shape, x, y)

    _coordinates_of_log = fused(coordinates_of_log)

    def _separation(self, x: Point, y: Point, chordal: bool) -> Any:
        """`_chord` or `_arc`; but if a subclass has its own distance, that in one entry."""
        if self._defines("chordal_distance") or self._defines("dist"):
            distance = self.chordal_distance if chordal else self.dist
            return anp.expand_dims(one_by_one(distance, self.shape, x, y), self._axes)
        return (self._chord if chordal else self._arc)(self._operand(x), self._operand(y))

    @cached_property
    def _axes(self) -> tuple[int, ...]:
        """The axes of `_chord` and `_arc` that belong to one pair of points."""
        return tuple(range(-len(self.shape), 0))

    def _size(self, point: Point) -> float:
        """The point's own length, to which its rounding errors are relative."""
        if not self.has_own_metric:
            return norm(point)
        # Such a metric has a natural unit of its own, wherever the origin of the arrays lies.
        return min(max(1.0, self.norm(point, self.projection(point, point))), 1e5)

    def _defines(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Manifold, method)

    def _gaussian(self, rng: Seed, leading: Shape) -> Array:
        shape = (*leading, *self.shape)
        require_memory(np.dtype(self.dtype).itemsize * math.prod(shape), f"A point of {self}")
        return gaussian(np.random.default_rng(rng), shape, self.dtype)

    def _operand(self, point: Any) -> Point:
        """An argument of a distance: traced by autograd, or else any stack of the right shape."""
        if isinstance(point, list | tuple) and any(map(isbox, point)):
            point = anp.array(point)
        array = point if isbox(point) else self._as_array(point, "The point")
        self._require_shape(array, "The point", array.shape[: -len(self.shape)])
        return array

    def _check_shape(self, point: Any, name: str, leading: Shape = ()) -> Point:
        array = self._as_array(point, name)
        self._require_shape(array, name, leading)
        return array

    def _require_shape(self, array: Array, name: str, leading: Shape) -> None:
        if array.shape != (*leading, *self.shape):
            stack = f"stacks of {leading} points" if leading else "points"
            raise ValueError(
                f"{name} has shape {array.shape}, but {stack} of {self} have shape "
                f"{(*leading, *self.shape)}."
            )

    def _as_array(self, point: Any, name: str) -> Array:
        if self.dtype is complex:
            return as_numbers(point, name).astype(complex, copy=False)
        return as_array(point, name)

    def _explain(self, array: Point, gap: float) -> str:
        return f"the nearest point is {gap:.2g} away. Use manifold.nearest to get there."


@singledispatch
def as_manifold(manifold: Any) -> Manifold:
    """Return `manifold`, or its counterpart here if it is one of pymanopt's."""
    raise TypeError(f"Expected a manifold, such as mk.Sphere(3), got {manifold!r}.")


as_manifold.register(Manifold, lambda manifold: manifold)  # pymanopt's: see `foreign`


def as_numbers(values: Any, name: str) -> Array:
    """`as_array`, for real or complex values."""
    if not np.iscomplexobj(values):
        return as_array(values, name)
    values = np.asanyarray(values)
    return as_array(values.real, name) + 1j * as_array(values.imag, name)


def on_arrays(method: Callable[..., Array]) -> Callable[..., Array]:
    """Let a manifold's method take lists, integers and single precision."""

    @wraps(method)
    def converting(manifold: Manifold, *arrays: Any, **named: Any) -> Array:
        def convert(array: Any) -> Array:
            return array if isbox(array) else np.asarray(array, manifold.dtype)

        named = {name: convert(array) for name, array in named.items()}
        return method(manifold, *map(convert, arrays), **named)

    return converting


def name_of(kind: str, *sizes: int, complex: bool = False) -> str:
    """A manifold's name: the call that makes it."""
    return f"{kind}({', '.join(map(str, sizes))}{', complex=True' if complex else ''})"


def entries(is_complex: bool) -> type:
    """The `dtype` of a manifold."""
    return complex if is_complex else float
