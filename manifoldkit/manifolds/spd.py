"""Symmetric positive definite matrices, such as covariances."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg
from autograd.tracer import isbox

from .._utils.arrays import Array, Seed, flatten, unflatten
from .._utils.inputs import check_count
from .._utils.linalg import adjoint, norm, ratio, symmetric_part, with_eigenvalues
from .._utils.slices import inner
from .base import Manifold, entries, name_of, on_arrays
from .coordinates import Coordinates
from .fused import Differentiated, fused, sum_to_shape
from .stacks import Shape


class SPD(Manifold):
    """n × n symmetric positive definite matrices; Hermitian ones with `complex=True`.

    The metric is the affine-invariant one, ⟨A, B⟩ = tr(X⁻¹A·X⁻¹B), and `dist` is
    ‖logm(X⁻¹ᐟ²·Y·X⁻¹ᐟ²)‖. So no change of units or of basis, X → GXGᵀ, changes a length.

    Examples
    --------
    >>> SPD(2).dist(np.eye(2), [np.diag([100, 1]), np.diag([1e-26, 1e6])]).round(2)
    array([ 4.61, 61.44])
    """

    broadcasts = True

    def __init__(self, n: int, *, complex: bool = False) -> None:
        self.n = n = check_count(n, "n")
        self.dtype, dim = entries(complex), n * n if complex else n * (n + 1) // 2
        super().__init__(name_of("SPD", n, complex=complex), dim, (n, n))

    def coordinates(self, point: Array) -> "Whitening":
        return Whitening(self, point)

    @on_arrays
    def nearest(self, ambient: Array) -> Array:
        """The symmetric part. If that is not positive definite, its low eigenvalues are raised."""
        S = symmetric_part(ambient)
        if _is_positive_definite(S):
            return S
        values, vectors = np.linalg.eigh(S)
        floor = 1e-10 * abs(values).max(axis=-1, keepdims=True)
        return symmetric_part(with_eigenvalues(np.maximum(values, floor + (floor == 0)), vectors))

    def projection(self, point: Array, vector: Array) -> Array:
        return symmetric_part(np.asarray(vector, self.dtype))

    def euclidean_to_riemannian_hessian(
        self, point: Array, gradient: Array, hessian: Array, tangent_vector: Array
    ) -> Array:
        return symmetric_part((point @ hessian + tangent_vector @ symmetric_part(gradient)) @ point)

    @on_arrays
    def exp(self, point: Array, tangent_vector: Array) -> Array:
        """L·expm(L⁻¹VL⁻ᵀ)·Lᵀ, where X = LLᵀ."""
        frame = self.coordinates(point)
        white = frame.whiten(tangent_vector)
        if not np.isfinite(white).all():
            return np.full_like(white, np.nan)
        values, vectors = np.linalg.eigh(white)
        return symmetric_part(with_eigenvalues(np.exp(values), frame.L @ vectors))

    def retraction(self, point: Array, tangent_vector: Array) -> Array:
        """`exp`, kept positive definite against rounding; NaN beyond the range of floats."""
        with np.errstate(all="ignore"):
            moved = self.exp(point, tangent_vector)
            if _is_positive_definite(moved):
                return moved
            moved = moved * (1 + 1e-14 * self.n * np.eye(self.n))
            return moved if _is_positive_definite(moved) else moved * np.nan

    @on_arrays
    def log(self, point_a: Array, point_b: Array) -> Array:
        """L·logm(L⁻¹YL⁻ᵀ)·Lᵀ, where X = LLᵀ."""
        frame = self.coordinates(point_a)
        logs, vectors, _ = frame.log_spectrum(point_b)
        return symmetric_part(with_eigenvalues(logs, frame.L @ vectors))

    def transport(self, point_a: Array, point_b: Array, tangent_vector_a: Array) -> Array:
        """Parallel transport along the geodesic."""
        frame = self.coordinates(point_a)
        logs, vectors, _ = frame.log_spectrum(point_b)
        root = frame.L @ with_eigenvalues(np.exp(logs / 2), vectors)
        return symmetric_part(root @ frame.whiten(tangent_vector_a) @ adjoint(root))

    def random_point(self, rng: Seed = None, leading: Shape = ()) -> Array:
        """A random point whose eigenvalues are within a small factor of 1."""
        direction = symmetric_part(self._gaussian(rng, leading)) / math.sqrt(2 * self.n)
        return self.exp(np.eye(self.n), direction)

    def random_start(self, cost: Callable[[Array], float], rng: Seed = None) -> Array:
        """A random point. If `cost` measures a distance to some matrices, one around their mean.

        The whole run then follows a change of their units. The identity matrix has no such place.
        For any other cost, the point is scaled by tens for as long as the cost falls: on a long
        descent in size, one eigenvalue would get lost near zero.
        """
        point = self.random_point(rng)
        scout = point.copy().view(_Scout)
        scout.is_the_point = True
        try:
            cost(scout)
        except _DataFound as found:
            data = found.args[0].reshape(-1, self.n, self.n)
            if len(data) and _is_positive_definite(mean := symmetric_part(data.mean(axis=0))):
                L = self.coordinates(mean).L
                return symmetric_part(L @ point @ adjoint(L))
        value = cost(point)
        for factor in (10.0, 0.1):
            scaled, lowest = point, value
            for _ in range(40):
                margin = abs(lowest) / 2 if factor < 1 else 0.0  # toward zero, costs level off
                if not (lower := cost(factor * scaled)) < lowest - margin:
                    break
                scaled, lowest = factor * scaled, lower
            else:
                return point  # the cost has no scale of its own
            if scaled is not point:
                return scaled
        return point

    def check_point(self, point: Any, name: str = "point", leading: Shape = ()) -> Array:
        array = self._check_shape(point, name, leading)
        self._require_symmetry(array, name)
        _cholesky(array, name)
        return symmetric_part(array)

    def _operand(self, point: Any) -> Array:
        if isinstance(point, _Scout):
            self._require_shape(point, "The point", point.shape[:-2])
            return point
        array = super()._operand(point)
        if not isbox(array):
            self._require_symmetry(array, "The point")
        return array

    def _require_symmetry(self, array: Array, name: str) -> None:
        # Compare Xv with Xᴴv for an irregular v, with each channel in its own units.
        scales = np.sqrt(abs(np.einsum("...ii->...i", array)))
        v = np.cos(np.arange(self.n)) / (scales + (scales == 0))
        gaps = (array @ v[..., None])[..., 0] - (v[..., None, :] @ array)[..., 0, :].conj()
        if np.any(abs(gaps) > 1e-5 * scales):
            raise ValueError(f"{name} is not on {self}: it is not symmetric.")

    def _size(self, point: Array) -> float:
        return math.sqrt(point.size / self.n)  # ‖X‖ is √n in the metric at X

    def _arc(self, x: Array, y: Array) -> Array:
        for one, other in (x, y), (y, x):
            if isinstance(one, _Scout) and one.is_the_point and not isinstance(other, _Scout):
                raise _DataFound(other)
        # Only the first is factored, so let it be the single matrix.
        return self._white_log(y, x) if y.size < x.size else self._white_log(x, y)

    @fused
    def _white_log(self, x: Array, y: Array) -> Differentiated:
        """logm(M) for M = L⁻¹YL⁻ᵀ, where X = LLᵀ."""
        frame = self.coordinates(x)
        logs, U, wide = frame.log_spectrum(y)
        Uh = adjoint(U)
        log_M = (U * logs[..., None, :]) @ Uh

        def pullback(g: Array, which: Sequence[int]) -> list[Array]:
            # Away from its kink a distance pulls along logm(M), which saves a third of the work.
            if tuple(which) == (0,):
                across = ratio(inner(g, log_M, (-2, -1)), inner(logs, logs, -1)[..., None]) * log_M
                if norm(np.subtract(g, across, out=across)) <= 1e-14 * norm(g):
                    return [in_x(g)]
            # Daleckii and Krein: in M's eigenbasis, multiply by (log λᵢ − log λⱼ)/(λᵢ − λⱼ).
            # Written in t = log λᵢ − log λⱼ, that is smooth at repeated eigenvalues.
            G, t = symmetric_part(Uh @ g @ U), logs[..., :, None] - logs[..., None, :]
            return [in_y(G, t) if i else in_x(U @ (G * ratio(t, np.expm1(t))) @ Uh) for i in which]

        def in_x(N: Array) -> Array:
            # dM = −(AM + MAᵀ), where A is the lower half of the whitened dX.
            lower = np.tril(sum_to_shape(N, x.shape))
            return adjoint(frame.W) @ -symmetric_part(lower * (2 - np.eye(self.n))) @ frame.W

        def in_y(G: Array, t: Array) -> Array:
            V = adjoint(frame.W) @ U * np.exp(-logs / 2)[..., None, :]  # VᵀYV = I
            for index, accurate in wide.items():
                V[index] = accurate
            return V @ (G * ratio(t / 2, np.sinh(t / 2))) @ adjoint(V)

        return log_M, pullback


class _Scout(np.ndarray):
    """A point that is sent into a cost, to see what it is compared with."""

    is_the_point = False  # not so for the arrays that are computed from it


class _DataFound(Exception):
    """Ends a scout's call of the cost."""


