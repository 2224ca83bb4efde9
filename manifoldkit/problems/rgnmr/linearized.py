"""The inner solve: weighted least squares over the tangent space of the rank-r matrices.

With orthonormal Q_U and Q_V, a tangent matrix is A·Q_Vᵀ + Q_U·Bᵀ with B ⟂ Q_V. Given B, each row
of A is an r × r system of its own. So A is eliminated exactly, and conjugate gradients run on B
alone. In these coordinates the work does not depend on the matrix's condition number.

The solve only finds a correction, to two digits, so single precision is enough for it. The
outer iteration computes residuals in double precision, and that sets the final accuracy.
"""

from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array
from .pattern import Pattern
from .systems import LineSystems

_MAX_PASSES = 50


class Correction(NamedTuple):
    """The tangent matrix A·Q_Vᵀ + Q_U·Bᵀ, and by how much it lowers the weighted sum of squares."""

    A: Array
    B: Array
    gain: float


class Ridge(NamedTuple):
    """The penalty (a + distance)ᵀ·precision·(a + distance) on the move a of each long line."""

    precision: Array
    distance: Array


def solve_linearized(
    pattern: Pattern,
    bases: tuple[Array, Array],
    weights: Array,
    residual: Array,
    *,
    ridge: Ridge | None = None,
    accuracy: float = 0.03,
) -> Correction:
    """The tangent matrix Δ at `bases` = (Q_U, Q_V) that minimizes Σ weights · (residual − Δ)².

    `weights` and `residual` are single precision. Q_U may have one more column than Q_V, for the
    offsets. Below, A belongs to the long side, which is eliminated, also if the matrix is wide.
    """
    tall = pattern.tall
    long, short = pattern.sides if tall else pattern.sides[::-1]
    Q_long, Q_short = (Q.astype(np.float32) for Q in (bases if tall else bases[::-1]))
    width_A, width_B = Q_short.shape[1], Q_long.shape[1]
    precision = ridge.precision if ridge else np.zeros((width_A, width_A))

    def sample(on_long: Array, on_short: Array) -> Array:
        return pattern.sample(on_long, on_short) if tall else pattern.sample(on_short, on_long)

    def pull_on_B(target: Array, A: Array) -> Array:
        """What is left of the weighted `target` once A has explained its part, seen from B."""
        explained = sample(A, Q_short)
        explained *= weights
        return short.multiply(np.subtract(target, explained, out=explained), Q_long)

    def project(B: Array) -> Array:
        return B - Q_short @ (Q_short.T @ B)

    eliminate = LineSystems(long, weights, Q_short, precision)
    target = weights * residual
    pull = long.multiply(target, Q_short)
    if ridge:
        pull -= ridge.distance @ precision
    A = eliminate.solve(pull)
    B: Array = np.zeros((short.size, width_B), np.float32)
    gain = _dot(pull, A)
    if short.size > width_A:  # otherwise nothing is orthogonal to Q_short
        damping, rank = np.zeros((width_B, width_B), np.float32), min(width_A, width_B)
        damping[:rank, :rank] = short.size / long.size * precision[:rank, :rank]
        floor = 1e-6 * pattern.density * np.eye(width_B)  # for lines with next to no weight
        precondition = LineSystems(short, weights, Q_long, damping + floor)
        gradient = project(pull_on_B(target, A))
        direction = project(precondition.solve(gradient))
        size, previous = _dot(gradient, direction), 0.0
        goal = max(accuracy**2 * size, 1e-10 * gain)  # below that, the gradient is rounding
        for _ in range(_MAX_PASSES):
            if not size > goal:
                break
            moved = sample(Q_long, direction)
            target = weights * moved
            pull = long.multiply(target, Q_short)
            response = eliminate.solve(pull)
            direct, absorbed = (
                float(np.multiply(target, moved, out=moved).sum()),
                _dot(pull, response),
            )
            curvature = direct - absorbed + _dot(direction, direction @ damping)
            if not curvature > 3e-6 * direct:  # a direction that the entries do not constrain
                break
            length = size / curvature
            A, B, gain = A - length * response, B + length * direction, gain + length * size
            # A pass shrinks the gradient about as the last did, and the first by the share that A
            # absorbs. If that is enough, the half of the pass that would only confirm it is saved.
            shrinkage = size / previous if previous else (absorbed / direct) ** 2
            if shrinkage < 0.15**2 and shrinkage * size <= goal:
                break
            gradient -= length * project(pull_on_B(target, response) + direction @ damping)
            descent = project(precondition.solve(gradient))
            previous, size = size, _dot(gradient, descent)
            direction = descent + size / previous * direction
    on_rows, on_cols = (A, B) if tall else (B, A)
    return Correction(on_rows.astype(float), on_cols.astype(float), gain)


def _dot(a: Array, b: Array) -> float:
    return float(np.einsum("ij,ij->", a, b, dtype=float))
