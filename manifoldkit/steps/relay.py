"""Steps that take over from one another within one solve."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ..arrays import Point
from ..problem import Problem
from ..step import Iterate


class Leg(NamedTuple):
    """Which step is in charge, how many iterations it has had, and its own iterate."""

    number: int
    k: int
    own: Iterate[Any]


@dataclass(frozen=True)
class Relay:
    """Run each step until it stalls or its turn is over. `solve` ends it at a stationary point.

    Parameters
    ----------
    steps
        The steps, from the quickest to the most thorough. The last must be able to `restart`.
    turns
        The most iterations for each but the last.
    """

    steps: tuple[Any, ...]
    turns: tuple[int, ...]

    max_iter = 30_000

    def init(self, problem: Problem, point: Point, /) -> Iterate[Leg]:
        return self._begin(problem, point, 0)

    def update(self, problem: Problem, current: Iterate[Leg], k: int, /) -> Iterate[Leg]:
        number, own_k, own = current.state
        own = self.steps[number].update(problem, own, own_k)
        if number < len(self.turns) and own_k + 1 >= self.turns[number]:
            fresh = self._begin(problem, own.point, number + 1)
            return replace(own, state=fresh.state, n_evals=own.n_evals + fresh.n_evals)
        return _on_leg(number, own_k + 1, own)

    def restart(self, problem: Problem, current: Iterate[Leg]) -> Iterate[Leg]:
        number, own_k, own = current.state
        if number < len(self.turns):
            return self._begin(problem, current.point, number + 1)
        own = replace(own, point=current.point, cost=current.cost)
        return _on_leg(number, own_k, self.steps[number].restart(problem, own))

    def _begin(self, problem: Problem, point: Point, number: int) -> Iterate[Leg]:
        own = self.steps[number].init(problem, point)
        if own.finished and number < len(self.turns):  # it cannot move from here
            later = self._begin(problem, point, number + 1)
            return replace(later, n_evals=own.n_evals + later.n_evals)
        return _on_leg(number, 0, own)


def _on_leg(number: int, k: int, own: Iterate[Any]) -> Iterate[Leg]:
    leg = Leg(number, k, own)
    return Iterate(own.point, own.cost, own.change, leg, own.metrics, own.n_evals, own.finished)
