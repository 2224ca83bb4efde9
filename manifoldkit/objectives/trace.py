"""A problem, read at one point: its cost, its atoms and its constraints."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from .. import atoms
from .._utils.arrays import Array, Point
from .constraints import Indicator
from .derivatives import as_cost, record, require_finite
from .problem import Problem
from .tape import Key, Operation, Replay


class Trace:
    """One evaluation of a problem. Each constraint is on the tape as an atom of value zero.

    Attributes
    ----------
    cost
        The true cost.
    atoms
        The operations that are atoms, the constraints among them.
    constraints
        The keys of the constraints, in their order.
    coordinates
        Those of the tangent space, in which all gradients are given.
    """

    def __init__(self, problem: Problem, point: Point) -> None:
        self.point = point
        self.coordinates = problem.manifold.coordinates(point)
        self.tape = record(partial(_cost_and_constraints, problem), point)
        self.atoms = self.tape.atoms
        self.constraints = [key for key in self.atoms if key[0] is Indicator]
        if len(self.constraints) != len(problem.constraints):
            raise ValueError("A constraint does not depend on the point. Leave it out.")
        self._unread_cost, self._unread_gradient = 0.0, None
        if problem.readable_cost is None:
            self._unread_cost, gradient = problem.evaluate(point)
            self._unread_gradient = self.coordinates.of_tangent(gradient)
        self.cost = as_cost(self.tape.value) + self._unread_cost

    def __reduce__(self) -> Any:
        return type(None), ()  # it refers to the user's functions, so it stays out of pickles

    @property
    def has_atoms(self) -> bool:
        """Whether there is a constraint, or an atom other than `abs`."""
        return any(each.atom is not atoms.modulus for each in self.atoms.values())

    def violations(self) -> dict[Key, Array]:
        """How far each entry of each constraint is from holding."""
        return {
            key: abs(self.atoms[key].atom.project(self.atoms[key].argument))
            for key in self.constraints
        }

    def differentiate(self, replay: Replay) -> tuple[float, Array]:
        """The value of a replay of the tape and its Riemannian gradient, checked to be finite."""
        value = as_cost(replay.value) + self._unread_cost
        gradient = self.coordinates.of_gradient(replay.gradient())
        if self._unread_gradient is not None:
            gradient = gradient + self._unread_gradient
        require_finite(value, gradient)
        return value, gradient

    def with_slopes(self, slopes: Mapping[Key, Array]) -> Replay:
        """The tape with these slopes for its atoms, and their own for those that are missing."""

        def stand_in(key: Key, operation: Operation, z: Array) -> tuple[Any, Array]:
            return operation.value, slopes[key] if key in slopes else operation.atom.slope(z)

        return Replay(self.tape, stand_in)

    def shaken(self, slopes: Mapping[Key, Array], rng: np.random.Generator) -> Replay:
        """The tape with a random factor on each slope, so that nothing cancels in its gradient."""
        shaken = {}
        for key, operation in self.atoms.items():
            own = operation.atom.slope(operation.argument)
            # A little of the atom's own slope gives a scale where the multipliers vanish.
            shaken[key] = white_noise(rng, own.shape) * slopes.get(key, own) + 1e-3 * own
        return self.with_slopes(shaken)


def white_noise(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Numbers of mean 0 and variance 1. Uniform ones are several times cheaper than Gaussian."""
    return (rng.random(shape, np.float32) - 0.5) * 12**0.5


def _cost_and_constraints(problem: Problem, point: Point) -> Any:
    total = cost(point) if (cost := problem.readable_cost) else 0.0
    for constraint in problem.constraints:
        total = total + constraint.indicator(constraint.values(point))
    return total
