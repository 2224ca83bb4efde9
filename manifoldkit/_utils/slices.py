"""Inner products and norms of the slices of an array. The axes are kept, with length one."""

import math
from contextlib import nullcontext
from functools import lru_cache
from typing import Any

import numpy as np

from .arrays import Array


def inner(a: Array, b: Array, axis: Any) -> Array:
    """Re Σ conj(a)·b along `axis`: a number, a tuple, or `None` for all axes."""
    a, b = np.asarray(a), np.asarray(b)
    if a.dtype.kind == "c" or b.dtype.kind == "c":
        return inner(a.real, b.real, axis) + inner(a.imag, b.imag, axis)
    shape, size = _layout(a.shape, axis)
    if size == a.size:
        return np.array(np.vdot(a, b), ndmin=a.ndim)
    if size > 1:  # `sum` is slow over short rows
        return np.einsum("ij,ij->i", a.reshape(-1, size), b.reshape(-1, size)).reshape(shape)
    return a * b if size == 1 or axis == () else (a * b).sum(axis=axis, keepdims=True)


def lengths(a: Array, axis: Any) -> Array:
    """The Euclidean norms along `axis`, in any units: the squares may leave the range of floats."""
    if (size := _layout(a.shape, axis)[1]) == 1:
        return np.abs(a)
    with nullcontext() if size else np.errstate(over="ignore", under="ignore"):  # einsum is silent
        squares = inner(a, a, axis)
    if not 1e-200 < squares.max(initial=0.0) < 1e200:
        largest = np.abs(a).max(initial=0.0)
        if 0 < largest < math.inf:
            return largest * lengths(a / largest, axis)
    return np.sqrt(squares)


def short_axis_outermost(a: Array) -> Array:
    """The same array, stored so that NumPy's inner loops do not run over a short last axis."""
    if a.size < 3000 or a.shape[-1] > 4:
        return a
    return np.ascontiguousarray(a.transpose(-1, *range(a.ndim - 1))).transpose(*range(1, a.ndim), 0)


@lru_cache(256)
def _layout(shape: tuple[int, ...], axis: Any) -> tuple[tuple[int, ...], int]:
    """The reduced shape; and the size of a slice if its axes are the last ones, else zero."""
    every = range(len(shape))
    axes = every if axis is None else np.lib.array_utils.normalize_axis_tuple(axis, len(shape))
    last = set(axes) == set(every[len(shape) - len(axes) :])
    size = math.prod(shape[i] for i in axes) if last else 0
    return tuple(1 if i in axes else n for i, n in enumerate(shape)), size
