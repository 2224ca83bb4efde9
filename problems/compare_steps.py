"""
Comparing your step with ours
=============================

Write a method in ten lines, and plot it beside ours against time and against evaluations.

A step is an object with ``init`` and ``update``. This one is the subgradient method with geometric
step lengths (Goffin, 1977). The problem is to minimize ‖Xb‖₁ over unit vectors b, as in Zhu and
others, "Dual principal component pursuit" (2018). The check is the planted normal of the hyperplane
that holds the inliers.

For a paper, write the figure with ``--save steps.pdf``. The lines differ in print without colour
too.
"""

import numpy as np
from _cli import run

import manifoldkit as mk
from manifoldkit import plotting


class MyStep:
    """Move against the subgradient, by a length that shrinks by a tenth each time."""

    def init(self, problem, point):
        cost, subgradient = problem.evaluate(point)
        return mk.Iterate(point, cost, change=np.nan, state=subgradient)

    def update(self, problem, current, k):
        length, G = 0.5 * 0.9**k, current.state
        point = problem.manifold.retraction(current.point, -length * G / np.linalg.norm(G))
        cost, subgradient = problem.evaluate(point)
        return mk.Iterate(point, cost, change=length, state=subgradient)


def make_instance(seed, n=30, n_inliers=1500, n_outliers=1500):
    """Unit samples, some of them in a hyperplane, and its normal."""
    rng = np.random.default_rng(seed)
    X, normal = rng.normal(size=(n_inliers + n_outliers, n)), mk.Sphere(n).random_point(rng)
    X[:n_inliers] -= np.outer(X[:n_inliers] @ normal, normal)
    return mk.Sphere(n).nearest(X), normal


def make_problem(X):
    sphere = mk.Sphere(X.shape[1])
    return mk.Problem(sphere, lambda b: mk.atoms.l1(X @ b), symmetry=mk.symmetries.sign)


def compare(problem, truth, seed):
    """The result of each step, from the same start."""
    steps = {
        "mine": MyStep(),
        "default": None,
        "RSGM": mk.RSGM(),
        "space dilation": mk.SpaceDilation(),
    }
    start, record = problem.initial_point(seed), {"error": lambda b: problem.distance(b, truth)}
    return {name: mk.solve(problem, step, start, record=record) for name, step in steps.items()}


def draw(seed):
    X, truth = make_instance(seed)
    results = compare(make_problem(X), truth, seed)
    for name, result in results.items():
        error, status = result.history["error"][-1], result.status.value
        print(f"{name:15} {status}, error {error:.0e}, {result.n_evals} evaluations")

    _, (left, right) = plotting.subplots(1, 2, sharey=True, figsize=(10, 4))
    plotting.convergence(results, x="seconds", ax=left).get_legend().remove()
    plotting.convergence(results, x="evaluations", ax=right).set_ylabel("")


if __name__ == "__main__":
    run(draw, __doc__)
