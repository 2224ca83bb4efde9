"""Robust matrix completion on planted matrices: speed, success, noise, size and the floor."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array

import manifoldkit as mk
from manifoldkit.problems import rgnmr

from . import completion_real, completion_stress
from .harness import load_baselines, peak_bytes, table, timed

SEEDS = (101, 102, 103)


def speed(baselines, cases=None) -> None:
    """Every interface beside the poster's algorithm written literally, which is given k."""
    cases = cases or {
        "poster": ({}, 5),
        "condition 100": ({"kappa": 100}, 5),
        "input rank 7": ({}, 7),
        "400 × 3200": ({"shape": (400, 3200)}, 5),
        "rank 20": ({"rank": 20}, 20),
        "200 × 100, rank 3": ({"shape": (200, 100), "rank": 3}, 3),
    }
    rows = []
    for name, (settings, rank) in cases.items():
        trials = []
        for seed in SEEDS:
            instance = baselines.completion_instance(seed=seed, **settings)
            trials.append(_race(baselines, instance, rank))
            if trials[-1]["literal"][0] > 10:
                break
        literal, literal_error = np.median([trial.pop("literal") for trial in trials], axis=0)
        row = {"case": name, "literal s": literal, "its error": literal_error}
        for method in trials[0]:
            seconds = np.median([trial[method][0] for trial in trials])
            row[method] = f"{seconds:.3f} s, {literal / seconds:.0f}×"
        worst = max(error for trial in trials for _, error in trial.values())
        rows.append(row | {"our worst error": worst})
    table("Time to an exact fit, median of three seeds (one, if literal takes over 10 s)", rows)


def _race(baselines, instance, rank: int) -> dict[str, tuple[float, float]]:
    X, k = instance.observed, instance.n_outliers
    calls = {
        "complete": lambda: rgnmr.complete(X, rank).result.point,
        "complete, k given": lambda: rgnmr.complete(X, rank, k).result.point,
        "RGNMR step": lambda: mk.solve(rgnmr.RobustCompletion(X, rank, k), rng=0).point,
        "literal": lambda: baselines.literal_rgnmr(X, rank, k),
    }
    runs = {name: timed(call, 1 if name == "literal" else 3) for name, call in calls.items()}
    return {name: (seconds, instance.error(*point)) for name, (seconds, point) in runs.items()}


def success(baselines, seeds: int = 20) -> None:
    """Without k. A fit with any NaN in it counts as a failure."""
    cases = {
        **{f"{share:.0%} outliers": {"outliers": share} for share in (0.35, 0.4, 0.45, 0.5)},
        **{f"oversampling {ratio}": {"oversampling": ratio} for ratio in (5, 4, 3.5, 3)},
        "condition 1e4": {"kappa": 1e4},
        "input rank 10": {},
    }
    rows = []
    for name, settings in cases.items():
        tally = np.zeros(3, int)
        for seed in range(200, 200 + seeds):
            instance = baselines.completion_instance(seed=seed, **settings)
            fit = rgnmr.complete(instance.observed, 5 if settings else 10, warn=False)
            known_rows, known_cols = fit.row_blocks == 0, fit.col_blocks == 0
            part = baselines.Instance(None, None, instance.U[known_rows], instance.V[known_cols])
            right = part.error(fit.U[known_rows], fit.V[known_cols]) < 1e-3
            whole = known_rows.all() and known_cols.all()
            tally += right and whole, right and not whole, fit.result.converged and not right
        columns = "recovered", "right, with NaN lines", "wrong, yet called converged"
        rows.append({"case": name, **dict(zip(columns, tally))})
    table(f"Success over {seeds} seeds (rel-RMSE under 1e-3)", rows)


def noise_and_bisection(baselines) -> None:
    rows = []
    for noise in (0, 1e-4, 1e-2, 1e-1):
        instance = baselines.completion_instance(noise=noise, seed=SEEDS[0])
        X, sound = instance.observed, ~instance.corrupted
        seconds, fit = timed(partial(rgnmr.complete, X, 5))
        clean = coo_array((X.data[sound], (X.row[sound], X.col[sound])), X.shape)
        oracle = instance.error(*mk.solve(rgnmr.RobustCompletion(clean, 5, 0), rng=0).point)
        search_seconds, k = timed(partial(rgnmr.estimate_n_outliers, X, 5), 1)
        error = instance.error(fit.U, fit.V)
        rows.append(
            {"noise": noise, "complete s": seconds, "error": error}
            | {"over least squares on the sound entries": error / oracle if noise else ""}
            | {"bisection s": search_seconds, "k / k*": f"{k / instance.n_outliers:.4f}"}
        )
    table("Noise, and the bisection for k", rows)


def size_and_floor(baselines) -> None:
    rows = []
    for shape in (3200, 400), (32000, 4000):
        instances = [baselines.completion_instance(shape, seed=seed).observed for seed in SEEDS]
        runs = [timed(partial(rgnmr.complete, X, 5)) for X in instances]
        seconds, X = np.median([run[0] for run in runs]), instances[0]
        steps = np.median([fit.result.n_iter for _, fit in runs])
        rows.append(
            {"shape": "{} × {}".format(*shape), "entries": f"{X.nnz:,}", "seconds": seconds}
            | {"bytes an entry": peak_bytes(partial(rgnmr.complete, X, 5)) // X.nnz}
            | {"steps": steps, "floor s": steps * _floor(X, 5)}
        )
    table("Size, and the floor", rows)


def _floor(X, rank: int) -> float:
    """The bare passes of one step with two rounds of conjugate gradients."""
    pattern = rgnmr.RobustCompletion(X, rank).data.pattern
    (rows, cols), weights = pattern.sides, np.ones(X.nnz, np.float32)
    U, V = (np.ones((n, rank), np.float32) for n in X.shape)
    pairs_U, pairs_V = (np.ones((n, rank * (rank + 1) // 2), np.float32) for n in X.shape)

    def passes() -> None:
        pattern.sample(U.astype(float), V.astype(float))
        rows.multiply(weights, pairs_V), cols.multiply(weights, pairs_U)
        for _ in range(3):
            rows.multiply(weights, V), cols.multiply(weights, U)
        for _ in range(5):
            pattern.sample(U, V)

    return timed(passes, 5)[0]


def run(shared: Path) -> None:
    baselines = load_baselines(shared)
    for benchmark in speed, success, noise_and_bisection, size_and_floor:
        benchmark(baselines)
    completion_stress.run()
    completion_real.run(shared)
