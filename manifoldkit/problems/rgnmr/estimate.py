"""A low-rank matrix held against the observations: its residual, its noise and its outliers."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..._utils.arrays import Array
from .low_rank import LowRank
from .observations import Observations
from .weights import local_scales, standardize

EXACT = 1e-11
"""A fit is exact when its typical residual is below this share of a typical entry."""

MATCH = 1e-9
"""An exact fit matches the entries whose residuals are below this."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """`model` as an estimate of the low-rank part of `data`, in the units of `data`."""

    data: Observations
    model: LowRank
    supports: dict[int, Any] = field(default_factory=dict)  # kept by `support_of`, by rank

    @cached_property
    def residual(self) -> Array:
        return self.data.residual(*self.model.factors)

    @cached_property
    def freedom(self) -> float:
        """The share of the entries that a model of this rank could match even if all were noise."""
        return self.data.pattern.degrees_of_freedom(self.model.rank) / self.data.pattern.size

    @cached_property
    def misfit(self) -> float:
        """The median |residual| of the entries beyond those, so that overfitting cannot hide it."""
        if not self.model.values[0]:  # the one fit that the zeros, left out below, speak for
            return float(np.median(np.abs(self.residual)))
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
    def forecast(self) -> float:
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
