"""The look that all figures share. Matplotlib's global settings are left alone."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.layout_engine import ConstrainedLayoutEngine

from .._utils.arrays import Array

COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
"""Colours from Okabe and Ito's palette, which colour-blind readers can tell apart."""

DASHES = ("-", "--", "-.", (0, (9, 2)), (0, (4, 1, 1, 1, 1, 1)))  # dots are kept for bounds
MARKERS = "osD^v"
FONT_SIZE = 13


def subplots(rows: int = 1, columns: int = 1, **options: Any) -> tuple[Any, Any]:
    """`plt.subplots`, with room for large type on every panel."""
    options.setdefault("figsize", (5.4 * columns + 0.8, 4.4 * rows))
    options.setdefault("layout", ConstrainedLayoutEngine(wspace=0.05))
    figure, panels = plt.subplots(rows, columns, **options)
    for panel in figure.axes:  # for those who draw on the panels themselves
        panel.tick_params(labelsize=FONT_SIZE - 2)
        panel.xaxis.label.set_fontsize(FONT_SIZE)
        panel.yaxis.label.set_fontsize(FONT_SIZE)
        panel.set_prop_cycle(color=COLORS)
    return figure, panels


def axes(ax: Axes | None, **subplot_options: Any) -> Any:
    """`ax`, or the axes of a new figure."""
    return subplots(subplot_kw=subplot_options)[1] if ax is None else ax


def next_line(ax: Axes) -> dict[str, Any]:
    """A colour and a dash pattern that no earlier series on `ax` has."""
    index = sum(line.get_gid() == "series" for line in ax.lines)
    color, dashes = COLORS[index % len(COLORS)], DASHES[index % len(DASHES)]
    return {"color": color, "linestyle": dashes, "linewidth": 2.2, "gid": "series"}


def literal(text: object) -> str:
    """The user's text, kept from being read as a formula or as a hidden label."""
    escaped = str(text).replace("$", r"\$")
    return "\u200b" + escaped if escaped.startswith("_") else escaped


def finish(
    ax: Any, xlabel: object = "", ylabel: object = "", grid: bool = True, **legend: Any
) -> Any:
    """Label the axes, and add a legend if anything has a label."""
    ax.set_xlabel(literal(xlabel), fontsize=FONT_SIZE)
    ax.set_ylabel(literal(ylabel), fontsize=FONT_SIZE)
    ax.tick_params(labelsize=FONT_SIZE - 2)
    if grid:
        ax.grid(True, alpha=0.3)
    if ax.get_legend_handles_labels()[0]:
        size = FONT_SIZE - 2
        ax.legend(fontsize=size, title_fontsize=size, framealpha=0.9, handlelength=2.8, **legend)
    return ax


def cell_edges(centres: Any, log: bool = False) -> Array:
    """The borders of cells around sorted `centres`, halfway on a linear or a log scale."""
    c = np.log(centres) if log else np.asarray(centres, dtype=float)
    first, last = (c[1] - c[0], c[-1] - c[-2]) if len(c) > 1 else (abs(c[0]) or 1.0,) * 2
    edges = np.r_[c[0] - first / 2, (c[1:] + c[:-1]) / 2, c[-1] + last / 2]
    return np.exp(edges) if log else edges


def colorbar(ax: Any, image: Any, label: str, **options: Any) -> None:
    """A colour scale beside `ax`."""
    bar = ax.figure.colorbar(image, ax=ax, **options)
    bar.set_label(literal(label), fontsize=FONT_SIZE)
    bar.ax.tick_params(labelsize=FONT_SIZE - 2)
