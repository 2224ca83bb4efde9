"""A low-rank matrix held against the observations: its residual, its noise and its outliers."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._utils.arrays import Array, Parts, Point
from ..robust import magnitude_quantile
from .low_rank import LowRank
from .observations import Observations
from .weights import local_scales, standardize

EXACT = 1e-11
"""A fit is exact when its typical residual is below this share of a typical entry."""

MATCH = 1e-9
"""An exact fit matches the entries whose residuals are below this."""

SETTLED = 5e-3
"""A noisy fit is at rest when its mean squared move, in standard errors, is below this."""


class Factors(Parts):
    """A point (U, V) that carries the fit it came from, so that nothing is computed twice."""

    source: Any

    @classmethod
    def of(cls, pair: Point, source: Any) -> "Factors":
        point = cls(pair)
        point.source = source
        return point


class Lines(NamedTuple):
    """A fit as its rows or its columns see it: line i is basis · coefficients[i]."""

    coefficients: Array
    basis: Array  # orthonormal


@dataclass(frozen=True, eq=False)
class Estimate:
    """`model` + `data.offset_basis` · `offsets`ᵀ as an estimate of `data`, in its units."""

    data: Observations
    model: LowRank  # its left factor is orthogonal to the offsets'
    offsets: Array  # one column, or none

    @classmethod
    def plain(cls, data: Observations, model: LowRank) -> "Estimate":
        """With offsets of zero."""
        return cls(data, model, np.zeros((len(model.right), data.n_offsets)))

    @classmethod
    def of(cls, data: Observations, U: Array, V: Array, offsets: Array) -> "Estimate":
        """U·Vᵀ + offsets, with the means of U moved into the offsets."""
        means = data.offset_basis.T @ U
        return cls(data, LowRank.of(U - data.offset_basis @ means, V), offsets + V @ means.T)

    @classmethod
    def at(cls, data: Observations, point: Point) -> "Estimate":
        """A pair (U, V) in the user's units."""
        U, V = point[0] / data.row_units[:, None], point[1] / data.col_units[:, None]
        if not data.n_offsets:
            return cls.plain(data, LowRank.of(U, V))
        offsets = -np.linalg.norm(data.ones) * data.centres / data.col_units
        return cls.of(data, U, V, offsets[:, None])

    def to_point(self, width: int = 0) -> Parts:
        """The factors in the user's units. Columns of zeros fill them up to `width`."""
        data, (left, values, right) = self.data, self.model
        root, spare = np.sqrt(values), max(width - len(values), 0)
        offsets = self.offsets / np.linalg.norm(data.ones, axis=0)
        return data.in_user_units(
            np.hstack([left * root, np.zeros((len(left), spare)), data.ones]),
            np.hstack([right * root, np.zeros((len(right), spare)), offsets]),
        )

    def with_model(self, model: LowRank) -> "Estimate":
        return Estimate(self.data, model, self.offsets)

    def without_zeros(self) -> "Estimate":
        """Without the components that only fill the factors up."""
        return self.with_model(self.model.above(1e-14 * self.model.values[0]))

    def plus(self, U: Array, V: Array) -> "Estimate":
        """This estimate plus U·Vᵀ."""
        left, right = self.model.factors
        return Estimate.of(self.data, np.hstack([left, U]), np.hstack([right, V]), self.offsets)

    @property
    def rank(self) -> int:
        return self.model.rank

    @cached_property
    def bases(self) -> tuple[Array, Array]:
        """Q_U, with the offsets' column, and Q_V."""
        return np.hstack([self.model.left, self.data.offset_basis]), self.model.right

    def lines(self, axis: int) -> Lines:
        """The rows (axis 0) or the columns (axis 1), each as a regression on the other side.

        The offsets are among a column's coefficients. A row takes them as given.
        """
        left, values, right = self.model
        if axis == 0:
            return Lines(left * values, right)
        return Lines(np.hstack([right * values, self.offsets]), self.bases[0])

    def with_lines(self, axis: int, coefficients: Array) -> "Estimate":
        """Undo `lines`."""
        if axis == 0:
            return Estimate.of(self.data, coefficients, self.model.right, self.offsets)
        right, offsets = np.hsplit(coefficients, [self.rank])
        return Estimate.of(self.data, self.model.left, right, offsets)

    @cached_property
    def residual(self) -> Array:
        coefficients, basis = self.lines(1)
        return self.data.residual(basis, coefficients)

    @cached_property
    def freedom(self) -> float:
        """The share of the entries that a model of this rank could match even if all were noise."""
        return self.data.degrees_of_freedom(self.rank) / self.data.pattern.size

    @cached_property
    def misfit(self) -> float:
        """The median |residual| of the entries beyond those, so that overfitting cannot hide it."""
        if not self.model.values[0]:  # the sample has no zeros, and those are what rank 0 fits
            return magnitude_quantile(self.residual)
        return self.data.quantile(self.residual, (1 + self.freedom) / 2)

    @property
    def exact(self) -> bool:
        return self.misfit <= EXACT

    @property
    def relative_misfit(self) -> float:
        return self.misfit / (self.data.quantile(self.data.values, 0.5) or 1.0)

    @property
    def noise(self) -> float:
        """The standard deviation of Gaussian noise with this misfit."""
        return self.misfit / 0.6745

    @property
    def scale(self) -> float:
        """The residual at which an entry is half believed."""
        # The more freedom, the less a residual says about its entry, and the more is believed.
        return MATCH if self.exact else 2 * self.misfit / self._spare

    @property
    def gcv_score(self) -> float:
        """The misfit to expect on new entries, as in generalized cross-validation."""
        return self.misfit / math.sqrt(self._spare)

    @property
    def _spare(self) -> float:
        return max(1 - self.freedom, 0.1)

    @cached_property
    def deviations(self) -> Array:
        """Each |residual|, in standard deviations of the noise in its row and column."""
        z = standardize(self.residual, max(self.noise, MATCH))
        return np.abs(z) / local_scales(self.data.pattern, z / 1.5)

    @cached_property
    def outliers(self) -> Array:
        """The entries that neither noise nor rounding explains."""
        if self.exact:
            return np.abs(self.residual) > 10 * MATCH
        # √(2 log m) is about the largest of m Gaussian values.
        limit = max(math.sqrt(2 * math.log(self.data.pattern.size)), 4.0)
        beyond_single_precision = np.abs(self.residual) > 2e-7 * np.abs(self.data.values)
        return (self.deviations > limit) & beyond_single_precision
