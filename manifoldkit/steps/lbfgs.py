"""Limited-memory BFGS (Liu and Nocedal, 1989) on a manifold."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from .._utils.arrays import Point
from ..objectives import Problem
from ..objectives.sample import Subgradient
from .base import Iterate, Step
from .inner.descent import Descent
from .inner.variables import Variables

_STEPS_BETWEEN_SCALINGS = 300


class LBFGSState(NamedTuple):
    """The last evaluation, and what was learnt of the cost's curvature."""

    here: Subgradient
    descent: Descent


@dataclass(frozen=True)
class LBFGS(Step):
    """Quasi-Newton steps whose time and memory are linear in the unknowns.

    It is made for smooth costs. Its line search asks only for the weak Wolfe conditions, so it
    also gets far on nonsmooth ones (Lewis and Overton, 2013). It uses the problem's
    `preconditioner`, if there is one.
    """

    max_iter = 30_000

    def init(self, problem: Problem, point: Point, /) -> Iterate[LBFGSState]:
        here = Subgradient(problem, point)
        state = LBFGSState(here, Descent(here, Variables(problem, point)))
        return Iterate(point, here.value, math.nan, state, finished=not here.gradient.any())

    def update(
        self, problem: Problem, current: Iterate[LBFGSState], k: int, /
    ) -> Iterate[LBFGSState]:
        (here, descent), evaluate = current.state, partial(Subgradient, problem)
        found = descent.step(problem, evaluate, here)
        there, n_evals = found.sample or here, found.n_evals
        if (k + 1) % _STEPS_BETWEEN_SCALINGS == 0:
            n_evals += descent.rescale(problem, evaluate, there.point)
        state = LBFGSState(there, descent)
        return Iterate(there.point, there.value, descent.length, state, {}, n_evals, there is here)

    def vanished(self, problem: Problem, current: Iterate[LBFGSState], tol: float) -> bool:
        return current.change <= tol * current.state.descent.variables.unit(current.point)

    def restart(self, problem: Problem, current: Iterate[LBFGSState]) -> Iterate[LBFGSState]:
        """Forget the curvature, and measure the variables' scales."""
        fresh = self.init(problem, current.point)
        n_evals = fresh.state.descent.rescale(problem, partial(Subgradient, problem), fresh.point)
        return replace(fresh, n_evals=n_evals + 1)

    def advice(self, last: Iterate[LBFGSState]) -> str:
        return "LBFGS can stall among kinks: use the default step."
