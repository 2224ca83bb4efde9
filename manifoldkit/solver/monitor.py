"""The bookkeeping of a run: its history, its best iterate and its progress bar."""

import math
from collections.abc import Callable, Mapping
from time import perf_counter
from typing import Any

import numpy as np

from .._utils.arrays import Point
from ..steps.base import Iterate
from .result import History

_SECONDS_BEFORE_BAR = 2.0


class Monitor:
    """Sees every iterate of one run."""

    def __init__(
        self, record: Mapping[str, Callable[[Point], Any]], progress: bool | None, max_iter: int
    ) -> None:
        self.last: Iterate[Any]
        self.n_evals = 0
        self._record, self._progress, self.max_iter = record, progress, max_iter
        self._rows: list[dict[str, Any]] = []
        self._best: Iterate[Any] | None = None
        self._bar: Any = None
        delay = {None: _SECONDS_BEFORE_BAR, True: 0.0, False: math.inf}[progress]
        self._bar_due = perf_counter() + delay

    @property
    def n_iter(self) -> int:
        return len(self._rows) - 1

    def see(self, current: Iterate[Any]) -> None:
        if math.isnan(current.cost):
            raise ValueError(f"The cost is NaN at iteration {len(self._rows)}.")
        row = {"cost": current.cost, "change": current.change, **current.metrics}
        for name, function in self._record.items():
            row[name] = function(current.point)
        if self._best is None or current.cost <= self._best.cost:
            self._best = current
        self.last = current
        self.n_evals += current.n_evals
        self._rows.append(row)
        if self._progress is not False and perf_counter() >= self._bar_due:
            self._draw(current.cost)

    def best(self) -> Iterate[Any]:
        """The iterate of lowest cost; but the last if they tie, as it can be far more accurate."""
        assert self._best is not None
        rounding = 1e-14 * max(abs(self._best.cost), abs(self._rows[0]["cost"]))
        return self.last if self.last.cost <= self._best.cost + rounding else self._best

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
