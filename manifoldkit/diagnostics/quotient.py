"""The quantity that the Riemannian regularity condition (RRC) bounds from below."""

import math
from typing import Any, NamedTuple

from .._utils.arrays import Array, Point
from .._utils.linalg import norm
from ..objectives import Problem, as_problem


class Reading(NamedTuple):
    """What one subgradient says about the RRC. It is given in the coordinates at its point."""

    quotient: float
    distance: float
    subgradient: Array


def read(problem: Problem, B: Point, minimizer: Point) -> Reading:
    """`rrc_quotient` for checked points, with the values that it is made of."""
    coordinates = problem.manifold.coordinates(B)
    G = coordinates.of_tangent(problem.subgradient(B))
    way = coordinates.toward(problem.align(minimizer, B))
    distance = norm(way)
    return Reading(float(way @ -G) / distance if distance else math.nan, distance, G)


def rrc_quotient(problem: Any, point: Point, minimizer: Point) -> float:
    """⟨P(B) − B, −G(B)⟩ / dist(B, B*): how strongly the step at B pulls toward the minimizer.

    P(B) is the copy of the minimizer B* nearest to B, and G(B) the Riemannian subgradient. The
    (α, ε)-RRC says that this is at least α within distance ε. At B* itself it is NaN.

    On a manifold with its own metric, log(B, P(B)) stands for P(B) − B, and the inner product and
    the distance are the metric's.
    """
    problem = as_problem(problem)
    check = problem.manifold.check_point
    return read(problem, check(point), check(minimizer, "minimizer")).quotient
