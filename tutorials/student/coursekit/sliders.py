"""A figure that follows sliders in a live notebook, and stands still anywhere else."""

import io
from collections.abc import Callable, Iterable
from typing import Any

import matplotlib.pyplot as plt
from IPython import get_ipython
from IPython.display import Image, display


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
            layout={"width": "36em"},
        )
        for name, slider in sliders.items()
    }
    display(ipywidgets.VBox(list(controls.values())))
    # The picture is an ordinary output, not part of a widget, so every viewer can show it.
    picture = display(_render(draw, starts), display_id=True)

    def redraw(_: Any) -> None:
        picture.update(_render(draw, {name: each.value for name, each in controls.items()}))

    for control in controls.values():
        control.observe(redraw, "value")


def _render(draw: Callable[..., Any], values: dict[str, float]) -> Image:
    draw(**values)
    figure, png = plt.gcf(), io.BytesIO()
    figure.savefig(png, format="png")
    plt.close(figure)
    return Image(png.getvalue())
