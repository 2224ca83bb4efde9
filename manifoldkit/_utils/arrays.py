"""Points and tangent vectors: one array, or a tuple of them on a product of spaces."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Point: TypeAlias = Any  # an Array or a tuple of Points; the manifold says which
Vector: TypeAlias = Any  # an Array or Parts
Seed: TypeAlias = int | np.random.Generator | None

_NESTED = tuple, list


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
    if isinstance(value, _NESTED):
        return Parts(map_arrays(function, part) for part in value)
    return function(value)


def leaves(value: Point) -> list[Array]:
    """The arrays of `value`, in order."""
    if isinstance(value, _NESTED):
        return [leaf for part in value for leaf in leaves(part)]
    return [value]


def flatten(value: Point) -> Array:
    """All the numbers of `value` in one real vector. A complex number gives two."""
    if isinstance(value, _NESTED):
        return np.concatenate([flatten(part) for part in value])
    numbers = value.ravel()
    return numbers.view(numbers.real.dtype) if numbers.dtype.kind == "c" else numbers


def unflatten(numbers: Array, like: Point) -> Vector:
    """Undo `flatten`: give `numbers` the shapes of `like`."""
    if not isinstance(like, _NESTED):
        if like.dtype.kind == "c":
            numbers = np.ascontiguousarray(numbers, float).view(complex)
        return numbers.reshape(like.shape)
    used = 0

    def take(part: Array) -> Array:
        nonlocal used
        start, used = used, used + part.size * (2 if part.dtype.kind == "c" else 1)
        return unflatten(numbers[start:used], part)

    return map_arrays(take, like)


def gaussian(generator: np.random.Generator, shape: tuple[int, ...], dtype: Any = float) -> Array:
    """An array whose real numbers are all standard normal."""
    real = generator.standard_normal(shape)
    return real + 1j * generator.standard_normal(shape) if np.dtype(dtype).kind == "c" else real
