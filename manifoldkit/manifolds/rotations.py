"""The special orthogonal group, and its powers."""

import math

import numpy as np
from scipy.linalg import expm, schur

from .._utils.arrays import Array
from .._utils.inputs import check_count
from .._utils.linalg import adjoint, norm, polar, ratio, symmetric_part, with_eigenvalues
from .base import on_arrays
from .fused import Differentiated, fused
from .geodesic import difference, stretched
from .stiefel import Frames

_NEAR_HALF_TURN = -0.999  # a cosine; beyond it, dividing by the sine loses digits


class Rotations(Frames):
    """k rotations of Rⁿ, stored with shape (n, n) if k = 1 and (k, n, n) otherwise.

    A tangent vector at X is stored as the matrix XΩ, with Ω skew-symmetric. `dist` is
    ‖logm(XᵀY)‖, which is √2 times the angle in R³.
    """

    def __init__(self, n: int, k: int = 1) -> None:
        self.n = n = check_count(n, "n")
        self.k = k = check_count(k, "k")
        name, shape = (f"{n}", (n, n)) if k == 1 else (f"{n}, k={k}", (k, n, n))
        super().__init__(f"Rotations({name})", k * n * (n - 1) // 2, shape)
        self.max_step = 0.5 * math.sqrt(k)
        self.blocks = k, n * n

    def nearest(self, ambient: Array) -> Array:
        left, _, right = np.linalg.svd(ambient)
        left[..., -1] *= np.sign(np.linalg.det(left @ right))[..., None]
        return left @ right

    def projection(self, point: Array, vector: Array) -> Array:
        if not self._is_many_small(point, vector):
            return super().projection(point, vector)
        X = _stack_last(point)
        A = _times(X.swapaxes(0, 1), _stack_last(vector))
        return _stack_first(_times(X, 0.5 * (A - A.swapaxes(0, 1))), point.shape)

    def retraction(self, point: Array, tangent_vector: Array) -> Array:
        """The polar factor of X(I + Ω), which is a rotation since det(I + Ω) > 0."""
        moved = point + tangent_vector
        if not norm(tangent_vector) < 1e8:  # rounding drowns the I
            return self.nearest(moved) if np.isfinite(moved).all() else moved * np.nan
        if not self._is_many_small(point, tangent_vector):
            return polar(moved)
        # Ω turns one plane, which gives a closed form. One round of `polar` mends the rounding.
        X, V = _stack_last(point), _stack_last(tangent_vector)
        Omega = _times(X.swapaxes(0, 1), V)
        secant = np.sqrt(1 + np.einsum("ijk,ijk->k", Omega, Omega) / 2)
        Y = X + (V + _times(V, Omega) / (1 + secant)) / secant
        defect = _times(Y.swapaxes(0, 1), Y) - np.eye(self.n)[..., None]
        if not norm(defect) < 1e-8:
            return polar(moved)
        return _stack_first(Y - _times(Y, 0.5 * defect), point.shape)

    @on_arrays
    def exp(self, point: Array, tangent_vector: Array) -> Array:
        """X·expm(Ω) for the tangent vector XΩ."""
        return point @ expm(adjoint(point) @ tangent_vector)

    @on_arrays
    def log(self, point_a: Array, point_b: Array) -> Array:
        """The shortest tangent vector that `exp` takes to `point_b`; real at a half turn too."""
        R = adjoint(point_a) @ point_b
        # In each plane that R turns by θ, its skew part is sin θ and its symmetric part cos θ.
        skew = 0.5 * (R - adjoint(R))
        if self.n <= 3:  # one plane
            cosines = (np.einsum("...ii->...", R)[..., None] - (self.n - 2)) / 2
            Omega = skew * _angle_over_sine(cosines)[..., None]
        else:
            cosines, planes = np.linalg.eigh(symmetric_part(R))
            Omega = skew @ with_eigenvalues(_angle_over_sine(cosines), planes)
        for index in map(tuple, np.argwhere(cosines[..., 0] < _NEAR_HALF_TURN)):
            Omega[index] = _skew_log(R[index])
        return point_a @ Omega

    @fused
    def _arc(self, x: Array, y: Array) -> Differentiated:
        return stretched(self, x, y, difference(x, y))

    def _is_many_small(self, point: Array, vector: Array) -> bool:
        """Whether products are faster entry by entry, across the stack, than matrix by matrix."""
        return self.n <= 3 and point.size > 100 * self.n**2 and point.shape == np.shape(vector)

    def _explain(self, array: Array, gap: float) -> str:
        if np.any(np.linalg.det(array) < 0):
            return "it has determinant −1. Negate a column, or use Stiefel(n, n) for all of O(n)."
        return super()._explain(array, gap)


def _stack_last(stack: Array) -> Array:
    return stack.reshape(-1, *stack.shape[-2:]).transpose(1, 2, 0).copy()


def _stack_first(entries: Array, shape: tuple[int, ...]) -> Array:
    return entries.transpose(2, 0, 1).copy().reshape(shape)


def _times(A: Array, B: Array) -> Array:
    return np.einsum("ijk,jlk->ilk", A, B)


def _angle_over_sine(cosines: Array) -> Array:
    angles = np.arccos(cosines.clip(_NEAR_HALF_TURN, 1))
    return ratio(angles, np.sin(angles))


def _skew_log(rotation: Array) -> Array:
    """In its real Schur basis a rotation is a list of plane rotations and of signs."""
    blocks, basis = schur(rotation)
    planes = np.flatnonzero(np.diag(blocks, -1)).tolist()
    angles = np.zeros_like(blocks)
    for i in planes:
        angles[i + 1, i] = math.atan2((blocks[i + 1, i] - blocks[i, i + 1]) / 2, blocks[i, i])
    flips = [i for i in range(len(blocks)) if blocks[i, i] < 0 and not {i, i - 1} & set(planes)]
    for i, j in zip(flips[::2], flips[1::2]):  # two signs of −1 make a half turn
        angles[j, i] = math.pi
    return basis @ (angles - angles.T) @ basis.T
