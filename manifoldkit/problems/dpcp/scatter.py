"""The shape of the inliers' directions, found without knowing their dimension."""

import numpy as np
from scipy.special import expit

from ..._utils.arrays import Array

_FLAT = 1e-14


def inlier_scatter(Z: Array, share: float = 0.3) -> tuple[Array, Array, float]:
    """The eigenvalues, falling, and the eigenvectors of a robust scatter matrix Σ of unit rows.

    The third value is the expected number of inliers.

    This is EM for a mixture. Outliers are uniform on the sphere. Inliers, at first `share` of the
    rows, have the density det(Σ)^(−1/2)·(zᵀΣ⁻¹z)^(−D/2), whose estimate is Tyler's (1987).
    If they lie in a subspace, Σ flattens onto it, however unevenly they spread within it.
    """
    D = Z.shape[1]
    weights, previous = np.ones(len(Z)), np.zeros(D)
    for _ in range(40):
        weighted = Z * np.sqrt(weights)[:, None]
        energies, axes = np.linalg.eigh(weighted.T @ weighted)
        energies = np.maximum(energies / energies[-1], _FLAT)
        if np.abs(np.log(energies) - previous).max() < 0.005:
            break
        previous = np.log(energies)
        whitened = Z @ (axes / np.sqrt(energies))
        squares = np.einsum("ij,ij->i", whitened, whitened)
        odds = np.log(share / (1 - share)) - (previous.sum() + D * np.log(squares)) / 2
        membership = expit(np.maximum(odds, -200))
        share, weights = np.clip(membership.mean(), 0.01, 0.999), membership / squares
    return energies[::-1], axes[:, ::-1], share * len(Z)
