"""Measurements that expose a mistake in a cost, and the quick round of them before a solve."""

import math

import numpy as np

from .._utils.arrays import Point, Seed, Vector
from .problem import Problem

SLOPE_TOLERANCE = 1e-2
INVARIANCE_TOLERANCE = 1e-6

WRONG_SUBGRADIENT = (
    "If you wrote the subgradient, check its sign and factors. If it is autograd's, avoid "
    "np.linalg.norm(..., keepdims=True), whose gradient is wrong, and branches on the point: "
    "use mk.atoms."
)
NOT_INVARIANT = (
    "On Grassmann, B and BQ are one point, so f(BQ) must equal f(B) for orthogonal Q. If the "
    "columns themselves matter, use Stiefel (or Sphere, for one column)."
)


class Sample:
    """The cost and its subgradient at a point, to be compared with costs elsewhere."""

    def __init__(self, problem: Problem, point: Point) -> None:
        self.problem, self.point, self.n_evals = problem, point, 1
        self.cost, self.subgradient = problem.evaluate(point)
        self.size = problem.manifold.norm(point, self.subgradient)
        self.unit = problem.manifold.unit(point)

    def invariance_error(self, twin: Point) -> float:
        """How much the cost differs at another array for the same point, relative to its scale."""
        gap = max(abs(self._cost_at(twin) - self.cost) - 1e-13 * abs(self.cost), 0.0)
        return gap / (max(self.size * self.unit, 1e-3 * abs(self.cost)) or 1.0)

    def slope_error(self, rng: Seed, room: float = 1e-2) -> float:
        """The subgradient's relative error against central differences, along it and at random.

        The point should be about `room` away from the kinks.
        """
        directions = [self.problem.manifold.random_tangent_vector(self.point, rng)]
        if self.size > 0:
            directions.append(self.subgradient / self.size)
        return max(self._error_along(direction, room) for direction in directions)

    def _error_along(self, direction: Vector, room: float) -> float:
        """A difference may straddle a kink or drown in rounding, so the best of several counts."""
        manifold, best = self.problem.manifold, math.inf
        claimed = manifold.inner_product(self.point, self.subgradient, direction)
        for step in (steps := room * self.unit * np.array([1e-4, 1e-6, 1e-2, 1e-1])):
            ahead = self._cost_at(manifold.retraction(self.point, step * direction))
            behind = self._cost_at(manifold.retraction(self.point, -step * direction))
            measured, noise = (ahead - behind) / (2 * step), 1e-15 * abs(self.cost) / step
            scale = max(abs(measured), abs(claimed), self.size / math.sqrt(manifold.dim or 1))
            if noise > 1e-3 * scale and step < steps[-1]:
                continue  # rounding would hide an error; a longer step follows
            best = min(best, max(abs(measured - claimed) - noise, 0.0) / (scale or 1.0))
            if best < SLOPE_TOLERANCE / 10:
                break
        return best

    def _cost_at(self, point: Point) -> float:
        self.n_evals += 1
        return self.problem.cost(point)


def catch_mistakes(problem: Problem, start: Point) -> int:
    """Raise `ValueError` if the cost or its subgradient is wrong; return the evaluations used."""
    manifold, rng = problem.manifold, np.random.default_rng(0xC0DE)
    n_evals, error = 0, 0.0
    with np.errstate(all="ignore"):
        for _ in range(2 if manifold.dim else 0):  # accuse only after a second opinion
            aside = 1e-2 * manifold.unit(start) * manifold.random_tangent_vector(start, rng)
            nearby = manifold.retraction(start, aside)
            if not math.isfinite(problem.cost(nearby)):
                return n_evals + 1  # at the edge of the cost's domain nothing can be measured
            sample = Sample(problem, nearby)
            gap = sample.invariance_error(manifold.random_equivalent(nearby, rng))
            if gap > INVARIANCE_TOLERANCE:
                raise ValueError(
                    f"The cost is not rotation invariant: a change of basis moved it by "
                    f"{gap:.2g} of its scale. {NOT_INVARIANT}"
                )
            error = sample.slope_error(rng)
            n_evals += 1 + sample.n_evals
            if not error > SLOPE_TOLERANCE:
                break
    if error > SLOPE_TOLERANCE:
        raise ValueError(
            f"The subgradient is wrong: it is {error:.0%} off the cost's finite differences. "
            + WRONG_SUBGRADIENT
        )
    return n_evals
