"""The quantities in RGNMR's recovery theorem, for a given instance."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._utils.arrays import Array
from ..._utils.inputs import Entries, as_entries, as_matrix
from ..._utils.report import Report
from .low_rank import LowRank
from .observations import checked_entries


@dataclass(frozen=True, repr=False)
class TheoremQuantities(Report):
    """How hard an instance is. With n₁ ≥ n₂, the theorem promises recovery when

        α < 1 / (c·r·μ·κ)   and   p ≥ C·μ·r / n₂ · max(log n₁, μ·r·κ²)

    for constants c and C that it leaves open. So the two loads compare instances; they are no test.

    Attributes
    ----------
    rank
        r.
    incoherence
        μ, the largest n·‖Qᵢ‖² / r over the rows of both singular bases: from 1 (flat) to n / r.
    condition_number
        κ = σ₁ / σᵣ.
    oversampling
        |Ω| / (r·(n₁ + n₂ − r)).
    sampling_rate
        p = |Ω| / (n₁·n₂).
    corrupted_share
        α, the largest share of corrupted entries in any row or column.
    corruption_load
        α·r·μ·κ, which the theorem wants below 1 / c.
    sampling_load
        μ·r·max(log n₁, μ·r·κ²) / (p·n₂), which it wants below 1 / C.
    """

    rank: int
    incoherence: float
    condition_number: float
    oversampling: float
    sampling_rate: float
    corrupted_share: float
    corruption_load: float
    sampling_load: float

    def _summary(self) -> tuple[str, Mapping[str, object], str]:
        return "RGNMR's theorem", {k.replace("_", " "): v for k, v in vars(self).items()}, ""


def theorem_quantities(X: Any, U: Any, V: Any, outliers: Any = None) -> TheoremQuantities:
    """The theorem's quantities for observations `X` of the matrix U·Vᵀ, true or fitted.

    `outliers` marks the corrupted entries: a matrix shaped like `X`, as `fit.outliers` is, or one
    flag for each observed entry in row-major order, as `instance.corrupted` is.

    Examples
    --------
    >>> from manifoldkit.problems import rgnmr
    >>> case = rgnmr.random_instance((200, 100), rank=3, condition=5, rng=0)
    >>> found = rgnmr.theorem_quantities(case.observed, case.U, case.V, case.corrupted)
    >>> round(found.condition_number, 6), found.oversampling
    (5.0, 12.0)
    """
    entries = checked_entries(X)
    U, V = as_matrix(U, "U", allow_nan=True), as_matrix(V, "V", allow_nan=True)
    if (len(U), len(V)) != entries.shape or U.shape[1] != V.shape[1]:
        raise ValueError(f"U {U.shape} and V {V.shape} are not factors of X {entries.shape}.")
    model = LowRank.of(np.nan_to_num(U), np.nan_to_num(V))  # undetermined lines count as zero
    if not model.values[0]:
        raise ValueError("U·Vᵀ is zero, and has no incoherence or condition number.")
    model = model.above(1e-14 * model.values[0])
    r, (n2, n1), count = model.rank, sorted(entries.shape), len(entries.values)
    mu = max(len(Q) / r * float(np.max(np.sum(Q**2, axis=1))) for Q in (model.left, model.right))
    kappa, p = float(model.values[0] / model.values[-1]), count / (n1 * n2)
    flags = _flags(entries, outliers)
    alpha = max(
        float(np.max(np.bincount(lines, flags) / np.bincount(lines).clip(1)))
        for lines in (entries.rows, entries.cols)
    )
    return TheoremQuantities(
        rank=r,
        incoherence=mu,
        condition_number=kappa,
        oversampling=count / (r * (n1 + n2 - r)),
        sampling_rate=p,
        corrupted_share=alpha,
        corruption_load=alpha * r * mu * kappa,
        sampling_load=mu * r * max(math.log(n1), mu * r * kappa**2) / (p * n2),
    )


def _flags(entries: Entries, outliers: Any) -> Array:
    if outliers is None:
        return np.zeros(len(entries.values), bool)
    if np.shape(outliers) == entries.values.shape:
        return np.asarray(outliers, bool)
    if np.shape(outliers) != entries.shape:
        raise ValueError(
            f"outliers has shape {np.shape(outliers)}. Give a mask of shape {entries.shape}, or "
            f"one flag for each of the {len(entries.values)} observed entries."
        )
    marks = as_entries(outliers, "outliers")
    observed, marked = (np.ravel_multi_index(each[:2], entries.shape) for each in (entries, marks))
    return np.isin(observed, marked[marks.values != 0])
