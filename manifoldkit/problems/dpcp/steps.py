"""Steps for DPCP that use its structure."""

import math
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from ..._utils.arrays import Array
from ..._utils.linalg import norm, polar
from ...steps import Iterate, Step
from .representation import complement


class Distances(NamedTuple):
    """The samples' distances rᵢ from the subspace, and the floor ε under them."""

    distances: Array
    floor: float


@dataclass(frozen=True)
class IRLS(Step):
    """Refit by least squares, with the weight 1/max(rᵢ, ε) on sample i (Lerman and Maunu, 2018).

    As r ≤ (r²/rᵢ + rᵢ)/2, each step minimizes an upper bound on the cost, so there is no step size.
    The floor ε follows the size of the steps. A fixed tiny one would let the first few samples
    that come near the subspace pin it down. A step costs O(N·D²), or O(N·D·d) with `DPCP(dim=d)`.
    """

    def init(self, problem: Any, point: Array, /) -> Iterate[Distances]:
        if not hasattr(problem, "form"):
            raise TypeError(f"IRLS is a step for DPCP, got {problem!r}. Use mk.RSGM() or no step.")
        return self._arrive(problem, point, math.nan, math.inf)

    def update(self, problem: Any, current: Iterate[Distances], k: int, /) -> Iterate[Distances]:
        B, (distances, floor) = current.point, current.state
        weights = floor / np.maximum(distances, floor)
        moved = problem.form.least_squares(problem.X * np.sqrt(weights)[:, None], near=B)
        after = self._arrive(problem, moved, norm(moved - B @ (B.T @ moved)), floor)
        # With no sample near the floor the cost is smooth, and it cannot tell shorter steps apart.
        if current.cost - after.cost <= 1e-14 * after.cost and distances.min() > 1e3 * floor:
            return replace(after, finished=True)
        return after

    def _arrive(self, problem: Any, B: Array, change: float, floor: float) -> Iterate[Distances]:
        distances = problem.form.distances(problem.X, B)
        total = float(distances.sum())
        share = 0.1 if math.isnan(change) else max(change, 1e-14)
        state = Distances(distances, min(floor, share * total / len(distances)))
        return Iterate(B, problem.unit * total, change, state, finished=state.floor == 0)


class Smoothing(NamedTuple):
    """The residuals rᵢ = Bᵀxᵢ and their multipliers ‖sᵢ‖ ≤ 1, as columns; and the width μ."""

    residuals: Array
    multipliers: Array
    width: float


@dataclass(frozen=True)
class PrimalDualNewton(Step):
    """For a few normals: Newton steps on Σᵢ √(‖rᵢ‖² + μ²), as μ shrinks with the steps.

    Under noise a few residuals are zero at the minimum, and IRLS creeps towards them. Here the
    slope of each term is a variable of its own (Chan, Golub and Mulet, 1999), which keeps the
    steps long beside a kink. A step costs O(N·D²·c²).
    """

    def init(self, problem: Any, point: Array, /) -> Iterate[Smoothing]:
        total = float(_lengths(R := point.T @ problem.X.T).sum())
        width = 0.03 * total / len(problem.X)
        state = Smoothing(R, R / _lengths(R, width or 1.0), width)
        finished = not (width and problem.form.dim)
        return Iterate(point, problem.unit * total, math.nan, state, finished=finished)

    def update(self, problem: Any, current: Iterate[Smoothing], k: int, /) -> Iterate[Smoothing]:
        B, (R, S, width), scale = current.point, current.state, problem.residual_scale
        Z, sizes = (basis := complement(B)).T @ problem.X.T, _lengths(R, width)
        move = _newton_move(Z, U := R / sizes, S, sizes)
        for halvings in range(20):
            moved = polar(B + basis @ move.T / 2**halvings)
            if _lengths(R := moved.T @ problem.X.T, width).sum() <= sizes.sum() * (1 + 1e-14):
                break
        S = U + ((shift := move @ Z) - S * (U * shift).sum(axis=0)) / sizes
        narrower = min(width, max(0.2 * norm(move) * scale, width / 1000, 1e-14 * scale))
        state = Smoothing(R, S / np.maximum(_lengths(S), 1), narrower)
        change = norm(move) + width / scale  # a short step is not the end while μ is wide
        cost = problem.unit * float(_lengths(R).sum())
        return Iterate(moved, cost, change, state, finished=change < 1e-12)


