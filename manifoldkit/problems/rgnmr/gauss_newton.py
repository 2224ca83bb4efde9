"""Gauss–Newton steps on the matrices of one rank, under given or smooth weights."""

import math
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array
from ..._utils.linalg import norm
from .estimate import EXACT, Estimate
from .linearized import Correction, Ridge, solve_linearized
from .regression import Prior
from .weights import smooth_weights, standardize


def correction_under(estimate: Estimate, weights: Array) -> Correction:
    """The tangent matrix that fits the residual best under `weights`."""
    size, top = np.sqrt(weights @ estimate.residual**2 / weights.sum()), weights.max()
    z, relative = standardize(estimate.residual, size), (weights / top).astype(np.float32)
    A, B, gain = solve_linearized(estimate.data.pattern, estimate.bases, relative, z)
    return Correction(size * A, size * B, top * size**2 * gain)


def moved_by(estimate: Estimate, correction: Correction, length: float) -> Estimate:
    """The linearized estimate, projected back to the rank of `estimate`."""
    (Q_U, values, Q_V), rank = estimate.model, estimate.rank
    A, B = length * correction.A, length * correction.B
    U, V = np.hstack([Q_U * values + A, Q_U]), np.hstack([Q_V, B[:, :rank]])
    moved = Estimate.of(estimate.data, U, V, estimate.offsets + B[:, rank:])
    return moved.with_model(moved.model.truncated(rank))


class Move(NamedTuple):
    """Where a step led, and how long the full step was."""

    estimate: Estimate
    gain: float  # squared, in standard errors of the parameters
    change: float  # relative to the matrix


def gauss_newton(estimate: Estimate, scale: float) -> Move:
    """Fit the tangent space under weights 1 / (scale² + residual²), and project back to rank r."""
    pattern, z = estimate.data.pattern, standardize(estimate.residual, scale)
    weights = smooth_weights(pattern, z)

    def prior_of(estimate: Estimate) -> tuple[Array, Prior]:
        """On the lines of the long side, which have the fewest entries; in units of `scale`."""
        coefficients = estimate.lines(0 if pattern.tall else 1).coefficients / scale
        return coefficients, Prior.of(coefficients, 0.15 / pattern.density)

    coefficients, prior = prior_of(estimate)
    correction = solve_linearized(
        pattern,
        estimate.bases,
        weights,
        z,
        ridge=Ridge(prior.precision, coefficients - prior.mean),
        accuracy=_accuracy(estimate.misfit),
    )

    # The linearization leaves out a term as large as the residual, so on noisy data a full step
    # can overshoot and cycle. It is then cut to the minimum of the parabola through what it gave.
    length, gain = 1.0, correction.gain
    for _ in range(4):
        moved = moved_by(estimate, correction, length * scale)
        if moved.misfit < 0.3 * estimate.misfit or moved.exact:
            break
        fall = _fall(weights, z, standardize(moved.residual, scale))
        fall += len(coefficients) * (prior.penalty - prior_of(moved)[1].penalty)
        if fall >= 0.4 * length * gain:
            break
        length *= max(length * gain / (2 * length * gain - fall), 0.2)
    size = math.hypot(norm(correction.A), norm(correction.B))
    change = scale * size / (norm(moved.model.values) or 1.0)
    return Move(moved, gain / (estimate.freedom * pattern.size), change)


def _accuracy(misfit: float) -> float:
    """For the inner solve. Far off, much would be wasted; near the end, it can save a step."""
    needed = EXACT / (2 * misfit + EXACT)
    return min(needed, 0.003) if needed > 1e-5 else min(max(10 * misfit, 0.003), 0.1)


def _fall(weights: Array, before: Array, after: Array) -> float:
    """Σ weights · (before² − after²), in a form where huge outliers do not cancel badly."""
    terms = before - after
    terms *= weights
    after += before
    terms *= after
    return float(terms.sum())
