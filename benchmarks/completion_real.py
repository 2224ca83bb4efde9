"""Robust matrix completion beside other tools: full matrices, a video and real tables."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
from pyrpca import rpca_pcp_ialm
from sklearn import datasets
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from statsmodels.datasets import fertility

from manifoldkit.estimators import RobustImputer
from manifoldkit.problems import rgnmr

from .harness import peak_bytes, table, timed


def _pyrpca(X: np.ndarray) -> np.ndarray:
    return rpca_pcp_ialm(X, 1 / np.sqrt(max(X.shape)), verbose=False)[0]


def _ours(X: np.ndarray, rank: int | None = None) -> np.ndarray:
    return rgnmr.complete(X, rank, warn=False).to_dense()


def fully_observed() -> None:
    """Neither tool is told the rank."""
    rows = []
    for shape in (3200, 400), (200, 100), (40, 30):
        rank = 5 if min(shape) >= 100 else 2
        instance = rgnmr.random_instance(shape, rank, oversampling=1e9, rng=101)
        X, truth = instance.to_dense(), instance.U @ instance.V.T
        row = {"shape": "{} × {}".format(*shape)}
        for name, method in ("complete", _ours), ("pyrpca", _pyrpca):
            row[f"{name} s"], estimate = timed(partial(method, X))
            row[f"{name} error"] = np.linalg.norm(estimate - truth) / np.linalg.norm(truth)
        rows.append(row | {"speed-up": row["pyrpca s"] / row["complete s"]})
    table("Fully observed, 5% outliers", rows)


def video(shared: Path) -> None:
    """Distances, in grey levels, to each pixel's median over the whole video."""
    frames = np.load(shared / "data" / "shop_video.npz")["frames"]
    pixels = frames.reshape(len(frames), -1).T.astype(float)
    draw = np.random.default_rng(101).random
    doubled = np.tile(pixels, (2, 1))
    cases = {
        "complete, 5% of the pixels": (pixels, 0.05, partial(_ours, rank=1)),
        "complete, all": (pixels, 1, partial(_ours, rank=1)),
        "complete, 58% of two copies": (doubled, 0.58, partial(_ours, rank=1)),
        "pyrpca, all": (pixels, 1, _pyrpca),
    }
    rows = []
    for name, (full, share, method) in cases.items():
        X = np.where(draw(full.shape) < share, full, np.nan)
        seconds, estimate = timed(partial(method, X), 3 if share < 0.1 else 1)
        seen, count = ~np.isnan(X).all(axis=1), np.isfinite(X).sum()
        estimate, median = estimate[seen], np.median(full[seen], axis=1)
        rows.append(
            {"case": name, "samples": f"{count:,}", "seconds": seconds}
            | {"median background": np.abs(np.median(estimate, axis=1) - median).mean()}
            | {"each frame's background": np.abs(estimate - median[:, None]).mean()}
            | {"median of the samples": np.abs(np.nanmedian(X[seen], axis=1) - median).mean()}
            | {"NaN pixels": np.isnan(estimate[:, 0]).sum() + np.sum(~seen)}
        )
        if method is not _pyrpca:
            rows[-1]["bytes a sample"] = peak_bytes(partial(method, X)) // count
    table("The shop video at rank 1", rows)


def tables(seeds: int = 3) -> None:
    """A fifth of the entries is held out, and 5% get errors within ±6 standard deviations."""
    births = fertility.load_pandas().data.iloc[:, 4:].dropna(how="all").dropna(how="all", axis=1)
    sources = {
        "fertility": births.to_numpy(float),
        "breast cancer": datasets.load_breast_cancer().data,
        "wine": datasets.load_wine().data,
        "diabetes": datasets.load_diabetes().data,
        "iris": datasets.load_iris().data,
    }
    imputers = RobustImputer(), IterativeImputer(random_state=0), KNNImputer()
    rows = []
    for name, truth in sources.items():
        spread, scores = np.nanstd(truth, axis=0), np.zeros((seeds, len(imputers), 2))
        for seed in range(seeds):
            rng = np.random.default_rng(101 + seed)
            held = (rng.random(truth.shape) < 0.2) & np.isfinite(truth)
            errors = (rng.random(truth.shape) < 0.05) * rng.uniform(-6, 6, truth.shape)
            X = np.where(held, np.nan, truth / spread + errors)
            for index, imputer in enumerate(imputers):
                with warnings.catch_warnings(action="ignore"):
                    seconds, filled = timed(partial(imputer.fit_transform, X), 1)
                scores[seed, index] = np.mean((filled - truth / spread)[held] ** 2) ** 0.5, seconds
        cells = (f"{error:.3f} in {seconds:.3f} s" for error, seconds in np.median(scores, axis=0))
        rows.append({"table": name, **dict(zip((type(i).__name__ for i in imputers), cells))})
    table("RMSE on held-out entries, in standard deviations of their column", rows)


def run(shared: Path) -> None:
    fully_observed()
    video(shared)
    tables()
