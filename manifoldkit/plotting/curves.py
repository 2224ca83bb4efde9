"""Figures of runs and of sweeps."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy
from numpy.lib.stride_tricks import sliding_window_view

from .._utils.arrays import Array
from ..solver.result import Result
from ..sweeps import setting_key
from .style import MARKERS, axes, cell_edges, colorbar, finish, literal, next_line

_Rows = Sequence[Mapping[str, Any]]


def convergence(
    results: Result | Mapping[Any, Result],
    key: str | None = None,
    *,
    x: Literal["iteration", "seconds", "evaluations"] = "iteration",
    bound: Any = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot a column of the history, on a log scale unless it is negative.

    A long run that hops up and down would be a solid band. It is drawn pale, under its upper edge.

    Parameters
    ----------
    results
        One result, or several by name.
    key
        The column. By default "error" or "distance" if recorded, else the cost above its lowest;
        under constraints, its distance from that of the best answer.
    x
        What to plot against. Steps differ in their work an iteration, so compare them by
        "seconds" or by "evaluations" of the cost.
    bound
        A function of k to draw over the curves, such as `diagnostics.rate_bound` returns. It needs
        the iteration on the horizontal axis.
    label
        The name of a single result.
    ax
        Where to draw. By default on a new figure.
    """
    named = results if isinstance(results, Mapping) else {label: results}
    if not named or not all(isinstance(result, Result) for result in named.values()):
        raise TypeError(
            "convergence takes a Result, such as fit.result, or a dict of them by name; "
            f"got {type(results).__name__}."
        )
    if x not in ("iteration", "seconds", "evaluations"):
        raise ValueError(f'x must be "iteration", "seconds" or "evaluations", got {x!r}.')
    if bound is not None and x != "iteration":
        raise ValueError(f"A bound is a function of the iteration. Omit it, or omit x={x!r}.")
    histories = [result.history for result in named.values()]
    if key is None:
        key = next((k for k in ("error", "distance") if all(k in h for h in histories)), None)
    elif not all(key in history for history in histories):
        raise ValueError(f"The history has no {key!r}. Solve with record={{{key!r}: function}}.")
    if key is None:
        # On the way to meeting its constraints, a run may have costs below the minimum.
        lowest = min(r.cost if r.multipliers else r.history["cost"].min() for r in named.values())
        curves = [np.where(h["cost"] != lowest, abs(h["cost"] - lowest), np.nan) for h in histories]
    else:
        curves = [history[key] for history in histories]
    ax, values = axes(ax), np.concatenate(curves)
    for name, history, curve in zip(named, histories, curves):
        work = np.arange(len(curve)) if x == "iteration" else history[x]
        label, marker = None if name is None else literal(name), "o" if len(curve) < 25 else ""
        style = next_line(ax)
        if _hops(curve):
            ax.plot(work, curve, color=style["color"], linewidth=0.6, alpha=0.25)
            curve = _upper_edge(curve)
        ax.plot(work, curve, label=label, marker=marker, markersize=5, **style)
    if np.any(values > 0) and not np.any(values < 0):
        ax.set_yscale("log")
    if bound is not None:
        promised = np.array([bound(k) for k in range(max(map(len, curves)))], dtype=float)
        # A bound that falls on to 1e-300 would flatten the runs, so its tail sets no limits.
        in_view = np.maximum(promised, 1e-3 * values[values > 0].min(initial=1.0))
        (line,) = ax.plot(in_view, color="black", linestyle=":", linewidth=2.2, label="bound")
        line.set_ydata(promised)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=x != "seconds", steps=[1, 2, 5, 10]))
    constrained = any(result.multipliers for result in named.values())
    return finish(ax, x, key or ("|cost − best answer's|" if constrained else "cost − lowest cost"))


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
    _require_columns(rows, x, by or x, "success_rate", "low", "high")
    ax, setting = axes(ax), _Setting(rows, x)
    series = _Setting(rows, by, sort=False) if by else None
    labels = series.labels if series else [None]
    for index, label in enumerate(labels):
        chosen = [row for row in rows if series is None or series.index(row) == index]
        chosen.sort(key=setting.place)
        places = [setting.place(row) for row in chosen]
        if len(set(places)) < len(places):
            raise ValueError(f"Several rows share one {x!r}. Name the other setting with by=.")
        rates = np.array([[row["success_rate"], row["low"], row["high"]] for row in chosen]).T
        rate, one_end, other_end = 1 - rates if failure else rates
        style = next_line(ax)
        (line,) = ax.plot(places, rate, marker=MARKERS[index % len(MARKERS)], label=label, **style)
        bars = ax.vlines(places, one_end, other_end, color=style["color"], alpha=0.5, linewidth=1.5)
        # Rates often tie at 0 or 1, so each curve is moved aside by a few points.
        aside = offset_copy(ax.transData, ax.figure, 4 * index - 2 * len(labels) + 2, 0, "points")
        line.set_transform(aside)
        bars.set_transform(aside)
    setting.mark(ax.xaxis, ax.set_xscale)
    low, high = ax.xaxis.get_transform().transform(setting.places[[0, -1]])
    room = 0.06 * (high - low) or 0.5
    ax.set_xlim(ax.xaxis.get_transform().inverted().transform([low - room, high + room]))
    ax.set_ylim(-0.04, 1.04)
    ylabel = "failure probability" if failure else "success rate"
    return finish(ax, x, ylabel, title=literal(by) if by else None)


