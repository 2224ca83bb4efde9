"""The poster's search for the number of outliers, RGNMR-BS."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._utils.arrays import Seed
from ..._utils.report import Report
from ...solver import Budget, Result
from .block_fit import Fitter
from .blocks import split
from .doubts import of_exact_fit
from .estimate import MATCH, Estimate
from .low_rank import LowRank
from .observations import Observations, checked_entries, checked_sizes
from .trimming import Trimmed

_ROUNDS = 8  # the most iterations for one k


class Trial(NamedTuple):
    """One run of RGNMR in the bisection."""

    k: int
    churn: int
    """Entries that entered Λ in the last iteration."""
    margin: float
    """The smallest residual in Λ over the largest that noise or rounding explains."""
    too_many: bool


@dataclass(frozen=True, repr=False)
class OutlierSearch(Report):
    """The outcome of `bisect_n_outliers`.

    Attributes
    ----------
    n_outliers
        The estimate of k*.
    trace
        A `Trial` for each k that was tried, in order.
    result
        The verdict on the data, as `complete` would give it.
    """

    n_outliers: int
    trace: tuple[Trial, ...]
    result: Result

    def _summary(self) -> tuple[str, Mapping[str, object], str]:
        values = {
            f"k = {trial.k}": f"churn {trial.churn}, margin {trial.margin:.2g}"
            + (", too many" if trial.too_many else "")
            for trial in self.trace
        }
        return f"Bisection: {self.n_outliers} outliers", values, ""


def estimate_n_outliers(X: Any, rank: int | None = None, rng: Seed = None) -> int:
    """A tight upper bound on the number of corrupted entries, by the poster's bisection.

    See `bisect_n_outliers`, which also returns the trace.

    Examples
    --------
    >>> from manifoldkit.problems import rgnmr
    >>> instance = rgnmr.random_instance((200, 100), rank=3, rng=0)
    >>> instance.n_outliers, rgnmr.estimate_n_outliers(instance.observed, 3)
    (534, 534)
    """
    return bisect_n_outliers(X, rank, rng).n_outliers


def bisect_n_outliers(X: Any, rank: int | None = None, rng: Seed = None) -> OutlierSearch:
    """Bisect k between 0 and |Ω| / 2, by whether RGNMR's set of suspects Λ settles.

    With k > k*, Λ must hold some sound entries, and rounding picks different ones at every
    iteration. That is the poster's observation. Noise spoils it, because then the same sound
    entries stay the worst. So k counts as too many when Λ reaches down to residuals that rounding
    or noise explains: the cause of the churn, which can be seen in both cases. Outliers that are
    no larger than the noise are not counted.

    Every trial starts from the fit of `SmoothRGNMR`, and so takes a few iterations. The search
    ends within 0.1% of k*, on the high side. After Ctrl-C it returns the bound so far.
    """
    entries = checked_entries(X)
    rank, _ = checked_sizes(entries, rank, None)
    budget, trace = Budget(), []
    fitter = Fitter(rank, np.random.default_rng(0 if rng is None else rng), budget)
    fits = [(block.entries, fitter.without_offsets(block.entries)) for block in split(entries)]
    bounds = [len(own.values) // 2 for own, _ in fits]
    with budget:
        for index, (own, fit) in enumerate(fits):
            start, data = fit.last.state.estimate, Observations(own, "uniform")
            estimate, low = Estimate.at(data, start.to_point()), 0  # low ≤ k* ≤ bounds[index]
            explained = _explained(estimate, start)
            while bounds[index] - low > 0.001 * low and not budget.ended:
                k = (low + bounds[index] + 1) // 2
                trace.append(_try(data, estimate.model, k, explained))
                low, bounds[index] = (low, k - 1) if trace[-1].too_many else (k, bounds[index])
    own, result = fits[0]
    if result.last.state.explains:
        doubts = of_exact_fit(result.last.state.support)
    else:  # whether what is left is noise is for the model with noise to say
        whole = fitter.fit(own)
        result, doubts = whole.result, whole.doubts
    return OutlierSearch(sum(bounds), tuple(trace), budget.conclude(result, doubts))


def _explained(estimate: Estimate, start: Estimate) -> float:
    """The largest residual that rounding or noise explains."""
    if start.exact:
        return (
            10 * MATCH * start.data.row_units.max() * start.data.col_units.max() / start.data.unit
        )
    sound = np.abs(estimate.residual[~start.outliers])
    return max(math.sqrt(2 * math.log(len(sound) + 1)) * float(np.median(sound)) / 0.6745, MATCH)


def _try(data: Observations, model: LowRank, k: int, explained: float) -> Trial:
    state = Trimmed.start(data, model, k)
    for round_ in range(_ROUNDS):
        state = state.advance(k)
        sizes = np.abs(state.residual[state.suspects])
        margin = float(sizes.min()) / explained if len(sizes) == k else 0.0
        if round_ and (margin < 1 or not state.churn):
            break
    return Trial(k, state.churn, margin, too_many=margin < 1)
