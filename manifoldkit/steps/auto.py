"""The default step."""

from dataclasses import dataclass, replace
from typing import Any

from ..arrays import Point
from ..problem import Problem
from ..step import Iterate
from .deflected import Deflected, DeflectedState
from .space_dilation import SpaceDilation

_QUICK, _ROBUST = Deflected(), SpaceDilation()
_QUICK_STEPS = 90


@dataclass(frozen=True)
class Auto:
    """Try `Deflected` steps, and change to `SpaceDilation` if they stall or take long.

    The first solves an easy problem in a fifth of the evaluations, and the second solves the rest.
    """

    max_iter = SpaceDilation.max_iter

    def init(self, problem: Problem, point: Point, /) -> Iterate[Any]:
        start = _QUICK.init(problem, point)
        return self._change_over(problem, start) if start.finished else start

    def update(self, problem: Problem, current: Iterate[Any], k: int, /) -> Iterate[Any]:
        if not isinstance(current.state, DeflectedState):
            return _ROBUST.update(problem, current, k - _QUICK_STEPS)
        moved = _QUICK.update(problem, current, k)
        return self._change_over(problem, moved) if k + 1 >= _QUICK_STEPS else moved

    def restart(self, problem: Problem, current: Iterate[Any]) -> Iterate[Any]:
        if isinstance(current.state, DeflectedState):
            return _ROBUST.init(problem, current.point)
        return _ROBUST.restart(problem, current)

    def _change_over(self, problem: Problem, last: Iterate[Any]) -> Iterate[Any]:
        fresh = _ROBUST.init(problem, last.point)
        return replace(fresh, change=last.change, n_evals=last.n_evals + fresh.n_evals)
