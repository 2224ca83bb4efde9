"""Whether a fit that has come to rest is a recovery, judged without the truth."""

import numpy as np

from ...step import Verdict
from .determinacy import Support, find_support
from .estimate import Estimate
from .spectral import SIGNIFICANT, leading_components

SETTLED = 1e-3
"""A noisy fit is at rest when its mean squared move, in standard errors, is below this."""

_CLOSE = 0.2  # a misfit, against a typical entry, that is good whatever causes it
_USELESS = 0.7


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
    rank, support = estimate.model.rank, support_of(estimate, rank_bound)
    if not (support.rows.any() and support.cols.any()):
        return Verdict(False, "The entries are too few to determine any row. Observe more.")
    if not estimate.exact:
        return _judge_noisy(estimate, rank_bound)
    if support.outliers.mean() > 0.5:
        return Verdict(False, f"The rank-{rank} fit rejects most entries: the data is not low-rank.")
    if support.n_unresolved:
        return Verdict(
            False,
            f"The rank-{rank} fit is exact elsewhere, but in {support.n_unresolved} rows or columns "
            "too few entries agree to tell the outliers apart. Observe more entries there.",
        )
    reason = f"A matrix of rank {rank} matches all but {support.outliers.sum()} entries exactly."
    if support.n_unchecked:
        reason += (
            f" {support.n_unchecked} rows or columns have no entry to spare, so an outlier in "
            "them would go unseen."
        )
    return Verdict(True, reason)


def _judge_noisy(estimate: Estimate, rank_bound: int | None) -> Verdict:
    data, rank = estimate.data, estimate.model.rank
    share = estimate.relative_misfit
    found = f"The rank-{rank} fit misses a typical entry by {100 * share:.2g}%"
    if share > _USELESS:
        return Verdict(False, f"{found}: the data is not low-rank, or most of it is corrupt.")
    if estimate.misfit > 8 * data.quantile(estimate.residual, 0.25) and estimate.freedom < 0.25:
        if estimate.outliers.mean() > 0.35:
            return Verdict(False, f"{found}, and too many entries are outliers to trust it.")
    if share > _CLOSE or (estimate.freedom > 0.5 and share > 0.1 * _CLOSE):
        spare = data.pattern.size / data.pattern.degrees_of_freedom(rank_bound or rank + 1)
        if spare < 2:
            return Verdict(
                False,
                f"{found}, and the entries are too few to tell noise from a failed fit. Observe "
                "more, or lower the rank.",
            )
        rng = np.random.default_rng(0)
        if leading_components(data, estimate.residual, 1, rng).strengths[0] > 1.2 * SIGNIFICANT:
            return Verdict(False, f"{found}, and what it leaves is not noise. Raise the rank.")
        # For Gaussian noise this ratio is 2.4.
        if data.quantile(estimate.residual, 0.75) > 5.5 * data.quantile(estimate.residual, 0.25):
            return Verdict(False, f"{found}, and too many entries are outliers to trust it.")
    return Verdict(True, f"{found}, and has stopped moving on that scale.")
