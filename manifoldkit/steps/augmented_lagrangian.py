"""The Riemannian augmented Lagrangian method (Zhou, Bao, Ding and Zhu, 2023).

Repeat: minimize the smooth `Lagrangian` roughly, replace each multiplier y by the slope u that its
atom has there, and narrow the widths μ if the multipliers settle too slowly.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Array, Point
from .._utils.linalg import norm
from ..objectives import Problem
from ..objectives.derivatives import NotFinite
from ..objectives.lagrangian import Lagrangian, Smoothings, infeasibility
from ..objectives.tape import Key
from ..objectives.trace import Trace
from .base import Iterate, Step
from .inner.newton import NewtonDescent
from .inner.progress import Progress
from .inner.rounds import NARROWEST, ROUNDING, Round
from .inner.variables import Variables
from .inner.widths import (
    first_smoothings,
    first_variables,
    narrowed,
    recentred,
    widened,
    without_concave,
)

_LARGE = 20_000  # unknowns


class Units(NamedTuple):
    """What was measured at the start. No trial may be more infeasible than `ceiling`."""

    variables: Variables
    ceiling: float

    def slope(self, here: Lagrangian) -> float:
        return norm(self.variables.scaled(here.gradient))


class LagrangianState(NamedTuple):
    """What `AugmentedLagrangian` carries along."""

    here: Lagrangian
    round: Round
    descent: NewtonDescent
    progress: Progress
    units: Units


@dataclass(frozen=True)
class AugmentedLagrangian(Step):
    """Smooth each atom and constraint around a multiplier, descend, and update the multipliers.

    The descent is L-BFGS, and changes to semismooth Newton steps where those are cheaper. One
    iteration is one step of it. The history has the `residual` of the optimality conditions,
    relative to the start, and the `width` of the smoothing, relative to the first.
    """

    max_iter = 30_000
    handles_constraints = True
    persistent = True

    def init(self, problem: Problem, point: Point, /) -> Iterate[LagrangianState]:
        return self.begin(problem, Trace(problem, point), {})

    def begin(
        self, problem: Problem, start: Trace, slopes: Mapping[Key, Array], width: float = 1.0
    ) -> Iterate[LagrangianState]:
        """Measure the problem's units at `start`, and set out with `slopes` as the multipliers."""
        manifold, x = problem.manifold, start.point
        variables = first_variables(problem, start, slopes)
        smoothings, n_evals = first_smoothings(problem, start, variables, slopes)
        here = first = Lagrangian(start, smoothings := narrowed(smoothings, width))
        if len(kinked := without_concave(smoothings, first)) < len(smoothings):
            here = first = Lagrangian(start, kinked)
        # A zero gradient may as well mark a maximum, such as the origin in phase retrieval.
        if manifold.dim and not first.gradient.any():
            aside = 1e-2 * manifold.typical_step(x) * manifold.random_tangent_vector(x, rng=0)
            nearby = _evaluate(problem, kinked, math.inf, manifold.retraction(x, aside))
            here, n_evals = nearby if nearby.gradient.any() else first, n_evals + 1
        violation = infeasibility(start, smoothings)
        units = Units(variables, 100 * max(violation, math.sqrt(manifold.dim)))
        slope, descent = units.slope(here), NewtonDescent(here, variables)
        # With multipliers from before, the gradient may have cancelled already.
        typical = 0.0
        if slopes:
            shaken = start.shaken({}, np.random.default_rng(0))
            typical = norm(variables.scaled(start.differentiate(shaken)[1]))
        progress = Progress(max(slope, typical), start.cost)
        state = LagrangianState(here, Round(smoothings, slope), descent, progress, units)
        return Iterate(
            x,
            start.cost,
            math.nan,
            state,
            {"residual": 1.0, "width": 1.0},
            1 + variables.n_evals + n_evals,
            finished=not manifold.dim,
            slopes=first.slopes,
            infeasibility=violation,
        )

    def update(
        self, problem: Problem, current: Iterate[LagrangianState], k: int, /
    ) -> Iterate[LagrangianState]:
        here, this_round, descent, progress, units = current.state
        evaluate = partial(_evaluate, problem, here.smoothings, units.ceiling)

        found = descent.step(problem, evaluate, here)
        there = found.sample or here
        moved = not descent.variables.is_rounding(descent.length, there.point)
        progress = progress.after(units.slope(there), there.mismatch(), moved)
        descent.digits = progress.digits
        this_round = this_round._replace(steps=this_round.steps + 1)
        state, n_evals = LagrangianState(there, this_round, descent, progress, units), found.n_evals

        gain = max(here.value - there.value, -0.5 * float(here.gradient @ found.move))
        done = this_round.is_done(gain, there.gap, descent, progress)
        if done or not moved or found.blocked or this_round.is_long:
            changed = abs(there.trace.cost - progress.first_cost) > 0.1 * abs(progress.first_cost)
            if changed and units.variables.are_outgrown(there.point):
                fresh = self.begin(problem, there.trace, there.slopes)
                return replace(fresh, change=descent.length, n_evals=n_evals + fresh.n_evals)
            if this_round.is_long:  # perhaps the units were misjudged
                n_evals += descent.rescale(problem, evaluate, there.point)
                descent.look_for_stiffness(there)
            factor = this_round.narrowing(there.gap, descent, progress, done, found.blocked)
            state = _next_round(state, factor)

        return Iterate(
            there.point,
            there.trace.cost,
            descent.length,
            state,
            {"residual": progress.residual, "width": descent.narrowing},
            n_evals,
            finished=state.progress.failures > 4,
            slopes=there.slopes,
            infeasibility=infeasibility(there.trace, this_round.smoothings),
        )

    def vanished(self, problem: Problem, current: Iterate[LagrangianState], tol: float) -> bool:
        descent, progress = current.state.descent, current.state.progress
        if progress.waited <= 8 and progress.mismatch > 5 * tol:  # the usual case, decided quickly
            return False
        if descent.narrowing <= NARROWEST and progress.waited > 50:  # as when there is no solution
            return True
        costly = descent.is_newton and problem.manifold.dim > 1000
        patience = 8 if costly else max(50, progress.steps // 5)
        change = current.change / descent.variables.unit(current.point)
        return progress.is_over(change, tol, patience, eager=problem.manifold.dim > _LARGE)

    def restart(
        self, problem: Problem, current: Iterate[LagrangianState]
    ) -> Iterate[LagrangianState] | None:
        """Go on with stricter aims, for as long as that gains something."""
        here, _, descent, progress, _ = current.state
        if current.point is not here.point:  # the smoothing led away from a lower basin
            return self.begin(problem, Trace(problem, current.point), {}, width=1e-3)
        if not (stricter := progress.stricter(current.cost)):
            return None
        if progress.is_stuck:  # the units may have been wrong
            fresh = self.begin(problem, here.trace, current.slopes or {}, width=0.1)
            progress = fresh.state.progress._replace(checked=stricter.checked)
            return fresh.with_state(fresh.state._replace(progress=progress))
        # Narrow widths magnify rounding errors. With settled multipliers, wider ones do as well.
        settled = progress.mismatch < max(1e-3 * progress.residual, ROUNDING)
        factor = min(100, 1 / descent.narrowing) if settled else 1
        state = _next_round(current.state._replace(progress=stricter), factor)
        evaluate = partial(_evaluate, problem, state.here.smoothings, math.inf)
        n_evals = descent.rescale(problem, evaluate, here.point)
        return replace(current, state=state, finished=False, n_evals=n_evals)

    def advice(self, last: Iterate[LagrangianState]) -> str:
        if not last.state.here.trace.constraints:
            return ""
        return (
            "There may be no multipliers here, as when an active constraint has a zero gradient: "
            "write x = 0 rather than x² = 0."
        )


def _next_round(state: LagrangianState, factor: float) -> LagrangianState:
    """Update the multipliers, and multiply the widths by `factor`. It takes no evaluation."""
    end, last, descent, progress, units = state
    smoothings = narrowed(last.smoothings, factor)
    if last.is_long:
        smoothings = widened(smoothings, end.trace)
    smoothings = recentred(smoothings, end.trace, last.multipliers(end, descent))
    here = Lagrangian(end.trace, without_concave(smoothings, end))
    descent.new_function(factor)
    fresh = Round(smoothings, units.slope(here), 0, end.gap, end.slopes)
    return LagrangianState(here, fresh, descent, progress.with_widths(factor), units)


def _evaluate(problem: Problem, smoothings: Smoothings, ceiling: float, point: Point) -> Lagrangian:
    trace = Trace(problem, point)
    if not infeasibility(trace, smoothings) <= ceiling:  # out there it may have no lower bound
        raise NotFinite("A constraint is violated too much.")
    return Lagrangian(trace, smoothings)
