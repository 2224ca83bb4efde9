"""What all the rows of a low-rank matrix say about any one of them."""

from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array
from .low_rank import LowRank

STRENGTH = 0.15
"""A prior's weight against entries of weight 1 / (τ² + residual²), which understates theirs."""


class Prior(NamedTuple):
    """The Gaussian N(mean, root·rootᵀ), fitted to the rows of left · diag(values).

    It decides what a line's entries leave open, as in empirical Bayes or probabilistic PCA.
    """

    mean: Array
    root: Array

    @classmethod
    def of(cls, model: LowRank, floor: float) -> "Prior":
        """`floor` is added to every variance, so that a weak component can still grow."""
        size = len(model.left)
        mean = model.values * (np.ones(size) @ model.left) / size
        # Taking out a little less than the mean leaves room for a row unlike all the others.
        covariance = np.diag(model.values**2 / size + floor) - 0.999 * np.outer(mean, mean)
        return cls(mean, np.linalg.cholesky(covariance))

    @property
    def precision(self) -> Array:
        inverse = np.linalg.inv(self.root)
        return STRENGTH * inverse.T @ inverse

    @property
    def penalty(self) -> float:
        """log det of the covariance: the cost a row, which the ridge `precision` majorizes."""
        return 2 * STRENGTH * float(np.log(np.diag(self.root)).sum())
