"""Robust subspace recovery: success rates, time beside pymanopt, scaling, and the road scans."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pymanopt

import manifoldkit as mk
from manifoldkit.problems import dpcp

from . import subspace_roads, subspace_scenes
from .harness import peak_bytes, table, timed

FIRST_SEED = 7000  # none of these was used for tuning


def one_sided(seed: int) -> dpcp.Instance:
    """A plane in map coordinates, with 60% of the points above it."""
    rng = np.random.default_rng(seed)
    X, inliers = rng.uniform(-50, 50, (1250, 3)), rng.permutation(1250) < 500
    X[:, 2] = np.where(inliers, 0, rng.uniform(0, 20, 1250))
    turn = mk.Stiefel(3, 3).random_point(rng)
    return dpcp.Instance(X @ turn.T + 5e6, turn[:, 2:], turn[:, :2], inliers)


def spherical(codim: int, ratio: float, seed: int, decades: int = 0, **more) -> dpcp.Instance:
    planted = dpcp.random_instance(30, codim, 500, ratio, rng=seed, **more)
    planted.X[:] *= 10 ** np.random.default_rng(seed).uniform(0, decades, (len(planted.X), 1))
    return planted


def success_rates(n_seeds: int = 100) -> None:
    cases = {
        "codimension 1, 80% outliers": partial(spherical, 1, 0.8),
        "codimension 1, 85% outliers": partial(spherical, 1, 0.85),
        "codimension 5, 90% outliers": partial(spherical, 5, 0.9),
        "inlier condition number 30, 50% outliers": partial(spherical, 1, 0.5, condition=30),
        "lengths over four decades, 70% outliers": partial(spherical, 1, 0.7, decades=4),
        "affine plane near 5e6, 60% on one side": one_sided,
    }
    rows = []
    for name, make in cases.items():
        trials = []
        for seed in range(FIRST_SEED, FIRST_SEED + n_seeds):
            planted = make(seed)
            fit = partial(dpcp.fit_subspace, planted.X, affine=make is one_sided, rng=seed)
            with warnings.catch_warnings(action="ignore", category=mk.ConvergenceWarning):
                given, chosen = fit(planted.normals.shape[1]), fit()
            solved = planted.error(given.normals) < 1e-6
            trials.append(
                {
                    "solved": solved,
                    "mask exact": np.array_equal(given.inliers, planted.inliers),
                    "solved, codimension not given": chosen.codim == given.codim
                    and planted.error(chosen.normals) < 1e-6,
                    "wrong but converged": given.result.converged and not solved,
                }
            )
        rows.append({"case": name} | {key: sum(t[key] for t in trials) for key in trials[0]})
    table(f"fit_subspace, of {n_seeds} seeds", rows)


def steepest_descent(X: np.ndarray, start: np.ndarray) -> np.ndarray:
    """pymanopt with a hand-written gradient and its default settings."""
    manifold = pymanopt.manifolds.Grassmann(*start.shape)

    @pymanopt.function.numpy(manifold)
    def cost(B):
        return np.linalg.norm(X @ B, axis=1).sum()

    @pymanopt.function.numpy(manifold)
    def gradient(B):
        R = X @ B
        return X.T @ (R / np.maximum(np.linalg.norm(R, axis=1, keepdims=True), 1e-300))

    problem = pymanopt.Problem(manifold, cost, euclidean_gradient=gradient)
    return pymanopt.optimizers.SteepestDescent(verbosity=0).run(problem, initial_point=start).point


def race(codim: int, noise: float, seed: int) -> dict[str, tuple[float, float]]:
    """Seconds and error for each method. The steps and pymanopt share the spectral start."""
    planted = spherical(codim, 0.7, seed, noise=noise)
    X, start = planted.X, dpcp.DPCP(planted.X, codim).initial_point()

    def with_step(step):
        return mk.solve(dpcp.DPCP(X, codim), step, start, warn=False, max_iter=1000).point

    methods = {
        "pymanopt SteepestDescent": lambda: steepest_descent(X, start),
        "DPCP, default step": lambda: with_step(None),
        "DPCP, RSGM with β = 0.8": lambda: with_step(mk.RSGM(mk.Geometric(0.2, 0.8))),
        "fit_subspace": lambda: dpcp.fit_subspace(X, codim, rng=seed).normals,
    }
    runs = {name: timed(method) for name, method in methods.items()}
    return {name: (seconds, planted.error(B)) for name, (seconds, B) in runs.items()}


def beside_pymanopt(n_seeds: int = 9) -> None:
    rows: dict[str, dict[str, str]] = {}
    for codim, noise in [(1, 0), (5, 0), (1, 0.01), (2, 0.01), (5, 0.01)]:
        races = [race(codim, noise, FIRST_SEED + seed) for seed in range(n_seeds)]
        for name in races[0]:
            seconds, error = np.median([each[name] for each in races], axis=0)
            cell = f"{1e3 * seconds:.3g} ({error:.2g})"
            rows.setdefault(name, {"method": name})[f"c = {codim}" + ", noise" * (noise > 0)] = cell
    table("D = 30, 500 inliers, 70% outliers: median ms (error)", list(rows.values()))


def at_size(n: int) -> dict[str, float]:
    planted = dpcp.random_instance(30, 1, 3 * n // 10, 0.7, rng=FIRST_SEED)
    X, b = planted.X, planted.normals
    problem = dpcp.DPCP(X)
    pair, one_call = lambda: mk.solve(dpcp.DPCP(X)), lambda: dpcp.fit_subspace(X, 1, rng=0)
    (pair_time, result), (call_time, fit) = timed(pair), timed(one_call)
    return {
        "samples": n,
        "data MB": X.nbytes / 1e6,
        "pair ms": 1e3 * pair_time,
        "pair MB": peak_bytes(pair) / 1e6,
        "fit_subspace ms": 1e3 * call_time,
        "fit_subspace MB": peak_bytes(one_call) / 1e6,
        "worse error": max(planted.error(result.point), planted.error(fit.normals)),
        "subgradient ms": 1e3 * timed(lambda: problem.cost_and_gradient(b), 9)[0],
        "floor ms": 1e3 * timed(lambda: X.T @ (X @ b), 9)[0],
    }


def in_width(width: int) -> dict[str, float]:
    planted = dpcp.random_instance(width, width - 5, 500, 0.5, rng=FIRST_SEED)
    seconds, fit = timed(lambda: dpcp.fit_subspace(planted.X, dim=5, rng=0))
    error = mk.Grassmann(width, 5).dist(fit.basis, planted.basis)
    return {"D": width, "ms": 1e3 * seconds, "error": error}


def scaling() -> None:
    table("Scaling in N (D = 30, 70% outliers)", [at_size(10**k) for k in (4, 5, 6)])
    table("Scaling in D (d = 5, 1,000 samples, 50% outliers)", [in_width(200), in_width(2000)])


def run(shared: Path) -> None:
    subspace_roads.run(shared)
    subspace_scenes.run(100 * FIRST_SEED)
    success_rates()
    beside_pymanopt()
    scaling()
