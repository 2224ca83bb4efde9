"""The search for the worst points at one distance from a minimizer."""

import itertools
import math
from typing import Any

from .._utils.arrays import Array, Point, Vector
from .._utils.linalg import norm
from ..manifolds import Sphere
from ..objectives import Problem
from ..solver.solve import iterate
from ..steps import RSGM, Geometric, SpaceDilation
from .quotient import read

_LOCAL = SpaceDilation(first_stride=0.03)


class Shell(Problem):
    """The RRC quotient at distance `radius`, as a problem on the sphere of directions.

    The quotient is nearly the slope of the cost on the way out from the minimizer, and the
    subgradient of that slope is known. Every point that is tried counts toward `alpha` and `xi`.
    """

    def __init__(self, problem: Problem, minimizer: Point, radius: float, curved: bool) -> None:
        self.problem, self.minimizer, self.radius, self.curved = problem, minimizer, radius, curved
        self.alpha, self.xi, self.n_evals = math.inf, 0.0, 0
        self.worst_point: Point = None
        self.coordinates = problem.manifold.coordinates(minimizer)
        self._length = radius
        probe = problem.manifold.random_tangent_vector(minimizer, rng=0)
        self._has_orbit = norm(self._across_orbit(probe)) < 1 - 1e-5
        super().__init__(Sphere(math.prod(problem.manifold.blocks)))

    def tangent(self, vector: Array) -> Array:
        """The part of a vector of coordinates that is tangent at the minimizer."""
        return self.coordinates.of_tangent(self.coordinates.to_tangent(vector))

    def visit(self, point: Point) -> tuple[float, Array, float]:
        """The quotient, the subgradient and the distance at `point`."""
        quotient, distance, G = read(self.problem, point, self.minimizer)
        self.n_evals += 1
        if 0 < distance <= self.radius:
            self.xi = max(self.xi, norm(G))
            if quotient < self.alpha:
                self.alpha, self.worst_point = quotient, point
        return quotient, self.tangent(G), distance

    def look(self, direction: Array) -> tuple[float, Array]:
        """The quotient and the subgradient just inside the shell, in that direction."""
        for _ in range(5):  # a tangent's length is not quite the distance that it leads to
            quotient, G, distance = self.visit(self._point(direction, self._length))
            if 0.995 * self.radius < distance <= self.radius:
                break
            factor = 0.999 * self.radius / max(distance, self.radius / 2)
            self._length = min(factor * self._length, 2 * self.radius)
        return (0.0 if math.isnan(quotient) else quotient), G

    def cost_and_gradient(self, direction: Array) -> tuple[float, Array]:
        quotient, G = self.look(direction)
        if self.curved:  # take the slope over the outer third of the way, not all of it
            G = 3 * G - 2 * self.visit(self._point(direction, self._length * 2 / 3))[1]
        return quotient, G

    def drift(self, direction: Array, n_steps: int) -> Array:
        """Plain subgradient steps. Unlike dilation, they are drawn to the widest valley."""
        step = RSGM(Geometric(0.5, 0.01 ** (1 / n_steps)))
        return self.descend(direction, n_steps, step)[1]

    def descend(self, direction: Array, n_steps: int, step: Any = _LOCAL) -> tuple[float, Array]:
        """Minimize from `direction`: the least quotient found, and its direction."""
        best = math.inf, direction
        for current in itertools.islice(iterate(self, step, direction), n_steps):
            if current.cost < best[0]:
                best = current.cost, current.point
            if current.change < 1e-10:
                break
        return best

    def polish(self, direction: Array, n_steps: int) -> Array:
        """Descend afresh with long strides while that helps: narrow valleys stall one descent."""
        least = self.look(direction)[0]
        for _ in range(6):
            before, (least, direction) = least, self.descend(direction, n_steps, SpaceDilation())
            if not 0 < least < 0.98 * before:
                break
        return direction

    def ascend(self, direction: Array, n_steps: int) -> None:
        """Look for long subgradients, by turning toward the last one."""
        for _ in range(n_steps):
            G = self.look(direction)[1]
            if not norm(G):
                return
            direction = G / norm(G)

    def _point(self, direction: Array, length: float) -> Point:
        manifold, tangent = self.problem.manifold, self.coordinates.to_tangent(direction)
        size = norm(self.coordinates.of_tangent(tangent))
        if self._has_orbit and size:
            tangent = self.coordinates.to_tangent(self._across_orbit(tangent / size))
            size = norm(self.coordinates.of_tangent(tangent))
        # A retraction cannot turn by more than a right angle.
        move = (
            manifold.exp if length > 0.5 and manifold.max_step < math.inf else manifold.retraction
        )
        return move(self.minimizer, tangent * (length / (size or 1.0)))

    def _across_orbit(self, tangent: Vector) -> Array:
        """The coordinates of a unit tangent, less the part that a continuous symmetry undoes."""
        problem = self.problem
        step = 1e-6 * problem.manifold.unit(self.minimizer)
        nearby = problem.manifold.retraction(self.minimizer, step * tangent)
        return self.coordinates.toward(problem.align(nearby, self.minimizer)) / step
