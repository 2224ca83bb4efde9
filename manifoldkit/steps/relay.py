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
    """Which step of which relay is in charge, its iterations so far, and its own iterate."""

    relay: "Relay"
    number: int
    k: int
    own: Iterate[Any]

    @property
    def step(self) -> Step:
        return self.relay.steps[self.number]

    @property
    def is_last(self) -> bool:
        return self.number == len(self.relay.turns)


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
        relay, number, own_k, own = stage = current.state
        own = stage.step.update(problem, own, own_k)
        if not stage.is_last and (
            stage.step.preliminary if own.finished else own_k + 1 >= relay.turns[number]
        ):
            fresh = relay._begin(problem, own.point, number + 1)
            n_evals = own.n_evals + fresh.n_evals
            return replace(own, state=fresh.state, n_evals=n_evals, finished=fresh.finished)
        return relay.in_stage(number, own_k + 1, own)

    def seeded(self, rng: np.random.Generator) -> "Relay":
        seeded = copy.copy(self)
        seeded.steps = tuple(as_step(step.seeded(rng)) for step in self.steps)
        return seeded

    def vanished(self, problem: Problem, current: Iterate[Stage], tol: float) -> bool:
        stage = current.state
        return stage.k > 0 and stage.step.vanished(problem, stage.own, tol)

    def restart(self, problem: Problem, current: Iterate[Stage]) -> Iterate[Stage] | None:
        relay, number, own_k, own = stage = current.state
        if (stage.is_last or stage.step.persistent) and (
            again := stage.step.restart(problem, current.with_state(own.state))
        ):
            return relay.in_stage(number, own_k, again)
        return None if stage.is_last else relay._begin(problem, current.point, number + 1)

    def judge(self, problem: Problem, last: Iterate[Stage]) -> Verdict | None:
        return last.state.step.judge(problem, last.state.own)

    def advice(self, last: Iterate[Stage]) -> str:
        return last.state.step.advice(last.state.own)

    def in_stage(self, number: int, k: int, own: Iterate[Any]) -> Iterate[Stage]:
        """The iterate of the relay whose step `number` stands at `own`, after `k` iterations."""
        return own.with_state(Stage(self, number, k, own))

    def _begin(self, problem: Problem, point: Point, number: int) -> Iterate[Stage]:
        own = self.steps[number].init(problem, point)
        if own.finished and number < len(self.turns):  # it cannot move from here
            later = self._begin(problem, point, number + 1)
            return replace(later, n_evals=own.n_evals + later.n_evals)
        return self.in_stage(number, 0, own)
