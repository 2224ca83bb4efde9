"""Is this point stationary? The test behind `result.converged`.

At a kink no single subgradient is small, so its norm is no test. A point is stationary if zero
lies in the convex hull of the subgradients near it (Goldstein, 1977). We look for the shortest
vector v of that hull, and always probe along −v, where a missing subgradient must be.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from .._utils.arrays import Array, Point, Vector
from .._utils.inputs import check_positive
from .._utils.linalg import norm
from .._utils.report import Report
from ..manifolds import Manifold
from ..objectives import Verdict, as_problem
from ..objectives.derivatives import OUT_OF_DOMAIN
from ..objectives.scales import variable_scales
from .hull import Hull

RADIUS, TOLERANCE = 1e-7, 1e-6
_SEED = 0x5EED  # fixed, so that the same point always gets the same verdict
_MAX_PROBES = 5000


@dataclass(frozen=True, repr=False, eq=False)
class Stationarity(Report):
    """The outcome of `check_stationarity`; true if the point is stationary.

    Attributes
    ----------
    stationary
        Whether `measure` is within the tolerance.
    measure
        The length of the shortest vector found in the hull, relative to a typical subgradient.
    radius
        How far from the point the subgradients were taken.
    direction
        Minus that shortest vector: the way down, if the point is not stationary.
    n_evals
        The subgradients used.
    flat
        Whether all of them were zero.
    """

    stationary: bool
    measure: float
    radius: float
    direction: Vector
    n_evals: int
    flat: bool = False

    def __bool__(self) -> bool:
        return self.stationary

    @property
    def evidence(self) -> str:
        """The finding, in a sentence."""
        verb = "cancel to" if self.stationary else "leave"
        return f"Subgradients within {self.radius:.1g} {verb} {self.measure:.1g} of their size."

    @property
    def verdict(self) -> Verdict:
        """The same as `Problem.certify` returns it."""
        return Verdict(self.stationary, self.evidence, self.n_evals)

    def _summary(self) -> tuple[str, Mapping[str, object], str]:
        values = {"measure": self.measure, "radius": self.radius, "evaluations": self.n_evals}
        return "Stationary" if self else "Not stationary", values, self.evidence


def check_stationarity(
    problem: Any, point: Point, *, radius: float = RADIUS, tol: float = TOLERANCE
) -> Stationarity:
    """Test whether the subgradients near `point` cancel. This is not global optimality.

    Parameters
    ----------
    problem, point
        What to test, and where.
    radius
        How far from `point` to look, in multiples of `manifold.unit(point)`. Variables that act
        far more strongly than the others are moved less.
    tol
        How well the subgradients must cancel. A wrong point in a valley of condition number κ
        reaches about 1/κ, so keep this small.
    """
    problem = as_problem(problem)
    if problem.constraints:
        raise ValueError(
            "check_stationarity does not know about constraints. `solve(problem, x0=point)` finds "
            "their multipliers, and tests the optimality conditions."
        )
    point = problem.manifold.check_point(point)
    radius, tol = check_positive(radius, "radius"), check_positive(tol, "tol")
    return search_hull(problem.manifold, problem.subgradient, point, radius, tol)


def search_hull(
    manifold: Manifold, field: Callable[[Point], Vector], point: Point, radius: float, tol: float
) -> Stationarity:
    """`check_stationarity` for any field of tangent vectors in place of the subgradient."""
    radius, frame = radius * manifold.unit(point), manifold.coordinates(point)
    if manifold.dim == 0:
        return Stationarity(True, 0.0, radius, manifold.zero_vector(point), 0)

    def at(nearby: Point) -> Array:
        return frame.of_tangent(manifold.transport(nearby, point, field(nearby)))

    found, n_evals = variable_scales(manifold, lambda x: SimpleNamespace(gradient=at(x)), point)
    scales = 1.0 if found is None else found

    def probe(direction: Array, distance: float) -> Array:
        move = frame.to_tangent(direction * (scales * distance / norm(direction)))
        return scales * at(manifold.retraction(point, move))

    # Start beside the point, not on it: on a kink, autograd need not give a true subgradient.
    aside = frame.of_tangent(manifold.random_tangent_vector(point, rng=_SEED))
    hull, scale, n_evals = Hull(probe(aside, radius)), 0.0, n_evals + 2
    # At a smooth minimum all these gradients vanish, so take a scale from further out.
    with suppress(*OUT_OF_DOMAIN), np.errstate(all="ignore"):
        scale = norm(probe(aside, min(1e4 * radius, 0.1 * manifold.unit(point))))

    while n_evals < min(100 + 6 * manifold.dim, _MAX_PROBES):
        shortest = hull.shortest
        if norm(shortest) <= tol * max(hull.typical_length, scale):
            break
        subgradient = probe(-shortest, radius)
        n_evals += 1
        descends = subgradient @ (shortest / norm(shortest)) > 0.9 * norm(shortest)
        if descends or not hull.add(subgradient):
            break
    scale = max(hull.typical_length, scale)
    measure, direction = norm(hull.shortest) / (scale or 1.0), -scales * hull.shortest
    return Stationarity(
        measure <= tol, measure, radius, frame.to_tangent(direction), n_evals, flat=not scale
    )
