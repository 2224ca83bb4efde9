"""Reasons to distrust a fit that has come to rest, found without the truth."""

import math
from collections.abc import Callable

import numpy as np

from ..._utils.arrays import Array
from ..robust import order_statistic
from .determinacy import Support
from .estimate import EXACT
from .model import Posterior
from .regression import in_doubt
from .repairs import repair
from .trimming import Trimmed

_TOO_FEW = "The entries are too few to determine any row. Observe more."


def of_exact_fit(support: Support) -> list[str]:
    """An exact fit is sound if it speaks for most entries, and every line could be checked."""
    if not support.size:
        return [_TOO_FEW]
    if support.outliers.mean() > 0.5:
        return ["The fit rejects most entries: the data is not low-rank."]
    if any(flags.any() for flags in support.unresolved):
        return [_disagreement(support.unresolved)]
    return []


def of_trimmed_fit(state: Trimmed, support: Support) -> list[str]:
    """The poster's iteration comes to rest with any k, also with one that is too small."""
    estimate, remedy = state.estimate, "Leave n_outliers out: complete(X, rank) finds it."
    missed = np.count_nonzero((estimate.deviations > 10) & ~state.suspects)
    if missed and state.misfit > EXACT:
        return [f"{missed} gross errors are still trusted. {remedy}"]
    if repair(estimate, np.random.default_rng(0), margin=20.0) is not estimate:
        return [f"Some rows or columns are stuck on outliers. {remedy}"]
    if estimate.exact or not support.size:
        return of_exact_fit(support)
    if estimate.relative_misfit > 0.25:
        return [f"The fit misses a typical entry by {estimate.relative_misfit:.0%}. {remedy}"]
    return []


def of_noisy_fit(
    posterior: Posterior, variances: Array, support: Support, held_down: Callable[[], bool]
) -> list[str]:
    """Why the noise of this fit may be a failure to fit. `held_down`: by the bound on the rank."""
    if not support.size:
        return [_TOO_FEW]
    data = posterior.data
    shares = variances / (variances + np.sum(posterior.loadings**2, axis=1))
    unexplained = float(np.median(shares))
    # Counts and ratings are tied, and much of their noise is rounding that no fit could remove.
    tied = np.mean(data.ties.shares > 0) >= 0.5
    rough, gross = shares.mean() > 0.03 and not tied, posterior.tail.gross
    # The power of a spectral test for a further factor, which needs four sound entries at a time.
    # The limits are where planted factors and gross errors stopped going unseen, in simulations.
    (n1, n2), least_noise = data.pattern.shape, np.quantile(shares, 0.1)
    power = posterior.spare_entries / math.sqrt(n1 * n2) * (1 - gross) ** 4
    narrow = n1 >= 6 * n2  # then each pair of columns is seen often
    needed = (4.5 if narrow else 6.5) + (40 / n1) ** 2
    if rough and not narrow:
        needed = (needed - 3 + 3 / data.pattern.density) * (1 + 5 * least_noise)
    if power < needed:
        return ["The entries are too few to tell noise from further factors or from gross errors."]
    # Heavy corruption looks like noise with a long tail, or like noise in every column alike.
    dof = posterior.tail.dof
    featureless = dof <= 8 or least_noise > 0.4 or not narrow
    if not posterior.rank or (rough and unexplained > (0.3 if dof <= 4 else 0.6) and featureless):
        return ["The factors explain little: the data is not low-rank, or much of it is corrupt."]
    if gross * data.pattern.size > posterior.spare_entries:
        return ["The fit rejects more entries than are left to confirm it."]
    if unexplained > 0.02 and held_down():
        return ["The residual still has structure at this rank. Raise the rank."]
    if tied or data.has_large_rows:  # then it is natural that some lines fit far worse than most
        return []
    lines, damage = _unresolved_lines(posterior, support)
    return [_disagreement(lines)] if min(damage, 0.02) > 10 * unexplained else []


def _unresolved_lines(posterior: Posterior, support: Support) -> tuple[list[Array], float]:
    """The lines that reject so much that the rest could agree by chance, and what is at stake.

    That is the mean square error over the whole matrix, if they are off by a few times what
    they reject.
    """
    (rows, cols), sizes = posterior.data.pattern.sides, np.abs(posterior.residual)
    # A line that is stuck on its outliers passes them off as noise of its own.
    suspect = (cols.counts < 2 * posterior.rank + 20) | (posterior.tail.gross > 0.2)
    suspect = cols.spread(suspect) | rows.spread(posterior.row_variances > 25)
    limit = 7 * np.sqrt(np.median(posterior.variances))
    rejected = (support.outliers | suspect) & (sizes > limit)
    strengths = np.linalg.svd(posterior.loadings, compute_uv=False)
    rank = np.sum(strengths > 0.005 * strengths[0])  # far weaker factors cannot hide an outlier
    flags, damage = [], 0.0
    for side, known, need in zip((rows, cols), support, (rank, rank + 1)):
        believed, sound = side.sum(~rejected), side.sum(~support.outliers)
        by_chance = believed <= need + 2 + side.counts / 8
        flags.append(known & by_chance & in_doubt(believed, side.counts, need))
        for lines, entries, present in side.batches(flags[-1]):
            among = present & rejected[entries]
            typical = order_statistic(sizes[entries], among, among.sum(axis=1) // 2).clip(0, 1)
            # With smaller residuals a line is just noisier than most, unless it is left too short.
            flags[-1][lines] = stuck = (typical > 0.1) | (sound[lines] < need)
            damage += float(stuck @ np.minimum(4 * typical, 1) ** 2) / side.size
    return flags, damage


def _disagreement(lines: list[Array]) -> str:
    return (
        f"In {sum(map(np.count_nonzero, lines))} rows or columns too few entries agree to tell the "
        "outliers apart. Observe more entries there."
    )