def phase_diagram(
    rows: _Rows, x: str, y: str, value: str = "success_rate", *, ax: Axes | None = None
) -> Axes:
    """Colour each cell of `Sweep.summary` by `value`, over the settings `x` and `y`.

    The axes are in the settings' own units, so a theoretical boundary can be drawn on top. A
    setting that grows by factors gets a log scale.
    """
    _require_columns(rows, x, y, value)
    across, up = _Setting(rows, x), _Setting(rows, y)
    if len({(across.index(row), up.index(row)) for row in rows}) < len(rows):
        raise ValueError(f"Several rows share one {x!r} and {y!r}. Pass one row for each cell.")
    ax, cells = axes(ax), np.full((len(up.places), len(across.places)), np.nan)
    for row in rows:
        cells[up.index(row), across.index(row)] = row[value]
    known = cells[np.isfinite(cells)]
    if value == "success_rate":
        scale = Normalize(0, 1)
    else:
        scale = LogNorm() if known.size and 0 < 1e3 * known.min() < known.max() else Normalize()
    edges = [cell_edges(setting.places, setting.log) for setting in (across, up)]
    colorbar(ax, ax.pcolormesh(*edges, cells, cmap="cividis", norm=scale), value.replace("_", " "))
    across.mark(ax.xaxis, ax.set_xscale)
    up.mark(ax.yaxis, ax.set_yscale)
    return finish(ax, x, y, grid=False)


def _hops(curve: Array) -> bool:
    return bool(np.sum((curve[1:-1] > curve[:-2]) & (curve[1:-1] > curve[2:])) > 30)


def _upper_edge(curve: Array) -> Array:
    """The largest of each value and the next few, which is the value itself where they fall."""
    width = max(len(curve) // 100, 6)
    padded = np.r_[curve, curve[-width:-1]]
    return np.fmax.reduce(sliding_window_view(padded, width), axis=1)


class _Setting:
    """Where the values of a setting go on an axis: numbers at themselves, names in turn."""

    def __init__(self, rows: _Rows, name: str, sort: bool = True) -> None:
        column = [row[name] for row in rows]
        self.name = name
        self.numeric = sort and all(
            isinstance(v, Real) and not isinstance(v, bool) and math.isfinite(v) for v in column
        )
        self.key: Callable[[Any], Any] = float if self.numeric else setting_key
        values = {self.key(value): value for value in (sorted(column) if self.numeric else column)}
        self.indices = {key: index for index, key in enumerate(values)}
        self.places = np.array(list(values) if self.numeric else range(len(values)), float)
        self.labels = [f"{v:.4g}" for v in values] if self.numeric else _names(values.values())
        self.log = False
        if len(self.places) > 2 and self.places[0] > 0 and self.places[-1] >= 8 * self.places[0]:
            gaps, ratios = np.diff(self.places), np.diff(np.log(self.places))
            self.log = bool(ratios.max() / ratios.min() < gaps.max() / gaps.min())

    def index(self, row: Mapping[str, Any]) -> int:
        return self.indices[self.key(row[self.name])]

    def place(self, row: Mapping[str, Any]) -> float:
        return float(self.places[self.index(row)])

    def mark(self, axis: Axis, set_scale: Callable[[str], None]) -> None:
        if self.log:
            set_scale("log")
        every = math.ceil(len(self.places) / 8) if self.numeric else 1
        axis.set_ticks(self.places[::every], self.labels[::every])
        axis.set_ticks([], minor=True)


def _names(values: Iterable[Any]) -> list[str]:
    """A label for each value. Those that print alike are numbered."""
    names = [literal(getattr(value, "__name__", value)) for value in values]
    return [
        name if names.count(name) == 1 else f"{name} ({names[: index + 1].count(name)})"
        for index, name in enumerate(names)
    ]


def _require_columns(rows: _Rows, *names: str) -> None:
    if not isinstance(rows, Sequence) or not rows:
        raise TypeError(f"rows must be the list from Sweep.summary(), got {rows!r:.60}.")
    if missing := [name for name in names if name not in rows[0]]:
        raise ValueError(f"The rows have no {missing[0]!r}, only {', '.join(rows[0])}.")
