"""The change of variables that space dilation accumulates."""

from dataclasses import dataclass

import numpy as np

from .._utils.arrays import Array

DENSE_LIMIT = 1500
"""Up to this many unknowns, every dilation is remembered."""

_PENDING = 16  # rank-one terms are added to the dense matrix in batches: one fast product
_REMEMBERED = 100


@dataclass(frozen=True)
class DilationMatrix:
    """M = D + Σ aⱼrⱼᵀ, with D = I at first.

    With many unknowns D stays I and the sum is forgotten when it is full, so memory is linear.
    """

    dense: Array | None
    left: Array
    right: Array
    count: int = 0

    @classmethod
    def identity(cls, n: int, dense: Array | None = None) -> "DilationMatrix":
        room = _PENDING if n <= DENSE_LIMIT else max(10, min(_REMEMBERED, 2**23 // n))
        return cls(dense, np.empty((room, n)), np.empty((room, n)))

    def times(self, vector: Array) -> Array:
        """M·vector."""
        base = vector if self.dense is None else self.dense @ vector
        return base + (self.right[: self.count] @ vector) @ self.left[: self.count]

    def transposed_times(self, vector: Array) -> Array:
        """Mᵀ·vector."""
        base = vector if self.dense is None else vector @ self.dense
        return base + (self.left[: self.count] @ vector) @ self.right[: self.count]

    def contracted(self, r: Array, factor: float) -> "DilationMatrix":
        """M·(I − (1 − factor)·rrᵀ), which scales the unit vector r by `factor`."""
        # The new term goes in a row that no earlier matrix reads, so they can share the arrays.
        self.left[self.count], self.right[self.count] = (factor - 1) * self.times(r), r
        if self.count + 1 < len(self.left):
            return DilationMatrix(self.dense, self.left, self.right, self.count + 1)
        n = len(r)
        if n > DENSE_LIMIT:
            return self.identity(n)
        return self.identity(
            n, (np.eye(n) if self.dense is None else self.dense) + self.left.T @ self.right
        )
