"""Measurements that expose a mistake in a cost, and the quick round of them before a solve."""

import math

import autograd.numpy as anp
import numpy as np

from .. import atoms
from .._utils.arrays import Point, Seed, Vector, flatten
from .derivatives import OUT_OF_DOMAIN, record
from .problem import Problem
from .pullbacks import RULES
from .tape import Operation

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

_SOUND = {None, *RULES, anp.divide, anp.true_divide, anp.abs, anp.absolute, anp.exp, anp.log}
_OURS = {"manifoldkit.atoms", "manifoldkit.manifolds.fused"}


class CostSample:
    """The cost and its subgradient at a point, to be compared with costs elsewhere."""

    def __init__(self, problem: Problem, point: Point) -> None:
        self.problem, self.point, self.n_evals = problem, point, 1
        self.cost, self.subgradient = problem.evaluate(point)
        self.size = problem.manifold.norm(point, self.subgradient)
        self.unit = problem.manifold.unit(point)
        # A cost that was computed in single precision has that many digits, in any container.
        self.precision = 1e-6 if self.cost and self.cost == _rounded(self.cost) else 1e-15

    def invariance_error(self, twin: Point) -> float:
        """How much the cost differs at another array for the same point, relative to its scale."""
        gap = max(abs(self._cost_at(twin) - self.cost) - 100 * self.precision * abs(self.cost), 0.0)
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
        size = abs(self.cost) + (self.precision > 1e-15) * self.size * self.unit
        claimed = manifold.inner_product(self.point, self.subgradient, direction)
        for step in (steps := room * self.unit * np.array([1e-4, 1e-6, 1e-2, 1e-1])):
            ends = [manifold.retraction(self.point, t * direction) for t in (step, -step)]
            ahead, behind = map(self._cost_at, ends)
            measured, noise = (ahead - behind) / (2 * step), self.precision * size / step
            scale = max(abs(measured), abs(claimed), self.size / math.sqrt(manifold.dim or 1))
            if noise > 1e-3 * scale and step < steps[-1]:
                continue  # rounding would hide an error; a longer step follows
            slopes = [claimed]
            if self.precision > 1e-15:  # so long a step crosses kinks, and measures a mean slope
                slopes += [self._slope_at(end, direction) for end in ends]
            gap = max(min(slopes) - measured, measured - max(slopes))
            best = min(best, max(gap - noise, 0.0) / (scale or 1.0))
            if best < SLOPE_TOLERANCE / 10:
                break
        return best

    def _cost_at(self, point: Point) -> float:
        self.n_evals += 1
        return self.problem.cost(point)

    def _slope_at(self, point: Point, direction: Vector) -> float:
        self.n_evals += 1
        manifold = self.problem.manifold
        onward = manifold.transport(self.point, point, direction)
        return manifold.inner_product(point, self.problem.subgradient(point), onward)


def catch_mistakes(problem: Problem, start: Point) -> int:
    """Raise `ValueError` if the cost or its subgradient is wrong; return the evaluations used."""
    manifold, rng = problem.manifold, np.random.default_rng(0xC0DE)
    n_evals, error, doubted = 0, 0.0, True
    with np.errstate(all="ignore"):
        if cost := problem.readable_cost:
            n_evals, doubted = 1, any(map(_may_be_wrong, record(cost, start).operations))
        twin = manifold.random_equivalent(start, rng)
        is_quotient = flatten(twin) != flatten(start)
        _check_constraints(problem, start, twin)
        for _ in range(2 if manifold.dim and (doubted or is_quotient.any()) else 0):
            aside = 1e-2 * manifold.unit(start) * manifold.random_tangent_vector(start, rng)
            nearby = manifold.retraction(start, aside)
            try:
                sample = CostSample(problem, nearby)
            except OUT_OF_DOMAIN:  # at the edge of the cost's domain nothing can be measured
                return n_evals + 1
            gap = sample.invariance_error(manifold.random_equivalent(nearby, rng))
            if gap > INVARIANCE_TOLERANCE:
                raise ValueError(
                    f"The cost is not rotation invariant: a change of basis moved it by "
                    f"{gap:.2g} of its scale. {NOT_INVARIANT}"
                )
            error = sample.slope_error(rng) if doubted else 0.0
            n_evals += sample.n_evals
            if not error > SLOPE_TOLERANCE:  # accuse only after a second opinion
                break
    if error > SLOPE_TOLERANCE:
        raise ValueError(
            f"The subgradient is wrong: it is {error:.0%} off the cost's finite differences. "
            + WRONG_SUBGRADIENT
        )
    return n_evals


def _check_constraints(problem: Problem, start: Point, twin: Point) -> None:
    """`twin` is another array for the same point."""
    for number, constraint in enumerate(problem.constraints):
        if not np.isfinite(values := constraint.values(start)).all():
            raise ValueError(
                f"Constraint {number} is NaN or infinite at the start. It need not hold there, "
                "but must be defined: pass another x0."
            )
        if twin is not start:
            aside = 0.1 * problem.manifold.random_tangent_vector(start, rng=0)
            moved = constraint.values(problem.manifold.retraction(start, aside)) - values
            size = np.abs(values).sum() + np.abs(moved).sum()
            if np.abs(constraint.values(twin) - values).sum() > INVARIANCE_TOLERANCE * size:
                raise ValueError(f"Constraint {number} depends on the basis. {NOT_INVARIANT}")


def _may_be_wrong(operation: Operation) -> bool:
    """Whether its derivative is the user's own, or one that autograd is known to get wrong."""
    if operation.function is atoms.apply:
        project = operation.atom.project
        return not getattr(project, "func", project).__module__.startswith("manifoldkit.")
    return operation.function not in _SOUND and operation.function.__module__ not in _OURS


def _rounded(value: float) -> float:
    """`value` with the 24 bits of single precision, whatever its exponent."""
    fraction, exponent = math.frexp(value)
    return math.ldexp(float(np.float32(fraction)), exponent)
