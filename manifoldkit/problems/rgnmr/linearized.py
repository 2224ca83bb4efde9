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
from ...limits import require_memory
from .low_rank import LowRank
from .pattern import Pattern, Side
from .prior import Prior

_DAMPING = 1e-5  # keeps every system regular in single precision, and moves no fixed point
_MAX_PASSES = 50


class LineSystems:
    """For each line i, the system (Σⱼ wᵢⱼ·qⱼqⱼᵀ + ridge)·a = t, ready to be solved."""

    def __init__(self, side: Side, weights: Array, basis: Array, ridge: Array) -> None:
        rank = basis.shape[1]
        require_memory(8 * side.size * rank**2, f"A rank-{rank} fit to {side.size:,} lines")
        i, j = np.triu_indices(rank)
        pair = np.empty((rank, rank), int)
        pair[i, j] = pair[j, i] = np.arange(len(i))
        sums = side.multiply(weights, basis[:, i] * basis[:, j])
        self._inverses = np.empty((rank, rank, side.size), np.float32)
        width = 2**17 // rank**2 + 16
        for first in range(0, side.size, width):
            lines = slice(first, first + width)
            self._inverses[..., lines] = _invert(np.ascontiguousarray(sums[lines].T)[pair], ridge)

    def solve(self, targets: Array) -> Array:
        """The solutions, one row a line."""
        return np.einsum("ijn,jn->in", self._inverses, np.ascontiguousarray(targets.T)).T


def _invert(grams: Array, ridge: Array) -> Array:
    """Gauss–Jordan on all systems (the last axis) at once: far faster than LAPACK on each."""
    diagonal = np.einsum("iin->in", grams)
    grams += ridge.astype(np.float32)[..., None]
    floors = _DAMPING * diagonal + 1e-30
    diagonal += floors
    for k, floor in enumerate(floors):
        reciprocal = 1 / np.maximum(grams[k, k], floor)
        row, column = grams[k] * reciprocal, grams[:, k].copy()
        grams -= column[:, None] * row
        grams[k], grams[:, k], grams[k, k] = row, -column * reciprocal, reciprocal
    return grams


class Correction(NamedTuple):
    """The tangent matrix A·Q_Vᵀ + Q_U·Bᵀ, and by how much it lowers the weighted sum of squares."""

    A: Array
    B: Array
    gain: float


def solve_linearized(
    pattern: Pattern,
    at: LowRank,
    weights: Array,
    residual: Array,
    *,
    prior: Prior | None = None,
    accuracy: float = 0.03,
) -> Correction:
    """The tangent matrix Δ at `at` that minimizes Σ weights · (residual − Δ)².

    `weights` and `residual` are single precision. `prior` adds a ridge on the lines of the long
    side, the ones that are eliminated. Below, A belongs to those, also if the matrix is wide.
    """
    tall, at = pattern.tall, at if pattern.tall else at.T
    long, short = pattern.sides if tall else pattern.sides[::-1]
    Q_long, Q_short = at.left.astype(np.float32), at.right.astype(np.float32)
    precision = prior.precision if prior else np.zeros((at.rank, at.rank))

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
    if prior:
        pull -= (at.factors[0] - prior.mean) @ precision
    A = eliminate.solve(pull)
    B: Array = np.zeros_like(Q_short)
    gain = _dot(pull, A)
    if short.size > at.rank:  # otherwise nothing is orthogonal to Q_short
        ridge = (short.size / long.size * precision).astype(np.float32)  # only damps B
        floor = 1e-6 * pattern.density * np.eye(at.rank)  # for lines with next to no weight
        precondition = LineSystems(short, weights, Q_long, ridge + floor)
        gradient = project(pull_on_B(target, A))
        direction = project(precondition.solve(gradient))
        size = _dot(gradient, direction)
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
            curvature = direct - absorbed + _dot(direction, direction @ ridge)
            if not curvature > 3e-6 * direct:  # a direction that the entries do not constrain
                break
            length = size / curvature
            A, B, gain = A - length * response, B + length * direction, gain + length * size
            # A pass shrinks the gradient by about the share that A absorbs. If that is enough,
            # the half of the pass that would only confirm it is saved.
            if absorbed < 0.15 * direct and (absorbed / direct) ** 2 * size <= goal:
                break
            gradient -= length * project(pull_on_B(target, response) + direction @ ridge)
            descent = project(precondition.solve(gradient))
            previous, size = size, _dot(gradient, descent)
            direction = descent + size / previous * direction
    on_rows, on_cols = (A, B) if tall else (B, A)
    return Correction(on_rows.astype(float), on_cols.astype(float), gain)


def _dot(a: Array, b: Array) -> float:
    return float(np.einsum("ij,ij->", a, b, dtype=float))
