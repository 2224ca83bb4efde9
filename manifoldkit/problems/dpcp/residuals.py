"""The residuals of DPCP, as the exact finish needs them."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from ..._utils.arrays import Array
from ..exact_finish import Linearization, Residuals, SumOfNorms
from ..samples import row_lengths
from .representation import Representation


class SubspaceProblem(SumOfNorms):
    """What the steps know of DPCP: the samples `X` in multiples of `unit`, and the `form`."""

    X: Array
    unit: float
    form: Representation
    _last: "SubspaceResiduals | None" = None

    @cached_property
    def residual_scale(self) -> float:
        mean_square = np.vdot(self.X, self.X) / len(self.X)
        return math.sqrt(mean_square / (self.form.width if self.form.by_normals else self.form.dim))

    def residuals(self, point: Array) -> "SubspaceResiduals":
        """The last answer is kept: the finish, the cost and the check all ask for it."""
        if not ((last := self._last) and np.array_equal(point, last.frame)):
            last = self._last = SubspaceResiduals(self.X, point.copy(), self.form)
        return last


class SubspaceResiduals(Residuals):
    """The parts of the rows of `X` that are off a subspace."""

    def __init__(self, X: Array, frame: Array, form: Representation) -> None:
        self.X, self.frame, self.by_normals = X, frame, form.by_normals
        self.norms, self.n_free = form.distances(X, frame), form.dim

    def linearize(self, chosen: Array) -> Linearization:
        X, F = self.X.compress(chosen, axis=0), self.frame
        if self.by_normals:  # r = X·F
            gram, across = X.T @ X, np.eye(len(F)) - F @ F.T
            solve = _solver(across @ gram @ across + gram.trace() * F @ F.T)
            return Linearization(
                X @ F,
                lambda V: X @ V,
                lambda S: across @ (X.T @ S),
                lambda G, _: across @ solve(G),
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
        X, weights = self.X, 1 / np.where(chosen, np.inf, self.norms)
        # With a basis the cost is Σ √(‖x‖² − ‖Fᵀx‖²), so the two gradients differ only in sign.
        gradient = self._tangent((self.frame.T @ X.T * weights @ X).T)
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
