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
from .inner.line_search import Found
from .inner.newton import NewtonDescent
from .inner.variables import Variables
from .progress import Progress
from .widths import (
    first_smoothings,
    first_variables,
    narrowed,
    recentred,
    widened,
    without_concave,
)

_GAIN = 0.1  # a round is done when a step gains less than this share of the gap,
_FALL = 0.4  # the gradient has fallen to this share,
_SLOPE_PER_WIDTH = 0.6  # and it has kept pace with the widths;
_LONGEST_ROUND = 40  # it also ends after this many steps
_NARROWING, _NARROWEST = 0.4, 1e-9  # the factor for the widths, and its least product
_EASY_ROUND = 6  # steps of L-BFGS, or half as many of Newton's
_LARGE = 20_000  # unknowns
_SLOW = 0.25  # of the gap before


class Round(NamedTuple):
    """One inner minimization: its smoothings, its first gradient, the gap before, its steps."""

    smoothings: Smoothings
    slope: float
    last_gap: float = math.inf
    steps: int = 0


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
        there = following = found.sample or here
        moved = descent.length > descent.variables.rounding
        slope, n_evals = units.slope(there), found.n_evals
        progress = progress.after(slope, there.mismatch(), moved)
        this_round, descent.digits = (
            this_round._replace(steps=this_round.steps + 1),
            progress.digits,
        )

        # The round is done when more descent would gain less than new multipliers would change.
        gain = max(here.value - there.value, -0.5 * float(here.gradient @ found.move))
        pace = _SLOPE_PER_WIDTH * progress.first_slope * descent.narrowing
        done = gain <= _GAIN * there.gap and slope <= min(_FALL * this_round.slope, pace)
        if done or not moved or found.blocked or this_round.steps >= _LONGEST_ROUND:
            changed = abs(there.trace.cost - progress.first_cost) > 0.1 * abs(progress.first_cost)
            if changed and units.variables.are_outgrown(there.point):
                fresh = self.begin(problem, there.trace, there.slopes)
                return replace(fresh, change=descent.length, n_evals=n_evals + fresh.n_evals)
            factor = _narrowing(there, this_round, descent, progress, found, done)
            smoothings = narrowed(this_round.smoothings, factor)
            if this_round.steps >= _LONGEST_ROUND:  # perhaps the units were misjudged
                smoothings = widened(smoothings, there.trace)
                n_evals += descent.rescale(problem, evaluate, there.point)
                descent.look_for_stiffness(there)
            smoothings = recentred(smoothings, there)
            following = Lagrangian(there.trace, without_concave(smoothings, there))
            this_round = Round(smoothings, units.slope(following), there.gap)
            descent.new_function(factor)
            if factor < 1:
                progress = progress._replace(failures=0, unsettled=0)
            elif factor > 1:
                progress = progress._replace(lowest_mismatch=math.inf)

        return Iterate(
            there.point,
            there.trace.cost,
            descent.length,
            LagrangianState(following, this_round, descent, progress, units),
            {"residual": progress.residual, "width": descent.narrowing},
            n_evals,
            finished=progress.failures > 4,
            slopes=there.slopes,
            infeasibility=infeasibility(there.trace, this_round.smoothings),
        )

    def vanished(self, problem: Problem, current: Iterate[LagrangianState], tol: float) -> bool:
        descent, progress = current.state.descent, current.state.progress
        if descent.narrowing <= _NARROWEST and progress.waited > 50:  # as when there is no solution
            return True
        patience = 8 if descent.is_newton else max(50, progress.steps // 5)
        change = current.change / descent.variables.unit(current.point)
        return progress.is_over(change, tol, patience, eager=problem.manifold.dim > _LARGE)

    def restart(
        self, problem: Problem, current: Iterate[LagrangianState]
    ) -> Iterate[LagrangianState] | None:
        """Go on with stricter aims, for as long as that gains something."""
        here, this_round, descent, progress, units = current.state
        if current.point is not here.point:  # the smoothing led away from a lower basin
            return self.begin(problem, Trace(problem, current.point), {}, width=1e-3)
        if not (stricter := progress.stricter(current.cost)):
            return None
        if progress.is_stuck:  # the units may have been wrong
            fresh = self.begin(problem, here.trace, current.slopes or {}, width=0.1)
            progress = fresh.state.progress._replace(checked=stricter.checked)
            return fresh.with_state(fresh.state._replace(progress=progress))
        # Narrow widths magnify rounding errors. With settled multipliers, wider ones do as well.
        settled = progress.mismatch < 1e-3 * progress.residual
        factor = min(100, 1 / descent.narrowing) if settled else 1
        smoothings = recentred(narrowed(this_round.smoothings, factor), here)
        here = Lagrangian(here.trace, without_concave(smoothings, here))
        descent.new_function(factor)
        evaluate = partial(_evaluate, problem, here.smoothings, math.inf)
        n_evals = descent.rescale(problem, evaluate, here.point)
        state = LagrangianState(
            here, Round(smoothings, units.slope(here)), descent, stricter, units
        )
        return replace(current, state=state, finished=False, n_evals=n_evals)

    def advice(self, last: Iterate[LagrangianState]) -> str:
        if not last.state.here.trace.constraints:
            return ""
        return (
            "There may be no multipliers here, as when an active constraint has a zero gradient: "
            "write x = 0 rather than x² = 0."
        )


def _evaluate(problem: Problem, smoothings: Smoothings, ceiling: float, point: Point) -> Lagrangian:
    trace = Trace(problem, point)
    if not infeasibility(trace, smoothings) <= ceiling:  # out there it may have no lower bound
        raise NotFinite("A constraint is violated too much.")
    return Lagrangian(trace, smoothings)


def _narrowing(
    there: Lagrangian,
    this_round: Round,
    descent: NewtonDescent,
    progress: Progress,
    found: Found,
    done: bool,
) -> float:
    """The factor for the widths. Narrow ones speed up the multipliers, but slow the descent."""
    if descent.is_unaided and not found.blocked and progress.unsettled < 100:
        # L-BFGS alone pays for every narrowing, so keep the two residuals level (He et al., 2000).
        if progress.mismatch < progress.slope:
            hard = this_round.steps > _EASY_ROUND and progress.mismatch < 0.1 * progress.slope
            return 1 / _NARROWING if hard and descent.narrowing < 0.1 else 1.0
    stuck = progress.failures > 0 and progress.mismatch >= progress.residual
    slow = there.gap > _SLOW * this_round.last_gap
    easy = this_round.steps <= _EASY_ROUND / (2 if descent.is_newton else 1)
    wanted = found.blocked or ((done or stuck) and (slow or easy) and progress.mismatch > 1e-13)
    return _NARROWING if wanted and descent.narrowing > _NARROWEST else 1.0
