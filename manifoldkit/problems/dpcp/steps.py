"""Steps for DPCP that use its structure."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dgesv

from ..._utils.arrays import Array
from ..._utils.linalg import norm, polar
from ...steps import Iterate, Step
from .representation import complement
from .residuals import SubspaceProblem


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
        if not isinstance(problem, SubspaceProblem):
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
    """The residuals rᵢ = Bᵀxᵢ and their multipliers ‖sᵢ‖ ≤ 1, as columns; and the width μ.

    Moves are along `basis`. Only the Hessian of the `near` samples changes quickly, so `far`, that
    of the others, is kept until the moves have used up its `reach`, or stop shrinking.
    """

    residuals: Array
    multipliers: Array
    width: float
    basis: Array
    near: Array
    far: Array
    reach: float


@dataclass(frozen=True)
class PrimalDualNewton(Step):
    """For a few normals: Newton steps on Σᵢ √(‖rᵢ‖² + μ²), as μ shrinks with the steps.

    Under noise a few residuals are zero at the minimum, and IRLS creeps towards them. Here the
    slope of each term is a variable of its own (Chan, Golub and Mulet, 1999), which keeps the
    steps long beside a kink.
    """

    def init(self, problem: SubspaceProblem, point: Array, /) -> Iterate[Smoothing]:
        total = float(_lengths(R := point.T @ problem.X.T).sum())
        width = 0.03 * total / len(problem.X)
        state = Smoothing(R, R / _lengths(R, width or 1.0), width, point, point, point, 0.0)
        finished = not (width and problem.form.dim)
        return Iterate(point, problem.unit * total, math.nan, state, finished=finished)

    def update(
        self, problem: SubspaceProblem, current: Iterate[Smoothing], k: int, /
    ) -> Iterate[Smoothing]:
        B, (R, S, width, basis, near, far, reach) = current.point, current.state
        X, scale, sizes = problem.X, problem.residual_scale, _lengths(R, width)
        U = R / sizes
        if reach <= 0:
            basis, order = complement(B), sizes.argsort()
            near, rest = np.split(order, [min(6 * basis.shape[1] + len(X) // 50, len(X) - 1)])
            far = _hessian(X.take(rest, axis=0) @ basis, U[:, rest], S[:, rest], sizes[rest])
            reach = sizes[rest[0]] / scale
        hessian = far + _hessian(X.take(near, axis=0) @ basis, U[:, near], S[:, near], sizes[near])
        move = _newton_move(hessian, R @ U.T, U @ X @ basis) @ basis.T
        total = sizes.sum() * (1 + 1e-14)
        for halvings in range(20):
            moved = polar(B + move.T / 2**halvings)
            squares = np.einsum("ij,ij->j", after := moved.T @ X.T, after)
            if np.sqrt(squares + width**2).sum() <= total:
                break
        shift, length = move @ X.T if halvings else after - R, norm(move)
        S = U + (shift - S * np.einsum("ij,ij->j", U, shift)) / sizes
        narrower = min(width, max(0.3 * length**1.3 * scale, width / 1000, 1e-14 * scale))
        basis = basis - moved @ (moved.T @ basis)
        reach = 0.0 if halvings or length > current.change / 2 else reach - length
        state = Smoothing(after, S / np.maximum(_lengths(S), 1), narrower, basis, near, far, reach)
        change = length + width / scale  # a short step is not the end while μ is wide
        cost = problem.unit * float(np.sqrt(squares).sum())
        return Iterate(moved, cost, change, state, finished=change < 1e-11)


def _lengths(columns: Array, width: float = 0.0) -> Array:
    return np.sqrt(np.einsum("ij,ij->j", columns, columns) + width**2)


def _hessian(Z: Array, U: Array, S: Array, sizes: Array) -> Array:
    """In the subspace's coordinates Z. Term i has the slope uᵢ, the Hessian (I − sᵢuᵢᵀ)/sizeᵢ."""
    c, d = len(U), Z.shape[1]
    weights = (np.eye(c)[:, :, None] - S[:, None] * U) / sizes
    columns, hessian = np.ascontiguousarray(Z.T), np.empty((c, d, c, d))
    for a, b in np.ndindex(c, c):
        hessian[a, :, b] = (columns * weights[a, b]) @ Z
    return hessian.reshape(c * d, c * d)


