"""Low-rank matrices, kept as their factors."""

import math
from collections.abc import Callable
from typing import Any

import autograd.numpy as anp
import numpy as np
from autograd.tracer import getval, isbox

from .._utils.arrays import Array, Parts, Point, Seed, Vector
from .._utils.inputs import as_array, check_count
from .._utils.linalg import norm, polar
from .._utils.slices import lengths
from .base import Manifold
from .euclidean import Euclidean
from .product import Product

_DAMPING = 0.03
_LEAST_DAMPING = 1e-3  # with less, a spare column of U drifts freely once its partner in V is zero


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

    def dist(self, x: Point, y: Point) -> Any:
        """‖UVᵀ − U′V′ᵀ‖. It broadcasts over leading axes, and may be used in a cost.

        In a cost, a matrix of up to a million entries is formed, so that the solver sees the kink.
        Otherwise time and memory are linear in n1 + n2.
        """
        factors = *self._operand(x), *self._operand(y)
        rank = max(factor.shape[-1] for factor in factors)  # the two ranks may differ
        U, V, U2, V2 = (F if (r := F.shape[-1]) == rank else F @ np.eye(r, rank) for F in factors)
        # The difference is ABᵀ. The zeros broadcast.
        A, B = anp.concatenate([U - U2, U2 + 0 * U], -1), anp.concatenate([V + 0 * V2, V - V2], -1)
        traced = isbox(A) or isbox(B)
        if traced and self.n1 * self.n2 <= 1e6:
            difference = A @ anp.swapaxes(B, -1, -2)
            return self._length(anp.reshape(difference, (*difference.shape[:-2], -1)))
        R, S = (np.asarray(np.linalg.qr(getval(factor), mode="r")) for factor in (A, B))
        distance = lengths(R @ S.mT, (-2, -1))[..., 0, 0][()]
        if not traced:
            return distance
        # This polynomial is the squared distance. Its value cancels, but its derivatives are good.
        square = anp.sum((anp.swapaxes(A, -1, -2) @ A) * (anp.swapaxes(B, -1, -2) @ B), (-2, -1))
        rounding = 1e-15 * (lengths(R, (-2, -1)) * lengths(S, (-2, -1)))[..., 0, 0] + 1e-50
        return anp.sqrt(square - getval(square) + np.maximum(distance, rounding) ** 2)

    def chordal_distance(self, x: Point, y: Point) -> Any:
        """The same as `dist`."""
        return self.dist(x, y)

    def random_start(self, cost: Callable[[Point], float], rng: Seed = None) -> Point:
        """A random point, shrunk for as long as its own size is most of the cost.

        Factors that grow to fit the data stay balanced. Factors that have to shrink do not:
        a column of U stays large while its partner in V vanishes, and the descent stalls.
        """
        point = first = self.random_point(rng)
        value = cost(point * 1.0)
        for _ in range(40):
            if not 0 < (lower := cost(point / 3)) < value / 4:
                return point
            point, value = point / 3, lower
        return first  # the cost has no scale of its own

    def preconditioner(self, point: Point, last_move: float) -> Callable[[Vector], Vector]:
        """(ξ_U·(VᵀV)⁻¹, ξ_V·(UᵀU)⁻¹), which undoes the matrix's condition number.

        That is the scaling of Tong, Ma and Chi (2021). Where the rank is too high the Gram
        matrices become singular, so they are damped as by Zhang, Fattahi and Zhang (2021): in
        proportion to the error, for which the last move stands. The damping λ enters as
        VᵀV + λ²(UᵀU + λ)⁻¹. That is λ where both columns vanish; but a long column of U can still
        turn when its partner in V is short, which is how the descent leaves a saddle.
        """
        U, V = point
        UU, VV, identity = U.T @ U, V.T @ V, np.eye(self.rank)
        size = math.sqrt(abs(np.vdot(UU, VV))) or 1.0  # of UVᵀ
        error = min(last_move / math.sqrt(2 * size), 1.0)
        damping = size * max(_DAMPING * error, _LEAST_DAMPING)

        def inverse(gram: Array) -> Array:
            return np.linalg.inv(gram + 1e-14 * gram.trace() * identity)

        for_U = inverse(VV + damping**2 * inverse(UU + damping * identity))
        for_V = inverse(UU + damping**2 * inverse(VV + damping * identity))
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

    def _operand(self, point: Any) -> Point:
        U, V = (F if isbox(F) else as_array(F, "A factor") for F in super()._operand(point))
        if (U.shape[-2:], V.shape[-2:]) != ((self.n1, *U.shape[-1:]), (self.n2, *U.shape[-1:])):
            raise ValueError(f"Factors of the shapes {U.shape} and {V.shape} do not fit {self}.")
        return U, V
