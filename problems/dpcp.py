"""
Robust subspaces
================

Dual principal component pursuit: minimize the sum of the distances from a subspace.

Experiments::

  convergence   RSGM with geometric steps, for several rates of decay (the default)
  phase         success from the spectral start, over the numbers of inliers and outliers
  cloud         the main plane of a point cloud: --points FILE, or else a stereo scan of a floor
"""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
from _cli import make_parser, show_or_save

import manifoldkit as mk
from manifoldkit import plotting
from manifoldkit.problems import dpcp
from manifoldkit.sweeps import sweep

D = 30


def convergence(seed: int) -> None:
    """The error falls like βᵏ, unless β is so small that the steps run out on the way."""
    _, panels = plotting.subplots(1, 2)
    for codim, ax in zip((1, 5), panels):
        planted = dpcp.random_instance(D, codim, outlier_ratio=0.7, rng=seed)
        problem = dpcp.DPCP(planted.X, codim)
        results = {}
        for beta in (0.7, 0.8, 0.9, 0.95):
            step = mk.RSGM(mk.Geometric(0.003, beta), normalize=False)
            result = mk.solve(problem, step, record={"error": planted.error}, warn=False)
            results[f"β = {beta}"] = result
            error = planted.error(result.point)
            print(f"codimension {codim}, β = {beta}: error {error:.1e}, {result.status.value}")
        plotting.convergence(results, "error", ax=ax).set_title(f"codimension {codim}")


def trial(inliers: int, outliers: int, seed: int) -> dict[str, float]:
    planted = dpcp.random_instance(D, 1, inliers, outliers / (inliers + outliers), rng=seed)
    problem = dpcp.DPCP(planted.X, codim=1)
    step = mk.RSGM(mk.Geometric(0.2, 0.92))
    result = mk.solve(problem, step, problem.initial_point(), tol=1e-5, verify=False)
    return {"error": planted.error(result.point)}


def phase(seeds: int) -> None:
    """The outliers M that can be borne grow as the square of the inliers N."""
    inliers = np.geomspace(100, 800, 7).round().astype(int)
    grid = {"inliers": inliers.tolist(), "outliers": [25 * 2**k for k in range(10)]}
    rows = sweep(trial, grid=grid, seeds=seeds).summary(success=lambda row: row["error"] < 1e-3)
    ax = plotting.phase_diagram(rows, "inliers", "outliers")
    ax.autoscale(False)
    for factor, dashes in [(1, ":"), (10, "--")]:
        bound = factor * inliers**2 / ((D - 1) * D)
        ax.plot(inliers, bound, dashes, color="tab:red", lw=2.5, label=f"M = {factor}·N²/dD")
    ax.legend(loc="lower right")


def floor_scan() -> np.ndarray:
    """A motorcycle on a floor, in metres (Middlebury stereo data, Scharstein et al. 2014)."""
    from skimage.data import stereo_motorcycle

    disparity = stereo_motorcycle()[2]
    rows, cols = np.nonzero(np.isfinite(disparity))
    focal, baseline, centre, shift = 994.978, 0.193001, (311.193, 254.877), 31.086
    depth = baseline * focal / (disparity[rows, cols] + shift)
    return np.c_[(cols - centre[0]) * depth / focal, depth, (centre[1] - rows) * depth / focal]


def read_table(path: Path) -> pd.DataFrame:
    """The cells of a file. Those of a text file are strings, under its header if it has one."""
    if path.suffix.lower() in (".npy", ".npz"):
        stored = np.load(path)
        return pd.DataFrame(stored if isinstance(stored, np.ndarray) else stored["points"])
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    rows = re.sub(r"(?m)^ *(#.*)?\n|^ +", "", text + "\n")  # comments, empty lines, indents
    options = {"skipinitialspace": True, "keep_default_na": False, "dtype": str}
    cells = pd.read_csv(io.StringIO(rows), sep=None, engine="python", header=None, **options)
    first = cells.iloc[0].str.strip()
    if not first.str.contains(r"(?i)^\W*(?:\d|nan$|inf$)").any():
        return cells.iloc[1:].set_axis(first, axis=1)
    names = re.search(r"(?im)^#\W*([xyz])\W+([xyz])\W+([xyz])\b", text)  # as numpy.savetxt writes
    return cells.rename(columns=dict(enumerate(names.groups() if names else ())))


def read_points(path: Path) -> pd.DataFrame:
    """A .npy, .npz (its array "points") or text table: columns x, y, z, or else the first three."""
    table = read_table(path)
    # Headers such as "X (m)" and "//X" name an axis too.
    names = [re.sub(r"^\W+|[\s_(\[].*", "", str(name)).lower() for name in table]
    is_named = all(names.count(axis) == 1 for axis in "xyz")
    if not is_named and (table.shape[1] < 3 or set(names) & set("xyz")):
        raise ValueError(f"it needs columns x, y and z, or three others, but has {list(table)}.")
    cells = table.iloc[:, [names.index(axis) for axis in "xyz"] if is_named else [0, 1, 2]]
    points = cells.apply(pd.to_numeric, errors="coerce").astype(float).set_axis(list("xyz"), axis=1)
    print(f"x, y, z are the columns {list(cells)} of {list(table)}.")
    is_bad = ~np.isfinite(points).all(axis=1)
    if is_bad.any():
        example = f"{is_bad.sum()} of {len(points)} rows are not three numbers, such as "
        example += f"{cells[is_bad].iloc[0].tolist()}"
        if cells[is_bad].astype(str).stack().str.contains(r"\d,\d").any() or is_bad.all():
            raise ValueError(f"{example}. Write numbers as in 1234.5, with a decimal point.")
        print(f"{example}. They are left out.")
    return points[~is_bad]


def cloud(points: np.ndarray | pd.DataFrame, seed: int) -> None:
    fit = dpcp.fit_subspace(points, codim=1, affine=True, rng=seed)
    print(fit, f"normal {fit.normals[:, 0].round(4)} through {fit.offset.round(3)}", sep="\n")
    plotting.plane(points, fit)


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("experiment", nargs="?", choices=["convergence", "phase", "cloud"])
    parser.add_argument("--points", type=Path, metavar="FILE", help=read_points.__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=10, help="trials in each cell of a sweep")
    arguments = parser.parse_args()
    if arguments.points:
        try:
            cloud(read_points(arguments.points), arguments.seed)
        except (OSError, KeyError, ValueError, csv.Error) as error:
            parser.exit(1, f"Cannot use {arguments.points}: {error}\n")
    elif arguments.experiment == "cloud":
        cloud(floor_scan(), arguments.seed)
    elif arguments.experiment == "phase":
        phase(arguments.seeds)
    else:
        convergence(arguments.seed)
    show_or_save(arguments.save)