def _newton_move(hessian: Array, bend: Array, gradient: Array) -> Array:
    """The manifold's curvature, `bend`, counts only if the move still descends with it."""
    c, d = gradient.shape
    for shift in bend, -1e-12 * np.abs(hessian).max() * np.eye(c):
        bent = hessian - (shift[:, None, :, None] * np.eye(d)[:, None]).reshape(c * d, c * d)
        if (move := dgesv(bent, -gradient.ravel())[2]) @ gradient.ravel() < 0:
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

    Under noise, Σᵢ |xᵢᵀb| is least where D − 1 residuals are zero. Each move frees one of those
    along the steepest edge, and goes on to the sample at which the cost turns upward.
    """

    def init(self, problem: Any, point: Array, /) -> Iterate[Vertex]:
        if not (
            isinstance(problem, SubspaceProblem)
            and problem.form.by_normals
            and problem.form.codim == 1
        ):
            raise TypeError(f"Simplex is a step for DPCP with one normal, got {problem!r}.")
        residuals, edges = problem.X @ point[:, 0], complement(point).T
        state = Vertex(residuals, np.full(len(edges), -1), edges)
        cost = problem.unit * float(np.abs(residuals).sum())
        return Iterate(point, cost, math.nan, state, finished=not len(edges))

    def update(self, problem: Any, current: Iterate[Vertex], k: int, /) -> Iterate[Vertex]:
        X, b, (residuals, held, edges) = problem.X, current.point[:, 0], current.state
        held, finished, passes = held.copy(), False, 0
        while (passes := passes + 1) < 10:  # an edge costs less than the bookkeeping of an iterate
            pulls = edges @ (np.sign(residuals) @ X)
            gains = np.abs(pulls) - (held >= 0)  # a freed residual costs its own size
            j = (gains / np.sqrt(np.einsum("ij,ij->i", edges, edges))).argmax()
            rates = X @ (direction := edges[j] if pulls[j] < 0 else -edges[j])
            if gains[j] <= 1e-9 or (i := _turning_sample(residuals, rates, gains[j])) is None:
                finished = True
                break
            length, held[j] = -residuals[i] / rates[i], i
            size = math.sqrt((b := b + length * direction) @ b)
            b, residuals = b / size, (residuals + length * rates) / size
            residuals[held[held >= 0]] = 0
            # One step of Gauss–Jordan elimination, and a return to the tangent space.
            pivot = direction / rates[i]
            edges = edges - (edges @ X[i])[:, None] * pivot
            edges[j] = pivot
            edges -= (edges @ b)[:, None] * b
        cost, change = problem.unit * float(np.abs(residuals).sum()), norm(b - current.point[:, 0])
        return Iterate(
            b[:, None], cost, change, Vertex(residuals, held, edges), {}, passes, finished
        )


def _turning_sample(residuals: Array, rates: Array, descent: float) -> int | None:
    """The sample at whose zero Σᵢ |rᵢ + t·rateᵢ| stops falling, from the slope −`descent`."""
    nearness = rates * residuals / (residuals * residuals + 1e-300)  # −1/t, or 0 if it is held
    for count in 16, 256, len(rates):  # the turn is as a rule among the first few zeros
        first = nearness.argpartition(min(count, len(rates)) - 1)[:count]
        first = first[nearness[first].argsort()]
        if (turn := np.abs(rates[first]).cumsum().searchsorted(descent / 2)) < len(first):
            return int(first[turn]) if nearness[first[turn]] < 0 else None
    return None
