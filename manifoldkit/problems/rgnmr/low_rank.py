"""A low-rank matrix, kept as its thin singular value decomposition."""

from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array


class LowRank(NamedTuple):
    """left · diag(values) · rightᵀ, with orthonormal `left` and `right` and falling `values`."""

    left: Array
    values: Array
    right: Array

    @classmethod
    def of(cls, U: Array, V: Array) -> "LowRank":
        """The decomposition of U·Vᵀ, from two thin QRs and a small SVD."""
        (left, R), (right, S) = np.linalg.qr(U), np.linalg.qr(V)
        u, values, vt = np.linalg.svd(R @ S.T, full_matrices=False)
        return cls(left @ u, values, right @ vt.T)

    @property
    def rank(self) -> int:
        return len(self.values)

    @property
    def factors(self) -> tuple[Array, Array]:
        return self.left * self.values, self.right

    def truncated(self, rank: int) -> "LowRank":
        """The nearest matrix of at most this rank: the poster's P_r."""
        return LowRank(self.left[:, :rank], self.values[:rank], self.right[:, :rank])

    def above(self, floor: float) -> "LowRank":
        """Without the components of singular value `floor` or less. The first always stays."""
        return self.truncated(max(1, int(np.sum(self.values > floor))))
