"""Recording a cost on a tape, with autograd's obscure failures turned into advice."""

import dis
import math
import numbers
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np
from autograd.numpy.numpy_boxes import ArrayBox

from .._utils.arrays import Point, Vector, flatten
from .._utils.linalg import norm
from .tape import Tape

_tracing = ContextVar("tracing", default=False)

_GENERAL_REMEDY = (
    "Write it with `@`, `mk.atoms` and `import autograd.numpy as np` in place of plain NumPy, with "
    "data as NumPy arrays (for a sparse one, mk.atoms.matmul); or pass subgradient= to Problem."
)
_ASSIGNMENT_REMEDY = (
    "A cost may not assign into an array. Collect the entries in a list and call np.array or "
    "np.concatenate on it, or choose among them with np.where."
)


class NotFinite(ValueError):
    """The cost or its subgradient has no finite value at a point."""


OUT_OF_DOMAIN = (NotFinite, np.linalg.LinAlgError, ArithmeticError)
"""What a cost raises at a point that a step should not have gone to."""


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


def record(function: Callable[[Point], Any], point: Point) -> Tape:
    """The tape of `function(point)`, whose value must be a real number."""
    token = _tracing.set(True)
    try:
        tape = Tape(function, point)
        as_cost(tape.value)
        return tape
    except Exception as error:
        failure = error
    finally:
        _tracing.reset(token)
    if not math.isfinite(norm(flatten(point))):
        raise NotFinite("The point is not finite.") from failure
    as_cost(function(plain_tuples(point)))  # if it fails by itself, that is the error to show
    remedy = _ASSIGNMENT_REMEDY if _fails_on_assignment(failure) else _GENERAL_REMEDY
    raise TypeError(
        f"autograd cannot follow the cost or a constraint: {failure}. {remedy}"
    ) from failure


def _fails_on_assignment(error: Exception) -> bool:
    """Whether the instruction that failed stores into an array. NumPy's message does not say."""
    step = error.__traceback__
    while step:
        if dis.opname[step.tb_frame.f_code.co_code[step.tb_lasti]].startswith("STORE_S"):
            return True
        step = step.tb_next
    return False


def require_finite(cost: float, gradient: Vector) -> float:
    """Raise `NotFinite` with the likely cause unless both are finite; return ‖gradient‖."""
    if not math.isfinite(cost):
        raise NotFinite(
            f"The cost returned {'NaN' if math.isnan(cost) else cost}. Look for NaN or infinite "
            "data, or a root or logarithm of a negative number."
        )
    if not math.isfinite(size := norm(flatten(gradient))):
        raise NotFinite(
            "The subgradient has NaN or infinite entries. autograd's norm, sqrt and arccos give "
            "these at their kinks: use mk.atoms.norm, mk.atoms.l21 or manifold.dist instead."
        )
    return size


def plain_tuples(point: Point) -> Point:
    """autograd and JAX know `tuple`, but not its subclasses."""
    return tuple(map(plain_tuples, point)) if isinstance(point, tuple | list) else point
