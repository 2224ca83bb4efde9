"""The shortest vector in a growing convex hull (Wolfe, 1976)."""

import numpy as np
from scipy.linalg import qr_delete, qr_insert
from scipy.linalg.lapack import dtrtrs

from .._utils.arrays import Array
from .._utils.linalg import norm

_MAX_NUMBERS = 2**23  # 64 MiB for the vectors that are kept


class Hull:
    """Keeps the few vectors gᵢ whose combination Σ wᵢgᵢ, with w ≥ 0 and Σ wᵢ = 1, is shortest.

    The shortest vector of their affine hull solves a least-squares problem in the columns
    (1, gᵢ). Their QR factors are updated, so adding a vector costs one pass over the others.
    """

    _Q: Array
    _R: Array
    _weights: Array

    def __init__(self, first: Array) -> None:
        self.shortest = first
        self._lengths = [norm(first)]
        self._scale = norm(first) or 1.0
        self._restart()

    @property
    def typical_length(self) -> float:
        """The median length of all the vectors added."""
        return sorted(self._lengths)[len(self._lengths) // 2]

    def add(self, vector: Array) -> bool:
        """Add a vector, and say whether `shortest` got shorter."""
        self._lengths.append(norm(vector))
        if self._Q.size > _MAX_NUMBERS and len(self._weights) > 20:
            self._restart()
        count = len(self._weights)
        try:
            Q, R = qr_insert(
                self._Q, self._R, self._column(vector), count, "col", check_finite=False
            )
        except np.linalg.LinAlgError:  # it is in the affine hull of the others already
            return False
        if R.shape[1] > len(R):
            return False
        weights = np.append(self._weights, 0.0)
        while True:
            target, singular = dtrtrs(R, Q[0])
            if singular:
                return False
            target /= target.sum()
            if target.min() > 0:
                break
            # Go toward the affine minimizer until a weight reaches zero, and drop that vector.
            falling = np.flatnonzero(target <= 0)
            shares = weights[falling] / (weights[falling] - target[falling] + 1e-300)
            leaving = falling[shares.argmin()]
            weights = np.delete(weights + shares.min() * (target - weights), leaving)
            Q, R = qr_delete(Q, R, leaving, 1, "col", overwrite_qr=True, check_finite=False)
            Q, R = Q[:, : len(weights)], R[: len(weights)]
        self._Q, self._R, self._weights = Q, R, target
        before, self.shortest = norm(self.shortest), self._scale * (Q @ (R @ target))[1:]
        return norm(self.shortest) < before

    def _column(self, vector: Array) -> Array:
        return np.append(1.0, vector / self._scale)

    def _restart(self) -> None:
        """Keep `shortest` alone, which is itself in the hull."""
        column = self._column(self.shortest)
        self._Q, self._R = column[:, None] / norm(column), np.array([[norm(column)]])
        self._weights = np.ones(1)