class Whitening(Coordinates):
    """At X = LLᵀ, the coordinates of V are the entries of L⁻¹VL⁻ᵀ."""

    @cached_property
    def L(self) -> Array:
        """The Cholesky factor. Unlike a square root, it is as accurate in any units."""
        return _cholesky(self.point, "The point")

    @cached_property
    def W(self) -> Array:
        """L⁻¹. An upper triangle is inverted without row exchanges, which would mix the units."""
        return adjoint(np.linalg.inv(adjoint(self.L)))

    def whiten(self, matrix: Array) -> Array:
        """L⁻¹·matrix·L⁻ᵀ."""
        return self.W @ matrix @ adjoint(self.W)

    def of_tangent(self, tangent_vector: Array) -> Array:
        return flatten(self.whiten(tangent_vector))

    def of_gradient(self, gradient: Array) -> Array:
        return flatten(symmetric_part(adjoint(self.L) @ gradient @ self.L))

    def to_tangent(self, numbers: Array) -> Array:
        return symmetric_part(self.L @ unflatten(numbers, self.point) @ adjoint(self.L))

    def log_spectrum(self, other: Array) -> tuple[Array, Array, dict[Shape, Array]]:
        """The logarithms of the eigenvalues of the whitened `other`, and its eigenvectors.

        Last come the generalized eigenvectors of those matrices that needed `_wide_spectrum`.
        """
        M, n = self.whiten(other), self.manifold.n
        # Near X, whiten the difference: that keeps the digits of a small distance.
        near = abs(M.diagonal(0, -2, -1) - 1).max(axis=-1)[..., None, None] < 1e-2
        if near.any():
            near = inner(gap := M - np.eye(n), gap, (-2, -1)) < 1e-4
            M = np.where(near, self.whiten(other - self.point), M)
        values, vectors = np.linalg.eigh(M)
        with np.errstate(invalid="ignore", divide="ignore"):
            logs = np.log(values)
            np.log1p(values, out=logs, where=near[..., 0])
            resolved = logs[..., -1] - logs[..., 0] < math.log(1e6)
        wide = {}
        for index in map(tuple, np.argwhere(~resolved).tolist()):
            W, Y = (each[index] for each in np.broadcast_arrays(self.W, other))
            factor = _cholesky(Y, f"Matrix {list(index)} of the stack" if index else "The point")
            logs[index], vectors[index], wide[index] = _wide_spectrum(W, factor)
        return logs, vectors, wide


def _wide_spectrum(W: Array, factor: Array) -> tuple[Array, Array, Array]:
    """`log_spectrum` of (W·factor)(W·factor)ᵀ, where `eigh` would lose the small eigenvalues.

    A pivoted QR sorts the units into the rows of a triangle, whose SVD keeps every scale.
    """
    scales = np.linalg.norm(factor, axis=1)
    Q, R, order = scipy.linalg.qr(W * scales, pivoting=True, check_finite=False)
    graded = adjoint(R @ (factor / scales[:, None])[order])
    left, roots, right = scipy.linalg.svd(graded, lapack_driver="gesvd", check_finite=False)
    return 2 * np.log(roots), Q @ adjoint(right), np.linalg.solve(adjoint(factor), left)


def _is_positive_definite(matrix: Array) -> bool:
    try:
        return bool(np.isfinite(np.linalg.cholesky(matrix)).all())
    except np.linalg.LinAlgError:
        return False


def _cholesky(matrix: Array, name: str) -> Array:
    try:
        return np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        raise ValueError(
            f"{name} is not positive definite. A covariance is singular if it has too few samples "
            "or a channel that depends on the others: drop that, or add a little to the diagonal."
        ) from None
