"""Figures whose data are pictures."""

import math
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from .._utils.inputs import as_matrix
from .style import COLORS, FONT_SIZE, axes, subplots


def atoms(dictionary: Any, shape: tuple[int, int] | None = None, *, ax: Axes | None = None) -> Axes:
    """Show the columns of `dictionary` as a mosaic of patches, square unless `shape` is given."""
    dictionary = as_matrix(dictionary, "dictionary")
    size, count = dictionary.shape
    height, width = shape or (math.isqrt(size), math.isqrt(size))
    if height * width != size:
        raise ValueError(f"Atoms of length {size} are not {height} × {width} patches. Give shape=.")
    across = math.ceil(math.sqrt(count))
    mosaic = np.full(
        (math.ceil(count / across) * (height + 1) - 1, across * (width + 1) - 1), np.nan
    )
    for index, atom in enumerate(dictionary.T):
        top, left = index // across * (height + 1), index % across * (width + 1)
        patch = atom.reshape(height, width) / (np.abs(atom).max() or 1.0)
        mosaic[top : top + height, left : left + width] = patch
    ax = axes(ax)
    ax.imshow(mosaic, cmap="gray", vmin=-1, vmax=1.2, interpolation="nearest")  # gaps are whiter
    ax.set_axis_off()
    return ax


def video(frame: Any, background: Any, *, ax: Any = None) -> Any:
    """Show a frame, its background and their difference, on three axes. NaN pixels are blue."""
    frame = as_matrix(frame, "frame", allow_nan=True)
    background = as_matrix(background, "background", allow_nan=True)
    if frame.shape != background.shape:
        raise ValueError(f"frame is {frame.shape} and background {background.shape}: they differ.")
    if ax is None:
        ax = subplots(1, 3, figsize=(12, 0.6 + 3.9 * min(len(frame) / frame.shape[1], 1.5)))[1]
    if np.size(ax) != 3:
        raise ValueError(f"video draws on three axes, got {np.size(ax)}. Use subplots(1, 3).")
    grey = plt.get_cmap("gray").with_extremes(bad=COLORS[5])
    # The frame sets the scale, so that a few wild pixels in a poor background do not darken all.
    reference = background if np.isnan(frame).all() else frame
    scale = {"vmin": np.nanmin(reference), "vmax": np.nanmax(reference)}
    foreground, span = np.abs(frame - background), scale["vmax"] - scale["vmin"]
    # Rounding errors in an empty scene must not be stretched until they look like objects.
    brightest = min(np.fmax.reduce(foreground, axis=None, initial=span / 4), span or np.inf)
    panels = [
        ("frame", frame, scale),
        ("background", background, scale),
        ("foreground", foreground, {"vmin": 0, "vmax": brightest}),
    ]
    for panel, (title, image, limits) in zip(np.ravel(ax), panels):
        panel.imshow(image, cmap=grey, interpolation="nearest", **limits)
        panel.set_title(title, fontsize=FONT_SIZE)
        panel.set_axis_off()
    return ax
