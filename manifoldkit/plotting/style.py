"""The look that all figures share. Matplotlib's global settings are left alone."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
"""Colours from Okabe and Ito's palette, which colour-blind readers can tell apart."""

DASHES = ("-", "--", "-.", (0, (1, 1)), (0, (6, 1, 1, 1, 1, 1)))
MARKERS = "osD^v"
FONT_SIZE = 13


def subplots(rows: int = 1, columns: int = 1, **options: Any) -> tuple[Any, Any]:
    """`plt.subplots`, with room for large type on every panel."""
    options.setdefault("figsize", (5.4 * columns + 0.8, 4.4 * rows))
    return plt.subplots(rows, columns, layout="constrained", **options)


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


def finish(ax: Any, xlabel: object = "", ylabel: object = "", grid: bool = True) -> Any:
    """Label the axes, and add a legend if anything has a label."""
    ax.set_xlabel(literal(xlabel), fontsize=FONT_SIZE)
    ax.set_ylabel(literal(ylabel), fontsize=FONT_SIZE)
    ax.tick_params(labelsize=FONT_SIZE - 2)
    if grid:
        ax.grid(True, alpha=0.3)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize=FONT_SIZE - 2, framealpha=0.9)
    return ax


def colorbar(ax: Any, image: Any, label: str, **options: Any) -> None:
    """A colour scale beside `ax`."""
    bar = ax.figure.colorbar(image, ax=ax, **options)
    bar.set_label(literal(label), fontsize=FONT_SIZE)
    bar.ax.tick_params(labelsize=FONT_SIZE - 2)
