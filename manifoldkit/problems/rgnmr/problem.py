"""Robust matrix completion as a problem on `LowRankFactors`."""

from typing import Any

import numpy as np

from ..._utils.arrays import Array, Parts, Point, Seed, Vector
from ..._utils.inputs import Entries, as_entries, check_count
from ..._utils.linalg import norm
from ...limits import require_memory
from ...manifolds import LowRankFactors
from ...objectives.problem import Problem
from .low_rank import LowRank
from .observations import Observations
from .reweighting import SmoothRGNMR
from .spectral import leading_components
from .trimming import RGNMR

_MAX_CHOSEN_RANK = 100


class RobustCompletion(Problem):
    """Recover a low-rank matrix U·Vᵀ from entries of X, some of them corrupted.

    With `n_outliers` = k the cost is the poster's: the norm of the residuals on the observed set
    Ω, the k largest left out. Its step is `RGNMR`. Without, the cost is the residuals' ℓ1 norm,
    and the step is `SmoothRGNMR`, which reports that cost but follows a more robust loss.

    Parameters
    ----------
    X
        A matrix with NaN or masks for missing entries, or a sparse one that stores the observed.
    rank
        An upper bound on the rank. With `None`, the highest that the entries could determine, up
        to 100.
    n_outliers
        The number of corrupted entries, or a slight overestimate.

    Examples
    --------
    >>> import manifoldkit as mk
    >>> from manifoldkit.problems import rgnmr
    >>> instance = rgnmr.random_instance((200, 100), rank=3, rng=0)
    >>> problem = rgnmr.RobustCompletion(instance.observed, 3, instance.n_outliers)
    >>> result = mk.solve(problem, problem.default_step(), problem.initial_point(0))
    >>> result.converged, instance.error(*result.point) < 1e-9
    (True, True)
    """

    trusted = True
    search_components = False

    def __init__(self, X: Any, rank: int | None = None, n_outliers: int | None = None) -> None:
        entries = checked_entries(X)
        self.rank_bound, self.n_outliers = checked_sizes(entries, rank, n_outliers)
        self.data = Observations(entries, balance=n_outliers is None)
        self.rank = self.rank_bound or self._highest_useful_rank()
        what = f"Completing a {entries.shape[0]} × {entries.shape[1]} matrix at rank {self.rank}"
        require_memory(sum(entries.shape) * self.rank * 32, what)
        super().__init__(LowRankFactors(*entries.shape, self.rank))

    def cost(self, point: Point) -> float:
        return self.cost_of(self._residual(point))

    def cost_of(self, residual: Array) -> float:
        """The cost, from the residual in the units of `data`."""
        data, size = self.data, np.abs(residual)
        if self.n_outliers is None:
            return float(data.row_units @ data.pattern.rows.multiply(size, data.col_units))
        kept = len(size) - self.n_outliers
        return data.unit * norm(np.partition(size, kept - 1)[:kept])

    def cost_and_gradient(self, point: Point) -> tuple[float, Vector]:
        residual = self._residual(point)
        if self.n_outliers is None:
            slope = -np.sign(residual)
        else:
            slope = -residual
            slope[np.argsort(np.abs(residual))[len(residual) - self.n_outliers :]] = 0
            slope /= norm(slope) or 1.0
        (U, V), (rows, cols) = point, self.data.pattern.sides
        return self.cost_of(residual), Parts((rows.multiply(slope, V), cols.multiply(slope, U)))

    def initial_point(self, rng: Seed = None) -> Point:
        """The leading singular vectors of the data, with its outliers weighted down.

        Without `n_outliers`, components that do not stand out are left at zero.
        """
        full_rank = self.n_outliers is not None
        count = self.rank if full_rank else min(self.rank, 24 if self.rank_bound else 8)
        generator = np.random.default_rng(rng)
        U, V, _ = leading_components(
            self.data, self.data.values, count, generator, keep_weak=full_rank
        )
        return self.data.to_point(LowRank.of(U, V), self.rank)

    def default_step(self) -> RGNMR | SmoothRGNMR:
        return SmoothRGNMR() if self.n_outliers is None else RGNMR()

    def _residual(self, point: Point) -> Array:
        data, (U, V) = self.data, point
        return data.residual(U / data.row_units[:, None], V / data.col_units[:, None])

    def _highest_useful_rank(self) -> int:
        (n1, n2), count = self.data.pattern.shape, self.data.pattern.size
        ranks = np.arange(1, min(n1, n2, _MAX_CHOSEN_RANK) + 1)
        return max(1, int(np.sum(ranks * (n1 + n2 - ranks) < count)))


def checked_entries(X: Any) -> Entries:
    """The observed entries of `X`, of which there must be some."""
    entries = X if isinstance(X, Entries) else as_entries(X)
    if not len(entries.values):
        raise ValueError("X has no observed entries: all are NaN, masked or not stored.")
    (n1, n2), count = entries.shape, len(entries.values)
    require_memory(120 * count + 64 * (n1 + n2), f"Completing {count:,} entries of {n1} × {n2}")
    return entries


def checked_sizes(entries: Entries, rank: Any, n_outliers: Any) -> tuple[int | None, int | None]:
    """`rank` and `n_outliers`, each either `None` or possible for these entries."""
    if rank is not None:
        rank = check_count(rank, "rank", 1, min(entries.shape))
    if n_outliers is not None:
        n_outliers = check_count(n_outliers, "n_outliers", 0, len(entries.values) - 1)
    return rank, n_outliers
