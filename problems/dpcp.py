"""
Robust subspaces
================

Dual principal component pursuit: minimize the sum of the distances from a subspace.

Experiments::

  convergence   RSGM with geometric steps, for several rates of decay (the default)
  phase         success from the spectral start, over the numbers of inliers and outliers
  cloud         the main plane of a point cloud: --points FILE, or else a stereo scan of a floor
"""

from pathlib import Path

import numpy as np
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


def read_points(path: Path) -> np.ndarray:
    """The first three columns of a .npy, .npz (its array "points"), .csv or plain text file."""
    if path.suffix == ".npz":
        return np.load(path)["points"][:, :3]
    if path.suffix == ".npy":
        return np.load(path)[:, :3]
    delimiter = "," if path.suffix == ".csv" else None
    table = np.genfromtxt(path, delimiter=delimiter, usecols=(0, 1, 2), ndmin=2)
    return table[np.isfinite(table).all(axis=1)]  # a header reads as NaN


def cloud(points: np.ndarray, seed: int) -> None:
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
    if arguments.points or arguments.experiment == "cloud":
        cloud(read_points(arguments.points) if arguments.points else floor_scan(), arguments.seed)
    elif arguments.experiment == "phase":
        phase(arguments.seeds)
    else:
        convergence(arguments.seed)
    show_or_save(arguments.save)
