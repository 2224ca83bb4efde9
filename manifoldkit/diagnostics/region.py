"""Which geometric schedules really converge."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils.arrays import Array, Point
from .._utils.inputs import as_array, check_positive
from .._utils.report import Report
from ..objectives import Problem, as_problem
from ..solver.solve import iterate
from ..steps import RSGM, Geometric


@dataclass(frozen=True, repr=False, eq=False)
class ConvergenceRegion(Report):
    """`converged[i, j]` tells whether the schedule with `beta[i]` and `mu0[j]` arrived."""

    mu0: Array
    beta: Array
    converged: Array

    def _summary(self) -> tuple[str, Mapping[str, object], str]:
        values = {
            f"β = {beta:.4g}": "".join("#" if arrived else "." for arrived in row)
            for beta, row in zip(self.beta[::-1], self.converged[::-1])
        }
        note = f"# converged. μ₀ runs from {self.mu0[0]:.2g} (left) to {self.mu0[-1]:.2g}."
        return f"{self.converged.sum()} of {self.converged.size} schedules converged", values, note


def convergence_region(
    problem: Any,
    minimizer: Point,
    x0: Point,
    mu0: Any = None,
    beta: Any = None,
    *,
    reduction: float = 1e-4,
) -> ConvergenceRegion:
    """Run the poster's raw method from `x0` for every pair of `mu0` and `beta`.

    A run has converged once its distance from `minimizer` has fallen by the factor `reduction`.
    The default grid has first steps from 1e-3 to 100 times that distance, and β from 0.4 to 0.995.
    """
    problem = as_problem(problem)
    manifold = problem.manifold
    minimizer, x0 = manifold.check_point(minimizer, "minimizer"), manifold.check_point(x0, "x0")
    distance, slope = problem.distance(x0, minimizer), manifold.norm(x0, problem.subgradient(x0))
    if not (distance and slope):
        raise ValueError(
            "x0 is the minimizer or has a zero subgradient: no schedule would move it."
        )
    if mu0 is None:
        mu0 = np.geomspace(1e-3, 1e2, 21) * distance / slope
    beta = 1 - np.geomspace(0.6, 0.005, 14) if beta is None else beta
    mu0, beta = np.unique(as_array(mu0, "mu0")), np.unique(as_array(beta, "beta"))
    target = check_positive(reduction, "reduction") * distance
    arrived = [
        [_arrives(problem, Geometric(m, b), x0, minimizer, target) for m in mu0] for b in beta
    ]
    return ConvergenceRegion(mu0, beta, np.array(arrived))


def _arrives(problem: Problem, rule: Geometric, x0: Point, minimizer: Point, target: float) -> bool:
    steepest = 0.0
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            for k, current in enumerate(iterate(problem, RSGM(rule, normalize=False), x0)):
                distance = problem.distance(current.point, minimizer)
                if distance <= target:
                    return True
                steepest = max(steepest, current.metrics["subgradient_norm"])
                if distance - target > 10 * steepest * rule(k) / (1 - rule.beta):
                    break  # all the steps that are left are too short, by a wide margin
    except ValueError:  # the run diverged until the cost overflowed
        pass
    return False
