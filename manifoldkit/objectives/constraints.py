"""Conditions that a solution must meet, beside lying on the manifold."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import autograd.numpy as anp
import numpy as np
from autograd.tracer import getval

from .._utils.arrays import Array, Point
from ..atoms import Atom


class Indicator(Atom):
    """The atom of a constraint: zero where it holds. Its set C is a cone.

    Where the constraint is violated the true value is infinite. On a tape it stays zero, so that
    the tape's value is the cost.
    """


def _zero(z: Array) -> float:
    return 0.0


@dataclass(frozen=True)
class Constraint:
    """A condition on every entry of `function(point)`, which is written like a cost."""

    function: Callable[..., Any]
    indicator: ClassVar[Indicator]

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(
                f"{type(self).__name__} takes a function of the point, as in "
                f"mk.{type(self).__name__}(lambda x: x[0]); got {type(self.function).__name__}."
            )

    def values(self, point: Point) -> Any:
        """`function(point)` as an array, which autograd follows if it follows the point."""
        values = self.function(point)
        if isinstance(values, list | tuple):
            values = anp.array(values)
        if np.asarray(getval(values)).dtype.kind not in "iufc":
            raise TypeError(
                f"The function in {type(self).__name__} must return numbers, not a comparison or "
                "None. For x ≥ 1, write mk.Nonnegative(lambda x: x - 1)."
            )
        return values


class Nonnegative(Constraint):
    """The constraint `function(point) ≥ 0`, for every entry. The function may use atoms."""

    indicator = Indicator(_zero, lambda v: np.minimum(v.real, 0.0), (), np.zeros_like)


class Zero(Constraint):
    """The constraint `function(point) = 0`, for every entry."""

    indicator = Indicator(_zero, lambda v: v, (), np.zeros_like)


def check_constraints(constraints: Any) -> list[Constraint]:
    """The constraints as a list. One alone will do."""
    constraints = [constraints] if not isinstance(constraints, Iterable) else list(constraints)
    for each in constraints:
        if not isinstance(each, Nonnegative | Zero):
            raise TypeError(
                f"Each constraint must be mk.Nonnegative(function) or mk.Zero(function), got "
                f"{type(each).__name__}. For g(x) ≤ 1, write mk.Nonnegative(lambda x: 1 - g(x))."
            )
    return constraints
