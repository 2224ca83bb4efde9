"""Steps that take over from one another within one solve."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Point
from .._utils.inputs import check_count
from ..objectives import Problem, Verdict
from .base import Iterate, Step, as_step


class Stage(NamedTuple):
    """Which step is in charge, how many iterations it has had, and its own iterate."""

    number: int
    k: int
    own: Iterate[Any]


class Relay(Step):
    """Run each step until it stalls or its budget is spent. `solve` ends it at a stationary point.

    Every hook goes to the step that is in charge.

    Parameters
    ----------
    steps : sequence of Step
        The steps, from the quickest to the most thorough.
    turns : sequence of int, optional
        The most iterations for each but the last. By default each step's own `max_iter`.
    """

    def __init__(self, steps: Sequence[Any], turns: Sequence[int] | None = None) -> None:
        self.steps = tuple(map(as_step, steps))
        if turns is None:
            turns = [step.max_iter for step in self.steps[:-1]]
        if len(turns) != len(self.steps) - 1:
            raise ValueError(
                f"Relay needs one or more steps, and a budget for each but the last; got "
                f"{len(self.steps)} steps and {len(turns)} budgets."
            )
        self.turns = tuple(check_count(budget, "each of turns") for budget in turns)
        self.max_iter = sum(self.turns) + self.steps[-1].max_iter
        self.preliminary = self.steps[-1].preliminary
        self.handles_constraints = all(step.handles_constraints for step in self.steps)

    def __repr__(self) -> str:
        return f"Relay({self.steps}, turns={self.turns})"

    def init(self, problem: Problem, point: Point, /) -> Iterate[Stage]:
        return self._begin(problem, point, 0)

    def update(self, problem: Problem, current: Iterate[Stage], k: int, /) -> Iterate[Stage]:
        number, own_k, own = current.state
        step = self.steps[number]
        own = step.update(problem, own, own_k)
        if number < len(self.turns) and (
            step.preliminary if own.finished else own_k + 1 >= self.turns[number]
        ):
            fresh = self._begin(problem, own.point, number + 1)
            n_evals = own.n_evals + fresh.n_evals
            return replace(own, state=fresh.state, n_evals=n_evals, finished=fresh.finished)
        return _in_stage(number, own_k + 1, own)

    def seeded(self, rng: np.random.Generator) -> "Relay":
        seeded = copy.copy(self)
        seeded.steps = tuple(as_step(step.seeded(rng)) for step in self.steps)
        return seeded

    def vanished(self, problem: Problem, current: Iterate[Stage], tol: float) -> bool:
        number, own_k, own = current.state
        return own_k > 0 and self.steps[number].vanished(problem, own, tol)

    def restart(self, problem: Problem, current: Iterate[Stage]) -> Iterate[Stage] | None:
        number, own_k, own = current.state
        if number < len(self.turns):
            return self._begin(problem, current.point, number + 1)
        again = self.steps[number].restart(problem, current.with_state(own.state))
        return again and _in_stage(number, own_k, again)

    def judge(self, problem: Problem, last: Iterate[Stage]) -> Verdict | None:
        return self.steps[last.state.number].judge(problem, last.state.own)

    def advice(self, last: Iterate[Stage]) -> str:
        return self.steps[last.state.number].advice(last.state.own)

    def _begin(self, problem: Problem, point: Point, number: int) -> Iterate[Stage]:
        own = self.steps[number].init(problem, point)
        if own.finished and number < len(self.turns):  # it cannot move from here
            later = self._begin(problem, point, number + 1)
            return replace(later, n_evals=own.n_evals + later.n_evals)
        return _in_stage(number, 0, own)


def _in_stage(number: int, k: int, own: Iterate[Any]) -> Iterate[Stage]:
    return own.with_state(Stage(number, k, own))
