"""The Gaussian posteriors of the rows and of the columns, and their priors."""

import math
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array
from .noise import LEAST_VARIANCE
from .observations import Observations
from .pattern import Pattern, Side
from .systems import apply, invert, outer_products, triangle
from .weights import standardize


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
    rows: Side, precisions: Array, pulls: Array, ones: Array, cols: Gaussians
) -> Gaussians:
    """For each row, a ridge regression on the uncertain loadings. `pulls`: precisions · values."""
    rank = cols.means.shape[1] - 1
    sums, size = rows.multiply(precisions, cols.moments), rank * (rank + 1) // 2
    covariances, log_det = invert(sums[:, :size], np.eye(rank))
    pull = rows.multiply(pulls, cols.means)[:, :rank] - sums[:, size:-1] * ones
    return Gaussians.of(np.hstack([apply(covariances, pull), ones]), covariances, log_det)


def both_posteriors(
    data: Observations, precisions: Array, cols: Gaussians
) -> tuple[Gaussians, Gaussians]:
    """The rows given `cols`, and then the columns given those rows."""
    (by_row, by_col), precisions = data.pattern.sides, precisions.astype(float)
    pulls, prior = precisions * data.values, ColumnPrior.of(cols, data.shared)
    rows = row_posteriors(by_row, precisions, pulls, data.ones, cols)
    covariances, log_det = invert(by_col.multiply(precisions, rows.moments), prior.precision)
    pull = by_col.multiply(pulls, rows.means) + prior.precision @ prior.mean
    return rows, Gaussians.of(apply(covariances, pull), covariances, log_det)


def residuals(
    pattern: Pattern, values: Array, rows: Gaussians, cols: Gaussians
) -> tuple[Array, Array]:
    """At each entry, the residual and the variance of the estimate, in single precision."""
    i, j, _ = triangle(rows.means.shape[1])
    fitted = pattern.sample(rows.means, cols.means)
    variances = pattern.sample(rows.moments, cols.moments * (1 + (i != j)))
    residual = standardize(values - fitted, 1.0)
    variances -= np.square(fitted, out=fitted)
    return residual, variances.clip(0, 1e26, out=variances).astype(np.float32)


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
            root = square_root(total / count - np.outer(mean, mean))
            inverse = np.linalg.inv(root)
            return cls(mean, inverse.T @ inverse, count * np.linalg.slogdet(root)[1])
        # Otherwise the nuclear norm of the loadings, which spares weak factors; offsets are free.
        squares, axes = np.linalg.eigh(total[:-1, :-1] / count)
        sizes, precision = np.sqrt(squares.clip(1e-30)), np.diag(np.full(width, 1e-8))
        precision[:-1, :-1] = axes / sizes @ axes.T
        return cls(np.zeros(width), precision, count * float(sizes.sum()))


def best_basis(rows: Gaussians, cols: Gaussians, shared: bool) -> Array:
    """The change of the columns' coordinates, undone in the rows', that costs least.

    It leaves the estimate as it is. EM alone would creep along these directions.
    """
    total, (n1, width), n2 = rows.total, rows.means.shape, len(cols.means)
    rank = width - 1
    mean = total[:-1, -1] / total[-1, -1]
    root = square_root((total[:-1, :-1] - np.outer(mean, total[:-1, -1])) / n1)
    squares, axes = np.linalg.eigh(root.T @ cols.total[:-1, :-1] @ root / n2)
    stretch = np.ones(rank)
    if not shared:  # minimize n₁/(2s²) + (n₁ − n₂)·log s + n₂·size·s, by Newton
        size, logs = n2 * np.sqrt(squares.clip(1e-30)), np.zeros(rank)
        for _ in range(3):
            left, right = n1 * np.exp(-2 * logs), size * np.exp(logs)
            logs -= ((n1 - n2 - left + right) / (2 * left + right)).clip(-1, 1)
        stretch = np.exp(logs)
    A = np.eye(rank + 1)
    A[:-1, :-1], A[:-1, -1] = root @ axes * stretch, mean
    return A


def square_root(covariance: Array) -> Array:
    """A regular R with R·Rᵀ = `covariance`, even if rounding has left that indefinite."""
    sizes, axes = np.linalg.eigh(covariance)
    return axes * np.sqrt(sizes.clip(1e-14 * max(sizes.max(initial=0), 1e-2)))
