"""Steps that take over from one another within one solve."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ..arrays import Point
from ..problem import Problem
from ..stationarity import check_stationarity
from ..step import Iterate, Verdict


class Leg(NamedTuple):
    """Which step is in charge, since which iteration, its own iterate, and any verdict on that."""

    number: int
    since: int
    own: Iterate[Any]
    verdict: Verdict | None = None


@dataclass(frozen=True)
class Relay:
    """Run each step until it stalls or its turn is over, and stop at the first stationary point.

    Parameters
    ----------
    steps
        The steps, from the quickest to the most thorough.
    turns
        The most iterations for each but the last.
    """

    steps: tuple[Any, ...]
    turns: tuple[int, ...]

    def init(self, problem: Problem, point: Point, /) -> Iterate[Leg]:
        own = self.steps[0].init(problem, point)
        return replace(own, state=Leg(0, 0, own))

    def update(self, problem: Problem, current: Iterate[Leg], k: int, /) -> Iterate[Leg]:
        number, since, own, verdict = current.state
        if number < len(self.turns) and (verdict or k - since >= self.turns[number]):
            number, since, own = number + 1, k, self.steps[number + 1].init(problem, own.point)
        if not own.finished:
            own = self.steps[number].update(problem, own, k - since)
        leg, n_evals, change = Leg(number, since, own), own.n_evals, own.change
        if number == len(self.turns) or not (own.finished or own.change <= 1e-12):
            return Iterate(own.point, own.cost, change, leg, own.metrics, n_evals, own.finished)
        verdict = _check(problem, own.point)
        leg, n_evals = leg._replace(verdict=verdict._replace(n_evals=0)), n_evals + verdict.n_evals
        if not verdict.converged:
            change = current.change  # a vanishing step would end the solve
        return Iterate(own.point, own.cost, change, leg, own.metrics, n_evals, verdict.converged)

    def judge(self, problem: Problem, last: Iterate[Leg], /) -> Verdict:
        return last.state.verdict or _check(problem, last.point)


def _check(problem: Problem, point: Point) -> Verdict:
    check = check_stationarity(problem, point)
    return Verdict(check.stationary, check.evidence, check.n_evals)
