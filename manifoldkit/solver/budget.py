"""What ends a call early: its clock, its callback and Ctrl-C."""

import math
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import replace
from time import perf_counter, time
from typing import Any

from .._utils.inputs import check_positive
from ..steps import Iterate
from .result import Result, Status

# The open blocks, outermost first. Starts on threads share a budget, but each has its own blocks.
_entered: ContextVar[tuple["Budget", ...]] = ContextVar("entered", default=())


class Budget:
    """The limits of one call by the user, shared by all the solves that the call makes.

    Ctrl-C leaves the block of `with budget:` quietly and sets `ended`, so the caller can return
    what it has. Inside another budget's block, as in a sweep, it is meant for that one, and
    passes through. Once `ended` is set, every solve under this budget returns its start.
    """

    def __init__(
        self,
        max_time: float | None = None,
        callback: Callable[[Iterate[Any]], Any] | None = None,
        progress: bool | None = None,
    ) -> None:
        if max_time is None or max_time == math.inf:
            self.max_time = math.inf
        else:
            self.max_time = check_positive(max_time, "max_time", or_zero=True)
        if not (callback is None or callable(callback)):
            raise TypeError(f"callback must be a function, got {type(callback).__name__}.")
        self.callback = callback
        self.progress = progress if progress is None else bool(progress)
        self.n_evals = 0
        self.ended: Status | None = None
        self._began = perf_counter()

    def __reduce__(self) -> Any:
        """In another process it is a budget with the same deadline, and no progress bar."""
        return _until, (time() + self.max_time - self.seconds, self.max_time)

    def __enter__(self) -> "Budget":
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, kind: Any, *_: Any) -> bool:
        caught = kind is KeyboardInterrupt and _entered.get()[0] is self
        _entered.set(_entered.get()[:-1])
        if caught:
            self.ended = Status.INTERRUPTED
        return caught

    @property
    def seconds(self) -> float:
        """The time since the call began."""
        return perf_counter() - self._began

    def spent(self) -> Status | None:
        """Why the call must end now, if it must."""
        if self.ended is None and self.seconds >= self.max_time:
            self.ended = Status.MAX_TIME
        return self.ended

    def show(self, current: Iterate[Any]) -> None:
        """Hand an iterate to the callback, which may end the call."""
        if self.callback and self.callback(current):
            self.ended = Status.STOPPED

    @property
    def message(self) -> str:
        """`ended` in words."""
        if self.ended is Status.MAX_TIME:
            return f"Stopped at max_time={self.max_time:g} s, with the best point so far. Raise it."
        if self.ended is Status.STOPPED:
            return "Stopped by the callback. The point was not checked."
        return "Interrupted. This is the best point so far, unchecked."

    def conclude(self, result: Result, doubts: Sequence[str] = (), *, warn: bool = True) -> Result:
        """`result` as the outcome of the whole call, with all its time and evaluations.

        `doubts` are a fit's reasons to distrust a stationary point, each in a sentence.
        """
        result = replace(result, n_evals=self.n_evals, time=self.seconds)
        if self.ended:
            result = replace(result, status=self.ended, message=self.message)
        elif doubts and result.converged:
            result = replace(result, status=Status.DOUBTFUL, message=" ".join(doubts))
        elif doubts:
            result = replace(result, message=" ".join([result.message, *doubts]))
        if warn:
            result.warn()
        return result


def _until(deadline: float, max_time: float) -> Budget:
    budget = Budget(max_time, progress=False)
    if max_time < math.inf:
        budget._began -= max_time - (deadline - time())
    return budget
