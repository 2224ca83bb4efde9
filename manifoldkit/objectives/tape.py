"""The record of one evaluation of a cost, from which come its gradient and its atoms.

The user's function runs as it is, on autograd's arrays, and every operation is noted. The notes
can then be read backward for a gradient, or run again with other values for the atoms.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import autograd.numpy as anp
import numpy as np
from autograd.core import VJPNode
from autograd.tracer import Node, isbox, new_box, notrace_primitives, trace_stack

from .. import atoms
from .._utils.arrays import Array, Parts, Point, Vector
from .pullbacks import Sum, pull_back


class Operation(Node):
    """`value = function(*arguments, **options)`, where the arguments at `places` vary."""

    __slots__ = ("arguments", "function", "index", "log", "options", "parents", "places", "value")

    def __init__(
        self, value: Any, function: Any, arguments: Any, options: Any, places: Any, parents: Any
    ) -> None:
        self.value, self.function = value, function
        self.arguments, self.options, self.places, self.parents = (
            arguments,
            options,
            places,
            parents,
        )
        self.log: Any = parents[0].log
        self.index = len(self.log)
        self.log.append(self)

    def initialize_root(self, value: Array, log: list["Operation"]) -> None:
        self.value, self.function, self.parents = value, None, ()
        self.log, self.index = log, len(log)
        log.append(self)

    @property
    def atom(self) -> atoms.Atom:
        """The atom that this operation applies."""
        return self.arguments[1] if self.function is atoms.apply else atoms.modulus

    @property
    def argument(self) -> Array:
        """What the atom was applied to."""
        return np.asarray(self.arguments[0])


notrace_primitives[Operation] = notrace_primitives[VJPNode]

_ATOMIC = {atoms.apply, anp.abs, anp.absolute, anp.fabs}
_ONE = np.float64(1.0)

Key = tuple[Any, ...]
"""Names an atom on every tape of a function, even if other atoms come and go."""

StandIn = Callable[[Key, Operation, Array], tuple[Any, Array]]
"""Takes an atom and its argument, and returns a value and a slope in place of the atom's own."""


class Tape:
    """The operations of `function(point)`, in order.

    Attributes
    ----------
    value
        What the function returned.
    atoms
        The operations that are atoms, `abs` among them, in order.
    """

    def __init__(self, function: Callable[[Point], Any], point: Point) -> None:
        self.point, self.operations = point, []  # type: Point, list[Operation]
        with trace_stack.new_trace() as level:
            output = function(_boxed(point, level, self.operations))
        traced = isbox(output) and output._trace == level
        self.value = output._value if traced else output
        self._end: int = output._node.index if traced else -1
        for operation in self.operations:
            operation.log = None  # or the arrays would wait for the garbage collector
        self.atoms: dict[Key, Operation] = {}
        seen: dict[Key, int] = {}
        for operation in self.operations[: self._end + 1]:
            if operation.function in _ATOMIC:
                kind = type(operation.atom), operation.atom.axis, operation.argument.shape
                seen[kind] = seen.get(kind, 0) + 1
                self.atoms[*kind, seen[kind]] = operation

    def gradient(self) -> Vector:
        """The Euclidean gradient; a subgradient, on a kink."""
        return Replay(self, None).gradient()


class Replay:
    """A tape with stand-ins for its atoms. Only what follows an atom is computed again.

    Attributes
    ----------
    value
        The function's value, with the stand-ins.
    weights
        After `gradient`: the derivative of that value in the value of each atom.
    """

    def __init__(self, tape: Tape, stand_in: StandIn | None) -> None:
        self.tape, self.value = tape, tape.value
        self.weights: dict[Key, Any] = dict.fromkeys(tape.atoms, 0.0)
        self._changed: dict[int, tuple[Any, Any]] = {}  # the new value and arguments
        self._slopes: dict[int, tuple[Key, Array]] = {}
        if stand_in and tape.atoms:
            self._run(stand_in)

    def _run(self, stand_in: StandIn) -> None:
        changed, keys = self._changed, {each.index: key for key, each in self.tape.atoms.items()}
        for operation in self.tape.operations[min(keys) : self.tape._end + 1]:
            arguments = operation.arguments
            for place, parent in zip(operation.places, operation.parents):
                if parent.index in changed:
                    new = changed[parent.index][0]
                    arguments = (*arguments[:place], new, *arguments[place + 1 :])
            if key := keys.get(operation.index):
                value, slope = stand_in(key, operation, np.asarray(arguments[0]))
                changed[operation.index] = value, arguments
                self._slopes[operation.index] = key, slope
            elif arguments is not operation.arguments:
                value = operation.function.fun(*arguments, **operation.options)
                changed[operation.index] = value, arguments
        if self.tape._end in changed:
            self.value = changed[self.tape._end][0]

    def gradient(self) -> Vector:
        """The Euclidean gradient of `value`."""
        sums = self._sweep(self.tape.operations[: self.tape._end + 1])
        return _collect(self.tape.point, iter(self.tape.operations), sums)

    def find_weights(self) -> dict[Key, Any]:
        """`weights` alone, which is far less work than the gradient."""
        self._sweep([self.tape.operations[index] for index in self._changed])
        return self.weights

    def _sweep(self, operations: list[Operation]) -> dict[int, Sum]:
        """The chain rule, from the end back through these operations."""
        sums = {
            self.tape._end: Sum(
                _ONE if isinstance(self.value, float) else np.ones(np.shape(self.value))[()]
            )
        }
        for operation in reversed(operations):
            if not operation.parents or (total := sums.pop(operation.index, None)) is None:
                continue
            outer, own = total.value, (operation.value, operation.arguments)
            value, arguments = self._changed.get(operation.index, own)
            if operation.function in _ATOMIC:
                z = np.asarray(arguments[0])
                key, slope = self._slopes.get(operation.index) or ((), operation.atom.slope(z))
                self.weights[key] = outer
                shares: Any = [atoms.chain(outer, slope, operation.atom, z)]
            else:
                shares = pull_back(operation, value, arguments, outer)
            for parent, share in zip(operation.parents, shares):
                if parent.index in sums:
                    sums[parent.index].add(share)
                else:
                    sums[parent.index] = Sum(share)
        return sums


def _boxed(point: Point, level: int, log: list[Operation]) -> Any:
    if isinstance(point, tuple | list):
        return tuple(_boxed(part, level, log) for part in point)
    return new_box(point, level, Operation.new_root(point, log))


def _collect(point: Point, roots: Iterator[Operation], sums: dict[int, Sum]) -> Vector:
    if isinstance(point, Sequence):
        return Parts(_collect(part, roots, sums) for part in point)
    if (total := sums.get(next(roots).index)) is None:
        return np.zeros_like(point)
    gradient = np.asarray(total.value)
    # autograd's convention is the conjugate of the direction of ascent.
    return gradient.conj().astype(complex) if point.dtype.kind == "c" else gradient.real
