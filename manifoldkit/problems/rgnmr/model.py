"""The model behind `complete`, as a problem: a factor analysis with a tail and gross errors.

    Xᵢⱼ = μⱼ + uᵢ·vⱼ + ρᵢ·σⱼ·tᵢⱼ,   uᵢ ~ N(0, I),   tᵢⱼ ~ Student's t with ν degrees of freedom,

except for a share ε of the entries, which are gross errors from a broad law. The cost is the
variational free energy, an upper bound on −log p(X), over Gaussian posteriors of each row's uᵢ and
each column's (vⱼ, μⱼ), and over ρ, σ, ν and ε. A row's ρᵢ is near 1 unless its entries insist.
As σ → 0, the weights of the entries become 0 or 1 and the priors drop out: what is left is
the poster's problem.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._utils.arrays import Array, Seed
from ...limits import require_memory
from ...manifolds import LowRankFactors
from ...objectives import Problem, Verdict
from .estimate import Estimate, Factors
from .gaussians import ColumnPrior, Gaussians, best_basis, both_posteriors, residuals, square_root
from .noise import LEAST_VARIANCE, Tail, row_noise
from .observations import Observations
from .systems import triangle
from .weights import standardize

AT_REST = 0.1
"""The root mean square move of a sweep, in standard errors, below which the fit is stationary."""

_VARIANCES = LEAST_VARIANCE, 1e6
_TAIL_SAMPLE = 2**12
_POOLING = 5.0  # how many entries' worth each σⱼ is drawn towards the harmonic mean of all


@dataclass(frozen=True, eq=False)
class Posterior:
    """All that the free energy depends on."""

    data: Observations
    rows: Gaussians
    cols: Gaussians
    variances: Array  # σ²
    row_variances: Array  # ρ²
    tail: Tail
    misses: Array  # squared residuals plus least variances; single precision, like all on Ω
    uncertainty: Array  # the posterior variance of the estimate, at each entry
    used: float = 0.0  # the degrees of freedom that the fit has taken from the entries

    @classmethod
    def start(
        cls,
        data: Observations,
        factors: tuple[Array, Array],
        noise: tuple[Array, Array],
        tail: Tail,
        residual: Array | None = None,
        left_out: int = 0,
    ) -> "Posterior":
        """One sweep from the estimate [U, ones] · Vᵀ, with the weights that `residual` gives.

        `noise` is (σ², ρ²). In `left_out` further sweeps, each entry is judged by the others.
        """
        require_memory(
            220 * data.pattern.size, f"A fit with noise to {data.pattern.size:,} entries"
        )
        (U, V), tail = factors, data.ties.allowed(tail)
        U, rank = np.hstack([U, data.ones]), U.shape[1]
        rows, cols = Gaussians.around(U, rank), Gaussians.around(V, rank + 1)
        residual = data.residual(U, V) if residual is None else residual
        misses = data.ties.misses(data.pattern.cols, standardize(residual, 1.0))
        noise = noise[0].clip(*_VARIANCES), noise[1]
        posterior = cls(data, rows, cols, *noise, tail, misses, np.zeros_like(misses))
        posterior, _, leverages = posterior._swept(cols, tail, *posterior._weighed[1:])
        for _ in range(left_out):
            at_entries = posterior.misses, posterior.uncertainty, leverages
            weighed = tail.weigh_left_out(*at_entries, posterior.entry_variances, data.broad)
            tail = tail.with_share(weighed[0])
            posterior, _, leverages = posterior._swept(posterior._turned_cols(), tail, *weighed)
        return posterior

    @property
    def rank(self) -> int:
        return self.rows.means.shape[1] - 1

    @cached_property
    def loadings(self) -> Array:
        """V, for factors of unit variance: the columns' covariance is V·Vᵀ + diag σ²."""
        spread = square_root(self.rows.total[:-1, :-1] / len(self.rows.means))
        return self.cols.means[:, :-1] @ spread

    @cached_property
    def estimate(self) -> Estimate:
        """The posterior means, in the form that the search works with."""
        V, offsets = np.hsplit(self.cols.means, [-1])
        U, length = self.rows.means[:, :-1], np.linalg.norm(self.data.ones)
        return Estimate.of(self.data, U, V, length * offsets)

    @cached_property
    def residual(self) -> Array:
        return self.data.residual(self.rows.means, self.cols.means)

    @property
    def spare_entries(self) -> float:
        """The sound entries, less the degrees of freedom that the fit has taken from them."""
        return float(self.responsibilities.sum()) - self.used

    @property
    def extrapolates(self) -> bool:
        """Whether the rows are over twice as uncertain in their gaps as at their own entries."""
        rows, (U, moments, _), V = self.data.pattern.rows, self.rows, self.cols.means
        i, j, _ = triangle(self.rank + 1)
        everywhere = moments @ (self.cols.total[i, j] * (1 + (i != j))) - np.sum(
            U @ (V.T @ V) * U, axis=1
        )
        seen, gaps = rows.sum(self.uncertainty) + 1e-30, len(V) - rows.counts
        ratios = (everywhere - seen) / (seen / rows.counts)
        return bool(ratios[gaps > 0].sum() > 2 * gaps.sum())

    @property
    def point(self) -> Factors:
        return Factors.of(self.data.in_user_units(self.rows.means, self.cols.means), self)

    @cached_property
    def entry_variances(self) -> Array:
        """ρᵢ²·σⱼ² at each entry."""
        rows, cols = self.data.pattern.sides
        return cols.spread(self.variances.astype(np.float32)) * rows.spread(
            self.row_variances.astype(np.float32)
        )

    def _standardized(self, stride: int = 1) -> tuple[Array, Array, Array]:
        """The arguments of `Tail.weigh`, at every so many entries."""
        some, variances = slice(None, None, stride), self.entry_variances[::stride]
        with np.errstate(over="ignore"):
            squares = (self.misses[some] + self.uncertainty[some]) / variances
        return np.minimum(squares, 1e15, out=squares), np.sqrt(variances), self.data.broad[some]

    @cached_property
    def _weighed(self) -> tuple[float, Array, Array]:
        likelihood, sound, weights = self.tail.weigh(*self._standardized())
        return -float(np.log(likelihood, out=likelihood).sum(dtype=float)), sound, weights

    @property
    def responsibilities(self) -> Array:
        """Each entry's chance of being no gross error."""
        return self._weighed[1]

    @property
    def weights(self) -> Array:
        """Each entry's weight in the next sweep: about 1 if it is sound."""
        return self._weighed[2]

    @cached_property
    def cost(self) -> float:
        """The free energy, in nats."""
        rows, cols, logs = self.rows, self.cols, np.log(self.variances)
        of_rows = (np.trace(rows.total[:-1, :-1]) - rows.log_det - len(rows.means) * self.rank) / 2
        of_cols = ColumnPrior.of(cols, self.data.shared).cost - cols.log_det / 2
        of_noise = _POOLING / 2 * len(logs) * (math.log(np.mean(1 / self.variances)) + logs.mean())
        own = self.row_variances
        of_noise += self.data.ties.row_pooling / 2 * np.sum(np.log(own) + 1 / own - 1)
        return self._weighed[0] + float(of_rows + of_cols + of_noise)

    @cached_property
    def next(self) -> "Posterior":
        """After one sweep of variational EM: rows, columns, noise, tail."""
        sample = self._standardized(self.data.pattern.size // _TAIL_SAMPLE // 2 * 2 + 1)
        tail = self.tail.with_share(self.responsibilities).with_dof(*sample)
        bold, cautious = self._swept(self._turned_cols(), tail, *self._weighed[1:])[:2]
        return bold if bold.cost <= self.cost else cautious

    def _turned_cols(self) -> Gaussians:
        return self.cols.transformed(best_basis(self.rows, self.cols, self.data.shared))

    def release(self) -> None:
        """Drop what was cached on Ω. Else the start would keep every later sweep alive."""
        for name in "next", "entry_variances", "_weighed":
            vars(self).pop(name, None)

    def _swept(
        self, cols: Gaussians, tail: Tail, sound: Array, weights: Array
    ) -> tuple["Posterior", "Posterior", Array]:
        """With the noise by MacKay's update, which is fast but can overshoot; and by plain EM.

        Also the leverages: each entry's share in its own estimate.
        """
        data, (by_row, side) = self.data, self.data.pattern.sides
        precisions = weights / self.entry_variances
        rows, cols = both_posteriors(data, precisions, cols)
        residual, uncertainty = residuals(data.pattern, data.values, rows, cols)
        squares = data.ties.misses(side, residual)
        del residual

        misses, leverages = precisions * squares, precisions * uncertainty
        pooled = _POOLING / np.mean(1 / self.variances)
        missed = self.variances * side.sum(misses) + pooled
        counts, used = side.sum(sound).astype(float) + _POOLING, side.sum(leverages)
        variances = (missed / (counts - used).clip(1)).clip(*_VARIANCES)
        misses *= side.spread((self.variances / variances).astype(np.float32))
        row_variances = row_noise(
            by_row, self.row_variances, misses, sound - leverages, data.ties.row_pooling
        )
        common = np.mean(1 / row_variances)  # only the prior tells this factor of ρ from σ's
        variances, row_variances = (variances / common).clip(*_VARIANCES), row_variances * common
        noise, taken = (variances, row_variances), float(used.sum())
        bold = Posterior(data, rows, cols, *noise, tail, squares, uncertainty, taken)
        plain = ((missed + used * self.variances) / counts).clip(*_VARIANCES)
        cautious = replace(bold, variances=plain, row_variances=self.row_variances, tail=self.tail)
        return bold, cautious, leverages

    @cached_property
    def move(self) -> float:
        """The next sweep's root mean square move in standard errors, from the fall in the cost."""
        fall = abs(self.cost - self.next.cost)
        # Each entry's weight is a parameter too, and on long lines those move the most.
        count = self.data.degrees_of_freedom(max(self.rank, 1))
        return math.sqrt(2 * fall / max(count, self.data.pattern.size / 8))


class FactorModel(Problem):
    """Minimize the free energy at the rank of `start`. Points are those of `Posterior.point`."""

    trusted = True
    search_components = False

    def __init__(self, start: Posterior) -> None:
        shape, self.start = start.data.pattern.shape, start
        manifold = LowRankFactors(*shape, min(start.rank + 1, *shape))
        super().__init__(manifold, lambda point: point.source.cost)

    def initial_point(self, rng: Seed = None) -> Factors:
        return self.start.point

    def certify(self, point: Factors) -> Verdict:
        move = point.source.move
        reason = f"A further sweep moves the parameters by {move:.1g} standard errors."
        return Verdict(move < AT_REST, reason, 1)
