"""Subgradients from autograd, with its obscure failures turned into advice."""

import numbers
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np
from autograd.core import make_vjp
from autograd.numpy.numpy_boxes import ArrayBox

from .._utils.arrays import Point, Vector

_tracing = ContextVar("tracing", default=False)


def _refuse_plain_numpy(box: ArrayBox) -> Any:
    # Plain NumPy would unpack a traced array into Python objects, and run 5,000 times slower.
    if _tracing.get() and box.ndim:
        raise TypeError("a traced array was passed to a plain NumPy, SciPy or pandas function")
    raise AttributeError("__array__")  # outside our own calls, autograd behaves as ever


ArrayBox.__array__ = property(_refuse_plain_numpy)


def as_cost(value: Any) -> float:
    """The number that a cost returned."""
    if isinstance(value, float):
        return float(value)
    if isinstance(value, tuple):
        raise TypeError(
            "The cost returned a tuple, not a scalar. For a pair, pass subgradient=True."
        )
    if np.ndim(value) and np.size(value) != 1:
        raise ValueError(
            f"The cost must return a scalar, but returned shape {np.shape(value)}. "
            "Reduce it with a sum or a norm from mk.atoms."
        )
    number = np.asarray(value).item()
    if not isinstance(number, numbers.Real):
        raise TypeError(f"The cost must return a real scalar, but returned {value!r}.")
    return float(number)


def value_and_gradient(cost: Callable[[Point], Any], point: Point) -> tuple[float, Vector]:
    """The cost and its Euclidean gradient, in one pass."""
    token = _tracing.set(True)
    try:
        pullback, value = make_vjp(cost, _plain_tuples(point))
        return as_cost(value), pullback(np.ones(np.shape(value)))
    except Exception as error:
        failure = error
    finally:
        _tracing.reset(token)
    as_cost(cost(point))  # if the cost fails by itself, that is the error to show
    raise TypeError(
        f"autograd cannot follow the cost: {failure}. Write it with `@`, `mk.atoms` and "
        "`import autograd.numpy as np` in place of plain NumPy, with data as NumPy arrays "
        "(for a sparse one, mk.atoms.matmul); "
        "or pass subgradient= to Problem."
    ) from failure


def _plain_tuples(point: Point) -> Point:
    """autograd knows `tuple`, but not its subclasses."""
    return tuple(map(_plain_tuples, point)) if isinstance(point, tuple | list) else point
