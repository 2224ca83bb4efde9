"""Checks of a user's subgradient, cost and manifold."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils.arrays import Point, Seed, Vector
from .._utils.report import Report
from ..manifolds import Grassmann, Manifold, Sphere, Stiefel, axioms
from ..manifolds.foreign import adapt
from ..objectives import Problem, as_problem, mistakes
from ..solver.solve import solve
from ..solver.stationarity import search_hull
from ..steps import RSGM


@dataclass(frozen=True, repr=False)
class Check(Report):
    """The outcome of a check; true if it passed.

    Attributes
    ----------
    subject
        What was checked.
    errors
        The worst relative error of each test.
    tolerance
        The error up to which a test passes.
    advice
        What to do if one does not.
    """

    subject: str
    errors: Mapping[str, float]
    tolerance: float
    advice: str

    @property
    def failures(self) -> list[str]:
        """The tests that failed."""
        return [name for name, error in self.errors.items() if not error <= self.tolerance]

    @property
    def passed(self) -> bool:
        """Whether every test passed."""
        return not self.failures

    def __bool__(self) -> bool:
        return self.passed

    def _summary(self) -> tuple[str, Mapping[str, object], str]:
        values = {
            name: f"{'FAILED' if name in self.failures else 'ok'} (error {error:.1g})"
            for name, error in self.errors.items()
        }
        return (
            f"{self.subject}: {'passed' if self else 'failed'}",
            values,
            "" if self else self.advice,
        )


def check_subgradient(problem: Any, point: Point = None, rng: Seed = None) -> Check:
    """Compare the subgradient with finite differences, far from the kinks and near them.

    On a kink there is no derivative to compare with. There, the subgradient must lie in the convex
    hull of the gradients around it.

    Parameters
    ----------
    point
        A point on a kink, such as a known solution. By default a short solve looks for one.
    """
    problem, generator = as_problem(problem), np.random.default_rng(rng)
    manifold = problem.manifold
    if point is not None:
        point = manifold.check_point(point)

    def slope_error(x: Point, room: float) -> float:
        aside = room * manifold.unit(x) * manifold.random_tangent_vector(x, generator)
        return mistakes.CostSample(problem, manifold.retraction(x, aside)).slope_error(
            generator, room
        )

    errors, advice = {}, mistakes.WRONG_SUBGRADIENT
    try:
        with np.errstate(all="ignore"):
            starts = [manifold.random_point(generator) for _ in range(5)]
            errors["at random points"] = max(slope_error(x, 1e-2) for x in starts)
            if point is None:
                point = solve(problem, RSGM(), starts[0], max_iter=400, verify=False).point
            errors["near the kinks"] = max(slope_error(point, room) for room in (1e-2, 1e-3, 1e-4))
            errors["on the kinks"] = _distance_from_hull(problem, point)
    except ValueError as error:
        errors["finite, and of the right shape"], advice = math.inf, str(error)
    return Check("Subgradient", errors, mistakes.SLOPE_TOLERANCE, advice)


def check_invariance(problem: Any, rng: Seed = None) -> Check:
    """Test whether f(BQ) = f(B) for orthogonal Q, as a cost on Grassmann must.

    On Stiefel and Sphere, a pass means that the problem could be posed on Grassmann.
    """
    problem, generator = as_problem(problem), np.random.default_rng(rng)
    manifold, errors = problem.manifold, []
    for _ in range(5):
        point = manifold.random_point(generator)
        if isinstance(manifold, Sphere | Stiefel):
            basis = point.reshape(manifold.n, -1)
            spans = Grassmann(*basis.shape, complex=manifold.dtype is complex)
            twin = spans.random_equivalent(basis, generator).reshape(point.shape)
        else:
            twin = manifold.random_equivalent(point, generator)
        errors.append(mistakes.CostSample(problem, point).invariance_error(twin))
    tolerance, advice = mistakes.INVARIANCE_TOLERANCE, mistakes.NOT_INVARIANT
    return Check("Rotation invariance", {"f(BQ) = f(B)": max(errors)}, tolerance, advice)


def check_manifold(manifold: Any, rng: Seed = None) -> Check:
    """Test the axioms that the steps rely on, for a subclass of ours or of pymanopt's manifold."""
    generator = np.random.default_rng(rng)
    subject = manifold if isinstance(manifold, Manifold) else adapt(manifold)
    rounds = [axioms.axiom_defects(subject, generator) for _ in range(3)]
    errors = {name: float(np.max([each.get(name, 0) for each in rounds])) for name in rounds[0]}
    advice = (
        "`projection` must be the orthogonal projection onto the tangent space, a retraction "
        "must agree with point + tangent to first order, and `log` must undo `exp`."
    )
    return Check(f"Axioms of {manifold}", errors, axioms.TOLERANCE, advice)


def _distance_from_hull(problem: Problem, point: Point) -> float:
    """g is a subgradient of f at a point exactly if f − ⟨g, ·⟩ is stationary there."""
    manifold, g = problem.manifold, problem.subgradient(point)

    def tilted(x: Point) -> Vector:
        return problem.subgradient(x) - manifold.transport(point, x, g)

    check = search_hull(manifold, tilted, point, radius=1e-7, tol=1e-3)
    gap, size = manifold.norm(point, check.direction), manifold.norm(point, g)
    return min(check.measure, gap / size) if size else check.measure
