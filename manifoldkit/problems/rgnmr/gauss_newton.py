"""One reweighted Gauss–Newton step at a fixed rank."""

import math
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array
from ..._utils.linalg import norm
from .estimate import Estimate
from .linearized import solve_linearized
from .low_rank import LowRank
from .prior import STRENGTH, Prior
from .weights import smooth_weights, standardize


class Move(NamedTuple):
    """Where a step led, and how long the full step was."""

    estimate: Estimate
    gain: float  # squared, in standard errors of the parameters
    change: float  # relative to the matrix


def gauss_newton(estimate: Estimate, scale: float) -> Move:
    """Fit the tangent space under weights 1 / (scale² + residual²), and project back to rank r."""
    data, pattern, (Q_U, values, Q_V) = estimate.data, estimate.data.pattern, estimate.model
    z = standardize(estimate.residual, scale)
    weights = smooth_weights(pattern, z)

    def prior_of(model: LowRank) -> Prior:
        """On the lines of the long side, which have the fewest entries; in units of `scale`."""
        tall = model if pattern.tall else model.T
        return Prior.of(tall._replace(values=tall.values / scale), STRENGTH / pattern.density)

    def penalty(model: LowRank) -> float:
        return max(pattern.shape) * prior_of(model).penalty

    A, B, gain = solve_linearized(
        pattern,
        LowRank(Q_U, values / scale, Q_V),
        weights,
        z,
        prior=prior_of(estimate.model),
        accuracy=min(max(10 * estimate.misfit, 0.003), 0.1),  # far off, more would be wasted
    )

    # The linearization leaves out a term as large as the residual, so on noisy data a full step
    # can overshoot and cycle. It is then cut to the minimum of the parabola through what it gave.
    length = 1.0
    for _ in range(4):
        reach = length * scale
        model = LowRank.of(np.hstack([Q_U * values + reach * A, Q_U]), np.hstack([Q_V, reach * B]))
        moved = Estimate(data, model.truncated(len(values)))
        if moved.misfit < 0.3 * estimate.misfit or moved.exact:
            break
        fall = _fall(weights, z, standardize(moved.residual, scale))
        fall += penalty(estimate.model) - penalty(moved.model)
        if fall >= 0.4 * length * gain:
            break
        length *= max(length * gain / (2 * length * gain - fall), 0.2)
    change = scale * math.hypot(norm(A), norm(B)) / (norm(moved.model.values) or 1.0)
    return Move(moved, gain / (estimate.freedom * pattern.size), change)


def _fall(weights: Array, before: Array, after: Array) -> float:
    """Σ weights · (before² − after²), in a form where huge outliers do not cancel badly."""
    terms = before - after
    terms *= weights
    after += before
    terms *= after
    return float(terms.sum())
