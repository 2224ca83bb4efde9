"""The problem of dual principal component pursuit."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ..._utils.arrays import Array, Seed
from ..._utils.inputs import as_matrix
from ...limits import require_memory
from ...manifolds import Grassmann
from ...objectives.problem import Problem
from ..samples import row_lengths, sum_over_blocks
from .pursuit import Pursuit
from .sides import Side, requested_dim


class DPCP(Problem):
    """Minimize Σᵢ ‖Bᵀxᵢ‖ over the Grassmannian (Tsakiris and Vidal, 2018).

    That is the sum of the distances of the samples from the subspace with normals B. If enough
    samples lie on one subspace and all have about unit length, its normals are the minimizer.

    Parameters
    ----------
    X
        The samples, one a row. They are used as they are; `fit_subspace` prepares real data.
    codim
        The number c of normals; by default one. Points are D × c.
    dim
        Give this instead to solve for a D × dim basis U, with the same cost Σᵢ ‖xᵢ − UUᵀxᵢ‖.
        That is far quicker for a small subspace of a large space.
    """

    trusted = True

    def __init__(self, X: Any, codim: int | None = None, *, dim: int | None = None) -> None:
        X = as_matrix(X)
        width = X.shape[1]
        asked = requested_dim(width, codim, dim)
        self.side = Side(width, width - 1 if asked is None else asked, by_normals=dim is None)
        if 0 in self.side.shape:
            raise ValueError(f"{'codim' if dim is None else 'dim'} must be at least 1, got 0.")
        if self.side.by_normals:
            require_memory(32 * width**2, f"The normals of a subspace in dimension {width}")
        # Steps square the samples, so those in extreme units are brought near 1, exactly.
        exponent = math.frexp(max(X.max(), -X.min()))[1]
        self.unit = math.ldexp(1.0, exponent - 1) if abs(exponent) > 100 else 1.0
        self.X = X if self.unit == 1 else X / self.unit
        super().__init__(Grassmann(*self.side.shape))

    def cost_and_gradient(self, point: Array) -> tuple[float, Array]:
        def terms(X: Array) -> tuple[float, Array]:
            residuals = self.side.residuals(X, point)
            if self.side.by_normals and self.side.codim == 1:
                signs = np.sign(residuals)
                return float(np.vdot(signs, residuals)), X.T @ signs
            distances = row_lengths(residuals)
            residuals /= np.maximum(distances, 1e-300)[:, None]  # zero is a subgradient at zero
            if self.side.by_normals:
                return distances.sum(), X.T @ residuals
            return distances.sum(), -residuals.T @ (X @ point)

        cost, gradient = sum_over_blocks(self.X, terms)
        return self.unit * float(cost), self.unit * gradient

    @cached_property
    def mean_length(self) -> float:
        """The root mean square length of the rows of `X`."""
        return math.sqrt(np.vdot(self.X, self.X) / len(self.X))

    def default_step(self) -> Pursuit:
        """RSGM that jumps to the exact answer as soon as the inliers can be told."""
        return Pursuit.for_codim(self.side.codim)

    def initial_point(self, rng: Seed = None) -> Array:
        """The spectral start: the least-squares subspace. It is not random."""
        return self.side.least_squares(self.X)
