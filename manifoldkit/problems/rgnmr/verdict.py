"""Whether a fit that has come to rest is a recovery, judged without the truth."""

import numpy as np

from ...steps.base import Verdict
from .determinacy import Support, find_support
from .estimate import Estimate
from .spectral import SIGNIFICANT, leading_components

SETTLED = 5e-3
"""A noisy fit is at rest when its mean squared move, in standard errors, is below this."""


def support_of(estimate: Estimate, rank_bound: int | None) -> Support:
    """What `estimate` determines. Its own rank counts only if the entries could have refuted it."""
    rank = estimate.model.rank
    if estimate.freedom >= 1 and rank < (rank_bound or min(estimate.data.pattern.shape)):
        rank += 1
    if rank not in estimate.supports:
        estimate.supports[rank] = find_support(estimate, rank)
    return estimate.supports[rank]


def judge_estimate(estimate: Estimate, rank_bound: int | None) -> Verdict:
    """Converged if the fit is exact on every line it speaks for, or leaves nothing but noise."""
    support = support_of(estimate, rank_bound)
    if not (support.rows.any() and support.cols.any()):
        return Verdict(False, "The entries are too few to determine any row. Observe more.")
    fit = f"The rank-{np.count_nonzero(estimate.model.values)} fit"
    if not estimate.exact:
        found = f"{fit} misses a typical entry by {100 * estimate.relative_misfit:.3g}%,"
        if doubt := _doubt(estimate, rank_bound):
            return Verdict(False, f"{found} {doubt}")
        reason = f"{found} and has stopped moving on that scale."
    elif support.outliers.mean() > 0.5:
        return Verdict(False, f"{fit} rejects most entries: the data is not low-rank.")
    elif support.n_unresolved:
        return Verdict(
            False,
            f"{fit} is exact elsewhere, but in {support.n_unresolved} rows or columns too few "
            "entries agree to tell the outliers apart. Observe more entries there.",
        )
    else:
        rejected = f"but {support.outliers.sum()} " if support.outliers.any() else ""
        reason = f"{fit} matches all {rejected}entries exactly"
        reason += f", apart from noise in {support.n_noisy} lines." if support.n_noisy else "."
    if unchecked := sum(int(flags.sum()) for flags in support.unchecked):
        reason += f" In {unchecked} rows or columns no entry is to spare, so an outlier can hide."
    return Verdict(True, reason)


def _doubt(estimate: Estimate, rank_bound: int | None) -> str:
    """Why the misfit may be a failure to fit, and not noise; empty if there is no such reason."""
    data, rank, share = estimate.data, estimate.model.rank, estimate.relative_misfit
    pattern, too_corrupt = data.pattern, "and too many entries are outliers to trust it."
    if share > 0.7:
        return "so the data is not low-rank, or most of it is corrupt."
    rival_rank = min(rank_bound, rank + 3) if rank_bound else rank + 1
    crowded = 2 * pattern.degrees_of_freedom(rival_rank) > pattern.size
    if (share > 0.02 and crowded) or (share > 0.25 and estimate.freedom > 0.2):
        return "and the entries are too few to tell noise from a failed fit. Observe more."
    if share > (0.2 if rank == rank_bound else 0.1):
        left_over = leading_components(data, estimate.residual, 1, np.random.default_rng(0))
        if left_over.strengths[0] > 1.2 * SIGNIFICANT:
            advice = "Raise the rank." if rank == rank_bound else "Higher ranks only overfit."
            return f"and what it leaves is not noise. {advice}"
    lower, upper = (data.quantile(estimate.residual, level) for level in (0.25, 0.75))
    if share > 0.1 and upper > 6 * lower:  # Gaussian noise gives 3.6
        return too_corrupt
    if estimate.misfit > 8 * lower and estimate.outliers.mean() > 0.35:
        return too_corrupt
    if share > 0.03 and estimate.outliers.mean() > 0.25:  # weak components can pass for noise
        return too_corrupt
    for side in pattern.sides:
        rejected = side.sum(estimate.outliers)
        unproven = (rejected > 0) & (side.counts - rejected <= rank)
        if unproven.sum() > 0.1 * side.size:
            return too_corrupt
    return ""
