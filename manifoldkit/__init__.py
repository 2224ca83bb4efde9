"""Nonsmooth optimization on manifolds.

A manifold says where the unknown lives, a `Problem` what is minimized there, and a step how to
move. `solve` runs any step on any problem that fits it, and checks the answer.
"""

from . import atoms, diagnostics, limits, symmetries
from .manifolds import (
    SPD,
    Euclidean,
    Grassmann,
    Hyperbolic,
    LowRankFactors,
    Manifold,
    Power,
    Product,
    Rotations,
    Sphere,
    Stiefel,
    principal_angles,
)
from .objectives import L1, L21, CompositeProblem, FiniteSum, Nonnegative, Problem, Verdict, Zero
from .solver import ConvergenceWarning, History, Result, Status, iterate, solve
from .steps import (
    LBFGS,
    RSGM,
    AugmentedLagrangian,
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

__version__ = "0.2.0"

__all__ = [
    "L1",
    "L21",
    "LBFGS",
    "RSGM",
    "SPD",
    "AugmentedLagrangian",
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
    "Hyperbolic",
    "Iterate",
    "LowRankFactors",
    "Manifold",
    "MinibatchRSGM",
    "Nonnegative",
    "Polyak",
    "Power",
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
    "Zero",
    "atoms",
    "diagnostics",
    "iterate",
    "limits",
    "principal_angles",
    "solve",
    "symmetries",
]
