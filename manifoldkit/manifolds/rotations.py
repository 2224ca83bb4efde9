"""The special orthogonal group, and its powers."""

import math

import numpy as np
from scipy.linalg import expm, schur

from .._utils.arrays import Array
from .._utils.inputs import check_count
from .._utils.linalg import polar
from .geodesic import geodesic_distance
from .stiefel import Frames


class Rotations(Frames):
    """k rotations of Rⁿ, stored with shape (n, n) if k = 1 and (k, n, n) otherwise.

    A tangent vector at X is stored as the matrix XΩ, with Ω skew-symmetric.
    """

    def __init__(self, n: int, k: int = 1) -> None:
        self.n = n = check_count(n, "n")
        self.k = k = check_count(k, "k")
        name, shape = (f"{n}", (n, n)) if k == 1 else (f"{n}, k={k}", (k, n, n))
        super().__init__(f"Rotations({name})", k * n * (n - 1) // 2, shape)
        self.max_step = 0.5 * math.sqrt(k)

    def nearest(self, ambient: Array) -> Array:
        left, _, right = np.linalg.svd(ambient)
        left[..., -1] *= np.sign(np.linalg.det(left @ right))[..., None]
        return left @ right

    def retraction(self, point: Array, tangent_vector: Array) -> Array:
        moved = polar(point + tangent_vector)  # det(I + Ω) > 0, so this is a rotation,
        if self.norm(point, tangent_vector) > 1e8:  # until rounding drowns the I
            return self.nearest(moved)
        return moved

    def exp(self, point: Array, tangent_vector: Array) -> Array:
        """X·expm(Ω) for the tangent vector XΩ."""
        return point @ expm(point.mT @ tangent_vector)

    def log(self, point_a: Array, point_b: Array) -> Array:
        """The shortest tangent vector that `exp` takes to `point_b`; real at a half turn too."""
        turns = (point_a.mT @ point_b).reshape(-1, self.n, self.n)
        return point_a @ np.reshape([_skew_log(turn) for turn in turns], self.shape)

    def dist(self, x: Array, y: Array) -> float:
        """‖logm(XᵀY)‖, which is √2 times the angle in R³. It may be used in a cost."""
        return geodesic_distance(self._operand(x), self._operand(y), self)

    def _explain(self, array: Array, gap: float) -> str:
        if np.any(np.linalg.det(array) < 0):
            return "it has determinant −1. Negate a column, or use Stiefel(n, n) for all of O(n)."
        return super()._explain(array, gap)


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
