"""Nonsmooth building blocks for costs, each with a finite, valid subgradient at its kinks.

Autograd's own norms give NaN at zero, and zero is where a nonsmooth problem's solution lies.

>>> import autograd, numpy as np
>>> autograd.grad(l21)(np.array([[3.0, 4.0], [0.0, 0.0]]))
array([[0.6, 0.8],
       [0. , 0. ]])
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from autograd.extend import defvjp, primitive

from ._utils import linalg
from ._utils.arrays import Array

_Pullback = Callable[[Any], Array]  # carries the cost's derivative back through an atom


@primitive
def l1(x: Array) -> float:
    """Σ |xᵢ| over all entries."""
    return np.abs(x, dtype=float).sum()


@primitive
def norm(x: Array, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Any:
    """The Euclidean (Frobenius) norm of all entries, or of each slice along `axis`."""
    x = np.asarray(x, dtype=float)
    size = linalg.norm(x)
    if axis is None and not keepdims:
        return size
    if size > 0 and not 1e-100 < size < 1e100:  # the squares would leave the range of floats
        return size * norm(x / size, axis, keepdims)
    if axis in (1, -1) and x.ndim == 2 and not keepdims:  # `sum` is slow over short rows
        return np.sqrt(np.einsum("ij,ij->i", x, x))
    return np.sqrt(np.square(x).sum(axis=axis, keepdims=keepdims))


def l21(x: Array) -> float:
    """The sum of the Euclidean norms of the rows. The rows of a vector are its entries."""
    return l1(x) if np.ndim(x) < 2 else l1(norm(x, axis=-1))


@primitive
def nuclear(x: Array) -> float:
    """The sum of a matrix's singular values."""
    return float(np.linalg.norm(x, "nuc"))


@primitive
def spectral(x: Array) -> float:
    """A matrix's largest singular value."""
    return float(np.linalg.norm(x, 2))


@primitive
def max_norm(x: Array) -> float:
    """max |xᵢ| over all entries."""
    return np.abs(x, dtype=float).max()


@primitive
def hinge(x: Array) -> float:
    """Σ max(xᵢ, 0) over all entries. The loss of a classifier is `hinge(1 - margins)`."""
    return np.maximum(x, 0).sum()


@primitive
def matmul(matrix: Any, x: Array) -> Array:
    """`matrix @ x` for a constant SciPy sparse matrix, whose own `@` autograd cannot follow."""
    return matrix @ x


def distance(manifold: Any, x: Any, y: Any) -> float:
    """`manifold.dist(x, y)`, which is differentiable and finite at equal and opposite points."""
    return manifold.dist(x, y)


def chordal_distance(manifold: Any, x: Any, y: Any) -> float:
    """`manifold.chordal_distance(x, y)`, which is differentiable and finite at equal points."""
    return manifold.chordal_distance(x, y)


def _norm_pullback(
    length: Any, x: Array, axis: int | tuple[int, ...] | None = None, keepdims: bool = False
) -> _Pullback:
    def spread(values: Any) -> Any:
        return values if axis is None or keepdims else np.expand_dims(values, axis)

    direction = x / spread(np.where(length > 0, length, 1.0))
    return lambda outer: spread(outer) * direction


def _singular_pullback(x: Array, count: int | None) -> _Pullback:
    """Σ uᵢvᵢᵀ over the first `count` singular values that are not zero."""
    left, values, right = np.linalg.svd(x, full_matrices=False)
    active = values[:count] > values[0] * max(x.shape) * np.finfo(float).eps
    return lambda outer: outer * (left[:, :count] * active) @ right[:count]


def _max_pullback(largest: float, x: Array) -> _Pullback:
    tied = np.abs(x) == largest
    return lambda outer: outer * np.sign(x) * tied / max(tied.sum(), 1)


defvjp(l1, lambda _, x: lambda outer: outer * np.sign(x))
defvjp(norm, _norm_pullback)
defvjp(nuclear, lambda _, x: _singular_pullback(x, None))
defvjp(spectral, lambda _, x: _singular_pullback(x, 1))
defvjp(max_norm, _max_pullback)
defvjp(hinge, lambda _, x: lambda outer: outer * (x > 0))
defvjp(matmul, lambda _, matrix, x: lambda outer: matrix.T @ outer, argnums=[1])
