"""Medians of covariances beside pyriemann, in any units; hyperbolic medians; phase retrieval;
low-rank factors at any condition number.
"""

import warnings

import autograd.numpy as anp
import numpy as np
from pyriemann.geometry.median import median_riemann

import manifoldkit as mk

from .harness import table, timed

SEEDS = range(100, 110)


def covariances(n, seed, count=200):
    """Sample covariances of mixed sources, with condition number 1e4. A fifth have artefacts."""
    rng = np.random.default_rng(seed)
    mixing = mk.Stiefel(n, n).random_point(rng) * np.geomspace(1, 1e-2, n)
    sources = rng.normal(size=(count, n, 4 * n))
    sources[: count // 5] *= np.exp(rng.normal(size=(count // 5, n, 1)))
    return mixing @ sources @ sources.mT @ mixing.T / (4 * n)


def median(manifold, points, **options):
    problem = mk.Problem(manifold, lambda x: manifold.dist(x, points).sum())
    return timed(lambda: mk.solve(problem, **options), 1)


def reference(C):
    with warnings.catch_warnings(action="ignore"):
        return timed(lambda: median_riemann(C, tol=1e-11, maxiter=200), 1)


def summary(seconds, results, errors):
    return {
        "converged": f"{sum(result.converged for result in results)} of {len(results)}",
        "evaluations": int(np.median([result.n_evals for result in results])),
        "ms": 1e3 * np.median(seconds),
        "worst error": max(errors),
    }


def beside_pyriemann(n):
    spd, runs = mk.SPD(n), []
    for seed in SEEDS:
        C = covariances(n, seed)
        (theirs, answer), (ours, result) = reference(C), median(spd, C, rng=seed)
        runs.append((ours, result, spd.dist(result.point, answer), theirs))
    *ours, theirs = zip(*runs)
    return {"n": n, **summary(*ours), "pyriemann, ms": 1e3 * np.median(theirs)}


def in_units(name, variances):
    spd, runs = mk.SPD(len(variances)), []
    units = np.sqrt(np.outer(variances, variances))
    for seed in SEEDS:
        C = covariances(spd.n, seed)
        seconds, result = median(spd, C * units, rng=seed)
        runs.append((seconds, result, spd.dist(result.point / units, reference(C)[1])))
    return {"units": name, **summary(*zip(*runs))}


def hyperbolic(radius, n=5):
    """The same cloud at the origin and moved away from it has the same median."""
    space, origin, runs = mk.Hyperbolic(n), np.eye(n + 1)[0], []
    for seed in SEEDS:
        steps = np.random.default_rng(seed).normal(size=(200, n))
        centre = space.exp(origin, radius * space.random_tangent_vector(origin, seed))
        here, there = (space.coordinates(x) for x in (origin, centre))
        near, far = (space.exp(at.point, at.from_origin(steps)) for at in (here, there))
        seconds, result = median(space, far, rng=seed)
        expected = here.toward(median(space, near, x0=origin)[1].point)
        runs.append((seconds, result, np.linalg.norm(there.toward(result.point) - expected)))
    return {"distance from the origin": radius, **summary(*zip(*runs))}


def phase_retrieval(n):
    """8n moduli of complex Gaussian measurements, a tenth of them replaced by noise."""
    space, runs = mk.Euclidean(n, complex=True), []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        A = rng.normal(size=(8 * n, 2 * n)).view(complex)
        truth = mk.Sphere(n, complex=True).random_point(rng)
        y = np.where(rng.random(8 * n) < 0.1, 10 * rng.random(8 * n), abs(A @ truth))
        problem = mk.Problem(space, _misfit(A, y), symmetry=mk.symmetries.phase)
        seconds, result = timed(lambda problem=problem, rng=rng: mk.solve(problem, rng=rng), 1)
        runs.append((seconds, result, problem.distance(result.point, truth)))
    return {"n": n, **summary(*zip(*runs))}


def _misfit(A, y):
    return lambda x: mk.atoms.l1(anp.abs(A @ x) - y)


def low_rank(condition, rank, units=1.0, n=300):
    """‖UVᵀ − Y‖₁ for a Y of rank 5."""
    factors, runs = mk.LowRankFactors(n, n, rank), []
    for seed in SEEDS:
        left, right = mk.Stiefel(n, 5).random_point(seed, (2,))
        Y = units * n * (left * np.geomspace(1, 1 / condition, 5)) @ right.T
        problem = mk.Problem(factors, lambda U, V, Y=Y: mk.atoms.l1(U @ V.T - Y))
        seconds, result = timed(lambda problem=problem, rng=seed: mk.solve(problem, rng=rng), 1)
        U, V = result.point
        runs.append((seconds, result, np.linalg.norm(U @ V.T - Y) / np.linalg.norm(Y)))
    return {"condition number": condition, "rank": rank, "units": units, **summary(*zip(*runs))}


def run(shared):
    table("The median of 200 covariances", [beside_pyriemann(n) for n in (3, 8, 22, 64)])
    units = {f"{unit:g}": np.full(22, unit) for unit in (1, 1e6, 1e-10, 1e-26)}
    units["1e-26 to 1e6, mixed"] = np.random.default_rng(0).permutation(
        np.geomspace(1e-26, 1e6, 22)
    )
    table("The same with n = 22, in other units", [in_units(*each) for each in units.items()])
    table("The median of 200 hyperbolic points", [hyperbolic(radius) for radius in (0, 5, 10, 15)])
    table("Robust complex phase retrieval", [phase_retrieval(n) for n in (64, 256)])
    cases = [(1, 5), (20, 5), (1000, 5), (1, 10), (1000, 10), (1000, 5, 1e-8), (1000, 5, 1e8)]
    table("Low-rank factors", [low_rank(*case) for case in cases])
