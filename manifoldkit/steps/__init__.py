"""How to move."""

from .rsgm import RSGM
from .schedules import Constant, Diminishing, Geometric, Halving, Polyak, Schedule
from .space_dilation import SpaceDilation

__all__ = [
    "RSGM",
    "Constant",
    "Diminishing",
    "Geometric",
    "Halving",
    "Polyak",
    "Schedule",
    "SpaceDilation",
]
