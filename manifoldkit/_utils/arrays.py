"""Points and tangent vectors: one array, or a tuple of them on a product of spaces."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Point: TypeAlias = Any  # an Array or a tuple of Points; the manifold says which
Vector: TypeAlias = Any  # an Array or Parts
Seed: TypeAlias = int | np.random.Generator | None


class Parts(tuple[Any, ...]):
    """A tuple of arrays that adds and scales like one vector."""

    __array_ufunc__ = None  # makes `np.float64(2) * parts` come here

    def __add__(self, other: Any) -> "Parts":
        return Parts(a + b for a, b in zip(self, other, strict=True))

    def __sub__(self, other: Any) -> "Parts":
        return Parts(a - b for a, b in zip(self, other, strict=True))

    def __rsub__(self, other: Any) -> "Parts":
        return -self + other

    def __mul__(self, factor: Any) -> "Parts":
        return Parts(factor * part for part in self)

    def __truediv__(self, divisor: float) -> "Parts":
        return Parts(part / divisor for part in self)

    def __neg__(self) -> "Parts":
        return self * -1.0

    __radd__ = __add__
    __rmul__ = __mul__


def map_arrays(function: Callable[[Any], Any], value: Point) -> Vector:
    """Apply `function` to every array of `value`, keeping its nesting."""
    if isinstance(value, tuple | list):
        return Parts(map_arrays(function, part) for part in value)
    return function(value)


def flatten(value: Point) -> Array:
    """All the numbers of `value` in one vector."""
    if isinstance(value, tuple | list):
        return np.concatenate([flatten(part) for part in value])
    return value.ravel()


def unflatten(numbers: Array, like: Point) -> Vector:
    """Undo `flatten`: give `numbers` the shapes of `like`."""
    if not isinstance(like, tuple | list):
        return numbers.reshape(like.shape)
    used = 0

    def take(part: Array) -> Array:
        nonlocal used
        used += part.size
        return numbers[used - part.size : used].reshape(part.shape)

    return map_arrays(take, like)
