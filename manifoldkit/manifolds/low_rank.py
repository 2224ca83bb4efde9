"""Low-rank matrices, kept as their factors."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from autograd.extend import defvjp_argnum, primitive

from .._utils.arrays import Array, Parts, Point, Vector
from .._utils.inputs import check_count
from .._utils.linalg import norm, polar
from .base import Manifold
from .euclidean import Euclidean
from .product import Product

_DAMPING = 0.1


class LowRankFactors(Product):
    """n1 × n2 matrices of rank at most `rank`, stored as pairs (U, V) that stand for U·Vᵀ.

    The metric is the Euclidean one on the pairs, ⟨ξ_U, η_U⟩ + ⟨ξ_V, η_V⟩. It stays regular where a
    factor loses rank, so `rank` may be too high. (U, V) is equivalent to (UG, VG⁻ᵀ) for every
    invertible G. Distances are between the matrices, so they respect that equivalence; a cost need
    not, and may for instance balance the factors.
    """

    def __init__(self, n1: int, n2: int, rank: int) -> None:
        self.n1 = n1 = check_count(n1, "n1")
        self.n2 = n2 = check_count(n2, "n2")
        self.rank = rank = check_count(rank, "rank", 1, min(n1, n2))
        self.manifolds = Euclidean(n1, rank), Euclidean(n2, rank)
        name, shape = f"LowRankFactors({n1}, {n2}, {rank})", ((n1, rank), (n2, rank))
        Manifold.__init__(self, name, (n1 + n2) * rank, shape, point_layout=2)

    def dist(self, x: Point, y: Point) -> float:
        """‖UVᵀ − U′V′ᵀ‖, without forming either matrix. It may be used in a cost."""
        return _matrix_distance(x[0], x[1], y[0], y[1])

    def chordal_distance(self, x: Point, y: Point) -> float:
        """The same as `dist`."""
        return self.dist(x, y)

    def preconditioner(self, point: Point, last_move: float) -> Callable[[Vector], Vector]:
        """(ξ_U·(VᵀV)⁻¹, ξ_V·(UᵀU)⁻¹), which undoes the matrix's condition number.

        That is the scaling of Tong, Ma and Chi (2021). Where the rank is too high the Gram
        matrices become singular, so they are damped as by Zhang, Fattahi and Zhang (2021).
        """
        U, V = point

        def inverse(gram: Array) -> Array:
            size = gram.trace() or 1.0
            damping = size * max(
                _DAMPING * min(last_move / (math.hypot(norm(U), norm(V)) or 1.0), 1.0), 1e-13
            )
            return np.linalg.inv(gram + damping * np.eye(self.rank))

        for_U, for_V = inverse(V.T @ V), inverse(U.T @ U)
        return lambda vector: Parts((vector[0] @ for_U, vector[1] @ for_V))

    def align(self, reference: Point, x: Point) -> Point:
        """(UG, VG⁻ᵀ) nearest to `x`, by a local search for G."""
        from scipy.optimize import least_squares

        (U, V), rank = reference, self.rank
        (left, R), (right, S) = np.linalg.qr(U), np.linalg.qr(V)
        A, B = left.T @ x[0], right.T @ x[1]  # all that matters of x, in r × r matrices
        scale = norm(A) + norm(B) or 1.0

        def misfit(entries: Array) -> Array:
            G = entries.reshape(rank, rank)
            return np.append(R @ G - A, S @ np.linalg.inv(G).T - B) / scale

        guesses = [polar(R.T @ A + S.T @ B), np.linalg.lstsq(R, A)[0]]
        invertible = [G.ravel() for G in guesses if np.linalg.cond(G) < 1e12]
        start = min(invertible, key=lambda G: norm(misfit(G)))
        G = least_squares(misfit, start, method="lm", xtol=1e-15, ftol=1e-15).x.reshape(rank, rank)
        return Parts((U @ G, V @ np.linalg.inv(G).T))


@primitive
def _matrix_distance(U: Array, V: Array, U2: Array, V2: Array) -> float:
    left = np.linalg.qr(np.hstack([U, np.negative(U2)]), mode="r")
    right = np.linalg.qr(np.hstack([V, V2]), mode="r")
    return norm(np.inner(left, right))


def _distance_pullback(index: int, length: float, factors: Any, _: Any) -> Any:
    # The distance is symmetric in the two points and in U and V: bring the wanted factor first.
    U, V, U2, V2 = (factors[index ^ i] for i in range(4))
    if length <= 1e-15 * norm(U) * norm(V):
        return lambda outer: np.zeros(U.shape)
    return lambda outer: outer * (U @ (V.T @ V) - U2 @ (V2.T @ V)) / length


defvjp_argnum(_matrix_distance, _distance_pullback)
