"""Complete rows that were not part of a fit."""

from dataclasses import dataclass

import numpy as np

from ..._utils.arrays import Array
from .determinacy import spans_the_rank
from .estimate import MATCH, Estimate
from .observations import line_units
from .pattern import Pattern
from .prior import Prior
from .regression import Regressions, in_doubt, trials_needed


@dataclass(frozen=True)
class RowModel:
    """What a fit knows about any row: in `units`, it is `basis` · a, give or take `scale`."""

    cols: Array  # the columns of the whole matrix that this model covers
    basis: Array
    units: Array
    prior: Prior  # of a
    scale: float

    @classmethod
    def of(cls, estimate: Estimate, cols: Array, known: Array) -> "RowModel":
        data, model = estimate.data, estimate.model
        units = data.col_units[known] * np.sqrt(data.unit)
        prior = Prior.of(model, estimate.scale**2)
        return cls(cols[known], model.right[known], units, prior, estimate.scale)

    def complete(self, X: Array, guess: bool) -> Array:
        """The robust fit to each row of `X`, which no other row influences."""
        rank, (rows, cols) = self.basis.shape[1], np.nonzero(~np.isnan(X))
        with np.errstate(over="ignore"):
            values = (X[rows, cols] / self.units[cols]).clip(-1e100, 1e100)
        side = Pattern(rows, cols, X.shape).rows
        row_units = line_units(side, values)
        values = (values / side.spread(row_units)).clip(-1e100, 1e100)
        trials = trials_needed(rank, len(self.cols))
        trials = 4 * trials if self.scale <= MATCH else min(trials, 100)
        draws = np.random.default_rng(0).random((trials, rank))
        coefficients, determined = np.zeros((len(X), rank)), np.zeros(len(X), bool)

        def regressions(entries: Array, present: Array) -> Regressions:
            Q = self.basis[cols[entries]]
            return Regressions.of(values[entries], Q, present, self.scale, self.prior)

        believed = np.zeros(len(X))
        for lines, entries, present in side.batches(side.counts > 0, rank):
            batch = regressions(entries, present)
            # Slowly at first, so that the prior frees the weak components one after another.
            annealed = batch.reweighted(coefficients[lines], rounds=10, level=0.3, shrink=0.5)
            coefficients[lines] = batch.reweighted(annealed, rounds=6, level=0.3)
            believed[lines] = batch.count_believed(coefficients[lines])
            determined[lines] = spans_the_rank(self.basis, cols[entries], present)
        doubted = in_doubt(believed, side.counts, rank)
        for lines, entries, present in side.batches(doubted, trials + rank):
            batch, old = regressions(entries, present), coefficients[lines]
            new = batch.reweighted(batch.best_subset_fit(draws), rounds=6, level=0.2)
            coefficients[lines] = batch.choose(old, new, margin=3.0)
        coefficients = self.prior.mean + coefficients @ self.prior.root.T
        completed = (coefficients * row_units[:, None]) @ (self.basis.T * self.units)
        completed[~(determined | guess)] = np.nan
        return completed
