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
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array, Seed
from ...limits import require_memory
from ...manifolds import LowRankFactors
from ...objectives import Problem, Verdict
from .estimate import Estimate, Factors
from .observations import Observations
from .pattern import Pattern, Side
from .systems import apply, invert, outer_products, triangle

LEAST_VARIANCE = 1e-10
"""Of the noise in a standardized column. Below, rounding would swamp the posterior variances."""

AT_REST = 0.1
"""The root mean square move of a sweep, in standard errors, below which the fit is stationary."""

_GROSS_WIDTH = 3.0  # gross errors follow Cauchy's law, this many column units wide
_VARIANCES = LEAST_VARIANCE, 1e6
_DOFS = (2, 4, 8, 64)
_TAIL_SAMPLE = 2**12


class Tail(NamedTuple):
    """The law of an entry around its estimate."""

    dof: float = 8  # ν
    gross: float = 0.03  # ε

    def density(self, squares: Array) -> Array:
        """(1 − ε) times Student's density, at the given squares of standardized residuals."""
        power = (self.dof + 1) / 2
        log_peak = math.lgamma(power) - math.lgamma(self.dof / 2) - math.log(self.dof * math.pi) / 2
        exponent = np.log1p(squares / self.dof)
        exponent *= -power
        # The floor keeps clear of subnormal numbers, which are slow.
        np.maximum(exponent, -60, out=exponent)
        return (1 - self.gross) * math.exp(log_peak) * np.exp(exponent, out=exponent)

    def weigh(self, squares: Array, roots: Array, broad: Array) -> tuple[Array, Array, Array]:
        """Each entry's likelihood, its chance of being sound, and its weight in units of 1/σ².

        `roots` is σ at each entry, and `broad` the density of a gross error there.
        """
        sound = self.density(squares) / roots
        sound *= squares < 1e15
        likelihood = sound + self.gross * broad
        sound /= likelihood
        return likelihood, sound, sound * (self.dof + 1) / (self.dof + squares)


def gross_density(values: Array, steps: Array) -> Array:
    """The density of a gross error at each of the standardized `values`, given their `steps`."""
    values = values.clip(-1e9, 1e9)
    density = (
        1 / (math.pi * _GROSS_WIDTH) / (1 + np.square(values / _GROSS_WIDTH, dtype=np.float32))
    )
    if steps.any():  # a small count is no gross error, however rare it is in its column
        counts = np.abs(values) / (steps + 1e-30)
        density[(counts < 8.5) & (np.abs(counts - counts.round()) < 1e-6)] *= 1e-12
    return density


class Gaussians(NamedTuple):
    """The posteriors of all rows, or of all columns. The last coordinate is the offsets'."""

    means: Array
    moments: Array  # E[aaᵀ], packed
    log_det: float  # of all the covariances

    @classmethod
    def of(cls, means: Array, covariances: Array, log_det: float) -> "Gaussians":
        """`covariances`, with the lines last, may leave out the last coordinate."""
        moments, (i, j, _) = outer_products(means), triangle(len(covariances))
        moments[:, : len(i)] += covariances[i, j].T
        return cls(means, moments, log_det)

    @classmethod
    def around(cls, means: Array, size: int) -> "Gaussians":
        """All but certain, in the first `size` coordinates."""
        tiny = 1e-3 * LEAST_VARIANCE
        return cls.of(means, tiny * np.eye(size)[..., None], len(means) * size * math.log(tiny))

    @property
    def total(self) -> Array:
        """Σ E[aaᵀ]."""
        return (np.ones(len(self.means)) @ self.moments)[triangle(self.means.shape[1])[2]]

    def transformed(self, A: Array) -> "Gaussians":
        """The posteriors of Aᵀ·a."""
        i, j, place = triangle(len(A))
        if len(self.means) < len(i):
            moments = (A.T @ self.moments[:, place] @ A)[:, i, j]
        else:  # one product with the packed Kronecker square of A
            by_i, by_j = A[:, i], A[:, j]
            moments = self.moments @ (by_i[i] * by_j[j] + (i != j)[:, None] * by_i[j] * by_j[i])
        return Gaussians(self.means @ A, moments, math.nan)


