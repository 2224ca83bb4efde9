"""Run an experiment over a grid of settings and many seeds."""

import itertools
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ._utils.inputs import check_count
from ._utils.parallel import as_completed
from ._utils.report import Report
from .solver import Budget
from .solver.result import silenced

__all__ = ["Sweep", "sweep", "wilson_interval"]

Row: TypeAlias = dict[str, Any]
_Trial: TypeAlias = Callable[..., Mapping[str, Any]]


@dataclass(frozen=True, repr=False)
class Sweep(Report):
    """The trials of a sweep.

    Attributes
    ----------
    rows
        One dict a trial: its settings, "seed", what it returned, and "exception", which is
        `None` unless it raised one.
    parameters
        The names of the grid's axes.
    """

    rows: list[Row]
    parameters: tuple[str, ...]

    @property
    def failed(self) -> list[Row]:
        """The trials that raised an exception."""
        return [row for row in self.rows if row["exception"]]

    def summary(
        self, success: Callable[[Row], Any] | str = "success", median: Sequence[str] = ()
    ) -> list[Row]:
        """One row for each cell of the grid.

        Parameters
        ----------
        success
            A function of a row, or the name of a true-or-false column. A trial that raised an
            exception is no success.
        median
            The columns whose medians to report.

        Returns
        -------
        list of dict
            The settings, "n", "n_failed", "success_rate", its 95% Wilson interval "low" to
            "high", and the medians. If a setting is named "n", the count is "n_trials".
        """
        count = "n_trials" if "n" in (*self.parameters, *median) else "n"
        if taken := {count, "n_failed", "success_rate", "low", "high"} & {
            *self.parameters,
            *median,
        }:
            raise ValueError(f"The summary has its own column {taken.pop()!r}: rename yours.")
        cells: dict[Any, list[Row]] = {}
        for row in self.rows:
            cells.setdefault(setting_key([row[name] for name in self.parameters]), []).append(row)
        table = []
        for rows in cells.values():
            ran = [row for row in rows if not row["exception"]]
            wins = sum(bool(success(row) if callable(success) else row[success]) for row in ran)
            low, high = wilson_interval(wins, len(rows))
            table.append(
                {name: rows[0][name] for name in self.parameters}
                | {count: len(rows), "n_failed": len(rows) - len(ran)}
                | {"success_rate": wins / len(rows), "low": low, "high": high}
                | {name: float(np.median([r[name] for r in ran] or math.nan)) for name in median}
            )
        return table

    def to_frame(self) -> Any:
        """The rows as a pandas data frame."""
        import pandas as pd

        return pd.DataFrame(self.rows)

    def _summary(self) -> tuple[str, Mapping[str, object], str]:
        values = {"trials": len(self.rows), "raised an exception": len(self.failed)}
        note = f"The first: {self.failed[0]['exception']}" if self.failed else ""
        return f"Sweep over {', '.join([*self.parameters, 'seed'])}", values, note


def sweep(
    trial: _Trial,
    grid: Mapping[str, Iterable[Any]],
    seeds: int | Iterable[int] = 10,
    *,
    n_jobs: int = -1,
    progress: bool | None = None,
) -> Sweep:
    """Call `trial(**settings, seed=seed)` for every cell of `grid` and every seed.

    It runs on joblib: on all cores, or on a Dask cluster inside
    `joblib.parallel_config(backend="dask")`. Ctrl-C returns the trials that have finished.

    Parameters
    ----------
    trial
        Returns a dict of measurements. Its convergence warnings are silenced: in an experiment,
        failure is a result.
    grid
        The values of each setting, by name.
    seeds
        The seeds, or how many.
    n_jobs
        The number of processes; −1 is all cores.
    progress
        Whether to show a progress bar. By default it shows, unless the output goes to a file.

    Examples
    --------
    >>> def trial(bias, seed):
    ...     return {"success": np.random.default_rng(seed).random() < bias}
    >>> [row["success_rate"] for row in sweep(trial, {"bias": [0, 1]}, 5, n_jobs=1).summary()]
    [0.0, 1.0]
    """
    from tqdm.auto import tqdm

    for name, values in grid.items():
        if name in ("seed", "exception"):
            raise ValueError(f"{name!r} is a column of every sweep: give the setting another name.")
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise TypeError(f"grid[{name!r}] must be a list of values, got {values!r}.")
    seeds = seeds if isinstance(seeds, Iterable) else range(check_count(seeds, "seeds"))
    tasks = [dict(zip([*grid, "seed"], v)) for v in itertools.product(*grid.values(), seeds)]
    finished: dict[int, Row] = {}
    quiet = None if progress is None else not progress
    with Budget() as budget:
        outcomes = _outcomes(trial, tasks, n_jobs)
        for index, outcome in tqdm(outcomes, total=len(tasks), leave=False, disable=quiet):
            finished[index] = outcome
    # The settings are the caller's own objects: the copies from a worker may not equal them.
    rows = [tasks[index] | finished[index] for index in sorted(finished)]
    if budget.ended:
        warnings.warn(f"Interrupted after {len(rows)} of {len(tasks)} trials.", stacklevel=2)
    result = Sweep(rows, tuple(grid))
    if result.failed:
        first = result.failed[0]["exception"]
        message = f"{len(result.failed)} of {len(rows)} trials raised an exception, such as {first}"
        warnings.warn(message, stacklevel=2)
    return result


def wilson_interval(successes: int, n: int) -> tuple[float, float]:
    """The 95% score interval of a rate, which stays honest at 0 and at `n` successes."""
    z = 1.959963984540054
    centre = (successes + z * z / 2) / (n + z * z)
    half = z * math.sqrt(successes * (n - successes) / n + z * z / 4) / (n + z * z)
    return (centre - half if successes else 0.0), (centre + half if successes < n else 1.0)


def setting_key(value: Any) -> Any:
    """A key that two values share only if they are the same setting, whatever they print as."""
    if isinstance(value, Mapping):
        return setting_key(list(value.items()))
    if isinstance(value, list | tuple):
        return type(value), tuple(map(setting_key, value))
    try:
        hash(value)
    except TypeError:  # an array, or an object that holds one
        return id(value)
    return type(value), value if value == value else "NaN"


def _outcomes(trial: _Trial, tasks: list[Row], n_jobs: int) -> Iterator[tuple[int, Row]]:
    """The index and the outcome of each task, as they finish."""
    pending = {index: partial(_attempt, trial, task, index) for index, task in enumerate(tasks)}
    while pending:
        try:
            for index, outcome in as_completed(list(pending.values()), n_jobs):
                del pending[index]
                yield index, outcome
        except BrokenExecutor:  # a worker died: try the next trial alone, to see if it was that one
            index = min(pending)
            try:
                yield from as_completed([pending.pop(index)], n_jobs)
            except BrokenExecutor:
                yield index, {"exception": "The worker process died: a crash, or no memory."}


def _attempt(trial: _Trial, task: Row, index: int) -> tuple[int, Row]:
    token = silenced.set(True)
    try:
        # Without a budget of the worker's own, a solve would take Ctrl-C as meant for itself,
        # and its unfinished result would count as a measurement.
        with Budget() as budget:
            measured = trial(**task)
        if budget.ended:
            raise KeyboardInterrupt
        if not isinstance(measured, Mapping):
            raise TypeError(f"a trial must return a dict, got {type(measured).__name__}")
        return index, {k: v for k, v in measured.items() if k not in task} | {"exception": None}
    except Exception as error:
        return index, {"exception": f"{type(error).__name__}: {error}"}
    finally:
        silenced.reset(token)
