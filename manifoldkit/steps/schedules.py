"""Rules for the step size μₖ of the subgradient method."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._utils.arrays import Point
from .._utils.inputs import check_count, check_positive
from ..manifolds import Manifold


class Course(NamedTuple):
    """What an adaptive schedule may know about the run so far.

    Attributes
    ----------
    cost, best_cost
        The cost now, and at the last step that made progress: that set a new low, by at least
        1% of what the slope promised.
    streak
        n after n steps of progress in a row; −n after n steps without any.
    slope
        The rate at which the cost falls with μ.
    stride
        The length of a step with μ = 1.
    length
        The length of the previous step; at first, a guess from the size of the point.
    max_length
        The manifold's `max_step`.
    """

    cost: float
    best_cost: float
    streak: int
    slope: float
    stride: float
    length: float
    max_length: float

    @classmethod
    def at_start(
        cls, manifold: Manifold, point: Point, cost: float, slope: float, stride: float
    ) -> "Course":
        """The course before the first step."""
        length = manifold.typical_step(point)
        return cls(cost, cost, 0, slope, stride, length, manifold.max_step)

    def after(self, length: float, cost: float, slope: float, stride: float) -> "Course":
        """The course after a step of that length, which led to that cost."""
        # A zigzag across a kink can set new lows for ever, each by next to nothing.
        if cost < self.best_cost - 0.01 * length * self.slope / self.stride:
            best, streak = cost, max(self.streak, 0) + 1
        else:
            best, streak = self.best_cost, min(self.streak, 0) - 1
        return Course(cost, best, streak, slope, stride, length, self.max_length)


class Schedule(ABC):
    """A rule for μₖ. Where it depends on k alone, a plain function of k will do as well."""

    @abstractmethod
    def __call__(self, k: int, course: Course, /) -> float:
        """The step size of iteration `k`, counted from 0."""


@dataclass(frozen=True)
class Geometric(Schedule):
    """μₖ = μ₀·βᵏ: linear convergence under the regularity condition, if β is large enough.

    The steps add up to μ₀/(1 − β), so the run stalls if the solution is further than that.
    """

    mu0: float
    beta: float

    def __post_init__(self) -> None:
        check_positive(self.mu0, "mu0")
        if not check_positive(self.beta, "beta") < 1:
            raise ValueError(f"beta must be below 1, got {self.beta}. For no decay use Constant.")

    def __call__(self, k: int, course: Course | None = None, /) -> float:
        return float(self.mu0) * float(self.beta) ** k


@dataclass(frozen=True)
class Constant(Schedule):
    """μₖ = μ: fast at first, and then stuck at an error proportional to μ."""

    mu: float

    def __post_init__(self) -> None:
        check_positive(self.mu, "mu")

    def __call__(self, k: int, course: Course | None = None, /) -> float:
        return float(self.mu)


@dataclass(frozen=True)
class Diminishing(Schedule):
    """μₖ = μ₀/(k + 1)^power: the classical rule, which never stalls and is never fast."""

    mu0: float
    power: float = 0.5

    def __post_init__(self) -> None:
        check_positive(self.mu0, "mu0")
        check_positive(self.power, "power")

    def __call__(self, k: int, course: Course | None = None, /) -> float:
        return float(self.mu0) / (k + 1) ** self.power


@dataclass(frozen=True)
class Polyak(Schedule):
    """The step at which the linearized cost reaches the known `optimum`: (f − f*)/‖G‖² raw."""

    optimum: float

    def __post_init__(self) -> None:
        if not math.isfinite(self.optimum):
            raise ValueError(f"optimum must be finite, got {self.optimum}.")

    def __call__(self, k: int, course: Course, /) -> float:
        return max(course.cost - float(self.optimum), 0.0) / course.slope


@dataclass(frozen=True)
class Halving(Schedule):
    """Halve the step's length after `patience` steps without progress.

    After as many steps of progress in a row it doubles, so the first length hardly matters.
    """

    patience: int = 10

    def __post_init__(self) -> None:
        check_count(self.patience, "patience")

    def __call__(self, k: int, course: Course, /) -> float:
        length = course.length
        if course.streak and course.streak % self.patience == 0:
            length *= 2.0 if course.streak > 0 else 0.5
        return min(length, course.max_length) / course.stride


@dataclass(frozen=True)
class _FunctionOfK(Schedule):
    function: Callable[[int], float]

    def __call__(self, k: int, course: Course, /) -> float:
        return check_positive(self.function(k), f"The step size of iteration {k}", or_zero=True)


def as_schedule(schedule: Any) -> Schedule:
    """Return `schedule`, wrapped if it is a plain function of k."""
    if isinstance(schedule, Schedule):
        return schedule
    if isinstance(schedule, type) or not callable(schedule):
        raise TypeError(
            f"schedule must be a rule such as mk.Geometric(0.1, 0.9) or mk.Constant(0.01), or a "
            f"function of k; got {schedule!r}."
        )
    return _FunctionOfK(schedule)
