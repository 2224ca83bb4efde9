"""The default step, and the rule by which it is chosen."""

from dataclasses import replace

from .._utils.arrays import Point
from ..objectives import Problem
from ..objectives.trace import Trace
from .augmented_lagrangian import AugmentedLagrangian
from .base import Iterate
from .deflected import Deflected
from .dilation_matrix import DENSE_LIMIT
from .lbfgs import LBFGS
from .penalized import as_penalized
from .relay import Relay, Stage
from .space_dilation import SpaceDilation

_LAGRANGIAN, _DILATION = AugmentedLagrangian(), SpaceDilation()


class Auto(Relay):
    """Choose the step by what the cost shows. Each takes over when the one before stalls.

    - With atoms or constraints: `AugmentedLagrangian`. `ProximalGradient` goes first if the only
      atom is a strong `l1` or `l21` of a point on Sphere or Stiefel.
    - Without: up to 90 `Deflected` steps, which solve an easy problem. Then `AugmentedLagrangian`
      if the cost calls `abs`; else `LBFGS`, with over 1,500 unknowns or a preconditioner.
    - Last, unless there are constraints: `SpaceDilation`.
    """

    def __init__(self) -> None:
        super().__init__([_LAGRANGIAN])

    def __repr__(self) -> str:
        return "Auto()"

    def init(self, problem: Problem, point: Point, /) -> Iterate[Stage]:
        trace = Trace(problem, point) if problem.constraints or problem.readable_cost else None
        relay = _choose(problem, point, trace)
        if trace and relay.steps[0] is _LAGRANGIAN:
            return relay.in_stage(0, 0, _LAGRANGIAN.begin(problem, trace, {}))
        start = relay.init(problem, point)
        return replace(start, n_evals=start.n_evals + bool(trace))


def _choose(problem: Problem, point: Point, trace: Trace | None) -> Relay:
    if problem.constraints:
        return Relay([_LAGRANGIAN])
    if trace and trace.has_atoms:
        if penalized := as_penalized(problem, trace):
            return Relay([penalized, _LAGRANGIAN, _DILATION], turns=[3000, 30_000])
        return Relay([_LAGRANGIAN, _DILATION])
    if trace and trace.atoms:
        return Relay([Deflected(), _LAGRANGIAN, _DILATION], turns=[90, 10_000])
    preconditioned = problem.preconditioner or problem.manifold.preconditioner(point, 0.0)
    if problem.manifold.dim > DENSE_LIMIT or preconditioned:
        return Relay([Deflected(), LBFGS(), _DILATION], turns=[90, 10_000])
    return Relay([Deflected(), _DILATION], turns=[90])
