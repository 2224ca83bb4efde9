"""Figures of runs and of sweeps."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..result import Result
from .style import MARKERS, axes, colorbar, finish, literal, next_line

_Rows = Sequence[Mapping[str, Any]]


def convergence(
    results: Result | Mapping[Any, Result],
    key: str | None = None,
    *,
    bound: Any = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot a column of the history against the iteration, on a log scale.

    Parameters
    ----------
    results
        One result, or several by name.
    key
        The column. By default "error" or "distance" if recorded, else the cost above its lowest.
    bound
        A function of k to draw over the curves, such as `diagnostics.rate_bound` returns.
    label
        The name of a single result.
    """
    named = results if isinstance(results, Mapping) else {label: results}
    histories = [result.history for result in named.values()]
    if key is None:
        key = next((k for k in ("error", "distance") if all(k in h for h in histories)), None)
    elif not all(key in history for history in histories):
        raise ValueError(f"The history has no {key!r}. Solve with record={{{key!r}: function}}.")
    ax, lowest = axes(ax), min(history["cost"].min() for history in histories)
    for name, history in zip(named, histories):
        values = history["cost"] - lowest if key is None else history[key]
        shown = np.where(values > 0, values, np.nan)
        ax.plot(shown, label=None if name is None else literal(name), **next_line(ax))
    if bound is not None:
        k = np.arange(max(len(history["cost"]) for history in histories))
        ax.plot(k, bound(k), color="black", linestyle=":", linewidth=2.2, label="bound")
    ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    return finish(ax, "iteration", key or "cost − lowest cost")


def success_curve(
    rows: _Rows,
    x: str,
    *,
    by: str | None = None,
    failure: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Plot the rates of `Sweep.summary` against the setting `x`, with their 95% intervals.

    There is one curve for each value of the setting `by`. `failure` plots one minus the rate.
    """
    ax = axes(ax)
    for index, name in enumerate(dict.fromkeys(row[by] if by else None for row in rows)):
        chosen = [row for row in rows if by is None or row[by] == name]
        rates = np.array([[row["success_rate"], row["low"], row["high"]] for row in chosen]).T
        rate, one_end, other_end = 1 - rates if failure else rates
        settings, style = [row[x] for row in chosen], next_line(ax)
        settings = [literal(value) if isinstance(value, str) else value for value in settings]
        marker, label = MARKERS[index % len(MARKERS)], literal(name) if by else None
        ax.plot(settings, rate, marker=marker, label=label, **style)
        ax.fill_between(settings, one_end, other_end, color=style["color"], alpha=0.15, lw=0)
    ax.set_ylim(-0.04, 1.04)
    return finish(ax, x, "failure probability" if failure else "success rate")


def phase_diagram(
    rows: _Rows, x: str, y: str, value: str = "success_rate", *, ax: Axes | None = None
) -> Axes:
    """Colour each cell of `Sweep.summary` by `value`, over the numeric settings `x` and `y`.

    The axes are in the settings' own units, so a theoretical boundary can be drawn on top.
    """
    ax = axes(ax)
    xs, ys = (sorted({row[name] for row in rows}) for name in (x, y))
    if len({(row[x], row[y]) for row in rows}) < len(rows):
        raise ValueError(f"Several rows share one {x!r} and {y!r}. Pass one row for each cell.")
    cells = np.full((len(ys), len(xs)), np.nan)
    for row in rows:
        cells[ys.index(row[y]), xs.index(row[x])] = row[value]
    limits = {"vmin": 0, "vmax": 1} if value == "success_rate" else {}
    image = ax.pcolormesh(xs, ys, cells, shading="nearest", cmap="cividis", **limits)
    colorbar(ax, image, value.replace("_", " "))
    return finish(ax, x, y, grid=False)
