"""A figure that follows sliders in a live notebook, and stands still anywhere else."""

import io
import traceback
from collections.abc import Callable, Iterable
from typing import Any

import matplotlib.pyplot as plt
from IPython import get_ipython
from IPython.display import display


class Slider:
    """A choice among `values`, which starts at the one nearest to `start`."""

    def __init__(self, label: str, values: Iterable[float], start: float) -> None:
        self.label, self.values = label, list(values)
        self.start = min(self.values, key=lambda value: abs(value - start))


def explore(draw: Callable[..., Any], **sliders: Slider) -> None:
    """Show the figure that `draw(**values)` makes, and redraw it when a slider moves."""
    starts = {name: slider.start for name, slider in sliders.items()}
    if not hasattr(get_ipython(), "kernel"):
        draw(**starts)
        plt.show()
        return

    import ipywidgets

    controls = {
        name: ipywidgets.SelectionSlider(
            options=[(f"{value:.3g}", value) for value in slider.values],
            value=slider.start,
            description=slider.label,
            continuous_update=False,
            style={"description_width": "9em"},
            layout={"width": "36em", "max_width": "95%"},
        )
        for name, slider in sliders.items()
    }
    still = _render(draw, starts)
    # The picture is a widget, whose state the kernel keeps, so it outlives a reload of the page.
    picture = ipywidgets.Image(value=still, layout={"max_width": "100%"})
    failure = ipywidgets.Output()
    panel = ipywidgets.VBox([*controls.values(), picture], layout={"align_items": "flex-start"})

    def redraw(_: Any) -> None:
        try:
            picture.value = _render(draw, {name: each.value for name, each in controls.items()})
            shown = picture
        except Exception:
            failure.outputs = ()
            failure.append_stderr(f"The figure could not be drawn.\n{traceback.format_exc()}")
            shown = failure
        panel.children = [*controls.values(), shown]

    for control in controls.values():
        control.observe(redraw, "value")
    # A viewer without widgets, such as the website, falls back on the still figure.
    display(panel._repr_mimebundle_() | {"image/png": still}, raw=True)


def _render(draw: Callable[..., Any], values: dict[str, float]) -> bytes:
    png = io.BytesIO()
    try:
        draw(**values)
        plt.savefig(png, format="png")
    finally:
        plt.close()
    return png.getvalue()
