"""Robust matrix completion: a low-rank matrix from some of its entries, some of them corrupted.

`complete` does it in one call. `RobustCompletion` is the problem, and `RGNMR` (Vaknin Laufer and
Nadler) and `SmoothRGNMR` are its steps.

To read the source, start with ``trimming`` (the poster's iteration) and ``linearized`` (its inner
solve). Then ``model`` states what `complete` fits, from the parts in ``gaussians`` and ``noise``;
``search`` solves it without noise, and
``block_fit`` puts the two together.
"""

from .bisection import OutlierSearch, bisect_n_outliers, estimate_n_outliers
from .completed import CompletionFit, UndeterminedWarning
from .fit import complete
from .instance import Instance, random_instance
from .problem import RobustCompletion
from .steps import RGNMR, SmoothRGNMR
from .theory import TheoremQuantities, theorem_quantities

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
