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
    start = problem.manifold.random_point(rng)
    cost, G = problem.evaluate(start)

    def step_from(current: Any, optimum: float) -> Any:
        moved = answer(optimum=optimum).update(problem, current, 0)
        require(isinstance(moved, mk.Iterate), "`update` must return an mk.Iterate.")
        return moved

    def iterate_at(point: Any) -> Any:
        return answer(optimum=0.0).init(problem, point)

    far = step_from(iterate_at(start), 10.0)
    hint = "The point left the manifold. Use problem.manifold.retraction."
    expect(far.point.T @ far.point, np.eye(2), hint)

    # All retractions agree on a short step, and so do all ways to measure its length.
    near, size = step_from(iterate_at(start), cost - 1e-3), np.linalg.norm(G)
    mistakes = {"Divide by the square of ‖G‖.": -1e-3 * G / size}
    hint = "Retract −μG, with μ = (f − f*)/‖G‖²."
    expect(near.point - start, -1e-3 * G / size**2, hint, mistakes, rtol=1e-2)
    hint = "`change` must be the length μ‖G‖ of the step: `solve` stops when it is tiny."
    expect(near.change, 1e-3 / size, hint, rtol=1e-2)

    expect(far.cost, problem.cost(far.point), "`cost` must be the cost at the new point.")
    hint = "The second step goes wrong. `state` must be the subgradient at the new point."
    expect(step_from(far, 10.0).point, step_from(iterate_at(far.point), 10.0).point, hint)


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
