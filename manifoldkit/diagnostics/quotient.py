"""The quantity that the Riemannian regularity condition (RRC) bounds from below."""

import math
from typing import Any, NamedTuple

from .._utils.arrays import Point, Vector, flatten
from .._utils.linalg import norm
from ..objectives.problem import Problem, as_problem


class Reading(NamedTuple):
    """What one subgradient says about the RRC."""

    quotient: float
    distance: float
    subgradient: Vector


def read(problem: Problem, B: Point, minimizer: Point) -> Reading:
    """`rrc_quotient` for checked points, with the values that it is made of."""
    G, embed = problem.subgradient(B), problem.manifold.embed
    away = flatten(embed(B)) - flatten(embed(problem.align(minimizer, B)))
    distance = norm(away)
    return Reading(float(away @ flatten(G)) / distance if distance else math.nan, distance, G)


def rrc_quotient(problem: Any, point: Point, minimizer: Point) -> float:
    """⟨P(B) − B, −G(B)⟩ / dist(B, B*): how strongly the step at B pulls toward the minimizer.

    P(B) is the copy of the minimizer B* nearest to B, and G(B) the Riemannian subgradient. The
    (α, ε)-RRC says that this is at least α within distance ε. At B* itself it is NaN.
    """
    problem = as_problem(problem)
    check = problem.manifold.check_point
    return read(problem, check(point), check(minimizer, "minimizer")).quotient
