"""The contract between `solve` and a step."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Protocol, TypeVar

from .arrays import Point

P = TypeVar("P", contravariant=True)
S = TypeVar("S")


@dataclass(frozen=True)
class Iterate(Generic[S]):
    """Where a run stands after a step.

    Attributes
    ----------
    point
        The answer, if the run stopped now.
    cost
        The cost there.
    change
        How far this step moved. The run ends when that falls below the tolerance.
    state
        Whatever the step needs for its next move.
    metrics
        Numbers that go into the history.
    n_evals
        The evaluations of the cost that this step took.
    finished
        Set when the step has nothing left to do. It does not claim convergence.
    """

    point: Point
    cost: float
    change: float
    state: S
    metrics: Mapping[str, float] = field(default_factory=dict)
    n_evals: int = 1
    finished: bool = False


class Verdict(NamedTuple):
    """Whether the end of a run is a solution, and the evidence in a sentence."""

    converged: bool
    reason: str
    n_evals: int = 0


class Step(Protocol[P, S]):
    """How to move: an immutable configuration that can be reused across solves.

    A step may also have any of these.

    - `judge(problem, iterate) -> Verdict` replaces the stationarity check. The answer is then the
      last iterate, not the one of lowest cost.
    - `restart(problem, iterate) -> Iterate` is called after a stall, for as long as that helps,
      with the best point and the last state.
    - `max_iter` is its default budget.
    - `relative_change = True` says that `change` has no units.
    - `seeded(rng)` returns a copy that draws its randomness from the solve's `rng`.
    """

    def init(self, problem: P, point: Point, /) -> Iterate[S]:
        """The iterate at the start."""

    def update(self, problem: P, current: Iterate[S], k: int, /) -> Iterate[S]:
        """Step number `k`, counted from 0."""
