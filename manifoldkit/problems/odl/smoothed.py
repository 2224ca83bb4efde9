"""The cost with its kinks rounded off, for codes that are small but not zero."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._utils.arrays import Array
from ..._utils.linalg import norm
from ...objectives import Problem, Verdict
from ..robust import huber_weights
from ..samples import sum_over_blocks
from .codes import SparseCodes, energies

FLAT = 0.05
"""A gradient below this share of its sampling error has vanished: more steps would fit noise."""

NARROWEST = 1e-9
"""Within narrower widths the gradient would be mostly rounding."""


class Expansion(NamedTuple):
    """The smoothed cost around a point.

    `slope` is the gradient's size over its sampling error: the size that it would have at the
    true dictionary, by chance alone.
    """

    cost: float
    gradient: Array
    slope: float


class Smoothed(Problem):
    """A dictionary problem with Huber's function for |r|: a parabola within a width of zero.

    Under noise the kinks of the ℓ1 norm only chase that noise, and make the minimum slow to find.
    There is a width for each atom. Widths and cost are in units of `sharp.scale`.
    `rough` allows single precision, where the widths are far above its rounding.
    """

    trusted = True
    search_components = False

    def __init__(self, sharp: SparseCodes, widths: Array, rough: bool = False) -> None:
        super().__init__(sharp.manifold, preconditioner=self.newton_step)
        self.sharp, self.widths = sharp, np.maximum(widths, NARROWEST)
        rough = rough and self.widths.min() > 1e-4
        self._samples, self._unit = (sharp.single, 1.0) if rough else (sharp.Y, sharp.scale)
        self._last: tuple[Array, Expansion] | None = None
        self._bent: tuple[Array, Array] | None = None

    def cost_and_gradient(self, point: Array) -> tuple[float, Array]:
        return self.expand(point)[:2]

    def certify(self, point: Array) -> Verdict:
        slope = self.expand(point).slope
        reason = f"The gradient of the smoothed cost is {slope:.1g} of its sampling error."
        return Verdict(slope <= FLAT, reason, 1)

    def newton_step(self, point: Array, gradient: Array) -> Array:
        """A rough inverse of the Hessian, times `gradient`. It changes little over a short way."""
        if not (self._bent and norm(point - self._bent[0]) < 0.1 * math.sqrt(len(point))):
            self._bent = point.copy(), self._curvature(point)
        return self.sharp.newton_step(point, self._bent[1], gradient)

    def expand(self, point: Array) -> Expansion:
        """One pass over the samples. The last answer is kept, as a step asks for it in parts."""
        if self._last and np.array_equal(point, self._last[0]):
            return self._last[1]

        def terms(Y: Array) -> tuple[Array, Array]:
            S = (R := self._codes(Y, point)).clip(-1, 1, out=R)
            return (Y.T @ S).astype(float) / self._unit, np.einsum("ij,ij->j", S, S).astype(float)

        pull, squares = sum_over_blocks(self._samples, terms)
        (penalty, push), scale = self.sharp.penalty(point), self.sharp.scale
        cost = float(np.vdot(point, pull) - squares @ self.widths / 2) + penalty / scale
        gradient = self.manifold.projection(point, pull + push / scale)
        slope = norm(gradient) / (math.sqrt(len(squares) * squares.sum() / 2) + 1)
        self._last = point.copy(), Expansion(cost, gradient, slope)
        return self._last[1]

    def _codes(self, Y: Array, point: Array) -> Array:
        """In units of the widths."""
        return Y @ (point / (self._unit * self.widths)).astype(Y.dtype)

    def _curvature(self, point: Array) -> Array:
        """That of reweighted least squares, scaled to about the true one on average.

        The true one is blind to the codes just outside the widths, and so invites wild steps.
        """

        def terms(Y: Array) -> tuple[Any, ...]:
            R = np.abs(R := self._codes(Y, point), out=R)
            weights = huber_weights(R, 1.0)
            return np.count_nonzero(R <= 1), weights.sum(), energies(R, Y, weights)

        n_inside, weight, curvature = sum_over_blocks(self._samples, terms)
        D, sizes = len(self.widths), curvature.diagonal() * self.widths
        curvature *= max(n_inside / weight, 0.6) / self.widths
        curvature[:D] *= self.widths[:, None] ** 2
        curvature[D:] /= self._unit**2
        if self.sharp.orthogonal:  # a rotation also shrinks the codes that it turns away from
            curvature[:D] -= sizes
        return np.maximum(curvature, 0.3 * sizes + 1e-30)
