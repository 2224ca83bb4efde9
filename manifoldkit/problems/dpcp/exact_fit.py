"""Near a subspace that holds samples exactly: find it, and prove that it is stationary."""

import math
from typing import TYPE_CHECKING

import numpy as np

from ..._utils.arrays import Array
from ..._utils.linalg import norm, polar
from ..samples import row_lengths
from .sides import Side

if TYPE_CHECKING:
    from .problem import DPCP

_ZERO = 1e-12


def exact_fit(problem: "DPCP", frame: Array, error: float) -> tuple[Array | None, Array, int]:
    """Least squares on the closest samples, in a slab that shrinks with their distances.

    `error` is a guess at how far `frame` is from the answer. Returns the new frame, or None if the
    slab stops shrinking; then the samples' distances, and the number of passes.
    """
    X, side = problem.X, problem.side
    distances = side.distances(X, frame)
    slab = 2 * error * problem.mean_length / math.sqrt(side.width)
    for passes in range(2, 12):
        near = np.flatnonzero(distances <= slab)
        if len(near) < 2 * side.dim + 2:
            break
        frame = _refit(side, X.take(near, axis=0), frame)
        distances = side.distances(X, frame)
        spread = distances.take(near).sum() / len(near)
        if spread <= 0.01 * _ZERO * problem.mean_length:
            return frame, distances, passes
        if 2.3 * spread > slab:
            break
        slab = 2.3 * spread
    return None, distances, passes


def _refit(side: Side, X: Array, frame: Array) -> Array:
    """For rows this flat, one inverse iteration finds the normals, at a fifth of the cost."""
    if not side.by_normals:
        return side.least_squares(X, frame)
    gram = X.T @ X
    gram.flat[:: side.width + 1] += 1e-13 * gram.trace() + 1e-100
    normals = np.linalg.solve(gram, frame)
    return polar(normals / row_lengths(normals.T))


def is_stationary(problem: "DPCP", frame: Array, distances: Array) -> bool:
    """Whether zero is provably a subgradient. False means only that no proof was found.

    With zᵢ a sample's coordinates in the subspace, the subgradients are Σᵢ zᵢvᵢᵀ. Here vᵢ is the
    direction of the sample's residual or, if that is zero, any vector with ‖vᵢ‖ ≤ 1. We project
    the free vᵢ in turn onto the solutions of Σᵢ zᵢvᵢᵀ = 0 and into the ball.
    """
    X, side = problem.X, problem.side
    on, basis = distances <= _ZERO * problem.mean_length, side.basis(frame)
    directions = side.residuals(X, frame) / np.where(on, np.inf, distances)[:, None]
    pull = basis.T @ (X.T @ directions) if side.by_normals else (X @ basis).T @ directions
    Z = X.compress(on, axis=0) @ basis
    gram = Z.T @ Z
    inverse = np.linalg.inv(gram + (1e-14 * gram.trace() + 1e-100) * np.eye(side.dim))
    free = np.zeros((len(Z), pull.shape[1]))
    for _ in range(30):
        free -= Z @ (inverse @ (Z.T @ free + pull))
        lengths = row_lengths(free)
        if lengths.max() <= 1:
            return bool(norm(Z.T @ free + pull) <= 1e-9 * problem.mean_length * len(Z))
        free /= np.maximum(lengths / 0.85, 1)[:, None]  # well inside, so that the search ends
    return False
