"""The residuals of DPCP, as the exact finish needs them."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from ..._utils.arrays import Array
from ..exact_finish import Linearization, Residuals
from ..samples import row_lengths
from .representation import Representation


class SubspaceResiduals(Residuals):
    """The parts of the rows of `X` that are off a subspace."""

    def __init__(self, X: Array, frame: Array, form: Representation) -> None:
        self.X, self.frame, self.by_normals = X, frame, form.by_normals
        self.norms, self.n_free = form.distances(X, frame), form.dim

    def linearize(self, chosen: Array) -> Linearization:
        X, F = self.X.compress(chosen, axis=0), self.frame
        if self.by_normals:  # r = X·F
            gram = self._tangent(self._tangent(X.T @ X).T)
            solve = _solver(gram + gram.trace() * F @ F.T)
            return Linearization(
                X @ F,
                lambda V: X @ V,
                lambda S: self._tangent(X.T @ S),
                lambda G, _: self._tangent(solve(G)),
            )
        Z = X @ F  # r = X − Z·Fᵀ
        solve = _solver(Z.T @ Z)
        return Linearization(
            X - Z @ F.T,
            lambda V: -Z @ V.T,
            lambda S: self._tangent(S.T @ -Z),
            lambda G, _: solve(G.T).T,
        )

    def gradient_without(self, chosen: Array) -> Array:
        X, weights = self.X, 1 / np.where(chosen, np.inf, self.norms)[:, None]
        # With a basis the cost is Σ √(‖x‖² − ‖Fᵀx‖²), so the two gradients differ only in sign.
        gradient = self._tangent(X.T @ (X @ self.frame * weights))
        return gradient if self.by_normals else -gradient

    def norms_of(self, values: Array) -> Array:
        return row_lengths(values)[:, None]

    def _tangent(self, V: Array) -> Array:
        return V - self.frame @ (self.frame.T @ V)


def _solver(gram: Array) -> Callable[[Array], Array]:
    """G ↦ gram⁻¹·G. The ridge is above the rounding of `gram`, which may be singular."""
    gram.flat[:: len(gram) + 1] += 1e-13 * gram.trace() + 1e-100
    factor = dpotrf(gram)[0]
    return lambda G: dpotrs(factor, G)[0]
