"""Orthogonal dictionary learning: success rates, untidy data, time beside ICA, scaling, patches."""

import runpy
import sys
import warnings
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import product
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
}
OTHER_ROUTES = {
    "OrthogonalDictionaryLearning": lambda Y, seed: (
        OrthogonalDictionaryLearning(random_state=seed).fit(Y).components_.T
    ),
    "solve(ODL(Y))": lambda Y, seed: mk.solve(odl.ODL(Y), rng=seed).point,
}


def beside_ica(size: int, noise: float, methods: dict, n_seeds: int) -> list[dict]:
    """FastICA can be slower on two threads than on one, so every method is timed both ways."""
    runs = defaultdict(list)
    for threads, seed in product((1, None), range(FIRST_SEED, FIRST_SEED + n_seeds)):
        planted = odl.random_instance(size, noise=noise, rng=seed)
        with threadpool_limits(threads):
            for name, method in methods.items():  # in turn, so that all meet the same load
                seconds, atoms = timed(partial(method, planted.Y, seed), 1)
                runs[name, threads].append((1e3 * seconds, planted.error(atoms)))
    medians = {key: np.median(each, axis=0) for key, each in runs.items()}
    return [
        {
            "data": f"D = {size}" + f", noise {noise}" * bool(noise),
            "seeds": n_seeds,
            "method": name,
            "ms, one thread": medians[name, 1][0],
            "ms, all threads": medians[name, None][0],
            "error": medians[name, 1][1],
        }
        for name in methods
    ]


def times() -> None:
    cases = [
        (70, 0, QUICK | OTHER_ROUTES, 15),
        (70, 0, {"Picard": by_picard}, 1),
        (150, 0, QUICK, 5),
        *((size, 0.1, QUICK, 15 if size < 150 else 5) for size in (20, 70, 150)),
        (70, 0.3, QUICK, 5),
    ]
    table("Beside ICA", [row for case in cases for row in beside_ica(*case)])


def with_fills(Y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(Y.shape) < 0.05, -9999, Y)


def with_far_samples(Y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.vstack([Y, 1e3 * rng.normal(size=(40, Y.shape[1]))])


UNTIDY = {  # from the codes S and the atoms A, the samples
    "a bias of 0.1": lambda S, A, rng: S @ A.T + 0.1,
    "a bias of 1,000 and noise 0.05": lambda S, A, rng: S @ A.T + rng.normal(1e3, 0.05, S.shape),
    "rounded to 0.1": lambda S, A, rng: (S @ A.T).round(1),
    "depths from whole disparities": lambda S, A, rng: 1e3 / (1e3 / (S @ A.T + 10)).round(),
    "yes/no codes": lambda S, A, rng: (S != 0) @ A.T,
    "positive codes and a bias": lambda S, A, rng: abs(S) @ A.T + 5,
    "5% of entries are −9999": lambda S, A, rng: with_fills(S @ A.T, rng),
    "2% of samples are far off": lambda S, A, rng: with_far_samples(S @ A.T, rng),
    "Gaussian atoms, whitened": lambda S, A, rng: S @ A.T + 1,
}


def untidy(name: str, n_seeds: int = 50) -> dict:
    whiten, ours, theirs, n_converged = name.endswith("whitened"), [], [], 0
    for seed in range(FIRST_SEED, FIRST_SEED + n_seeds):
        rng = np.random.default_rng(seed)
        planted = odl.random_instance(20, 2000, 0.2, rng=rng)
        if whiten:
            atoms = rng.normal(size=(20, 20))
            planted = replace(planted, dictionary=atoms / np.linalg.norm(atoms, axis=0))
        Y = UNTIDY[name](planted.codes, planted.dictionary, rng)
        with warnings.catch_warnings(action="ignore"):
            fit = odl.learn_dictionary(Y, rng=seed, whiten=whiten)
            mixing = FastICA(random_state=seed).fit(Y).mixing_
        ours.append(planted.error(fit.dictionary))
        theirs.append(planted.error(mixing / np.linalg.norm(mixing, axis=0)))
        n_converged += fit.result.converged
    return {
        "data": name,
        "converged": f"{n_converged} of {n_seeds}",
        "median error": np.median(ours),
        "worst error": max(ours),
        "FastICA, median error": np.median(theirs),
    }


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
    table("Untidy samples (D = 20)", [untidy(name) for name in UNTIDY])
    times()
    scaling()
    image_patches()
