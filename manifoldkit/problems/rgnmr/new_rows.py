"""Complete rows that were not part of a fit."""

import math
from dataclasses import dataclass

import numpy as np

from ..._utils.arrays import Array
from ..robust import cauchy_weights
from .determinacy import spans_the_rank
from .estimate import MATCH, Estimate
from .gaussians import Gaussians, residuals, row_posteriors
from .model import Posterior
from .noise import Tail, Ties, row_noise
from .observations import divided
from .pattern import Pattern
from .regression import Prior, Regressions, in_doubt, trials_needed
from .units import line_units

_SHARP = 0.01  # a noise variance below which a row can get stuck on its outliers


@dataclass(frozen=True)
class RowModel:
    """What a fit knows of any row: (row − means) / units is `basis` · a, to within `scale`."""

    means: Array
    units: Array
    basis: Array
    prior: Prior  # of a
    scale: float

    @classmethod
    def of(cls, estimate: Estimate, known: Array) -> "RowModel":
        data, (coefficients, basis) = estimate.data, estimate.lines(0)
        means = estimate.to_point()[1][known, estimate.rank :].sum(axis=1)
        units = data.col_units[known] * np.sqrt(data.unit)
        prior = Prior.of(coefficients, estimate.scale**2)
        return cls(means, units, basis[known], prior, estimate.scale)

    def complete(self, X: Array, guess: bool) -> Array:
        """The robust fit to each row of `X`, which no other row influences."""
        pattern, values, row_units = _standardized(X, self.means, self.units)
        completed = (
            self.means + self.coefficients(pattern, values) * row_units @ self.basis.T * self.units
        )
        if not guess:
            determined = np.zeros(len(X), bool)
            for lines, entries, present in pattern.rows.batches(
                pattern.rows.counts > 0, self.basis.shape[1]
            ):
                determined[lines] = spans_the_rank(self.basis, pattern.cols.index[entries], present)
            completed[~determined] = np.nan
        return completed

    def coefficients(self, pattern: Pattern, values: Array) -> Array:
        """Each row's a, by reweighting; and from random subsets where that leaves doubt."""
        side, rank = pattern.rows, self.basis.shape[1]
        trials = trials_needed(rank, len(self.basis))
        trials = 4 * trials if self.scale <= MATCH else min(trials, 100)
        draws = np.random.default_rng(0).random((trials, rank))
        found, believed = np.zeros((side.size, rank)), np.zeros(side.size)

        def regressions(entries: Array, present: Array) -> Regressions:
            Q = self.basis[side.across[entries]]
            return Regressions.of(values[entries], Q, present, self.scale, self.prior)

        for lines, entries, present in side.batches(side.counts > 0, rank):
            batch = regressions(entries, present)
            # Slowly at first, so that the prior frees the weak components one after another.
            annealed = batch.reweighted(found[lines], rounds=10, level=0.3, shrink=0.5)
            found[lines] = batch.reweighted(annealed, rounds=6, level=0.3)
            believed[lines] = batch.count_believed(found[lines])
        doubted = in_doubt(believed, side.counts, rank)
        for lines, entries, present in side.batches(doubted, trials + rank):
            batch, old = regressions(entries, present), found[lines]
            new = batch.reweighted(batch.best_subset_fit(draws), rounds=6, level=0.2)
            found[lines] = batch.choose(old, new, margin=3.0)
        return self.prior.mean + found @ self.prior.root.T


