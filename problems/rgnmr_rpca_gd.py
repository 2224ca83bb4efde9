"""RPCA-GD (Yi, Park, Chen and Caramanis, 2016): the earlier method that RGNMR is compared with.

It is gradient descent on balanced factors. Before each step it sets aside the residuals that are
among the largest both in their row and in their column.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds


class LineQuantiles:
    """Finds the entries that are in the top `share` of their row, or of their column."""

    def __init__(self, lines: np.ndarray, share: float) -> None:
        counts, order = np.bincount(lines), np.argsort(lines, kind="stable")
        self.lines, self.slots = lines, np.empty_like(order)
        self.slots[order] = np.arange(len(lines)) - np.repeat(np.cumsum(counts) - counts, counts)
        self.shape = len(counts), counts.max() + 1
        self.first_kept = -1 - np.ceil(share * counts).astype(int)

    def largest(self, sizes: np.ndarray) -> np.ndarray:
        table = np.zeros(self.shape, sizes.dtype)
        table[self.lines, self.slots] = sizes
        table.sort(axis=1)
        return sizes > table[np.arange(len(table)), self.first_kept][self.lines]


def rpca_gd(
    observed, rank: int, share: float, incoherence: float, max_iter: int = 600
) -> tuple[np.ndarray, np.ndarray]:
    """Factors (U, V) from sparse entries, given the largest corrupted `share` of a line."""
    matrix = csr_array(observed)
    (rows, cols), values = matrix.tocoo().coords, matrix.data.copy()
    rate = len(values) / np.prod(matrix.shape)
    by_row, by_col = LineQuantiles(rows, share), LineQuantiles(cols, share)

    def without_outliers(residual: np.ndarray) -> csr_array:
        sizes = np.abs(residual).astype(np.float32)
        matrix.data = np.where(by_row.largest(sizes) & by_col.largest(sizes), 0, residual) / rate
        return matrix

    def incoherent(factor: np.ndarray) -> np.ndarray:
        limit = np.sqrt(2 * incoherence * rank / len(factor) * singular.max())
        return factor * (limit / np.maximum(np.linalg.norm(factor, axis=1, keepdims=True), limit))

    left, singular, right = svds(without_outliers(values), rank, random_state=0)
    U, V = incoherent(left * np.sqrt(singular)), incoherent(right.T * np.sqrt(singular))
    step = 0.5 / singular.max()
    for _ in range(max_iter):
        slope = without_outliers(np.einsum("er,er->e", U.take(rows, 0), V.take(cols, 0)) - values)
        imbalance = (U.T @ U - V.T @ V) / 16
        move_U, move_V = slope @ V + U @ imbalance, slope.T @ U - V @ imbalance
        U, V = incoherent(U - step * move_U), incoherent(V - step * move_V)
        if step * np.linalg.norm(move_U) < 1e-9 * np.linalg.norm(U):
            break
    return U, V
