"""Robust fits of single lines, with the other factor held fixed.

Reweighting finds only a local optimum, and a line with few entries can settle on the wrong ones.
Exact fits to many small subsets of its entries get it out again, as in RANSAC.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array
from ..robust import cauchy_weights, order_statistic, random_subsets, subsets_needed
from .estimate import MATCH

STRENGTH = 0.15
"""A prior's weight against entries of weight 1 / (τ² + residual²), which understates theirs."""


class Prior(NamedTuple):
    """The Gaussian N(mean, root·rootᵀ), fitted to the coefficients of all the lines of one side.

    It decides what a line's entries leave open, as in empirical Bayes or probabilistic PCA.
    """

    mean: Array
    root: Array

    @classmethod
    def of(cls, coefficients: Array, floor: float) -> "Prior":
        """`floor` is added to every variance, so that a weak component can still grow."""
        mean = np.ones(len(coefficients)) @ coefficients / len(coefficients)
        # Taking out a little less than the mean leaves room for a line unlike all the others.
        covariance = coefficients.T @ coefficients / len(coefficients) - 0.999 * np.outer(
            mean, mean
        )
        covariance += np.diag(floor + 1e-12 * np.diag(covariance))
        return cls(mean, np.linalg.cholesky(covariance))

    @property
    def precision(self) -> Array:
        inverse = np.linalg.inv(self.root)
        return STRENGTH * inverse.T @ inverse

    @property
    def penalty(self) -> float:
        """log det of the covariance: the cost a line, which the ridge `precision` majorizes."""
        return 2 * STRENGTH * float(np.log(np.diag(self.root)).sum())


@dataclass(frozen=True)
class Regressions:
    """For each line of a batch, the model x ≈ Q·a, where a is standard normal beforehand."""

    x: Array
    Q: Array
    present: Array
    scale: float  # the residual at which an entry is half believed
    votes: Array  # each entry's weight in the loss

    @classmethod
    def of(cls, x: Array, Q: Array, present: Array, scale: float, prior: Prior) -> "Regressions":
        """The model x ≈ Q·(mean + root·a), with zeros for the padding."""
        Q, votes = Q * present[..., None], present.astype(float)
        if scale <= MATCH:
            # Zeros all agree with a line of zeros, so together they prove as little as r entries.
            zeros = present & (x == 0)
            share = (Q.shape[2] + 0.5) / zeros.sum(axis=1, keepdims=True).clip(1)
            votes = np.where(zeros, share.clip(0, 1), votes)
        return cls(x * present - Q @ prior.mean, Q @ prior.root, present, scale, votes)

    def residuals(self, candidates: Array) -> Array:
        """Lines × candidates × entries, from lines × candidates × coefficients."""
        return self.x[:, None] - candidates @ self.Q.mT

    def loss(self, candidates: Array) -> Array:
        """Cauchy's loss with the prior's, for each line and candidate."""
        z = (self.residuals(candidates) / self.scale).clip(-1e100, 1e100)
        size = np.square(candidates.clip(-1e100, 1e100)).sum(axis=2)
        # The prior has a heavy tail: entries that agree can overrule it.
        return (np.log1p(z * z) @ self.votes[..., None])[..., 0] + np.minimum(
            0.3 * size, 10 + np.log1p(size)
        )

    def choose(self, old: Array, new: Array, margin: float) -> Array:
        """For each line, `new` if its loss is lower by `margin`, and else `old`."""
        before, after = self.loss(np.stack([old, new], axis=1)).T
        return np.where((after < before - margin)[:, None], new, old)

    def count_believed(self, a: Array) -> Array:
        """How many entries of each line lie close to the fit `a`."""
        close = np.abs(self.residuals(a[:, None])[:, 0]) < 2 * self.scale
        return np.sum(close & self.present, axis=1)

    def best_subset_fit(self, draws: Array) -> Array:
        """The best of the exact fits to r entries. `draws` is trials × r, uniform on [0, 1)."""
        lines = np.arange(len(self.x))
        place = lines[:, None, None], random_subsets(self.present.sum(axis=1), draws)
        candidates = self._least_squares(self.Q[place], self.x[place], 1 / self.scale**2)
        return candidates[lines, self.loss(candidates).argmin(axis=1)]

    def reweighted(self, a: Array, rounds: int, level: float, shrink: float = 0.0) -> Array:
        """Improve `a` under Cauchy's weights.

        A line's scale is the quantile at `level` of its misfit, but no less than `scale`, nor than
        `shrink` times its last value.
        """
        counts, rank = self.present.sum(axis=1), self.Q.shape[2]
        position = np.minimum(rank + level * (counts - rank).clip(0), counts - 1)
        scale = np.zeros(len(a))
        for _ in range(rounds):
            size = np.abs(self.residuals(a[:, None])[:, 0]).clip(0, 1e100)
            misfit = order_statistic(size, self.present, position)
            scale = np.maximum(misfit, shrink * scale).clip(self.scale)
            a = self._least_squares(self.Q, self.x, cauchy_weights(size, scale[:, None]))
        return a

    def _least_squares(self, Q: Array, x: Array, precisions: Array | float) -> Array:
        weighted = Q.mT * np.expand_dims(np.atleast_1d(precisions), -2)
        gram = weighted @ Q
        diagonal = np.einsum("...ii->...i", gram)
        diagonal += STRENGTH + 1e-14 * diagonal
        return np.linalg.solve(gram, weighted @ x[..., None])[..., 0]


def in_doubt(believed: Array, counts: Array, rank: int) -> Array:
    """Lines that believe too few entries, given that any `rank` of them can be fitted."""
    return (believed < rank + 0.5 * (counts - rank)) & (counts >= rank)


def trials_needed(rank: int, longest: int, spare: int = 0) -> int:
    """Subsets enough to meet a clean one in a line a third corrupt; more if some are `spare`."""
    usual = subsets_needed(2 / 3, min(rank, 10), risk=1e-5)
    return int(min(max(usual, min(spare, 40 * usual)), 8 * math.comb(longest, min(rank, longest))))
