"""Run an experiment over a grid of settings and many seeds."""

import itertools
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ._utils.inputs import check_count
from ._utils.report import Report
from .solver import Budget
from .solver.result import ConvergenceWarning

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
            "high", and the medians.
        """
        cells: dict[Any, list[Row]] = {}
        for row in self.rows:
            cells.setdefault(tuple(repr(row[name]) for name in self.parameters), []).append(row)
        table = []
        for rows in cells.values():
            ran = [row for row in rows if not row["exception"]]
            wins = sum(bool(success(row) if callable(success) else row[success]) for row in ran)
            low, high = wilson_interval(wins, len(rows))
            table.append(
                {name: rows[0][name] for name in self.parameters}
                | {"n": len(rows), "n_failed": len(rows) - len(ran)}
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
    rows: list[Row] = []
    quiet = None if progress is None else not progress
    with Budget() as budget:
        for row in tqdm(_rows(trial, tasks, n_jobs), total=len(tasks), leave=False, disable=quiet):
            rows.append(row)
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


def _rows(trial: _Trial, tasks: list[Row], n_jobs: int) -> Iterator[Row]:
    from joblib import Parallel, delayed

    def in_parallel(batch: list[Row]) -> Iterator[Row]:
        return Parallel(n_jobs, return_as="generator")(delayed(_attempt)(trial, t) for t in batch)

    done = 0
    while done < len(tasks):
        try:
            for row in in_parallel(tasks[done:]):
                done += 1
                yield row
        except BrokenExecutor:  # a worker died: try the next trial alone, to see if it was that one
            try:
                (row,) = in_parallel([tasks[done]])
            except BrokenExecutor:
                row = tasks[done] | {"exception": "The worker process died: a crash, or no memory."}
            done += 1
            yield row


def _attempt(trial: _Trial, task: Row) -> Row:
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            measured = trial(**task)
        if not isinstance(measured, Mapping):
            raise TypeError(f"a trial must return a dict, got {type(measured).__name__}")
        return {**task, **measured, **task, "exception": None}
    except Exception as error:
        return task | {"exception": f"{type(error).__name__}: {error}"}
