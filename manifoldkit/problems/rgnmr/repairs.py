"""Jumps out of local optima: for a line stuck on its outliers, and for a piece out of position."""

import numpy as np

from ..._utils.arrays import Array
from .estimate import Estimate
from .regression import Prior, Regressions, in_doubt, trials_needed

_MAX_TIES = 500


def repair(estimate: Estimate, rng: np.random.Generator, margin: float) -> Estimate:
    """Refit lines in doubt where that lowers their loss by `margin`; else return `estimate`."""
    for axis, side in enumerate(estimate.data.pattern.sides):
        chosen, trials = _worst_lines(estimate, axis)
        if not chosen.any():
            continue
        (coefficients, basis), improved = estimate.lines(axis), False
        prior, width = Prior.of(coefficients, estimate.scale**2), basis.shape[1]
        draws, usual = rng.random((trials, width)), trials_needed(width, int(side.counts.max()))
        for lines, entries, present in side.batches(chosen, trials + width):
            Q, x = basis[side.across[entries]], _unexplained(estimate, axis, entries)
            batch = Regressions.of(x, Q, present, estimate.scale, prior)
            old = np.linalg.solve(prior.root, (coefficients[lines] - prior.mean).T).T
            best = old
            for some in np.split(draws, [usual])[: 1 + (trials > usual)]:
                best = batch.choose(best, batch.best_subset_fit(some), 0.0)
                new = batch.choose(old, batch.reweighted(best, rounds=3, level=0), margin)
                if not in_doubt(batch.count_believed(new), side.counts[lines], width).any():
                    break  # the spare subsets are for lines that the usual ones leave in doubt
            changed = np.any(new != old, axis=1)
            if estimate.exact:  # matching r entries lowers the loss of any line, even a noisy one
                changed &= batch.count_believed(new) >= side.counts[lines].clip(0, width + 1)
            coefficients[lines[changed]] = prior.mean + new[changed] @ prior.root.T
            improved |= bool(changed.any())
        if improved:
            estimate = estimate.with_lines(axis, coefficients)
    return estimate


def _unexplained(estimate: Estimate, axis: int, entries: Array) -> Array:
    """What the coefficients of a line must explain: for a row, its entries less the offsets."""
    data = estimate.data
    if axis == 1:
        return data.values[entries]
    rows, cols = (side.index[entries] for side in data.pattern.sides)
    return data.values[entries] - np.sum(data.offset_basis[rows] * estimate.offsets[cols], axis=-1)


def _worst_lines(estimate: Estimate, axis: int) -> tuple[Array, int]:
    """The lines most in doubt and the subsets to try on each, for the cost of a few iterations."""
    side, rank = estimate.data.pattern.sides[axis], estimate.bases[1 - axis].shape[1]
    close = np.abs(estimate.residual) < 2 * estimate.scale
    believed = side.sum(close)
    doubted = in_doubt(believed, side.counts, rank)
    if estimate.exact and 20 * np.count_nonzero(estimate.data.values == 0) > len(close):
        # A line may rest on its zeros alone.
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


def join(
    estimate: Estimate, known_rows: Array, known_cols: Array, rng: np.random.Generator
) -> Estimate | None:
    """`estimate` with all that lies outside the known block turned to meet it, if ties are enough.

    Pieces that few entries tie together are each fitted long before those ties, which then look
    like outliers. A piece (U·G)·(V·G⁻ᵀ)ᵀ is the same for every G, and no small step leads from a
    wrong G to the right one. But the ties are linear in G, so one robust regression finds it.
    """
    rows, cols = (side.index for side in estimate.data.pattern.sides)
    from_rows, from_cols = (
        ~known_rows[rows] & known_cols[cols],
        known_rows[rows] & ~known_cols[cols],
    )
    by_rows = from_rows.sum() >= from_cols.sum()
    ties = rng.permutation(np.flatnonzero(from_rows if by_rows else from_cols))[:_MAX_TIES]
    (V, U), rank = estimate.lines(1), estimate.rank
    width = U.shape[1]
    if len(ties) <= rank * width or rank > 10:
        return None

    products = np.einsum("er,es->ers", U[rows[ties]], V[cols[ties], :rank])[None]
    wide = 1e3  # the prior's standard deviation: all but flat
    present, x = np.ones((1, len(ties)), bool), _unexplained(estimate, 0, ties)[None]
    fit = Regressions(
        x, wide * products.reshape(1, len(ties), -1), present, estimate.scale, present
    )
    draws = rng.random((30_000 // (rank * width), rank * width))
    annealed = fit.reweighted(np.zeros((1, rank * width)), rounds=20, level=0.4)
    best = fit.choose(annealed, fit.reweighted(fit.best_subset_fit(draws), 3, level=0.1), 0.0)
    G: Array = np.eye(width)  # its last column keeps the offsets' factor as it is
    G[:, :rank] = wide * best.reshape(width, rank)
    if not np.linalg.cond(G) < 1e8:
        return None
    G = G if by_rows else np.linalg.inv(G)
    U, V = (
        np.where(known_rows[:, None], U, U @ G),
        np.where(known_cols[:, None], V, V @ np.linalg.inv(G).T),
    )
    return Estimate.of(estimate.data, U[:, :rank], V[:, :rank], V[:, rank:])
