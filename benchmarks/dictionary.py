"""Orthogonal dictionary learning: success rates, time beside ICA, scaling, and image patches."""

import runpy
import sys
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
from picard import picard
from sklearn.decomposition import FastICA
from threadpoolctl import threadpool_limits

import manifoldkit as mk
from manifoldkit.estimators import OrthogonalDictionaryLearning
from manifoldkit.problems import odl

from .harness import peak_bytes, table, timed

FIRST_SEED = 1000  # none of these was used for tuning


def by_fastica(Y: np.ndarray, seed: int) -> np.ndarray:
    rows = FastICA(random_state=seed).fit(Y).components_
    return rows.T / np.linalg.norm(rows, axis=1)


def by_picard(Y: np.ndarray, seed: int) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        return picard(Y.T, ortho=True, whiten=False, centering=False, random_state=seed)[1].T


QUICK = {
    "FastICA": by_fastica,
    "learn_dictionary": lambda Y, seed: odl.learn_dictionary(Y, rng=seed).dictionary,
    "OrthogonalDictionaryLearning": lambda Y, seed: (
        OrthogonalDictionaryLearning(random_state=seed).fit(Y).components_.T
    ),
}
SLOW = {
    "ODL, default step": lambda Y, seed: mk.solve(odl.ODL(Y), rng=seed).point,
    "Picard": by_picard,
}


def beside_ica(size: int, noise: float, methods: dict, n_seeds: int) -> None:
    """FastICA can be slower on two threads than on one, so every method is timed both ways."""
    seeds = range(FIRST_SEED, FIRST_SEED + n_seeds)
    instances = {seed: odl.random_instance(size, noise=noise, rng=seed) for seed in seeds}
    rows = []
    for name, method in methods.items():
        row = {"method": name}
        for column, threads in [("ms, one thread", 1), ("ms, all threads", None)]:
            with threadpool_limits(threads):
                runs = [timed(lambda f=method, s=s: f(instances[s].Y, s), 1) for s in seeds]
            row[column] = 1e3 * np.median([seconds for seconds, _ in runs])
        errors = [instances[seed].error(atoms) for seed, (_, atoms) in zip(seeds, runs)]
        rows.append(row | {"error": np.median(errors)})
    table(f"D = {size}, noise {noise} (medians of {n_seeds} seeds)", rows)


def success_rate(size: int, n_samples: int | None, sparsity: float, n_seeds: int) -> dict:
    errors = []
    for seed in range(FIRST_SEED, FIRST_SEED + n_seeds):
        planted = odl.random_instance(size, n_samples, sparsity, rng=seed)
        errors.append(planted.error(odl.learn_dictionary(planted.Y, rng=seed).dictionary))
    solved = f"{np.sum(np.array(errors) < 1e-9)} of {n_seeds}"
    return {"D": size, "N": len(planted.Y), "sparsity": sparsity, "error under 1e-9": solved}


def success_rates() -> None:
    cases = [(70, None, 0.3, 100), (150, None, 0.3, 40), (30, 300, 0.3, 100), (30, None, 0.7, 100)]
    table("learn_dictionary", [success_rate(*case) for case in cases])


def at_size(n: int) -> dict[str, float]:
    planted = odl.random_instance(70, n, rng=FIRST_SEED)
    Y, B, problem = planted.Y, planted.dictionary, odl.ODL(planted.Y)
    seconds, fit = timed(lambda: odl.learn_dictionary(Y, rng=0), 2)
    return {
        "samples": n,
        "data MB": Y.nbytes / 1e6,
        "ms": 1e3 * seconds,
        "MB": peak_bytes(lambda: odl.learn_dictionary(Y, rng=0)) / 1e6,
        "error": planted.error(fit.dictionary),
        "subgradient ms": 1e3 * timed(lambda: problem.cost_and_gradient(B))[0],
        "floor ms": 1e3 * timed(lambda: Y.T @ (Y @ B))[0],
    }


def scaling() -> None:
    table("Scaling in N (D = 70)", [at_size(n) for n in (5857, 58_570, 585_700)])


def image_patches() -> None:
    folder = Path(__file__).parent.parent / "problems"
    with patch.object(sys, "path", [str(folder), *sys.path]):  # as if the script were run
        compare_bases = runpy.run_path(str(folder / "odl.py"))["compare_bases"]
    rows = [
        {"image": image, "basis": name} | {f"k = {k}": error[k] for k in (2, 4, 8, 16)}
        for image in ("camera", "brick", "grass")
        for name, error in compare_bases(image, FIRST_SEED)[1].items()
    ]
    table("Relative error on held-out patches with k terms", rows)


def run(shared: Path) -> None:
    success_rates()
    beside_ica(70, 0, QUICK, 15)
    beside_ica(70, 0, SLOW, 1)
    beside_ica(150, 0, QUICK, 5)
    beside_ica(70, 0.1, QUICK, 5)
    scaling()
    image_patches()
