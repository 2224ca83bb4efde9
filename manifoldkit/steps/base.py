"""The contract between `solve` and a step."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np

from .._utils.arrays import Point
from ..objectives import Problem, Verdict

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
    slopes
        A multiplier for each atom and constraint, if the step has them. The verdict tests them.
    infeasibility
        The largest violation of a constraint, relative to its scale.
    """

    point: Point
    cost: float
    change: float
    state: S
    metrics: Mapping[str, float] = field(default_factory=dict)
    n_evals: int = 1
    finished: bool = False
    slopes: Mapping[Any, Any] | None = None
    infeasibility: float = 0.0

    def with_state(self, state: Any) -> "Iterate[Any]":
        """A copy with another state. It is several times quicker than `dataclasses.replace`."""
        twin = object.__new__(Iterate)
        vars(twin).update(vars(self), state=state)
        return twin


class Step(ABC):
    """How to move: an immutable configuration that can be reused across solves.

    Write `init` and `update`. Every other hook has a default. An object that has those two methods
    works even if it is no subclass.
    """

    max_iter = 10_000
    """The default budget."""

    relative_change = False
    """Whether `change` has no units. Otherwise it is a length on the manifold."""

    preliminary = False
    """Whether it only prepares a start, so that a `Relay` goes on from its end without a check."""

    persistent = False
    """Whether a `Relay` asks it to `restart` after a stall, before turning to the next step."""

    handles_constraints = False
    """Whether it may be given a problem with constraints."""

    @abstractmethod
    def init(self, problem: Any, point: Point, /) -> Iterate[Any]:
        """The iterate at the start."""

    @abstractmethod
    def update(self, problem: Any, current: Iterate[Any], k: int, /) -> Iterate[Any]:
        """Step number `k`, counted from 0."""

    def seeded(self, rng: np.random.Generator) -> "Step":
        """A copy that draws its randomness from the solve's `rng`."""
        return self

    def vanished(self, problem: Problem, current: Iterate[Any], tol: float) -> bool:
        """Whether the last move was too short to go on."""
        unit = 1.0 if self.relative_change else problem.manifold.unit(current.point)
        return current.change <= tol * unit

    def restart(self, problem: Any, current: Iterate[Any]) -> Iterate[Any] | None:
        """A fresh attempt after a stall, from the best point and the last state; or `None`."""
        return None

    def judge(self, problem: Any, last: Iterate[Any]) -> Verdict | None:
        """The step's own finding at the end. It can withhold `converged`, but never grant it."""
        return None

    def advice(self, last: Iterate[Any]) -> str:
        """What to change if this step stalls."""
        return ""


def as_step(step: Any) -> Step:
    """Return `step`, with the default of each hook that it lacks."""
    if isinstance(step, Step):
        return step
    if isinstance(step, type) or not {"init", "update"} <= set(dir(step)):
        raise TypeError(
            f"step must be an object with init and update, such as mk.RSGM() or "
            f"mk.RSGM(mk.Geometric(0.1, 0.9)); got {type(step).__name__}. Pass a start as x0=."
        )
    return _WithDefaults(step)


class _WithDefaults(Step):
    """An object that is no subclass of `Step`: its own hooks hide the defaults."""

    def __init__(self, step: Any) -> None:
        self._step = step
        for hook in set(vars(Step)) & set(dir(step)):
            if not hook.startswith("_"):
                setattr(self, hook, getattr(step, hook))

    def __repr__(self) -> str:
        return repr(self._step)

    def init(self, problem: Any, point: Point, /) -> Iterate[Any]:
        return self._step.init(problem, point)

    def update(self, problem: Any, current: Iterate[Any], k: int, /) -> Iterate[Any]:
        return self._step.update(problem, current, k)
