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

_LAGRANGIAN = AugmentedLagrangian()
_CONSTRAINED = Relay([_LAGRANGIAN])
_WITH_ATOMS = Relay([_LAGRANGIAN, SpaceDilation()])
_SMALL = Relay([Deflected(), SpaceDilation()], turns=[90])
_LARGE = Relay([Deflected(), LBFGS(), SpaceDilation()], turns=[90, 10_000])


class Auto(Relay):
    """Choose the step by what the cost shows.

    With atoms or constraints it is `AugmentedLagrangian`. Any other cost gets up to 90 `Deflected`
    steps, which solve an easy problem; and then, with over 1,500 unknowns or a preconditioner,
    `LBFGS`. If these stall on a problem without constraints, `SpaceDilation` takes over.
    """

    def __init__(self) -> None:
        super().__init__([_LAGRANGIAN])

    def __repr__(self) -> str:
        return "Auto()"

    def init(self, problem: Problem, point: Point, /) -> Iterate[Stage]:
        n_evals = 0
        if problem.constraints or problem.readable_cost:
            trace, n_evals = Trace(problem, point), 1
            if trace.has_atoms:
                if penalized := as_penalized(problem, trace):
                    return Relay([penalized, _LAGRANGIAN], turns=[3000]).init(problem, point)
                relay = _CONSTRAINED if problem.constraints else _WITH_ATOMS
                return relay.in_stage(0, 0, _LAGRANGIAN.begin(problem, trace, {}))
        preconditioned = problem.preconditioner or problem.manifold.preconditioner(point, 0.0)
        large = problem.manifold.dim > DENSE_LIMIT or preconditioned
        start = (_LARGE if large else _SMALL).init(problem, point)
        return replace(start, n_evals=start.n_evals + n_evals)
