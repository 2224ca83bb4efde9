"""What a solve returns."""

import math
import os
import sys
import warnings
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum
from typing import Any

from .._utils.arrays import Array, Point
from .._utils.report import Report
from ..steps.base import Iterate

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep

# Set by a sweep. The filters of `warnings` would not do: all threads share them.
silenced: ContextVar[bool] = ContextVar("silenced", default=False)


class ConvergenceWarning(UserWarning):
    """A run ended at a point that is not a solution."""


class Status(Enum):
    """Why a run ended. Only `CONVERGED` vouches for the point."""

    CONVERGED = "converged"
    """The point was checked, and is stationary."""
    STALLED = "stalled"
    """The steps vanished at a point that is not stationary."""
    INFEASIBLE = "infeasible"
    """The constraints are violated, and no small move lessens that."""
    DOUBTFUL = "doubtful"
    """Of a one-call fit: the point is stationary, but the data does not bear the model out."""
    MAX_ITER = "out of iterations"
    """The budget `max_iter` ran out first."""
    MAX_TIME = "out of time"
    """The budget `max_time` ran out first."""
    STOPPED = "stopped by the callback"
    """The callback returned true."""
    INTERRUPTED = "interrupted"
    """Ctrl-C was pressed."""
    UNCHECKED = "unchecked"
    """The steps vanished, and `verify=False` left the point unjudged."""


class History(dict[str, Array]):
    """Named arrays with one value for the start and one for each iteration."""

    @property
    def path(self) -> Array:
        """The iterates, if they were recorded under the name "point"."""
        if "point" not in self:
            raise ValueError('The result has no path. Solve with record={"point": lambda x: x}.')
        return self["point"]

    def to_frame(self) -> Any:
        """The history as a pandas data frame, with one row an iteration."""
        import pandas as pd

        columns = {name: list(v) if v.ndim > 1 else v for name, v in self.items()}
        return pd.DataFrame(columns).rename_axis("iteration")


@dataclass(frozen=True, repr=False, eq=False)
class Result(Report):
    """The outcome of `solve`.

    Attributes
    ----------
    point
        The answer: the feasible iterate of lowest cost, and the last one where costs tie.
    cost
        The cost there.
    status
        Why the run ended.
    message
        The same in words, with what to do about it.
    n_iter
        The number of steps in the history.
    n_evals
        All evaluations of the cost, those of checks and of other starts included.
    history
        "cost", "change", the "seconds" and "evaluations" so far, the step's metrics, and whatever
        was recorded.
    time
        Seconds taken.
    last
        The last iterate, with the step's state.
    starts
        The result of every start, if there were several.
    residual
        How far the check found the point from being stationary, without units. NaN if unknown.
    violation
        The largest violation of a constraint, in that constraint's units.
    feasible
        Whether every violation is negligible beside the constraint's own scale.
    multipliers
        An array for each constraint c, for the Lagrangian cost − Σ ⟨multiplier, c(x)⟩.
    active
        For each constraint, which of its entries hold with equality.
    kinks
        For each atom, in order of call, which of its terms sit on their kinks: the zeros of `l1`,
        the slices of `norm` that vanish, the entries that tie for the `max`.
    """

    point: Point
    cost: float
    status: Status
    message: str
    n_iter: int
    n_evals: int
    history: History
    time: float
    last: Iterate[Any]
    starts: tuple["Result", ...] = ()
    residual: float = math.nan
    violation: float = 0.0
    feasible: bool = True
    multipliers: tuple[Array, ...] = ()
    active: tuple[Array, ...] = ()
    kinks: tuple[Array, ...] = ()

    @property
    def converged(self) -> bool:
        """Whether the point was checked and found stationary. It may be a local minimizer."""
        return self.status is Status.CONVERGED

    def warn(self) -> None:
        """Issue a `ConvergenceWarning`, unless the run converged or its caller ended it."""
        if self.status not in (Status.CONVERGED, Status.STOPPED, Status.UNCHECKED):
            warn_caller(self.message)

    def _summary(self) -> tuple[str, Mapping[str, object], str]:
        values = {
            "cost": f"{self.cost:.12g}",
            "iterations": self.n_iter,
            "evaluations": self.n_evals,
            "time": f"{self.time:.3g} s",
        }
        if self.multipliers:
            values["violation"] = f"{self.violation:.2g}"
        if self.starts:
            values["starts"] = len(self.starts)
        return f"Result: {self.status.value}", values, self.message


def warn_caller(message: str, category: type[ConvergenceWarning] = ConvergenceWarning) -> None:
    """Issue a warning at the user's line, unless this is a trial of a sweep."""
    if not silenced.get():
        warnings.warn(message, category, stacklevel=depth_of_caller())


def depth_of_caller() -> int:
    """The stack level of the user's line, which is where a warning should point."""
    frame, depth = sys._getframe(1), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, depth = frame.f_back, depth + 1
    return depth
