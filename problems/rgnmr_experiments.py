"""The sweeps behind the figures of `rgnmr.py`: four methods against one setting at a time."""

from functools import partial

from rgnmr_rpca_gd import rpca_gd

import manifoldkit as mk
from manifoldkit import plotting
from manifoldkit.problems import rgnmr
from manifoldkit.sweeps import sweep

METHODS = ("complete", "RGNMR", "RGNMR-BS", "RPCA-GD")

# The setting that each experiment varies, and its values. The rest are the poster's.
EXPERIMENTS = {
    "oversampling": ("oversampling", [2, 3, 4, 5, 6, 8, 12]),
    "input-rank": ("input_rank", [5, 6, 7, 8, 9, 10]),
    "condition": ("condition", [1, 10, 100, 1000, 10000]),
    "outliers": ("outliers", [0.05, 0.15, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5]),
    "noise": ("noise", [1e-5, 1e-4, 1e-3, 1e-2, 1e-1]),
    "power-law": ("power_law", [0, 0.25, 0.5, 0.75, 1]),
    "high-rank": ("rank", [5, 10, 15, 20]),
}


def trial(method: str, seed: int, shape: tuple[int, int], input_rank=None, **settings) -> dict:
    """The rel-RMSE of one method. All but `complete` are told something about the truth."""
    instance = rgnmr.random_instance(shape, rng=seed, **settings)
    X, rank = instance.observed, input_rank or instance.U.shape[1]
    if method == "complete":
        fit = rgnmr.complete(X, rank, rng=seed)
        factors = fit.U, fit.V
    elif method == "RPCA-GD":
        known = rgnmr.theorem_quantities(X, instance.U, instance.V, instance.corrupted)
        factors = rpca_gd(X, rank, known.corrupted_share, known.incoherence)
    else:
        k = instance.n_outliers if method == "RGNMR" else rgnmr.estimate_n_outliers(X, rank, seed)
        problem = rgnmr.RobustCompletion(X, rank, n_outliers=k)
        factors = mk.solve(problem, rgnmr.RGNMR(), max_iter=50, rng=seed, verify=False).point
    error = instance.error(*factors)
    # No method can go below the noise, so with noise the bar is raised to it.
    return {"error": min(error, 1.0), "success": error < max(1e-3, settings.get("noise", 0))}


def experiment(name: str, shape: tuple[int, int], seeds: int, methods=METHODS) -> None:
    """Draw and print the median rel-RMSE, and the failure probability with its 95% interval."""
    setting, values = EXPERIMENTS[name]
    trials = sweep(partial(trial, shape=shape), {"method": methods, setting: values}, seeds)
    rows = trials.summary(median=["error"])
    _, (left, right) = plotting.subplots(1, 2)
    plotting.success_curve(rows, setting, by="method", failure=True, ax=right)
    for method, like in zip(methods, right.get_legend().get_lines()):
        own = [row for row in rows if row["method"] == method]
        style = {"color": like.get_color(), "ls": like.get_linestyle(), "marker": like.get_marker()}
        left.semilogy(values, [row["error"] for row in own], linewidth=2.2, **style)
        cells = (f"{row[setting]:g}: {row['error']:.0e} ({row['success_rate']:.0%})" for row in own)
        print(f"{method:9}", *cells, sep="  ")
    left.set(xscale=right.get_xscale(), xlabel=right.get_xlabel(), ylabel="median rel-RMSE")
    left.grid(alpha=0.3)
    left.figure.suptitle(f"{shape[0]} × {shape[1]}, {seeds} seeds", fontsize=13)
