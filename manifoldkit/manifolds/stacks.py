"""Stacks of points along leading axes, for methods that take one point at a time."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import autograd.numpy as anp
import numpy as np
from autograd.tracer import getval

from .._utils.arrays import Parts, Point

Shape: TypeAlias = tuple[int, ...]


def leading_shape(stack: Point, shape: tuple[Any, ...]) -> Shape:
    """The axes that `stack` has in front of the `shape` of one point."""
    stack = getval(stack)
    if isinstance(shape[0], tuple):
        return leading_shape(stack[0], shape[0])
    if isinstance(stack, tuple | list):  # one matrix, stored in factors
        return leading_shape(stack[0], shape)
    return np.shape(stack)[: -len(shape)]


def one_by_one(function: Callable[..., Any], shape: tuple[Any, ...], *stacks: Point) -> Any:
    """Apply `function` to each point of the stacks, which broadcast, and stack the results."""
    leadings = [leading_shape(stack, shape) for stack in stacks]
    if not (leading := np.broadcast_shapes(*leadings)):
        return function(*stacks)

    def at(index: Shape) -> Any:
        places = (tuple(np.mod(index[len(index) - len(own) :], own)) for own in leadings)
        return function(*map(pick, stacks, places))

    return stacked([at(index) for index in np.ndindex(leading)], leading)


def pick(stack: Point, index: Shape) -> Point:
    """One point of a stack."""
    if isinstance(getval(stack), tuple | list):
        return Parts(pick(part, index) for part in stack)
    return stack[index] if index else stack


def stacked(points: Sequence[Point], leading: Shape) -> Point:
    """The stack of the shape `leading` that holds `points` in C order."""
    if isinstance(points[0], tuple | list):
        return Parts(stacked(parts, leading) for parts in zip(*points))
    return anp.reshape(anp.array(points), (*leading, *anp.shape(points[0])))
