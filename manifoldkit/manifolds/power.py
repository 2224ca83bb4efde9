"""Many copies of one manifold, in one array."""

import itertools
import math
from functools import partial
from typing import Any

import numpy as np
from autograd.tracer import getval

from .._utils.arrays import Array, Point, Seed, Vector, leaves, map_arrays
from .._utils.inputs import check_count
from .base import as_manifold, as_numbers
from .compound import Compound, CompoundCoordinates
from .coordinates import Coordinates
from .stacks import Shape, leading_shape, one_by_one, pick, stacked


class Power(Compound):
    """Copies of `manifold` along leading axes: `Power(Sphere(3), 64, 64)` has shape (64, 64, 3).

    The copies of a product are a tuple of such arrays. `dist` is the norm of the copies' distances;
    for each of them, call the `dist` of `manifold`. All built-in manifolds move their copies at
    once, and others one by one, unless they set `broadcasts`.

    Examples
    --------
    >>> import manifoldkit as mk
    >>> sphere = mk.Sphere(3)
    >>> image = mk.Power(sphere, 4, 5).random_point(0)
    >>> sphere.dist(image[1:], image[:-1]).shape
    (3, 5)
    """

    def __init__(self, manifold: Any, *copies: int) -> None:
        self.manifold = factor = as_manifold(manifold)
        if not copies:
            raise ValueError("Power needs the number of copies, such as Power(Sphere(3), 10).")
        self.copies = copies = tuple(check_count(n, "each number of copies") for n in copies)
        count, name = math.prod(copies), f"Power({factor}, {', '.join(map(str, copies))})"
        shape = _behind(copies, factor.shape)
        super().__init__(name, count * factor.dim, shape, factor.point_layout)
        self.dtype, self.broadcasts = factor.dtype, factor.broadcasts
        self.has_own_metric = factor.has_own_metric
        self.max_step = math.sqrt(count) * factor.max_step
        self.blocks = count * factor.blocks[0], factor.blocks[1]
        self._axes = tuple(range(-len(copies) - len(factor._axes), 0))

    def _each(self, method: str, *stacks: Any, **options: Any) -> Any:
        function = getattr(self.manifold, method)
        if self.broadcasts:
            return function(*stacks, **options)
        return one_by_one(partial(function, **options), self.manifold.shape, *stacks)

    def coordinates(self, point: Point) -> Coordinates:
        return self.manifold.coordinates(point) if self.broadcasts else _EachCopy(self, point)

    def random_point(self, rng: Seed = None, leading: Shape = ()) -> Point:
        generator, leading = np.random.default_rng(rng), (*leading, *self.copies)
        if self.broadcasts:
            return self.manifold.random_point(generator, leading)
        return stacked(
            [self.manifold.random_point(generator) for _ in np.ndindex(leading)], leading
        )

    def other_components(self, point: Point) -> list[Point]:
        """All of them for up to four copies, and none beyond: their number doubles with each."""
        if math.prod(self.copies) > 4:
            return []
        points = [pick(point, index) for index in np.ndindex(self.copies)]
        choices = itertools.product(*([x, *self.manifold.other_components(x)] for x in points))
        return [stacked(each, self.copies) for each in itertools.islice(choices, 1, 16)]

    def check_point(self, point: Any, name: str = "point", leading: Shape = ()) -> Point:
        leading = (*leading, *self.copies)
        if self.broadcasts:
            return self.manifold.check_point(point, name, leading)
        point = _as_arrays(point, name, self.manifold.random_point(0))
        if any(array.shape[: len(leading)] != leading for array in leaves(point)):
            shapes = ", ".join(str(array.shape) for array in leaves(point))
            raise ValueError(f"{name} has shape {shapes}, but {self} starts with {leading}.")
        check = self.manifold.check_point
        points = [check(pick(point, i), f"{name}{list(i)}") for i in np.ndindex(leading)]
        return stacked(points, leading)

    def _chord(self, x: Point, y: Point) -> Any:
        return self._each("_separation", x, y, chordal=True)

    def _arc(self, x: Point, y: Point) -> Any:
        return self._each("_separation", x, y, chordal=False)

    def _size(self, point: Point) -> float:
        return float(np.linalg.norm(self._each("_size", point)))

    def _operand(self, point: Any) -> Point:
        if isinstance(getval(point), list) and self.manifold.num_values == 1:
            point = self._as_array(point, "The point")
        leading = leading_shape(point, self.manifold.shape)
        if leading[-len(self.copies) :] != self.copies:
            raise ValueError(f"The point has shape {leading} in place of the copies of {self}.")
        return point


class _EachCopy(CompoundCoordinates):
    """The coordinates of the copies, one after the other."""

    def __init__(self, manifold: Power, point: Point) -> None:
        super().__init__(manifold, point)
        places = np.ndindex(manifold.copies)
        self.each = {index: manifold.manifold.coordinates(pick(point, index)) for index in places}

    def to_tangent(self, numbers: Array) -> Vector:
        rows = numbers.reshape(len(self.each), -1)
        vectors = [copy.to_tangent(row) for copy, row in zip(self.each.values(), rows)]
        return stacked(vectors, self.manifold.copies)

    def _joined(self, method: str, stack: Vector) -> Array:
        return np.concatenate([getattr(c, method)(pick(stack, i)) for i, c in self.each.items()])


def _behind(copies: Shape, shape: tuple[Any, ...]) -> tuple[Any, ...]:
    if isinstance(shape[0], tuple):
        return tuple(_behind(copies, part) for part in shape)
    return (*copies, *shape)


def _as_arrays(values: Any, name: str, like: Point) -> Point:
    if not isinstance(like, tuple):
        return as_numbers(values, name)
    if not isinstance(values, tuple | list) or len(values) != len(like):
        raise ValueError(f"{name} must be a tuple of {len(like)} parts.")
    return map_arrays(np.asarray, [_as_arrays(v, name, part) for v, part in zip(values, like)])
