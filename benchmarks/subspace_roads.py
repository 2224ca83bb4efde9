"""The road plane of lidar scans, beside two implementations of RANSAC."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import pyransac3d
from sklearn.metrics import f1_score, roc_auc_score

import manifoldkit as mk
from manifoldkit.problems import dpcp

from .harness import table, timed

THRESHOLD = 0.1  # metres; only the peers need one
Plane = tuple[np.ndarray, np.ndarray]  # each point's distance, and whether it is an inlier


def ours(points: np.ndarray, seed: int) -> Plane:
    fit = dpcp.fit_subspace(points, codim=1, affine=True, rng=seed)
    return fit.distances, fit.inliers


def by_pyransac3d(points: np.ndarray, seed: int) -> Plane:
    return _from_equation(points, pyransac3d.Plane().fit(points, THRESHOLD, maxIteration=1000)[0])


def by_open3d(points: np.ndarray, seed: int, n_trials: int = 100) -> Plane:
    import open3d

    open3d.utility.random.seed(seed)
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    return _from_equation(points, cloud.segment_plane(THRESHOLD, 3, n_trials)[0])


def _from_equation(points: np.ndarray, equation: np.ndarray) -> Plane:
    distances = np.abs(points @ np.array(equation[:3]) + equation[3])
    return distances, distances <= THRESHOLD


OPEN3D = {"Open3D, 100 iterations": by_open3d} if find_spec("open3d") else {}
METHODS = {"fit_subspace": ours, **OPEN3D, "pyransac3d, 1,000 iterations": by_pyransac3d}


def measure(method: Callable[..., Plane], points, is_road, n_seeds: int) -> dict[str, float]:
    runs = [timed(lambda s=s: method(points, 7000 + s), repeats=1) for s in range(n_seeds)]
    areas = [roc_auc_score(is_road, -distances) for _, (distances, _) in runs]
    return {
        "lowest AUC": min(areas),
        "median AUC": np.median(areas),
        "F1": np.median([f1_score(is_road, inliers) for _, (_, inliers) in runs]),
        "ms": 1e3 * np.median([seconds for seconds, _ in runs]),
    }


def scans(shared: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    files = {path.stem: np.load(path) for path in sorted((shared / "data").glob("road_*.npz"))}
    return {name: (file["points"].astype(float), file["is_road"]) for name, file in files.items()}


def whole_scans(shared: Path, n_seeds: int = 20) -> None:
    rows = []
    for scan, (points, is_road) in scans(shared).items():
        found = {name: measure(f, points, is_road, n_seeds) for name, f in METHODS.items()}
        for name, figures in found.items():
            ratio = figures["ms"] / found["fit_subspace"]["ms"]
            rows.append({"scan": scan, "method": name, **figures, "time over ours": ratio})
    table(f"Road scans, {n_seeds} seeds", rows)


def altered_scans(shared: Path, n_seeds: int = 5) -> None:
    rows, rng = [], np.random.default_rng(7000)
    for scan, (points, is_road) in scans(shared).items():
        (x, y, _), order = points.T, rng.permutation(len(points))
        moved = points @ mk.Rotations(3).random_point(rng) + 5e6
        versions = {
            "rotated, shifted by 5e6, shuffled": (moved, order),
            "rounded to 1 cm": (points.round(2), order),
            "front half": (points, x > 0),
            "rear half": (points, x < 0),
            "left half": (points, y > 0),
            "right half": (points, y < 0),
            "half the road removed": (points, ~is_road | (order % 2 == 0)),
        }
        for change, (cloud, kept) in versions.items():
            row = {"scan": scan, "change": change}
            for name, method in {"ours": ours, **({"Open3D": by_open3d} if OPEN3D else {})}.items():
                figures = measure(method, cloud[kept], is_road[kept], n_seeds)
                row |= {f"{name} lowest AUC": figures["lowest AUC"], f"{name} ms": figures["ms"]}
            rows.append(row)
    table(f"Altered scans, {n_seeds} seeds", rows)


def small_scans(shared: Path, n_seeds: int = 20) -> None:
    """Open3D stops by itself once further trials are unlikely to help."""
    thorough = {"Open3D, up to 10,000": partial(by_open3d, n_trials=10_000)} if OPEN3D else {}
    rows, rng = [], np.random.default_rng(7000)
    for (scan, (points, is_road)), n in product(scans(shared).items(), (1000, 10_000)):
        kept = rng.choice(len(points), n, replace=False)
        for name, method in {"fit_subspace": ours, **OPEN3D, **thorough}.items():
            figures = measure(method, points[kept], is_road[kept], n_seeds)
            rows.append({"scan": scan, "points": n, "method": name, **figures})
    table(f"Thinned scans, {n_seeds} seeds", rows)


def run(shared: Path) -> None:
    whole_scans(shared)
    small_scans(shared)
    altered_scans(shared)
