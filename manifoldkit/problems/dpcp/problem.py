"""The problem of dual principal component pursuit."""

import math
from typing import Any

import numpy as np

from ..._utils.arrays import Array, Seed
from ..._utils.inputs import as_matrix
from ..._utils.linalg import norm
from ...limits import require_memory
from ...manifolds import Grassmann
from ...objectives import Verdict
from ...steps import RSGM, Geometric, SpaceDilation
from ..exact_finish import ExactFinish
from ..samples import row_lengths, sum_over_blocks
from .representation import Representation, requested_dim
from .residuals import SubspaceProblem
from .steps import IRLS, PrimalDualNewton, Simplex


class DPCP(SubspaceProblem):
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
        self.form = Representation(
            width, width - 1 if asked is None else asked, by_normals=dim is None
        )
        if 0 in self.form.shape:
            raise ValueError(f"{'codim' if dim is None else 'dim'} must be at least 1, got 0.")
        if self.form.by_normals:
            require_memory(32 * width**2, f"The normals of a subspace in dimension {width}")
        # Steps square the samples, so those in extreme units are brought near 1, exactly.
        exponent = math.frexp(max(X.max(), -X.min()))[1]
        self.unit = math.ldexp(1.0, exponent - 1) if abs(exponent) > 100 else 1.0
        self.X = X if self.unit == 1 else X / self.unit
        super().__init__(Grassmann(*self.form.shape))

    def cost(self, point: Array) -> float:
        return self.unit * float(self.residuals(point).norms.sum())

    def cost_and_gradient(self, point: Array) -> tuple[float, Array]:
        def terms(X: Array) -> tuple[float, Array]:
            residuals = self.form.residuals(X, point)
            if self.form.by_normals and self.form.codim == 1:
                signs = np.sign(residuals)
                return float(np.vdot(signs, residuals)), X.T @ signs
            distances = row_lengths(residuals)
            residuals /= np.maximum(distances, 1e-300)[:, None]  # zero is a subgradient at zero
            if self.form.by_normals:
                return distances.sum(), X.T @ residuals
            return distances.sum(), -residuals.T @ (X @ point)

        cost, gradient = sum_over_blocks(self.X, terms)
        return self.unit * float(cost), self.unit * gradient

    def certify(self, point: Array) -> Verdict | None:
        """Either the subgradient at hand vanishes, as at a smooth minimum, or another one does."""
        if verdict := super().certify(point):
            return verdict
        cost, gradient = self.evaluate(point)
        if (size := norm(gradient / self.unit)) < 1e-6 * (cost := cost / self.unit):
            return Verdict(True, f"The gradient is {size / cost:.1g} of the cost.", 1)
        return None

    def default_step(self) -> ExactFinish:
        """RSGM that jumps to the exact answer as soon as the inliers can be told.

        Under noise, the minimum is a vertex for one normal, has a few kinks for two or three, and
        is as a rule smooth for more.
        """
        n_normals = self.form.codim if self.form.by_normals else math.inf
        first, last = RSGM(Geometric(0.25, 0.72)), SpaceDilation()
        if n_normals == 1:
            return ExactFinish((first, Simplex(), last), (18, 5 * self.form.width))
        return ExactFinish((first, PrimalDualNewton() if n_normals < 4 else IRLS(), last), (8, 100))

    def initial_point(self, rng: Seed = None) -> Array:
        """The spectral start: the least-squares subspace. It is not random."""
        return self.form.least_squares(self.X)
