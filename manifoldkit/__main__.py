"""Solve one instance of each of the three problems, at the sizes of the posters."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from . import RSGM, Geometric, Problem, Result, solve
from .problems import dpcp, odl, rgnmr


def demos(seed: int) -> Iterator[tuple[str, str, Problem, Any, Callable[[Any], float]]]:
    """The name, size, problem, step and error of each."""
    cloud = dpcp.random_instance(n_features=30, codim=5, outlier_ratio=0.7, rng=seed)
    problem: Problem = dpcp.DPCP(cloud.X, codim=5)
    yield (
        "DPCP",
        "D = 30, codimension 5, 70% outliers",
        problem,
        RSGM(Geometric(0.3, 0.9)),
        cloud.error,
    )

    signals = odl.random_instance(n_features=70, n_samples=5857, rng=seed)
    problem = odl.ODL(signals.Y)
    yield "ODL", "D = 70, 5,857 samples, all atoms", problem, problem.default_step(), signals.error

    matrix = rgnmr.random_instance((3200, 400), rank=5, rng=seed)
    problem = rgnmr.RobustCompletion(matrix.observed, rank=5)
    size = "3200 x 400, rank 5, 5% outliers"
    yield "RGNMR", size, problem, problem.default_step(), lambda point: matrix.error(*point)


def save_figure(results: dict[str, Result], path: Path) -> None:
    """Draw the error of each run."""
    from . import plotting

    figure, axes = plotting.subplots(1, len(results), figsize=(12, 3.8), sharey=True)
    for ax, (name, result) in zip(axes, results.items()):
        plotting.convergence(result, ax=ax).set_title(name)
        ax.label_outer()
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m manifoldkit", description=__doc__)
    parser.add_argument("--save", type=Path, metavar="FILE", help="write the convergence figure")
    parser.add_argument("--seed", type=int, default=0, help="seeds the data and the starts")
    arguments = parser.parse_args()
    if arguments.seed < 0:
        parser.error(f"--seed must not be negative, got {arguments.seed}")
    if arguments.save and not arguments.save.parent.is_dir():
        parser.error(f"there is no folder {arguments.save.parent} to save in")

    print(f"{'problem':<8}{'instance':<38}{'error':>8}{'steps':>7}{'time':>9}  status")
    results = {}
    for name, size, problem, step, error in demos(arguments.seed):
        # The start gets a seed of its own, or it could repeat the draw of the planted solution.
        record = {"error": error} if arguments.save else None
        result = results[name] = solve(problem, step, record=record, rng=arguments.seed + 1)
        print(
            f"{name:<8}{size:<38}{error(result.point):8.0e}{result.n_iter:7}"
            f"{result.time:7.2f} s  {result.status.value}"
        )
    if arguments.save:
        save_figure(results, arguments.save)
        print(f"Saved {arguments.save}")


if __name__ == "__main__":
    main()
