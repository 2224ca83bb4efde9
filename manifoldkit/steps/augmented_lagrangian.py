"""The Riemannian augmented Lagrangian method (Zhou, Bao, Ding and Zhu, 2023).

Repeat: minimize the smooth `Lagrangian` roughly, replace each multiplier y by the slope u that its
atom has there, and narrow the widths μ if the multipliers settle too slowly.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from .._utils.arrays import Point
from .._utils.linalg import norm
from ..objectives import Problem
from ..objectives.derivatives import NotFinite
from ..objectives.lagrangian import Lagrangian, Smoothings, infeasibility
from ..objectives.trace import Trace
from .base import Iterate, Step
from .inner.line_search import Found
from .inner.newton import NewtonDescent
from .progress import Progress
from .widths import first_smoothings, narrowed, recentred, widened, without_concave

_GAIN = 0.1  # a round ends when a step gains less than this share of the gap,
_FALL = 0.4  # and the gradient has fallen to this share,
_LONGEST_ROUND = 40  # or after this many steps
_NARROWING = 0.4  # the factor for the widths
_EASY_ROUND = 6  # steps of L-BFGS, or half as many of Newton's
_SLOW = 0.25  # of the gap before
_G0 = 0.6
_NARROWEST = 1e-9


class Round(NamedTuple):
    """One inner minimization: its smoothings, its first gradient, the gap before, its steps."""

    smoothings: Smoothings
    slope: float
    last_gap: float = math.inf
    steps: int = 0


class LagrangianState(NamedTuple):
    """What `AugmentedLagrangian` carries along. No trial may be more infeasible than `ceiling`."""

    here: Lagrangian
    round: Round
    descent: NewtonDescent
    progress: Progress
    ceiling: float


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
        return self.begin(problem, Trace(problem, point))

    def begin(self, problem: Problem, start: Trace, width: float = 1.0) -> Iterate[LagrangianState]:
        """`init`, from an evaluation that was made already."""
        manifold, x = problem.manifold, start.point
        smoothings, n_evals = first_smoothings(problem, start)
        here = first = Lagrangian(start, smoothings := narrowed(smoothings, width))
        if len(kinked := without_concave(smoothings, first)) < len(smoothings):
            here = first = Lagrangian(start, kinked)
        # A zero gradient may as well mark a maximum, such as the origin in phase retrieval.
        if manifold.dim and not first.gradient.any():
            aside = 1e-2 * manifold.typical_step(x) * manifold.random_tangent_vector(x, rng=0)
            nearby = _evaluate(problem, kinked, math.inf, manifold.retraction(x, aside))
            here, n_evals = nearby if nearby.gradient.any() else first, n_evals + 1
        slope, violation = norm(here.gradient), infeasibility(start, smoothings)
        ceiling = 100 * max(violation, math.sqrt(manifold.dim))
        state = LagrangianState(
            here,
            Round(smoothings, slope),
            NewtonDescent(here),
            Progress(slope, start.cost),
            ceiling,
        )
        metrics = {"residual": 1.0, "width": 1.0}
        return Iterate(
            x,
            start.cost,
            math.nan,
            state,
            metrics,
            n_evals + 1,
            not manifold.dim,
            first.slopes,
            violation,
        )

    def update(
        self, problem: Problem, current: Iterate[LagrangianState], k: int, /
    ) -> Iterate[LagrangianState]:
        here, this_round, descent, progress, ceiling = current.state
        evaluate = partial(_evaluate, problem, here.smoothings, ceiling)

        found = descent.step(problem, evaluate, here)
        there, slope = found.sample or here, norm((found.sample or here).gradient)
        progress = progress.after(slope, there.mismatch(), moved=there is not here)
        descent.digits = progress.digits
        this_round, following, n_evals = (
            this_round._replace(steps=this_round.steps + 1),
            there,
            found.n_evals,
        )

        # The round is done when more descent would gain less than new multipliers would change.
        gain = max(here.value - there.value, -0.5 * float(here.gradient @ found.move))
        small = min(_FALL * this_round.slope, _G0 * progress.first_slope * descent.narrowing)
        done = gain <= _GAIN * there.gap and slope <= small
        if done or there is here or found.blocked or this_round.steps >= _LONGEST_ROUND:
            smoothings, factor = (
                this_round.smoothings,
                _narrowing(there, this_round, descent, progress, found, done),
            )
            if this_round.steps >= _LONGEST_ROUND:  # perhaps the units were misjudged
                smoothings = widened(smoothings, there.trace)
                n_evals += descent.rescale(problem, evaluate, there.point)
            smoothings = recentred(narrowed(smoothings, factor), there)
            following = Lagrangian(there.trace, without_concave(smoothings, there))
            this_round = Round(smoothings, norm(following.gradient), there.gap)
            descent.new_function(factor)
            if factor < 1:
                progress = progress._replace(failures=0)

        return Iterate(
            there.point,
            there.trace.cost,
            descent.length,
            LagrangianState(following, this_round, descent, progress, ceiling),
            {"residual": progress.residual, "width": descent.narrowing},
            n_evals,
            finished=progress.failures > 4,
            slopes=there.slopes,
            infeasibility=infeasibility(there.trace, this_round.smoothings),
        )

    def vanished(self, problem: Problem, current: Iterate[LagrangianState], tol: float) -> bool:
        change = current.change / problem.manifold.unit(current.point)
        return current.state.progress.is_over(change, tol)

    def restart(
        self, problem: Problem, current: Iterate[LagrangianState]
    ) -> Iterate[LagrangianState] | None:
        """Go on with stricter aims, for as long as that gains something."""
        here, this_round, descent, progress, ceiling = current.state
        if current.point is not here.point:  # the smoothing led away from a lower basin
            return self.begin(problem, Trace(problem, current.point), width=1e-3)
        if not (stricter := progress.stricter(current.cost)):
            return None
        # Narrow widths magnify rounding errors. With settled multipliers, wider ones do as well.
        factor = (
            min(100, 1 / descent.narrowing) if progress.mismatch < 1e-3 * progress.residual else 1
        )
        smoothings = narrowed(this_round.smoothings, factor)
        here = Lagrangian(here.trace, without_concave(smoothings, here))
        descent.new_function(factor)
        n_evals = descent.rescale(
            problem, partial(_evaluate, problem, here.smoothings, math.inf), here.point
        )
        state = LagrangianState(
            here, Round(smoothings, norm(here.gradient)), descent, stricter, ceiling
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
    stuck = found.sample is None and progress.mismatch >= progress.residual
    slow = there.gap > _SLOW * this_round.last_gap
    easy = this_round.steps <= _EASY_ROUND / (2 if descent.is_newton else 1)
    wanted = found.blocked or ((done or stuck) and (slow or easy) and progress.mismatch > 1e-13)
    return _NARROWING if wanted and descent.narrowing > _NARROWEST else 1.0
