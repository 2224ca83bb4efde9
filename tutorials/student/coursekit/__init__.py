"""The checks and sliders of the course. Keep this folder beside the notebooks."""

from . import checks  # noqa: F401  (importing it registers the exercises)
from .grading import check, progress, solved
from .sliders import Slider, explore

__all__ = ["Slider", "check", "explore", "progress", "solved"]