def row_posteriors(
    rows: Side, values: Array, ones: Array, precisions: Array, cols: Gaussians
) -> Gaussians:
    """For each row, a ridge regression of its entries on the uncertain loadings."""
    rank = cols.means.shape[1] - 1
    sums, size = rows.multiply(precisions, cols.moments), rank * (rank + 1) // 2
    covariances, log_det = invert(sums[:, :size], np.eye(rank))
    pull = rows.multiply(precisions * values, cols.means)[:, :rank] - sums[:, size:-1] * ones
    return Gaussians.of(np.hstack([apply(covariances, pull), ones]), covariances, log_det)


def on_coarse_grid(steps: Array) -> bool:
    """Whether most columns are like counts or ratings, whose noise is largely rounding."""
    return 2 * int(np.count_nonzero(steps > 0.25)) > len(steps)


def row_pooling(steps: Array) -> float:
    """How many entries' worth each ρᵢ is drawn towards 1. On a grid, rows sit still by chance."""
    return 1e3 if on_coarse_grid(steps) else 12.0


def row_noise(rows: Side, before: Array, misses: Array, freedom: Array, pooling: float) -> Array:
    """ρ², from each entry's weighted squared residual under ρ² = `before`, and its freedom."""
    missed, counts = before * rows.sum(misses), rows.sum(freedom).clip(0)
    return np.minimum((missed + pooling) / (counts + pooling), 1e12)


def uncertainties(pattern: Pattern, rows: Gaussians, cols: Gaussians) -> tuple[Array, Array]:
    """The posterior mean and variance of the estimate, at each entry."""
    i, j, _ = triangle(rows.means.shape[1])
    fitted = pattern.sample(rows.means, cols.means)
    variances = pattern.sample(rows.moments, cols.moments * (1 + (i != j)))
    variances -= fitted * fitted
    return fitted, np.maximum(variances, 0, out=variances)


class ColumnPrior(NamedTuple):
    """A Gaussian that touches the prior of the (vⱼ, μⱼ) at their present posteriors."""

    mean: Array
    precision: Array
    cost: float

    @classmethod
    def of(cls, cols: Gaussians, shared: bool) -> "ColumnPrior":
        total, (count, width) = cols.total, cols.means.shape
        if shared:  # columns of one kind: their own mean and covariance, as in empirical Bayes
            mean = cols.means.mean(axis=0)
            root = _root(total / count - np.outer(mean, mean))
            inverse = np.linalg.inv(root)
            return cls(mean, inverse.T @ inverse, count * np.linalg.slogdet(root)[1])
        # Otherwise the nuclear norm of the loadings, which spares weak factors; offsets are free.
        squares, axes = np.linalg.eigh(total[:-1, :-1] / count)
        sizes, precision = np.sqrt(squares.clip(1e-30)), np.diag(np.full(width, 1e-8))
        precision[:-1, :-1] = axes / sizes @ axes.T
        return cls(np.zeros(width), precision, count * float(sizes.sum()))


