"""How to move."""

from .augmented_lagrangian import AugmentedLagrangian
from .auto import Auto
from .base import Iterate, Step
from .deflected import Deflected
from .lbfgs import LBFGS
from .minibatch import MinibatchRSGM
from .proximal import ProximalGradient
from .relay import Relay
from .rsgm import RSGM
from .schedules import Constant, Diminishing, Geometric, Halving, Polyak, Schedule
from .space_dilation import SpaceDilation

__all__ = [
    "LBFGS",
    "RSGM",
    "AugmentedLagrangian",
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
