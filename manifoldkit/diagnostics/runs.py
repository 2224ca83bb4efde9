"""What a recorded run says about the regularity condition and the rate."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils.arrays import Array, Point
from .._utils.report import Report
from ..objectives import Problem, as_problem
from ..solver.result import Result
from .quotient import read


@dataclass(frozen=True, repr=False, eq=False)
class RunAnalysis(Report):
    """The outcome of `analyze_run`.

    Attributes
    ----------
    distances, quotients
        For each iterate, its distance from the minimizer and its RRC quotient. The quotient is NaN
        where the distance is rounding noise.
    rate
        The factor by which the distance fell in a step, fitted over the steps in which it fell.
    bound_held
        Whether every distance was within the bound; `None` if no bound was given.
    first_violation
        The first iteration at which it was not, or `None`.
    """

    distances: Array
    quotients: Array
    rate: float
    bound_held: bool | None
    first_violation: int | None

    def _summary(self) -> tuple[str, Mapping[str, object], str]:
        values = {
            "first distance": float(self.distances[0]),
            "last distance": float(self.distances[-1]),
            "fitted rate": self.rate,
            "least RRC quotient": float(np.fmin.reduce(self.quotients)),
        }
        note = {
            None: "",
            True: "The bound held at every iterate.",
            False: f"The bound broke at iteration {self.first_violation}.",
        }
        return f"A run of {len(self.distances) - 1} steps", values, note[self.bound_held]


def analyze_run(
    problem: Any,
    run: Any,
    minimizer: Point,
    bound: Callable[[Array], Array] | None = None,
    *,
    floor: float = 1e-11,
) -> RunAnalysis:
    """The RRC quotient along a run, its linear rate, and whether it kept a bound.

    Parameters
    ----------
    problem, minimizer
        What was solved, and where the run should lead.
    run
        A result solved with `record={"point": lambda x: x}`, or a list of points.
    bound
        From `rate_bound` or `constant_step_bound`.
    floor
        How accurately `minimizer` is known. Smaller distances say nothing.
    """
    problem = as_problem(problem)
    minimizer = problem.manifold.check_point(minimizer, "minimizer")
    readings = [read(problem, point, minimizer) for point in path_of(problem, run)]
    distances = np.array([reading.distance for reading in readings])
    quotients = np.where(distances > floor, [reading.quotient for reading in readings], np.nan)
    held = first = None
    if bound is not None:
        broken = np.flatnonzero(distances > bound(np.arange(len(distances))) * (1 + 1e-9) + floor)
        held, first = not broken.size, int(broken[0]) if broken.size else None
    return RunAnalysis(distances, quotients, _fitted_rate(distances, floor), held, first)


def path_of(problem: Problem, run: Any) -> list[Point]:
    """The checked points of a recorded result or of a list."""
    if isinstance(run, Result):
        run = run.history.path
    if not len(run):
        raise ValueError("The path has no points.")
    return [problem.manifold.check_point(point, f"path[{k}]") for k, point in enumerate(run)]


def _fitted_rate(distances: Array, floor: float) -> float:
    """Leave out the level tail after the run has arrived, or stalled."""
    level = max(floor, 2 * np.median(distances[-5:]))
    above = np.flatnonzero(distances > level)
    end = above[-1] + 2 if above.size else len(distances)
    k = np.flatnonzero(distances[:end] > floor)
    return math.exp(np.polyfit(k, np.log(distances[k]), 1)[0]) if k.size > 1 else math.nan
