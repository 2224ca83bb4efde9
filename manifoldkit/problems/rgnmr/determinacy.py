"""Which rows and columns of a fit the observations pin down."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .estimate import Estimate
from .linearized import solve_linearized
from .low_rank import LowRank
from .pattern import Pattern, Side, order_statistic


class Support(NamedTuple):
    """The rows and columns that are determined, and what became of the others."""

    rows: Array
    cols: Array
    outliers: Array  # one flag an entry
    n_unresolved: int  # lines with entries enough, but no agreement among them
    n_unchecked: int  # determined lines with no entry to spare, where an outlier cannot be seen


def find_support(estimate: Estimate, rank: int) -> Support:
    """The largest part of `estimate` that no other matrix of this rank could replace."""
    pattern, model = estimate.data.pattern, estimate.model
    outliers, unresolved = estimate.outliers, [np.zeros(side.size, bool) for side in pattern.sides]
    trusted = np.ones(pattern.size, bool)
    if estimate.exact:
        outliers = outliers.copy()
        for side, lost in zip(pattern.sides, unresolved):
            # Any r entries of a line can be matched, so r matches out of more prove nothing.
            lost |= (side.counts - side.sum(estimate.outliers) <= rank) & (side.counts > rank)
            lost &= ~_excuse_noise(estimate, side, lost, outliers)
        trusted = ~outliers

    known = [~lost for lost in unresolved]
    for side, basis, flags in zip(pattern.sides, (model.right, model.left), known):
        flags &= ~_degenerate(side, trusted, basis)
    usable, counts = _peel(pattern, trusted, known, rank)
    if usable.any() and not _spreads_everywhere(pattern, usable, known, counts, rank):
        for flags, rigid in zip(known, _rigid_part(pattern, model, usable)):
            flags &= rigid
        usable, counts = _peel(pattern, usable, known, rank)
    n_unresolved = sum(int(lost.sum()) for lost in unresolved)
    n_unchecked = sum(int(np.sum(count == rank)) for count in counts)
    return Support(known[0], known[1], outliers, n_unresolved, n_unchecked)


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
    """Strike from `known` the lines with under `rank` entries in known lines, until none is left."""
    while True:
        for side, flags in zip(pattern.sides, known):
            trusted = trusted if flags.all() else trusted & side.spread(flags)
        counts = [side.sum(trusted) for side in pattern.sides]
        short = [flags & (count < rank) for flags, count in zip(known, counts)]
        if not any(lines.any() for lines in short):
            return trusted, counts
        for flags, lines in zip(known, short):
            flags &= ~lines


def _spreads_everywhere(
    pattern: Pattern, usable: Array, known: list[Array], counts: list[Array], rank: int
) -> bool:
    """A quick sign of one rigid piece: from a typical line, `rank` entries a line lead to all."""
    weights = usable.astype(np.float32)
    for start in (0, 1):  # one seed might be the very line that joins two pieces
        lines = np.flatnonzero(known[start])
        reached = np.zeros(len(known[start]), np.float32)
        reached[lines[np.argsort(counts[start][lines])[len(lines) // 2]]] = 1
        for turn in range(12):
            which = (start + turn + 1) % 2
            reached = pattern.sides[which].multiply(weights, reached) >= (rank if turn else 1)
            if np.array_equal(reached, known[which]):
                break
            reached = reached.astype(np.float32)
        else:
            return False
    return True


def _rigid_part(pattern: Pattern, model: LowRank, usable: Array) -> tuple[Array, Array]:
    """The largest block that stays still under a random motion which keeps every usable entry."""
    rng, (Q_U, _, Q_V) = np.random.default_rng(0), model
    A, B = (rng.standard_normal(Q.shape) / np.sqrt(len(Q)) for Q in (Q_U, Q_V))
    weights, before = usable.astype(np.float32), np.sqrt(2 * model.rank / len(Q_U) / len(Q_V))
    for _ in range(4):  # take out all of the motion that the entries can see
        seen = pattern.sample(np.hstack([A, Q_U]), np.hstack([Q_V, B])) / before
        visible = solve_linearized(pattern, model, weights, seen.astype(np.float32), accuracy=1e-3)
        A, B = A - before * visible.A, B - before * visible.B
    left, right = np.hstack([A, Q_U]) / before, np.hstack([Q_V, B])

    def still(lines: Array, others: Array, among: Array) -> Array:
        witnesses = others[rng.choice(np.flatnonzero(among), 15)] if among.any() else others[:1]
        return np.median(np.abs(lines @ witnesses.T), axis=1) < 1e-4

    blocks = []
    for entry in rng.choice(np.flatnonzero(usable), 5):
        rows = np.abs(left @ right[pattern.cols.index[entry]]) < 1e-4
        cols = still(right, left, rows)
        blocks.append((still(left, right, cols), cols))
    return max(blocks, key=lambda block: int(block[0].sum()) * int(block[1].sum()))
