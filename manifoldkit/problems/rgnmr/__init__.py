"""Robust matrix completion: a low-rank matrix from some of its entries, some of them corrupted.

`complete` does it in one call. `RobustCompletion` is the problem, and `RGNMR` (Vaknin Laufer and
Nadler) and `SmoothRGNMR` are its steps.

To read the source, start with `trimming` (the poster's iteration), then `linearized` (its inner
solve), `reweighting` (the default step), `verdict` and `completion`.
"""

from .bisection import OutlierSearch, bisect_n_outliers, estimate_n_outliers
from .completion import complete
from .fit import CompletionFit, UndeterminedWarning
from .problem import RobustCompletion
from .reweighting import SmoothRGNMR
from .synthetic import Instance, random_instance
from .theory import TheoremQuantities, theorem_quantities
from .trimming import RGNMR

__all__ = [
    "RGNMR",
    "CompletionFit",
    "Instance",
    "OutlierSearch",
    "RobustCompletion",
    "SmoothRGNMR",
    "TheoremQuantities",
    "UndeterminedWarning",
    "bisect_n_outliers",
    "complete",
    "estimate_n_outliers",
    "random_instance",
    "theorem_quantities",
]
