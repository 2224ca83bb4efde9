"""How to move."""

from .auto import Auto
from .deflected import Deflected
from .minibatch import FiniteSum, MinibatchRSGM
from .proximal import CompositeProblem, ProximalGradient
from .relay import Relay
from .rsgm import RSGM
from .schedules import Constant, Diminishing, Geometric, Halving, Polyak, Schedule
from .space_dilation import SpaceDilation

__all__ = [
    "RSGM",
    "Auto",
    "CompositeProblem",
    "Constant",
    "Deflected",
    "Diminishing",
    "FiniteSum",
    "Geometric",
    "Halving",
    "MinibatchRSGM",
    "Polyak",
    "ProximalGradient",
    "Relay",
    "Schedule",
    "SpaceDilation",
]