def _lengths(columns: Array, width: float = 0.0) -> Array:
    return np.sqrt((columns * columns).sum(axis=0) + width**2)


def _newton_move(Z: Array, U: Array, S: Array, sizes: Array) -> Array:
    """In the subspace's coordinates Z. Term i has the slope uᵢ, the Hessian (I − sᵢuᵢᵀ)/sizeᵢ."""
    c, d = len(U), len(Z)
    hessian = np.empty((c, d, c, d))
    for a, b in combinations_with_replacement(range(c), 2):
        weights = ((a == b) - (S[a] * U[b] + S[b] * U[a]) / 2) / sizes
        hessian[a, :, b] = hessian[b, :, a] = (Z * weights) @ Z.T
    # The manifold's curvature counts only if it leaves the Hessian positive definite.
    for bend in (U * sizes) @ U.T, -1e-12 * np.abs(hessian).max() * np.eye(c):
        bent = hessian - bend[:, None, :, None] * np.eye(d)[:, None]
        _, move, failed = dposv(bent.reshape(c * d, c * d), -(U @ Z.T).ravel())
        if not failed:
            break
    return move.reshape(c, d)


class Vertex(NamedTuple):
    """The residuals X·b, the samples held at zero, and the edges that lead away.

    Along row j of `edges`, the residual of sample `held[j]` grows at rate 1 and the other held ones
    stay zero. Where `held[j]` is −1, the row is a direction that no sample blocks yet.
    """

    residuals: Array
    held: Array
    edges: Array


@dataclass(frozen=True)
class Simplex(Step):
    """For one normal b: go from vertex to vertex, as Barrodale and Roberts (1973) do in regression.

    Under noise, Σᵢ |xᵢᵀb| is least where D − 1 residuals are zero. Each step frees one of those
    along the steepest edge, and goes on to the sample at which the cost turns upward.
    """

    def init(self, problem: Any, point: Array, /) -> Iterate[Vertex]:
        if not (hasattr(problem, "form") and problem.form.by_normals and problem.form.codim == 1):
            raise TypeError(f"Simplex is a step for DPCP with one normal, got {problem!r}.")
        residuals, edges = problem.X @ point[:, 0], complement(point).T
        state = Vertex(residuals, np.full(len(edges), -1), edges)
        cost = problem.unit * float(np.abs(residuals).sum())
        return Iterate(point, cost, math.nan, state, finished=not len(edges))

    def update(self, problem: Any, current: Iterate[Vertex], k: int, /) -> Iterate[Vertex]:
        X, b, (residuals, held, edges) = problem.X, current.point[:, 0], current.state
        pulls = edges @ (np.sign(residuals) @ X)
        gains = np.abs(pulls) - (held >= 0)  # a freed residual costs its own size
        j = (gains / np.sqrt(np.einsum("ij,ij->i", edges, edges))).argmax()
        direction = edges[j] * -np.sign(pulls[j])
        rates = X @ direction
        if gains[j] <= 1e-9 or (i := _turning_sample(residuals, rates, gains[j])) is None:
            return replace(current, change=0.0, finished=True)

        length = -residuals[i] / rates[i]
        b = b + length * direction
        size = norm(b)
        b, residuals, held = b / size, (residuals + length * rates) / size, held.copy()
        held[j] = i
        residuals[held[held >= 0]] = 0
        # One step of Gauss–Jordan elimination, and a return to the tangent space.
        pivot = direction / rates[i]
        edges = edges - (edges @ X[i])[:, None] * pivot
        edges[j] = pivot
        edges -= (edges @ b)[:, None] * b
        cost = problem.unit * float(np.abs(residuals).sum())
        return Iterate(b[:, None], cost, length * norm(direction), Vertex(residuals, held, edges))


def _turning_sample(residuals: Array, rates: Array, descent: float) -> int | None:
    """The sample at whose zero Σᵢ |rᵢ + t·rateᵢ| stops falling, from the slope −`descent`."""
    nearness = np.divide(rates, residuals, out=np.zeros_like(rates), where=residuals != 0)  # −1/t
    count = 16
    while True:  # the turn is as a rule among the first few zeros, so not all are sorted
        count = min(count, len(rates))
        first = nearness.argpartition(count - 1)[:count]
        first = first[nearness[first].argsort()]
        turn = np.abs(rates[first]).cumsum().searchsorted(descent / 2)
        if turn < count or count == len(rates):
            return int(first[turn]) if turn < count and nearness[first[turn]] < 0 else None
        count *= 16
