"""Nonsmooth optimization on manifolds.

A manifold says where the unknown lives, a `Problem` what is minimized there, and a step how to
move. `solve` runs any step on any problem that fits it, and checks the answer.
"""

from . import atoms, diagnostics, limits, symmetries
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
from .objectives import L1, L21, CompositeProblem, FiniteSum, Problem, Verdict
from .solver import ConvergenceWarning, History, Result, Status, iterate, solve
from .steps import (
    RSGM,
    Auto,
    Constant,
    Diminishing,
    Geometric,
    Halving,
    Iterate,
    MinibatchRSGM,
    Polyak,
    ProximalGradient,
    Schedule,
    SpaceDilation,
    Step,
)

__version__ = "0.1.0"

__all__ = [
    "L1",
    "L21",
    "RSGM",
    "Auto",
    "CompositeProblem",
    "Constant",
    "ConvergenceWarning",
    "Diminishing",
    "Euclidean",
    "FiniteSum",
    "Geometric",
    "Grassmann",
    "Halving",
    "History",
    "Iterate",
    "LowRankFactors",
    "Manifold",
    "MinibatchRSGM",
    "Polyak",
    "Problem",
    "Product",
    "ProximalGradient",
    "Result",
    "Rotations",
    "Schedule",
    "SpaceDilation",
    "Sphere",
    "Status",
    "Step",
    "Stiefel",
    "Verdict",
    "atoms",
    "diagnostics",
    "iterate",
    "limits",
    "principal_angles",
    "solve",
    "symmetries",
]
