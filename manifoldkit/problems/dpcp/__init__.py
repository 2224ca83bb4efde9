"""Robust subspace recovery: find the subspace that holds the inliers, whatever the rest do.

`fit_subspace` is the one-call function. `DPCP` is the bare problem, for use with any step.
"""

from .fit import SubspaceFit
from .instance import Instance, random_instance
from .irls import IRLS
from .problem import DPCP
from .recover import fit_subspace

__all__ = ["DPCP", "IRLS", "Instance", "SubspaceFit", "fit_subspace", "random_instance"]
