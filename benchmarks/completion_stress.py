"""Random hard cases for `complete`: is it ever wrong while it reports no doubt?"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from manifoldkit.problems import rgnmr

from .harness import table

KINDS = (
    "near the limit",
    "tiny",
    "narrow",
    "corrupt",
    "ill-conditioned",
    "tiny and corrupt",
    "small and corrupt",
)


class Case(NamedTuple):
    X: np.ndarray
    sound: np.ndarray  # observed, and no outlier
    U: np.ndarray
    V: np.ndarray
    offsets: np.ndarray
    bound: int | None


def draw(kind: str, seed: int) -> Case:
    """Half of the cases are exact. Every line has as many sound entries as the rank, or more."""
    rng = np.random.default_rng([KINDS.index(kind), seed])
    while True:
        rank, outliers = rng.integers(1, 6), rng.choice([0, 0.02, 0.05, 0.1])
        shape, density = rng.integers(30, 200, 2), rng.uniform(0.7, 1)
        if kind in ("near the limit", "ill-conditioned"):
            density = rng.uniform(1.5, 4) * rank * (shape.sum() - rank) / shape.prod()
            if kind == "ill-conditioned" and rng.random() < 0.4:
                density, outliers = min(4 * density, 1), rng.uniform(0.3, 0.45)
        elif kind.startswith("tiny"):
            outliers = outliers if kind == "tiny" else rng.uniform(0.1, 0.4)
            rank, shape = rng.integers(1, 4), (rng.integers(5, 21), rng.integers(4, 11))
        elif kind == "small and corrupt":
            shape, density = rng.integers([15, 8], 70), rng.uniform(0.4, 1)
            outliers = rng.uniform(0.1, 0.45)
        elif kind == "narrow":
            shape = rng.integers(50, 500), rng.integers(2 * rank + 2, 25)
        else:
            density, outliers = rng.uniform(0.3, 1), rng.uniform(0.1, 0.6)
        seen = rng.random(shape) < density
        sound = seen & (rng.random(shape) >= outliers)
        if min(sound.sum(axis=0).min(), sound.sum(axis=1).min()) >= rank < min(shape) - 1:
            break
    U, V = (rng.standard_normal((n, rank)) for n in shape)
    condition = 1000 if kind == "ill-conditioned" else rng.choice([1, 3, 10, 100])
    U *= np.geomspace(1, 1 / condition, rank)
    truth, noise = U @ V.T, rng.choice([0, 0, 0, 1e-3, 1e-2, 0.1])
    X = truth + noise * truth.std() * rng.standard_normal(shape)
    X += ~sound * np.abs(truth).max() * rng.uniform(-1, 1, shape)
    offsets = rng.normal(0, 10, shape[1]) * (kind == "narrow")
    bound = [None, rank, min(rank + 2, *shape)][rng.integers(3)]
    return Case(np.where(seen, X + offsets, np.nan), sound, U, V, offsets, bound)


def oracle(case: Case) -> np.ndarray:
    """Least squares on the sound entries, started at the truth and told the offsets."""
    X, U, V = np.where(case.sound, case.X - case.offsets, 0), case.U, case.V

    def refit(X: np.ndarray, sound: np.ndarray, V: np.ndarray) -> np.ndarray:
        grams = np.einsum("ij,jr,js->irs", sound, V, V, optimize=True)
        return np.linalg.solve(grams, (X @ V)[..., None])[..., 0]

    for _ in range(15):
        U = refit(X, case.sound, V)
        V = refit(X.T, case.sound.T, U)
    return U @ V.T + case.offsets


def outcome(case: Case) -> tuple[str, rgnmr.CompletionFit]:
    """Right means within ten times the oracle's error, or 1e-6, on the entries that are not NaN."""
    fit, truth = rgnmr.complete(case.X, case.bound, warn=False), case.U @ case.V.T
    estimate = fit.to_dense()
    known = np.isfinite(estimate)
    ours, best = (
        np.linalg.norm((a - case.offsets - truth)[known]) for a in (estimate, oracle(case))
    )
    right = known.any() and ours <= max(10 * best, 1e-6 * np.linalg.norm(truth))
    return ("right" if right else "wrong") + (
        ", no doubt" if fit.result.converged else ", doubt"
    ), fit


def run(seeds: range = range(50_000, 50_250)) -> None:
    names = "right, no doubt", "right, doubt", "wrong, doubt", "wrong, no doubt"
    rows = []
    for kind in KINDS:
        tally = Counter(outcome(draw(kind, seed))[0] for seed in seeds)
        rows.append({"kind": kind, **{name: tally[name] for name in names}})
    table(f"{len(KINDS) * len(seeds):,} stress cases", rows)
