"""pymanopt's problems, with any of its backends."""

from functools import partial
from typing import Any

import pymanopt

from .._utils.arrays import Parts, Point, Vector
from .problem import Problem


def as_problem(problem: Any) -> Problem:
    """Return `problem`, converted if it is a `pymanopt.Problem`."""
    if isinstance(problem, Problem):
        return problem
    if not isinstance(problem, pymanopt.Problem):
        raise TypeError(f"Expected mk.Problem(manifold, cost), got {type(problem).__name__}.")
    cost = partial(_call, problem, "cost")
    # pymanopt derives the gradient that is missing on first use, so ask what the user gave.
    if problem._riemannian_gradient is None or problem._euclidean_gradient is not None:
        return Problem(problem.manifold, cost, partial(_call, problem, "euclidean_gradient"))
    return Problem(problem.manifold, cost, riemannian_gradient=partial(_gradient, problem))


def _call(problem: pymanopt.Problem, name: str, point: Point) -> Any:
    return getattr(problem, name)(point)


def _gradient(problem: pymanopt.Problem, point: Point) -> Vector:
    return _embedded(problem.manifold, point, problem.riemannian_gradient(point))


def _embedded(manifold: Any, point: Point, tangent_vector: Any) -> Vector:
    """pymanopt's tangent vector as the arrays that stand for it here."""
    if isinstance(manifold, pymanopt.manifolds.Product):
        return Parts(map(_embedded, manifold.manifolds, point, tangent_vector))
    ambient = manifold.embedding(point, tangent_vector)
    if isinstance(manifold, pymanopt.manifolds.FixedRankEmbedded):
        return ambient[0] @ ambient[1] @ ambient[2].T
    return ambient
