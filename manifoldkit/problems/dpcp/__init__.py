"""Robust subspace recovery: find the subspace that holds the inliers, whatever the rest do.

`fit_subspace` is the one-call function. `DPCP` is the bare problem, for use with any step.
"""

from .fit import SubspaceFit
from .instance import Instance, random_instance
from .problem import DPCP
from .recover import fit_subspace
from .steps import IRLS, Simplex

__all__ = ["DPCP", "IRLS", "Instance", "Simplex", "SubspaceFit", "fit_subspace", "random_instance"]
