"""Random data with a planted subspace."""

from dataclasses import dataclass

import numpy as np

from ..._utils.arrays import Array, Seed
from ..._utils.inputs import as_array, check_count, check_positive
from ...limits import require_memory
from ...manifolds import Grassmann
from ..samples import unit_rows
from .representation import complement


@dataclass(frozen=True, eq=False)
class Instance:
    """Samples `X`, of which the `inliers` lie in the span of `basis`, orthogonal to `normals`."""

    X: Array
    normals: Array
    basis: Array
    inliers: Array

    def error(self, normals: Array) -> float:
        """The chordal distance of `normals` from the planted ones."""
        normals = as_array(normals, "normals").reshape(len(self.normals), -1)
        return float(Grassmann(*self.normals.shape).chordal_distance(normals, self.normals))


def random_instance(
    n_features: int = 30,
    codim: int = 1,
    n_inliers: int = 500,
    outlier_ratio: float = 0.7,
    *,
    noise: float = 0.0,
    condition: float = 1.0,
    rng: Seed = None,
) -> Instance:
    """The random spherical model: unit samples, uniform on a subspace or on the whole sphere.

    Parameters
    ----------
    n_features, codim
        The dimension D of the space, and the codimension c of the subspace.
    n_inliers
        The number N of samples on the subspace.
    outlier_ratio
        The share M/(N + M) of the samples that are outliers.
    noise
        The standard deviation of Gaussian noise on every entry of the inliers.
    condition
        The ratio of the inliers' largest spread to their smallest.
    rng
        A seed or a `Generator`.
    """
    D = check_count(n_features, "n_features", 2)
    d, N = D - check_count(codim, "codim", 1, D - 1), check_count(n_inliers, "n_inliers")
    if check_positive(outlier_ratio, "outlier_ratio", or_zero=True) >= 1:
        raise ValueError(f"outlier_ratio is a share and must be below 1, got {outlier_ratio}.")
    total = round(N / (1 - outlier_ratio))
    require_memory(24 * D * (total + D), f"An instance with {total} samples in dimension {D}")
    generator = np.random.default_rng(rng)
    # The outliers come first, so that a random start from the same seed is not the answer.
    X = unit_rows(generator.standard_normal((total, D)))
    inliers = generator.permutation(total) < N
    basis = Grassmann(D, d).random_point(generator)
    spreads = np.geomspace(1, 1 / check_positive(condition, "condition"), d)
    X[inliers] = unit_rows(generator.standard_normal((N, d)) * spreads) @ basis.T
    if check_positive(noise, "noise", or_zero=True):
        X[inliers] += noise * generator.standard_normal((N, D))
    return Instance(X, complement(basis), basis, inliers)
