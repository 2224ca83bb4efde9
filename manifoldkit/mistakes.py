"""Measurements that expose a mistake in a cost, and the quick round of them before a solve."""

import math

import numpy as np

from .arrays import Point, Seed, Vector
from .problem import Problem, require_finite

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


def slope_error(problem: Problem, point: Point, rng: Seed, room: float = 1e-2) -> tuple[float, int]:
    """The subgradient's relative error against central differences, and the evaluations used.

    `point` should be about `room` away from the kinks. A difference may still straddle one, or
    drown in rounding, so several lengths are tried and the best counts.
    """
    manifold = problem.manifold
    cost, subgradient = problem.evaluate(point)
    size, unit = manifold.norm(point, subgradient), manifold.unit(point)
    directions: list[Vector] = [manifold.random_tangent_vector(point, rng)]
    if size > 0:
        directions.append(subgradient / size)
    worst, n_evals = 0.0, 1
    for direction in directions:
        claimed, best = manifold.inner_product(point, subgradient, direction), math.inf
        for step in (steps := room * unit * np.array([1e-4, 1e-6, 1e-2, 1e-1])):
            ahead = problem.cost(manifold.retraction(point, step * direction))
            behind = problem.cost(manifold.retraction(point, -step * direction))
            n_evals += 2
            measured, noise = (ahead - behind) / (2 * step), 1e-15 * abs(cost) / step
            scale = max(abs(measured), abs(claimed), size / math.sqrt(manifold.dim))
            if noise > 1e-3 * scale and step < steps[-1]:
                continue  # rounding would hide an error; a longer step follows
            best = min(best, max(abs(measured - claimed) - noise, 0.0) / (scale or 1.0))
            if best < SLOPE_TOLERANCE / 10:
                break
        worst = max(worst, best)
    return worst, n_evals


def invariance_error(problem: Problem, point: Point, twin: Point) -> float:
    """How much the cost differs at two arrays that stand for one point, relative to its scale."""
    cost, subgradient = problem.evaluate(point)
    slope = problem.manifold.norm(point, subgradient) * problem.manifold.unit(point)
    gap = max(abs(problem.cost(twin) - cost) - 1e-13 * abs(cost), 0.0)
    return gap / (max(slope, 1e-3 * abs(cost)) or 1.0)


def catch_mistakes(problem: Problem, start: Point) -> int:
    """Raise `ValueError` if the cost or its subgradient is wrong; return the evaluations used."""
    manifold, rng = problem.manifold, np.random.default_rng(0xC0DE)
    with np.errstate(all="ignore"):
        require_finite(*problem.cost_and_gradient(start))
        n_evals, error = 1, 0.0
        for _ in range(2 if manifold.dim else 0):  # accuse only after a second opinion
            aside = 1e-2 * manifold.unit(start) * manifold.random_tangent_vector(start, rng)
            nearby = manifold.retraction(start, aside)
            if not math.isfinite(problem.cost(nearby)):
                return n_evals + 1  # at the edge of the cost's domain nothing can be measured
            twin = manifold.random_equivalent(nearby, rng)
            if (gap := invariance_error(problem, nearby, twin)) > INVARIANCE_TOLERANCE:
                raise ValueError(
                    f"The cost is not rotation invariant: a change of basis moved it by "
                    f"{gap:.2g} of its scale. {NOT_INVARIANT}"
                )
            error, used = slope_error(problem, nearby, rng)
            n_evals += 3 + used
            if not error > SLOPE_TOLERANCE:
                return n_evals
    if error > SLOPE_TOLERANCE:
        raise ValueError(
            f"The subgradient is wrong: it is {error:.0%} off the cost's finite differences. "
            + WRONG_SUBGRADIENT
        )
    return n_evals
