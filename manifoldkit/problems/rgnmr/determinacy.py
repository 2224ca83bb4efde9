"""Which rows and columns of a fit the observations pin down."""

from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array
from .estimate import Estimate
from .pattern import Pattern, Side, order_statistic
from .rigidity import beyond_a_seam, rigid_part, spreads_everywhere


class Support(NamedTuple):
    """The rows and columns that are determined, and what became of the others."""

    rows: Array
    cols: Array
    outliers: Array  # one flag an entry
    n_unresolved: int  # lines with entries enough, but no agreement among them
    n_noisy: int  # lines that an exact fit only comes close to
    unchecked: list[Array]  # rows and columns with no entry to spare, where outliers cannot show


def find_support(estimate: Estimate, rank: int) -> Support:
    """The largest part of `estimate` that no other matrix of this rank could replace."""
    pattern, model = estimate.data.pattern, estimate.model
    outliers, unresolved = estimate.outliers, [np.zeros(side.size, bool) for side in pattern.sides]
    if not model.values[0]:  # the zero matrix has no parameters to determine
        return Support(pattern.rows.counts > 0, pattern.cols.counts > 0, outliers, 0, 0, unresolved)
    trusted, n_noisy = np.ones(pattern.size, bool), 0
    if estimate.exact:
        outliers = outliers.copy()
        for side, lost in zip(pattern.sides, unresolved):
            # Any r entries of a line can be matched, so r matches out of more prove nothing.
            lost |= (side.counts - side.sum(estimate.outliers) <= rank) & (side.counts > rank)
            noisy = _excuse_noise(estimate, side, lost, outliers)
            lost &= ~noisy
            n_noisy += int(noisy.sum())
        trusted = ~outliers

    known = [~lost for lost in unresolved]
    for side, basis, flags in zip(pattern.sides, (model.right, model.left), known):
        flags &= ~_degenerate(side, trusted, basis)
    usable, counts = _peel(pattern, trusted, known, rank)
    if usable.any() and not spreads_everywhere(pattern, usable, known, counts, rank):
        rigid = rigid_part(pattern, model, usable)
        # A loose piece has both rows and columns. Single lines may just be slow to come to rest.
        if all(np.any(flags & ~still) for flags, still in zip(known, rigid)):
            known = [flags & still for flags, still in zip(known, rigid)]
            usable, counts = _peel(pattern, usable, known, rank)
    if not estimate.exact and outliers.any():
        believed = np.abs(estimate.residual) < 2 * estimate.scale
        while lost_piece := beyond_a_seam(pattern, usable, believed, rank):
            for flags, lost in zip(known, lost_piece):
                flags &= ~lost
            usable, counts = _peel(pattern, usable, known, rank)
    n_unresolved = sum(int(lost.sum()) for lost in unresolved)
    if not estimate.exact:
        counts = [side.sum(usable & ~outliers) for side in pattern.sides]
    unchecked = [flags & (count <= rank) for flags, count in zip(known, counts)]
    return Support(known[0], known[1], outliers, n_unresolved, n_noisy, unchecked)


def spans_the_rank(basis: Array, places: Array, used: Array) -> Array:
    """For each line of a batch, whether the rows of `basis` at its used places have full rank."""
    Q = basis[places] * used[..., None]
    return np.linalg.eigvalsh(Q.mT @ Q)[:, 0] > 1e-13 / len(basis)


def _excuse_noise(estimate: Estimate, side: Side, lost: Array, outliers: Array) -> Array:
    """Lines that are merely noisy in an exact matrix. Only their gross errors stay flagged."""
    noisy, rank = np.zeros(side.size, bool), estimate.model.rank
    for lines, entries, present in side.batches(lost & (side.counts >= 2 * rank + 4)):
        size, middle = np.abs(estimate.residual[entries]), (side.counts[lines] + rank) // 2
        misfit = order_statistic(size, present, middle)
        typical = order_statistic(np.abs(estimate.data.values[entries]), present, middle - rank / 2)
        noisy[lines] = misfit < 0.2 * typical
        outliers[entries[noisy[lines, None] & (size < 7 * misfit[:, None])]] = False
    return noisy


def _degenerate(side: Side, trusted: Array, basis: Array) -> Array:
    """Lines whose entries, though enough in number, do not span the rank; repeats, for instance."""
    singular, rank = np.zeros(side.size, bool), basis.shape[1]
    if rank == 1:
        return side.multiply(trusted.astype(float), basis[:, 0] ** 2) < 1e-16 / len(basis)
    # Long lines miss a direction only if it lives in few places, and then those places stand out.
    coherent = np.max(np.sum(basis**2, axis=1)) > 0.5 or np.quantile(np.abs(basis), 0.1) < 1e-9
    for lines, entries, present in side.batches((side.counts < rank + 24) | coherent, rank):
        singular[lines] = ~spans_the_rank(basis, side.across[entries], present & trusted[entries])
    return singular


def _peel(
    pattern: Pattern, trusted: Array, known: list[Array], rank: int
) -> tuple[Array, list[Array]]:
    """Strike from `known` each line with under `rank` entries in known lines, again and again."""
    while True:
        for side, flags in zip(pattern.sides, known):
            trusted = trusted if flags.all() else trusted & side.spread(flags)
        counts = [side.sum(trusted) for side in pattern.sides]
        short = [flags & (count < rank) for flags, count in zip(known, counts)]
        if not any(lines.any() for lines in short):
            return trusted, counts
        for flags, lines in zip(known, short):
            flags &= ~lines
