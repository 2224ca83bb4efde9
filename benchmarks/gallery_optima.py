"""The time that multistart takes to reach published packings, beside SciPy's SLSQP."""

import itertools
from functools import partial

import numpy as np
import scipy.optimize

import manifoldkit as mk

from .gallery_harness import script
from .harness import timed

ENOUGH_HITS = 20


def slsqp(start):
    """Minimize t over unit rows xᵢ with ⟨xᵢ, xⱼ⟩ ≤ t, or |⟨xᵢ, xⱼ⟩|² ≤ t. Derivatives are exact."""
    n, is_complex = len(start), np.iscomplexobj(start)
    (i, j), pairs = np.triu_indices(n, 1), np.arange(n * (n - 1) // 2)

    def rows(z):
        return z[1:].view(start.dtype).reshape(start.shape)

    def slack(z):
        products = (rows(z) @ rows(z).conj().T)[i, j]
        return z[0] - (abs(products) ** 2 if is_complex else products)

    def slack_jacobian(z):
        X, J = rows(z), np.zeros((len(pairs), *start.shape), start.dtype)
        factor = 2 * (X @ X.conj().T)[i, j, None] if is_complex else 1.0
        J[pairs, i], J[pairs, j] = -factor * X[j], -np.conj(factor) * X[i]
        return np.c_[np.ones(len(pairs)), J.reshape(len(pairs), -1).view(float)]

    def excess_length(z):
        return (abs(rows(z)) ** 2).sum(axis=1) - 1

    def length_jacobian(z):
        return np.c_[np.zeros(n), (2 * np.eye(n)[..., None] * rows(z)).reshape(n, -1).view(float)]

    z = np.r_[0, start.ravel().view(float)]
    z[0], along_t = -slack(z).min(), np.eye(len(z))[0]
    found = scipy.optimize.minimize(
        lambda z: (z[0], along_t),
        z,
        jac=True,
        method="SLSQP",
        constraints=[
            {"type": "ineq", "fun": slack, "jac": slack_jacobian},
            {"type": "eq", "fun": excess_length, "jac": length_jacobian},
        ],
        options={"maxiter": 1000, "ftol": 1e-11},
    )
    return rows(found.x) / np.linalg.norm(rows(found.x), axis=1, keepdims=True)


def ours(problem, start):
    return mk.solve(problem, x0=start, warn=False).point


def multistart(method, problem, score, published, seconds):
    """The seconds spent, and the relative distance from `published` that each start ends at."""
    spent, gaps = 0.0, []
    for seed in itertools.count(1000):
        took, point = timed(partial(method, problem.initial_point(seed)), 1)
        spent += took
        gaps.append(abs(score(problem.cost(point)) / published - 1))
        hits = np.count_nonzero(np.less(gaps, 5e-8))
        if spent > seconds or hits == ENOUGH_HITS:
            return spent, hits, gaps


def race(name, problem, score, published, seconds):
    row, to_optimum = {"Problem": name}, []
    for who, method in {"ours": partial(ours, problem), "SLSQP": slsqp}.items():
        spent, hits, gaps = multistart(method, problem, score, published, seconds)
        to_optimum.append(spent / hits if hits else np.inf)
        row[f"{who}: hits"] = f"{hits} of {len(gaps)}"
        row[f"{who}: ms a start"] = round(1e3 * spent / len(gaps))
        row[f"{who}: s a hit"] = to_optimum[-1] if hits else f"none; {min(gaps):.0e} away"
    return row | {
        "Time over ours": to_optimum[1] / to_optimum[0] if max(to_optimum) < np.inf else ""
    }


def degrees(cosine):
    return np.degrees(np.arccos(cosine))


def rows():
    tammes, lines = script("tammes"), script("line_packing")
    for n, angle in tammes.BEST_KNOWN_DEGREES.items():
        yield race(f"Tammes, N = {n}", tammes.make_problem(n), degrees, angle, 60 if n > 24 else 10)
    for (d, n), coherence in lines.BEST_KNOWN.items():
        yield race(f"{n} lines in C^{d}", lines.make_problem(d, n), float, coherence, 5)