@dataclass(frozen=True)
class NoisyRowModel:
    """The part of a `Posterior` that belongs to the columns."""

    centres: Array
    units: Array
    loadings: Gaussians
    readout: Array  # the estimate of a row is this times its factors
    variances: Array
    ties: Ties
    tail: Tail
    needed: int  # the entries that determine a row

    @classmethod
    def of(cls, posterior: Posterior, readout: Array, known: Array, needed: int) -> "NoisyRowModel":
        data, (means, moments, _) = posterior.data, posterior.cols
        return cls(
            data.centres[known],
            data.col_units[known],
            Gaussians(means[known], moments[known], np.nan),
            readout[known],
            posterior.variances[known],
            Ties(data.ties.shares[known], data.ties.steps[known], data.ties.sparse),
            posterior.tail,
            needed,
        )

    def complete(self, X: Array, guess: bool) -> Array:
        """The posterior mean of each row of `X`, which no other row influences."""
        pattern, values, row_units = _standardized(X, self.centres, self.units)
        ones, (by_row, by_col) = 1 / row_units, pattern.sides
        variances, broad = by_col.spread(self.variances), self.ties.gross_density(by_col, values)
        residual = self._first_residual(pattern, values, ones) * (broad > 0)
        own, noise = np.ones(by_row.size), variances
        precisions = 9 * cauchy_weights(residual, 3 * np.sqrt(noise))
        rows = row_posteriors(by_row, precisions, precisions * values, ones, self.loadings)
        for _ in range(3):
            residual, uncertainty = residuals(pattern, values, rows, self.loadings)
            misses, leverages = self.ties.misses(by_col, residual), precisions * uncertainty
            sound, weights = self.tail.weigh_left_out(misses, uncertainty, leverages, noise, broad)
            own = row_noise(
                by_row, own, weights / noise * misses, sound - leverages, self.ties.row_pooling
            )
            noise = variances * by_row.spread(own)
            precisions = weights / noise
            rows = row_posteriors(by_row, precisions, precisions * values, ones, self.loadings)
        completed = self.centres + rows.means * row_units @ self.readout.T * self.units
        completed[(pattern.rows.counts < self.needed) & (not guess)] = np.nan
        return completed

    def _first_residual(self, pattern: Pattern, values: Array, ones: Array) -> Array:
        """Of a robust fit. The model's own weights would reject all that a rough fit misses."""
        (by_row, by_col), V, noise = pattern.sides, self.loadings.means, np.median(self.variances)
        centred, variances = values - pattern.sample(ones, V[:, -1:]), by_col.spread(self.variances)
        residual, rank = centred, V.shape[1] - 1
        for slack in 0.2 ** np.arange(max(math.log(noise, 0.2), 3) if rank else 0):
            precisions = 5 * cauchy_weights(residual, 2 * np.sqrt(variances + slack))
            U = row_posteriors(by_row, precisions, precisions * values, ones, self.loadings).means
            residual = centred - pattern.sample(U[:, :-1], V[:, :-1])
        stuck = in_doubt(by_row.sum(residual**2 < 9 * variances), by_row.counts, rank)
        if noise < _SHARP and rank and (again := by_row.spread(stuck)).any():
            roots, prior = np.sqrt(self.variances), Prior(np.zeros(rank), np.eye(rank))
            plain = RowModel(self.centres, self.units, V[:, :-1] / roots[:, None], prior, 1.5)
            part = Pattern(by_row.index[again], by_col.index[again], pattern.shape)
            other = plain.coefficients(part, (centred / np.sqrt(variances))[again])
            moved = centred - pattern.sample(other, V[:, :-1])

            def loss(residual: Array, U: Array) -> Array:
                """Unlike in an exact fit, no match of entries is worth an absurd row."""
                return by_row.sum(np.log1p(residual**2 / variances)) + np.sum(U * U, axis=1) / 2

            better = stuck & (loss(moved, other) < loss(residual, U[:, :-1]))
            residual = np.where(by_row.spread(better), moved, residual)
        return residual


def _standardized(X: Array, centres: Array, units: Array) -> tuple[Pattern, Array, Array]:
    """The observed places of `X`, their values in the fit's units, and each row's own unit."""
    rows, cols = np.nonzero(~np.isnan(X))
    pattern, values = (
        Pattern(rows, cols, X.shape),
        divided(X[rows, cols] - centres[cols], units[cols]),
    )
    row_units = line_units(pattern.rows, values, raise_small=False)
    row_units[row_units > 1] *= 10  # all the way to a typical row's size, and so to its noise
    return pattern, values / row_units[rows], row_units[:, None]
