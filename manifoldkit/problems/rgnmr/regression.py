"""Robust fits of single lines, with the other factor held fixed.

Reweighting finds only a local optimum, and a line with few entries can settle on the wrong ones.
Exact fits to many small subsets of its entries get it out again, as in RANSAC.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..._utils.arrays import Array
from .estimate import MATCH, Estimate
from .low_rank import LowRank
from .pattern import Side, order_statistic
from .prior import STRENGTH, Prior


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
        counts, rank = self.present.sum(axis=1), self.Q.shape[2]
        chosen = np.zeros((len(counts), len(draws), rank), int)
        for k in range(rank):  # Floyd's sampling without replacement
            last = np.maximum(counts - rank + k, 0)[:, None]
            pick = (draws[:, k] * (last + 1)).astype(int)
            taken = (chosen[..., :k] == pick[..., None]).any(axis=2)
            chosen[..., k] = np.where(taken, last, pick)
        lines = np.arange(len(counts))
        place = lines[:, None, None], chosen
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
            a = self._least_squares(self.Q, self.x, 1 / (scale[:, None] ** 2 + size**2))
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
    usual = 12 * 1.5 ** min(rank, 10)
    return int(min(max(usual, min(spare, 40 * usual)), 8 * math.comb(longest, min(rank, longest))))


def repair(estimate: Estimate, rng: np.random.Generator, margin: float) -> Estimate:
    """Refit lines in doubt where that lowers their loss by `margin`; else return `estimate`."""
    data = estimate.data
    for side in data.pattern.sides:
        model = estimate.model if side is data.pattern.rows else estimate.model.T
        chosen, trials = _worst_lines(estimate, side)
        if not chosen.any():
            continue
        draws, prior = rng.random((trials, model.rank)), Prior.of(model, estimate.scale**2)
        coefficients, improved = model.factors[0], False
        for lines, entries, present in side.batches(chosen, trials + model.rank):
            Q = model.right[side.across[entries]]
            batch = Regressions.of(data.values[entries], Q, present, estimate.scale, prior)
            old = np.linalg.solve(prior.root, (coefficients[lines] - prior.mean).T).T
            best = batch.choose(old, batch.best_subset_fit(draws), 0.0)
            new = batch.choose(old, batch.reweighted(best, rounds=3, level=0), margin)
            changed = np.any(new != old, axis=1)
            if estimate.exact:  # matching r entries lowers the loss of any line, even a noisy one
                changed &= batch.count_believed(new) >= side.counts[lines].clip(0, model.rank + 1)
            coefficients[lines[changed]] = prior.mean + new[changed] @ prior.root.T
            improved |= bool(changed.any())
        if improved:
            model = LowRank.of(coefficients, model.right)
            estimate = Estimate(data, model if side is data.pattern.rows else model.T)
    return estimate


def _worst_lines(estimate: Estimate, side: Side) -> tuple[Array, int]:
    """The lines most in doubt and the subsets to try on each, for the cost of a few iterations."""
    rank = estimate.model.rank
    close = np.abs(estimate.residual) < 2 * estimate.scale
    believed = side.sum(close)
    doubted = in_doubt(believed, side.counts, rank)
    if estimate.exact and not estimate.data.values.all():  # a line may rest on its zeros alone
        nonzero = side.sum(close & (estimate.data.values != 0))
        doubted |= (nonzero <= rank) & (believed < side.counts) & (side.counts > rank)
    if not doubted.any():
        return doubted, 0
    lines = np.flatnonzero(doubted)
    shares = (believed[lines] - rank) / (side.counts[lines] - rank + 1)
    lines = lines[np.argsort(shares, kind="stable")]
    work = np.cumsum(side.counts[lines] + 2 * rank**2)  # for one subset on each line so far
    budget = (estimate.data.pattern.size + 10**4) * rank * (4 if estimate.exact else 1)
    urgent = np.count_nonzero(shares < 0.1) or len(lines)
    trials = trials_needed(rank, int(side.counts[lines].max()), int(budget // work[urgent - 1]))
    doubted[lines[1:][work[1:] * trials > budget]] = False
    return doubted, trials