@dataclass(frozen=True, eq=False)
class Posterior:
    """All that the free energy depends on."""

    data: Observations
    broad: Array  # the density of a gross error, at each entry
    rows: Gaussians
    cols: Gaussians
    variances: Array  # σ²
    row_variances: Array  # ρ²
    tail: Tail
    residual: Array
    uncertainty: Array  # the posterior variance of the estimate, at each entry

    @classmethod
    def start(
        cls,
        data: Observations,
        factors: tuple[Array, Array],
        noise: tuple[Array, Array],
        tail: Tail,
        residual: Array | None = None,
    ) -> "Posterior":
        """One sweep from the estimate [U, ones] · Vᵀ, with the weights that `residual` gives.

        `noise` is (σ², ρ²).
        """
        require_memory(
            350 * data.pattern.size, f"A fit with noise to {data.pattern.size:,} entries"
        )
        U, V = factors
        U, rank = np.hstack([U, data.ones]), U.shape[1]
        rows, cols = Gaussians.around(U, rank), Gaussians.around(V, rank + 1)
        residual = data.residual(U, V) if residual is None else residual
        broad = gross_density(data.values, data.pattern.cols.spread(data.steps))
        noise = noise[0].clip(*_VARIANCES), noise[1]
        certain = cls(data, broad, rows, cols, *noise, tail, residual, np.zeros(len(residual)))
        return certain._swept(cols, tail)[0]

    @property
    def rank(self) -> int:
        return self.rows.means.shape[1] - 1

    @cached_property
    def loadings(self) -> Array:
        """V, for factors of unit variance: the columns' covariance is V·Vᵀ + diag σ²."""
        spread = _root(self.rows.total[:-1, :-1] / len(self.rows.means))
        return self.cols.means[:, :-1] @ spread

    @cached_property
    def estimate(self) -> Estimate:
        """The posterior means, in the form that the search works with."""
        V, offsets = np.hsplit(self.cols.means, [-1])
        U, length = self.rows.means[:, :-1], np.linalg.norm(self.data.ones)
        return Estimate.of(self.data, U, V, length * offsets)

    @property
    def spare_entries(self) -> float:
        """The sound entries, less the degrees of freedom that the fit has taken from them."""
        leverages = self.weights * self.uncertainty / self.entry_variances
        return float(self.responsibilities.sum() - leverages.sum())

    @property
    def point(self) -> Factors:
        return Factors.of(self.data.in_user_units(self.rows.means, self.cols.means), self)

    @cached_property
    def entry_variances(self) -> Array:
        """ρᵢ²·σⱼ² at each entry."""
        rows, cols = self.data.pattern.sides
        return cols.spread(self.variances) * self.row_variances.repeat(rows.counts)

    @cached_property
    def _standardized(self) -> tuple[Array, Array]:
        """The expected squared residuals in units of σ², and σ, at each entry."""
        variances = self.entry_variances
        squares = (_misses(self.data, self.residual) + self.uncertainty) / variances
        return np.minimum(squares, 1e15).astype(np.float32), np.sqrt(variances, dtype=np.float32)

    @cached_property
    def _weighed(self) -> tuple[Array, Array, Array]:
        return self.tail.weigh(*self._standardized, self.broad)

    @property
    def responsibilities(self) -> Array:
        """Each entry's chance of being no gross error."""
        return self._weighed[1]

    @property
    def weights(self) -> Array:
        """Each entry's weight in the next sweep: about 1 if it is sound."""
        return self._weighed[2]

    @property
    def _pooling(self) -> float:
        """How many entries' worth each σⱼ is drawn towards the harmonic mean of all."""
        return 20.0 if self.data.shared else 1.0

    @cached_property
    def cost(self) -> float:
        """The free energy, in nats."""
        rows, cols, logs = self.rows, self.cols, np.log(self.variances)
        misfit = -float(np.log(self._weighed[0]).sum(dtype=float))
        of_rows = (np.trace(rows.total[:-1, :-1]) - rows.log_det - len(rows.means) * self.rank) / 2
        of_cols = ColumnPrior.of(cols, self.data.shared).cost - cols.log_det / 2
        of_noise = (
            self._pooling / 2 * len(logs) * (math.log(np.mean(1 / self.variances)) + logs.mean())
        )
        own = self.row_variances
        of_noise += row_pooling(self.data.steps) / 2 * np.sum(np.log(own) + 1 / own - 1)
        return misfit + float(of_rows + of_cols + of_noise)

    @cached_property
    def next(self) -> "Posterior":
        """After one sweep of variational EM: rows, columns, noise, tail."""
        cols = self.cols.transformed(self._best_basis())
        bold, cautious = self._swept(cols, self._better_tail())
        return bold if bold.cost <= self.cost else cautious

    def release(self) -> None:
        """Drop what was cached on Ω. Else the start would keep every later sweep alive."""
        for name in "next", "entry_variances", "_standardized", "_weighed":
            vars(self).pop(name, None)

    def _swept(self, cols: Gaussians, tail: Tail) -> tuple["Posterior", "Posterior"]:
        """With the noise by MacKay's update, which is fast but can overshoot; and by plain EM."""
        data, (by_row, side) = self.data, self.data.pattern.sides
        precisions = self.weights / self.entry_variances
        rows = row_posteriors(data.pattern.rows, data.values, data.ones, precisions, cols)

        prior = ColumnPrior.of(cols, data.shared)
        covariances, log_det = invert(side.multiply(precisions, rows.moments), prior.precision)
        pull = side.multiply(precisions * data.values, rows.means) + prior.precision @ prior.mean
        cols = Gaussians.of(apply(covariances, pull), covariances, log_det)

        fitted, uncertainty = uncertainties(data.pattern, rows, cols)
        residual = np.subtract(data.values, fitted, out=fitted)

        misses, leverages = precisions * _misses(data, residual), precisions * uncertainty
        sound, pooled = self.responsibilities, self._pooling / np.mean(1 / self.variances)
        missed = self.variances * side.sum(misses) + pooled
        counts, used = side.sum(sound).astype(float) + self._pooling, side.sum(leverages)
        variances = (missed / (counts - used).clip(1)).clip(*_VARIANCES)
        misses *= side.spread(self.variances / variances)
        row_variances = row_noise(
            by_row, self.row_variances, misses, sound - leverages, row_pooling(data.steps)
        )
        common = np.mean(1 / row_variances)  # only the prior tells this factor of ρ from σ's
        variances, row_variances = (variances / common).clip(*_VARIANCES), row_variances * common
        bold = Posterior(
            data, self.broad, rows, cols, variances, row_variances, tail, residual, uncertainty
        )
        plain = ((missed + used * self.variances) / counts).clip(*_VARIANCES)
        return bold, replace(
            bold, variances=plain, row_variances=self.row_variances, tail=self.tail
        )

    def _best_basis(self) -> Array:
        """The change of the columns' coordinates, undone in the rows', that costs least.

        It leaves the estimate as it is. EM alone would creep along these directions.
        """
        total, rank, (n1, n2) = self.rows.total, self.rank, self.data.pattern.shape
        mean = total[:-1, -1] / total[-1, -1]
        root = _root((total[:-1, :-1] - np.outer(mean, total[:-1, -1])) / n1)
        squares, axes = np.linalg.eigh(root.T @ self.cols.total[:-1, :-1] @ root / n2)
        stretch = np.ones(rank)
        if not self.data.shared:  # minimize n₁/(2s²) + (n₁ − n₂)·log s + n₂·size·s, by Newton
            size, logs = n2 * np.sqrt(squares.clip(1e-30)), np.zeros(rank)
            for _ in range(3):
                left, right = n1 * np.exp(-2 * logs), size * np.exp(logs)
                logs -= ((n1 - n2 - left + right) / (2 * left + right)).clip(-1, 1)
            stretch = np.exp(logs)
        A = np.eye(rank + 1)
        A[:-1, :-1], A[:-1, -1] = root @ axes * stretch, mean
        return A

    def _better_tail(self) -> Tail:
        """ε by a step of EM; and ν one rung up or down, if that fits a sample clearly better."""
        gross = min(max(1 - float(self.responsibilities.mean()), 1e-4), 0.9)
        if on_coarse_grid(self.data.steps):  # a long tail would fit the mode, and miss the mean
            return Tail(_DOFS[-1], gross)
        stride, rung = (
            self.data.pattern.size // _TAIL_SAMPLE // 2 * 2 + 1,
            _DOFS.index(self.tail.dof),
        )
        squares, roots, broad = (each[::stride] for each in (*self._standardized, self.broad))
        scores = {self.tail.dof: np.log(self._weighed[0][::stride]).sum() + 1}
        for dof in _DOFS[max(rung - 1, 0) : rung + 2]:
            if dof not in scores:
                scores[dof] = np.log(
                    Tail(dof, gross).density(squares) / roots + gross * broad
                ).sum()
        return Tail(max(scores, key=scores.__getitem__), gross)

    @cached_property
    def move(self) -> float:
        """The next sweep's root mean square move in standard errors, from the fall in the cost."""
        fall = abs(self.cost - self.next.cost)
        # Each entry's weight is a parameter too, and on long lines those move the most.
        count = self.data.degrees_of_freedom(max(self.rank, 1))
        return math.sqrt(2 * fall / max(count, self.data.pattern.size / 8))


def _root(covariance: Array) -> Array:
    """A regular R with R·Rᵀ = `covariance`, even if rounding has left that indefinite."""
    sizes, axes = np.linalg.eigh(covariance)
    return axes * np.sqrt(sizes.clip(1e-14 * max(sizes.max(initial=0), 1e-2)))


def _misses(data: Observations, residual: Array) -> Array:
    """Each squared residual, with the variance that rounding to its column's step hides."""
    squares = np.square(residual)
    if data.steps.any():
        squares += data.pattern.cols.spread(data.steps**2 / 12)
    return squares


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
