"""Which rows and columns of a fit the observations pin down."""

from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array
from ..robust import order_statistic
from .estimate import Estimate
from .model import Posterior
from .pattern import Pattern, Side
from .rigidity import rigid_part, spectral_cut, spreads_everywhere


class Support(NamedTuple):
    """The rows and columns that are determined, and what became of the others."""

    rows: Array
    cols: Array
    outliers: Array  # one flag an entry
    unresolved: list[Array]  # rows and columns with entries enough, but no agreement among them
    unchecked: list[Array]  # rows and columns with no entry to spare, where outliers cannot show

    @property
    def whole(self) -> bool:
        return bool(self.rows.all() and self.cols.all())

    @property
    def size(self) -> int:
        """How many places of the matrix are determined."""
        return int(self.rows.sum()) * int(self.cols.sum())


def find_support(estimate: Estimate, outliers: Array | None = None) -> Support:
    """The largest part of `estimate` that no other matrix of its rank could replace."""
    pattern, bases = estimate.data.pattern, estimate.bases
    exact = outliers is None and estimate.exact
    outliers = estimate.outliers if outliers is None else outliers
    unresolved = [np.zeros(side.size, bool) for side in pattern.sides]
    if not estimate.model.values[0]:  # there are no factors to determine
        seen = [side.counts > 0 for side in pattern.sides]
        return Support(seen[0], seen[1], outliers, unresolved, unresolved)
    needs = bases[1].shape[1], bases[0].shape[1]  # the parameters of a row, and of a column
    trusted = np.ones(pattern.size, bool)
    if exact:
        outliers = outliers.copy()
        for side, lost, need in zip(pattern.sides, unresolved, needs):
            # Any r entries of a line can be matched, so r matches out of more prove nothing.
            lost |= (side.counts - side.sum(estimate.outliers) <= need) & (side.counts > need)
            lost &= ~_excuse_noise(estimate, side, lost, outliers)
        trusted = ~outliers

    known = [~lost for lost in unresolved]
    for side, basis, flags in zip(pattern.sides, bases[::-1], known):
        flags &= ~_degenerate(side, trusted, basis, pattern.blocky)
    usable, counts = _peel(pattern, trusted, known, needs)
    if usable.any() and (
        pattern.blocky or not spreads_everywhere(pattern, usable, known, counts, needs)
    ):
        rigid = rigid_part(pattern, bases, usable)
        # A loose piece has both rows and columns. Single lines may just be slow to come to rest.
        if all(np.any(flags & ~still) for flags, still in zip(known, rigid)):
            known = [flags & still for flags, still in zip(known, rigid)]
            usable, counts = _peel(pattern, usable, known, needs)
    if not exact:
        # A line agrees by chance with little more than r of its ties, and never with twice as many.
        beyond_chance = 2 * needs[0] + 2, 2 * needs[1] + 2
        tied = not outliers.any() or (
            usable.any()
            and spreads_everywhere(pattern, usable & ~outliers, known, counts, beyond_chance)
        )
        while not tied and (piece := spectral_cut(pattern, usable, ~outliers, max(needs))):
            for flags, lost in zip(known, piece):
                flags &= ~lost
            usable, counts = _peel(pattern, usable, known, needs)
        counts = [side.sum(usable & ~outliers) for side in pattern.sides]
    unchecked = [flags & (count <= need) for flags, count, need in zip(known, counts, needs)]
    return Support(known[0], known[1], outliers, unresolved, unchecked)


def noisy_support(posterior: Posterior, rank: int) -> tuple[Support, int]:
    """The same for the model with noise as reported at `rank`, and the entries that a row needs.

    A factor that is weaker than the noise leaves a row no more open than the noise does. Nor is a
    narrow table expected to show all its factors in every row: there the prior is part of the fit.
    """
    data, U, V = posterior.data, posterior.rows.means, posterior.cols.means
    outliers, needed = posterior.weights < 0.05, 0
    if posterior.rank:
        estimate = posterior.estimate
        needed = int(np.sum(estimate.model.values**2 > len(U) * posterior.variances.sum()))
        needed = min(needed, rank)
        if needed == rank <= len(V) // 4:
            return find_support(estimate.with_model(estimate.model.truncated(rank)), outliers), rank
    needed = max(min(needed, len(V) // 4), 1)
    known, none = ([np.full(n, flag) for n in data.pattern.shape] for flag in (True, False))
    _peel(data.pattern, np.ones(data.pattern.size, bool), known, (needed, needed))
    return Support(known[0], known[1], outliers, none, none), needed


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


def _degenerate(side: Side, trusted: Array, basis: Array, blocky: bool) -> Array:
    """Lines whose entries, though enough in number, do not span the rank; repeats, for instance."""
    singular, rank = np.zeros(side.size, bool), basis.shape[1]
    if rank == 1:
        return side.multiply(trusted.astype(float), basis[:, 0] ** 2) < 1e-16 / len(basis)
    # Long lines miss a direction only if the gaps come in blocks, or it lives in a few places.
    squares = basis**2
    coherent = np.max(squares.sum(axis=1)) > 0.5 or np.mean(squares < 1e-18) > 0.1
    chosen = (side.counts < rank + 24) | coherent | blocky
    for lines, entries, present in side.batches(chosen, rank):
        singular[lines] = ~spans_the_rank(basis, side.across[entries], present & trusted[entries])
    return singular


def _peel(
    pattern: Pattern, trusted: Array, known: list[Array], needs: tuple[int, int]
) -> tuple[Array, list[Array]]:
    """Strike from `known` each line with too few entries in known lines, again and again."""
    while True:
        for side, flags in zip(pattern.sides, known):
            trusted = trusted if flags.all() else trusted & side.spread(flags)
        counts = [side.sum(trusted) for side in pattern.sides]
        short = [flags & (count < need) for flags, count, need in zip(known, counts, needs)]
        if not any(lines.any() for lines in short):
            return trusted, counts
        for flags, lines in zip(known, short):
            flags &= ~lines
