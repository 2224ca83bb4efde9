"""
A template
==========

A problem to copy: the direction of a line through the origin, among outliers.

Replace the data, the manifold and the cost, and keep the rest.
"""

import numpy as np
from _cli import run

import manifoldkit as mk
from manifoldkit import plotting


def make_instance(seed):
    """Data with a known answer, so that the error can be measured."""
    rng = np.random.default_rng(seed)
    truth = mk.Sphere(3).random_point(rng)
    inliers, outliers = np.outer(rng.standard_normal(60), truth), rng.standard_normal((40, 3))
    return np.vstack([inliers, outliers]), truth


def make_problem(X):
    """The sum of the distances from the line. Costs use `@`, `mk.atoms` and `autograd.numpy`."""
    return mk.Problem(
        mk.Sphere(3),
        lambda u: mk.atoms.l21(X - (X @ u)[:, None] * u),
        symmetry=mk.symmetries.sign,  # u and −u are the same line
    )


def draw(seed):
    X, truth = make_instance(seed)
    problem = make_problem(X)
    print(mk.diagnostics.check_subgradient(problem, rng=seed))

    record = {"error": lambda u: problem.distance(u, truth), "point": lambda u: u}
    result = mk.solve(problem, record=record, rng=seed + 1)
    print(result)

    _, (left, right) = plotting.subplots(1, 2)
    plotting.sphere_path(problem, result, ax=left)
    plotting.convergence(result, ax=right)


if __name__ == "__main__":
    run(draw, __doc__)
