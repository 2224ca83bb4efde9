"""What the RSGM poster's theorem and proposition promise, for given constants."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils.inputs import check_positive
from .._utils.report import Report
from ..steps import RSGM, Constant, Geometric

_SLACK = 1 + 1e-12  # lets a parameter sit exactly on its limit
_RAW = "It holds for raw subgradients: run bound.step, which is RSGM(schedule, normalize=False)."


@dataclass(frozen=True, repr=False)
class RateBound(Report):
    """dist(Bₖ, B*) ≤ dist₀·βᵏ for steps μₖ = μ₀βᵏ. Call it with k to get the bound."""

    alpha: float
    xi: float
    dist0: float
    mu0: float
    beta: float

    @property
    def max_mu0(self) -> float:
        """The largest first step that the theorem allows: α·dist₀/2ξ²."""
        return _max_mu0(self.alpha, self.xi, self.dist0)

    def min_beta(self, mu0: float) -> float:
        """The fastest decay that the theorem allows: β(μ₀) = √(1 − 2αμ₀/dist₀ + μ₀²ξ²/dist₀²)."""
        return _min_beta(self.alpha, self.xi, self.dist0, mu0)

    @property
    def schedule(self) -> Geometric:
        """The step sizes."""
        return Geometric(self.mu0, self.beta)

    @property
    def step(self) -> RSGM:
        """The method that the bound is about."""
        return RSGM(self.schedule, normalize=False)

    def __call__(self, k: Any) -> Any:
        return self.dist0 * self.beta ** np.asarray(k)

    def steps_for(self, accuracy: float) -> int:
        """The first k at which the bound is at most `accuracy`."""
        ratio = check_positive(accuracy, "accuracy") / self.dist0
        return max(math.ceil(math.log(ratio) / math.log(self.beta)), 0)

    def _summary(self) -> tuple[str, Mapping[str, object], str]:
        values = {"μ₀": self.mu0, "β": self.beta, "steps to 1e-9": self.steps_for(1e-9)}
        return f"Geometric steps: dist ≤ {self.dist0:.3g} · {self.beta:.6g}^k", values, _RAW


@dataclass(frozen=True, repr=False)
class ConstantStepBound(Report):
    """dist(Bₖ, B*) ≤ max(dist₀ − μαk/2, μξ²/α) for steps μₖ = μ. Call it with k."""

    alpha: float
    xi: float
    dist0: float
    mu: float

    @property
    def floor(self) -> float:
        """The error μξ²/α below which nothing is promised."""
        return self.mu * self.xi * (self.xi / self.alpha)

    @property
    def schedule(self) -> Constant:
        """The step sizes."""
        return Constant(self.mu)

    @property
    def step(self) -> RSGM:
        """The method that the bound is about."""
        return RSGM(self.schedule, normalize=False)

    def __call__(self, k: Any) -> Any:
        return np.maximum(self.dist0 - self.mu * self.alpha * np.asarray(k) / 2, self.floor)

    def steps_for(self, accuracy: float) -> int:
        """The first k at which the bound is at most `accuracy`."""
        if check_positive(accuracy, "accuracy") * _SLACK < self.floor:
            raise ValueError(f"accuracy={accuracy:g} is below the floor μξ²/α = {self.floor:g}.")
        return max(math.ceil(2 * (self.dist0 - accuracy) / (self.mu * self.alpha)), 0)

    def _summary(self) -> tuple[str, Mapping[str, object], str]:
        values = {
            "μ": self.mu,
            "floor": self.floor,
            "steps to the floor": self.steps_for(self.floor),
        }
        return f"Constant steps: dist falls to {self.floor:.3g}", values, _RAW


def rate_bound(
    alpha: float,
    xi: float,
    dist0: float,
    mu0: float | None = None,
    beta: float | None = None,
    *,
    radius: float | None = None,
) -> RateBound:
    """The linear rate that the theorem guarantees for geometric steps.

    Parameters
    ----------
    alpha, xi
        The constants of the regularity condition.
    dist0
        The start's distance from the minimizer, or any upper bound on it.
    mu0, beta
        The schedule. By default the largest μ₀ and the smallest β that the theorem allows.
    radius
        The ε within which the constants hold. By default `dist0`.

    Examples
    --------
    >>> bound = rate_bound(alpha=1, xi=2, dist0=0.1)
    >>> bound.mu0, round(bound.beta, 4), bound.steps_for(1e-9)
    (0.0125, 0.9014, 178)
    """
    alpha, xi, dist0, _ = _check_constants(alpha, xi, dist0, radius)
    largest = _max_mu0(alpha, xi, dist0)
    mu0 = largest if mu0 is None else check_positive(mu0, "mu0")
    if mu0 > largest * _SLACK:
        raise ValueError(f"The theorem needs mu0 ≤ α·dist₀/2ξ² = {largest:.6g}, got {mu0:.6g}.")
    smallest = _min_beta(alpha, xi, dist0, mu0)
    beta = smallest if beta is None else check_positive(beta, "beta")
    if not smallest / _SLACK <= beta < 1:
        raise ValueError(f"The theorem needs β(μ₀) = {smallest:.9g} ≤ beta < 1, got {beta:.9g}.")
    return RateBound(alpha, xi, dist0, mu0, beta)


def constant_step_bound(
    alpha: float, xi: float, dist0: float, mu: float, *, radius: float | None = None
) -> ConstantStepBound:
    """The bound and the error floor of a constant step `mu`. The rest is as in `rate_bound`."""
    alpha, xi, dist0, radius = _check_constants(alpha, xi, dist0, radius)
    largest = alpha / xi * radius / xi
    if check_positive(mu, "mu") > largest * _SLACK:
        raise ValueError(f"The proposition needs mu ≤ αε/ξ² = {largest:.6g}, got {mu:.6g}.")
    return ConstantStepBound(alpha, xi, dist0, float(mu))


def _max_mu0(alpha: float, xi: float, dist0: float) -> float:
    return alpha / xi * dist0 / (2 * xi)


def _min_beta(alpha: float, xi: float, dist0: float, mu0: float) -> float:
    return math.sqrt(1 - 2 * alpha * mu0 / dist0 + (mu0 * xi / dist0) ** 2)


def _check_constants(
    alpha: float, xi: float, dist0: float, radius: float | None
) -> tuple[float, float, float, float]:
    if alpha <= 0:
        raise ValueError(
            f"The regularity condition needs alpha > 0, got {alpha:.6g}: no rate follows."
        )
    alpha, xi = check_positive(alpha, "alpha"), check_positive(xi, "xi")
    dist0 = check_positive(dist0, "dist0")
    radius = dist0 if radius is None else check_positive(radius, "radius")
    if alpha > xi * _SLACK:
        raise ValueError(f"alpha ≤ xi by Cauchy–Schwarz, but got alpha={alpha:.6g}, xi={xi:.6g}.")
    if dist0 > radius * _SLACK:
        raise ValueError(f"The start must be within the radius: dist0={dist0:g} > ε = {radius:g}.")
    return alpha, xi, dist0, radius
