"""The bookkeeping of a run: its history, its best iterate and its progress bar."""

import math
from collections.abc import Callable, Mapping
from time import perf_counter
from typing import Any

import numpy as np

from .._utils.arrays import Point, flatten
from .._utils.linalg import norm
from ..objectives.derivatives import NotFinite
from ..steps.base import Iterate
from .result import History
from .stationarity import TOLERANCE

_SECONDS_BEFORE_BAR = 2.0


class Monitor:
    """Sees every iterate of one run."""

    def __init__(
        self, record: Mapping[str, Callable[[Point], Any]], progress: bool | None, max_iter: int
    ) -> None:
        self.last: Iterate[Any]
        self.n_evals, self.began = 0, perf_counter()
        self.left_domain = False
        self._record, self._progress, self.max_iter = record, progress, max_iter
        self._rows: list[dict[str, Any]] = []
        self._best: Iterate[Any] | None = None
        self._bar: Any = None
        delay = {None: _SECONDS_BEFORE_BAR, True: 0.0, False: math.inf}[progress]
        self._bar_due = self.began + delay

    @property
    def n_iter(self) -> int:
        return len(self._rows) - 1

    def see(self, current: Iterate[Any]) -> None:
        """Note an iterate. One whose cost is not finite is refused."""
        if not math.isfinite(current.cost):
            raise NotFinite(f"The cost is {current.cost} at iteration {len(self._rows)}.")
        self.n_evals += current.n_evals
        row = {
            "cost": current.cost,
            "change": current.change,
            "seconds": perf_counter() - self.began,
            "evaluations": self.n_evals,
            **current.metrics,
        }
        for name, function in self._record.items():
            row[name] = function(current.point)
        if self._best is None or _rank(current) <= _rank(self._best):
            self._best = current
            self._refuse_if_unbounded(current)
        self.last = current
        self._rows.append(row)
        if self._progress is not False and perf_counter() >= self._bar_due:
            self._draw(current.cost)

    def best(self, slack: float = 0.0) -> Iterate[Any]:
        """The feasible iterate of lowest cost; but the last if they tie, as it is more accurate."""
        assert self._best is not None
        slack += 1e-14 * max(abs(self._best.cost), abs(self._rows[0]["cost"]))
        infeasibility, cost = _rank(self._best)
        return self.last if _rank(self.last) <= (infeasibility, cost + slack) else self._best

    def forget_best(self) -> None:
        """Let the last iterate count as the best so far."""
        self._best = self.last

    def _refuse_if_unbounded(self, lowest: Iterate[Any]) -> None:
        first = self._rows[0]["cost"] if self._rows else lowest.cost
        ran_away = math.inf > lowest.change > 1e100 and norm(flatten(lowest.point)) > 1e100
        if ran_away or lowest.cost < -1e100 * max(abs(first), 1.0):
            raise ValueError(
                f"The cost has no lower bound, or no minimum: it fell to {lowest.cost:.3g}, with "
                f"a step of length {lowest.change:.3g}. Check its sign, or add a constraint."
            )

    def history(self) -> History:
        names = {name: None for row in self._rows for name in row}
        return History({name: self._column(name) for name in names})

    def __enter__(self) -> "Monitor":
        return self

    def __exit__(self, *_: Any) -> None:
        if self._bar is not None:
            self._bar.close()

    def _column(self, name: str) -> Any:
        values = [row.get(name, math.nan) for row in self._rows]
        if isinstance(values[0], tuple):  # points of a product, whose parts differ in shape
            return np.fromiter(values, dtype=object)
        return np.array(values)

    def _draw(self, cost: float) -> None:
        if self._bar is None:
            from tqdm.auto import tqdm

            # disable=None keeps a bar that nobody asked for out of log files.
            quiet = False if self._progress else None
            self._bar = tqdm(total=self.max_iter, initial=self.n_iter, leave=False, disable=quiet)
        self._bar.set_postfix_str(f"cost {cost:.6g}", refresh=False)
        self._bar.update(self.n_iter - self._bar.n)


def _rank(current: Iterate[Any]) -> tuple[float, float]:
    return max(current.infeasibility, TOLERANCE), current.cost
