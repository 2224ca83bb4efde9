"""Functions of two points that autograd sees as one operation, with a hand-written derivative."""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any, TypeAlias

import numpy as np
from autograd.extend import defvjp_argnums, primitive
from autograd.tracer import getval, isbox

from .._utils.arrays import Array
from .._utils.linalg import norm

Pullback: TypeAlias = Callable[[Array, Sequence[int]], Sequence[Array]]
"""`pullback(g, which)` lists the gradients of Re⟨g, value⟩ in x (0), in y (1) or in both."""

Differentiated: TypeAlias = tuple[Array, Pullback]


def fused(method: Callable[[Any, Array, Array], Differentiated]) -> Callable[..., Any]:
    """Turn a manifold's method that returns (value, pullback) into one that returns the value.

    The two are plain NumPy and share their work. Second derivatives are central differences of the
    pullback, good to about nine digits, so they need no care at repeated eigenvalues.
    """

    @wraps(method)
    def traced(manifold: Any, x: Any, y: Any) -> Any:
        return _value(x, y, _Call(method, manifold))

    return traced


def manifold_of(arguments: Sequence[Any]) -> Any:
    """The manifold whose fused method was recorded with these arguments, if any."""
    return arguments[-1].manifold if isinstance(arguments[-1], _Call) else None


def sum_to_shape(array: Array, shape: tuple[int, ...]) -> Array:
    """Undo broadcasting, by adding up the copies."""
    if array.shape == shape:
        return array
    extra = array.ndim - len(shape)
    stretched = [extra + axis for axis, size in enumerate(shape) if size == 1]
    return array.sum(axis=(*range(extra), *stretched)).reshape(shape)


class _Call:
    """Carries the pullback from the evaluation to autograd's request for it."""

    pullback: Pullback

    def __init__(self, method: Callable[..., Differentiated], manifold: Any) -> None:
        self.method, self.manifold = method, manifold


def _gradients(pullback: Pullback, g: Array, points: Any, which: Sequence[int]) -> list[Array]:
    """The pullback in autograd's terms, in which a complex gradient is conjugated."""
    found = pullback(np.asarray(g).conj(), which)
    found = [sum_to_shape(gradient, points[i].shape) for i, gradient in zip(which, found)]
    return [a.conj() if points[i].dtype.kind == "c" else a.real for i, a in zip(which, found)]


@primitive
def _value(x: Array, y: Array, call: _Call) -> Array:
    value, call.pullback = call.method(call.manifold, x, y)
    return value


def _first_derivative(which: Sequence[int], _: Any, arguments: Any, __: Any) -> Any:
    x, y, call = arguments
    pullback = call.pullback

    def gradients(g: Any) -> list[Any]:
        found = _gradients(pullback, getval(g), (getval(x), getval(y)), which)
        if isbox(x) or isbox(y) or isbox(g):
            return [_gradient(x, y, g, call, i, known) for i, known in zip(which, found)]
        return found

    return gradients


@primitive
def _gradient(x: Array, y: Array, g: Array, call: _Call, index: int, known: Array) -> Array:
    return known


def _second_derivative(which: Sequence[int], _: Any, arguments: Any, __: Any) -> Any:
    return partial(_differences, which, *map(getval, arguments[:5]))


def _differences(
    which: Sequence[int], x: Array, y: Array, g: Array, call: _Call, index: int, direction: Array
) -> list[Array]:
    """Mixed derivatives commute, so move point `index` and watch the gradients and the value."""
    manifold, start = call.manifold, (x, y)[index]
    length = norm(manifold.coordinates(start).of_tangent(direction))
    step, ends = 1e-5 * manifold.unit(start) / (length or 1.0), []
    for moved in (start + step * direction, start - step * direction):
        points = (x, moved) if index else (moved, y)
        value, pullback = call.method(manifold, *points)
        ends.append([*_gradients(pullback, g, points, (0, 1)), value])
    return [(ends[0][i] - ends[1][i]) / (2 * step) for i in which]


_value.__module__ = __name__  # by this, the check before a solve knows the derivative to be ours
defvjp_argnums(_value, _first_derivative)
defvjp_argnums(_gradient, _second_derivative)
