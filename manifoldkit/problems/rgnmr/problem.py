"""Robust matrix completion as a problem on `LowRankFactors`."""

import math
from typing import Any

import numpy as np

from ..._utils.arrays import Array, Parts, Point, Seed, Vector
from ..._utils.linalg import norm
from ...limits import require_memory
from ...manifolds import LowRankFactors
from ...objectives import Problem, Verdict
from ..robust import magnitude_quantile
from .estimate import EXACT, SETTLED, Estimate, Factors
from .gauss_newton import correction_under
from .low_rank import LowRank
from .observations import Observations, checked_entries, checked_sizes
from .search import spectral_start
from .spectral import leading_components
from .steps import RGNMR, STATIONARY, SmoothRGNMR

_WIDTH = 6.0  # of the τ-scale's outer loss, in M-scales: it is then 95% efficient on Gaussian noise


class RobustCompletion(Problem):
    """Recover a low-rank matrix U·Vᵀ from entries of X, some of them corrupted.

    With ``n_outliers`` = k the cost is the poster's: the norm of the residuals on the observed
    set Ω, the k largest left out. Its step is `RGNMR`. Without, the cost is the τ-scale of the
    residuals (Yohai and Zamar, 1988): near their standard deviation if they are Gaussian, and
    zero if most of them are. Lines far larger or smaller than the rest count in units of their
    own. Its step is `SmoothRGNMR`.

    There are no offsets, and one noise level serves all columns. For real tables use `complete`.

    Parameters
    ----------
    X
        A matrix with NaN or masks for missing entries, or a sparse one that stores the observed.
    rank
        An upper bound on the rank. With ``None``, the highest that the entries could determine, up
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
        rank, self.n_outliers = checked_sizes(entries, rank, n_outliers)
        self.data = Observations(entries, "balanced" if n_outliers is None else "uniform")
        self.rank = rank or self.data.highest_rank
        what = f"Completing a {entries.shape[0]} × {entries.shape[1]} matrix at rank {self.rank}"
        require_memory(sum(entries.shape) * self.rank * 32, what)
        super().__init__(LowRankFactors(*entries.shape, self.rank))

    def cost(self, point: Point) -> float:
        return self.cost_at(self.estimate_at(point))

    def cost_and_gradient(self, point: Point) -> tuple[float, Vector]:
        data, residual = self.data, self.estimate_at(point).residual
        (rows, cols), (size, weights) = data.pattern.sides, self.weigh(residual)
        slope = -data.unit / (size or 1.0) * weights * residual
        slope /= rows.spread(data.row_units) * cols.spread(data.col_units)
        return data.unit * size, Parts(
            (rows.multiply(slope, point[1]), cols.multiply(slope, point[0]))
        )

    def weigh(self, residual: Array) -> tuple[float, Array]:
        """The cost c in the units of `data`, and weights w such that c·dc = Σ w·r·dr."""
        if self.n_outliers is None:
            return _tau_scale(residual)
        kept, weights = len(residual) - self.n_outliers, np.zeros(len(residual))
        smallest = np.argpartition(np.abs(residual), kept - 1)[:kept]
        weights[smallest] = 1
        return norm(residual[smallest]), weights

    def cost_at(self, estimate: Estimate) -> float:
        """The cost, for a step that holds its point as an `Estimate`."""
        if self.n_outliers is None:
            return self.data.unit * _tau_scale(estimate.residual)[0]
        kept = self.data.pattern.size - self.n_outliers
        return self.data.unit * norm(np.partition(np.abs(estimate.residual), kept - 1)[:kept])

    def estimate_at(self, point: Point) -> Estimate:
        """`point` in the form that the steps work with."""
        return Estimate.at(self.data, point)

    def point_at(self, estimate: Estimate) -> Point:
        """Undo `estimate_at`."""
        return estimate.to_point(self.rank)

    def initial_point(self, rng: Seed = None) -> Point:
        """The leading singular vectors of the data, with its outliers weighted down.

        Without ``n_outliers``, components that do not stand out are left at zero.
        """
        data, generator = self.data, np.random.default_rng(rng)
        if self.n_outliers is None:
            return self.point_at(spectral_start(data, self.rank, generator))
        U, V, _ = leading_components(data, data.values, self.rank, generator, keep_weak=True)
        return self.point_at(Estimate.plain(data, LowRank.of(U, V)))

    def default_step(self) -> RGNMR | SmoothRGNMR:
        return SmoothRGNMR() if self.n_outliers is None else RGNMR()

    def certify(self, point: Point) -> Verdict:
        """Stationary if the cost is zero, or a Gauss–Newton step would hardly lower it."""
        estimate = self.estimate_at(point).without_zeros()
        size, weights = self.weigh(estimate.residual)
        if size <= 10 * EXACT * math.sqrt(weights.sum()) or (
            self.n_outliers is None and estimate.exact
        ):
            return Verdict(True, "The cost is zero, but for rounding.", 1)
        fall = correction_under(estimate, weights).gain / size**2 / 2
        limit = 10 * STATIONARY if self.n_outliers is None else SETTLED * estimate.freedom / 2
        return Verdict(fall < limit, f"A further step lowers the cost by {fall:.1g} of itself.", 1)


def _tau_scale(residual: Array) -> tuple[float, Array]:
    """c = s·√mean(z² / (1 + z²/6²)), with z = r/s and the s that makes mean(z² / (1 + z²)) = ½."""
    scale = magnitude_quantile(residual)
    if not scale:
        return 0.0, np.zeros(len(residual))
    for _ in range(50):  # Newton's method on log s
        squares = np.square((residual / scale).clip(-1e50, 1e50))
        inner = 1 / (1 + squares)
        slope = float(inner @ (1 - inner))
        move = np.clip((len(inner) / 2 - inner.sum()) / (2 * slope + 1e-300), -1, 1)
        if abs(move) < 1e-9:
            break
        scale *= math.exp(move)
    outer = 1 / (1 + squares / _WIDTH**2)
    losses = squares * outer
    through_scale = float(losses @ (1 - outer)) / (slope + 1e-300)
    return scale * math.sqrt(losses.mean()), (outer**2 + through_scale * inner**2) / len(outer)


class ExactCompletion(Problem):
    """The model of `complete` without noise. The cost is `Estimate.misfit`, and zero if it fits."""

    trusted = True
    search_components = False

    def __init__(self, data: Observations, rank: int | None, start: Estimate | None = None) -> None:
        self.data, self.start = data, start
        self.rank = min(rank or data.highest_rank, *data.pattern.shape)
        manifold = LowRankFactors(*data.pattern.shape, self.rank)
        super().__init__(manifold, lambda point: point.source.misfit)

    def cost_at(self, estimate: Estimate) -> float:
        return estimate.misfit

    def estimate_at(self, point: Factors) -> Estimate:
        return point.source

    def point_at(self, estimate: Estimate) -> Factors:
        return Factors.of(estimate.to_point(), estimate)

    def initial_point(self, rng: Seed = None) -> Factors:
        start = self.start or spectral_start(self.data, self.rank, np.random.default_rng(rng))
        return self.point_at(start)

    def certify(self, point: Factors) -> Verdict:
        return Verdict(point.source.exact, f"A typical residual is {point.source.misfit:.1g}.")
