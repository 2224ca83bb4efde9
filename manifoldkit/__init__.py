"""Nonsmooth optimization on manifolds.

A manifold says where the unknown lives, a `Problem` what is minimized there, and a step how to
move. `solve` runs any step on any problem that fits it, and checks the answer.
"""

from . import atoms, limits, symmetries
from .manifolds import (
    Euclidean,
    Grassmann,
    LowRankFactors,
    Manifold,
    Product,
    Rotations,
    Sphere,
    Stiefel,
    principal_angles,
)
from .problem import Problem
from .result import ConvergenceWarning, History, Result, Status
from .solver import iterate, solve
from .step import Iterate, Step, Verdict
from .steps import (
    RSGM,
    Constant,
    Diminishing,
    Geometric,
    Halving,
    Polyak,
    Schedule,
    SpaceDilation,
)

__version__ = "0.1.0"
