"""How to move."""

from .auto import Auto
from .base import Iterate, Step
from .deflected import Deflected
from .minibatch import MinibatchRSGM
from .proximal import ProximalGradient
from .relay import Relay
from .rsgm import RSGM
from .schedules import Constant, Diminishing, Geometric, Halving, Polyak, Schedule
from .space_dilation import SpaceDilation

__all__ = [
    "RSGM",
    "Auto",
    "Constant",
    "Deflected",
    "Diminishing",
    "Geometric",
    "Halving",
    "Iterate",
    "MinibatchRSGM",
    "Polyak",
    "ProximalGradient",
    "Relay",
    "Schedule",
    "SpaceDilation",
    "Step",
]
