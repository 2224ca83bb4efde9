"""Lesson 8."""

from typing import Any

import numpy as np
from numpy.random import Generator

import manifoldkit as mk
from manifoldkit import diagnostics

from ..grading import call, exercise, expect, numbers_in, require
from .theory import l1_problem


@exercise("8.1")
def median_direction(answer: Any, rng: Generator) -> None:
    sphere = mk.Sphere(4)
    points = np.array([sphere.random_point(rng) for _ in range(9)])
    problem, x = call(answer, points), sphere.random_point(rng)
    require(isinstance(problem, mk.Problem), "Return mk.Problem(manifold, cost), unsolved.")
    require(str(problem.manifold) == str(sphere), f"For these points the manifold is {sphere}.")
    distances = [sphere.chordal_distance(x, point) for point in points]
    mistakes = {
        "Squared distances give the mean. Add up the distances.": np.sum(np.square(distances)),
        "That is one norm of all differences. Add up one norm a row.": np.linalg.norm(distances),
    }
    hint = "The cost is the sum of the lengths of the rows of points − x."
    expect(problem.cost(x), sum(distances), hint, mistakes)
    require(
        np.isfinite(problem.cost_and_gradient(points[0])[1]).all(),
        "The subgradient is NaN at a data point, where the median often lies. Use mk.atoms.l21.",
    )


@exercise("8.2")
def polyak_step(answer: Any, rng: Generator) -> None:
    problem = l1_problem(mk.Stiefel(5, 2), rng.standard_normal((20, 5)))
    step, reference = answer(optimum=10.0), mk.RSGM(mk.Polyak(10.0))
    start = problem.manifold.random_point(rng)
    first = step.init(problem, start)
    G, moved = first.state.copy(), step.update(problem, first, 0)
    require(isinstance(moved, mk.Iterate), "`update` must return an mk.Iterate.")
    right = reference.update(problem, reference.init(problem, start), 0)
    mu, retract = right.change / np.linalg.norm(G), problem.manifold.retraction
    mistakes = {
        "Divide by the square of ‖G‖.": retract(start, -right.change * G),
        "The point left the manifold. Use problem.manifold.retraction.": start - mu * G,
    }
    expect(moved.point, right.point, "Retract −μG, with μ = (f − f*)/‖G‖².", mistakes)
    expect(moved.cost, right.cost, "`cost` must be the cost at the new point.")
    hint = "`state` must be the subgradient at the new point: the next step uses it."
    expect(moved.state, right.state.subgradient, hint)
    hint = "`change` must be the length μ‖G‖ of the step: `solve` stops when it is tiny."
    expect(moved.change, right.change, hint)


@exercise("8.3")
def centred_sphere(answer: Any, rng: Generator) -> None:
    manifold, ambient = answer(5), rng.standard_normal(5) + 1
    x = numbers_in(call(manifold.nearest, ambient), (5,))
    require(abs(x.sum()) < 1e-9, "The entries of `nearest` do not add up to 0. Subtract the mean.")
    require(np.isclose(x @ x, 1), "`nearest` is not a unit vector. Centre first, then normalize.")
    v = numbers_in(call(manifold.projection, x, rng.standard_normal(5) + 1), (5,))
    require(abs(v @ x) < 1e-9, "A tangent vector must be orthogonal to the point.")
    require(abs(v.sum()) < 1e-9, "Two constraints give two normals: x and the vector of ones.")
    failures = diagnostics.check_manifold(manifold, rng).failures
    require(not failures, f"These axioms fail: {'; '.join(failures)}.")
