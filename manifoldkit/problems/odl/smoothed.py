"""The cost with its kinks rounded off, for codes that are small but not zero."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._utils.arrays import Array
from ..._utils.linalg import norm
from ...objectives import Problem, Verdict
from ..samples import sum_over_blocks
from .codes import SparseCodes, energies

FLAT = 1e-4
"""A gradient below this share of its sampling error has vanished."""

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
        self.rough = rough and self.widths.min() > 1e-4
        self._last: tuple[Array, Expansion] | None = None
        self._curvature: tuple[Array, Array] | None = None

    def in_double_precision(self) -> "Smoothed":
        """The same problem, with what is known of its curvature."""
        precise = Smoothed(self.sharp, self.widths)
        precise._curvature = self._curvature
        return precise

    def cost_and_gradient(self, point: Array) -> tuple[float, Array]:
        return self.expand(point)[:2]

    def certify(self, point: Array) -> Verdict:
        slope = self.expand(point).slope
        reason = f"The gradient of the smoothed cost is {slope:.1g} of its sampling error."
        return Verdict(slope <= FLAT, reason, 1)

    def newton_step(self, point: Array, gradient: Array) -> Array:
        """A rough inverse of the Hessian, times `gradient`."""
        if not self._curvature:
            self.expand(point)
        assert self._curvature
        return self.sharp.newton_step(point, self._curvature[1], gradient)

    def expand(self, point: Array) -> Expansion:
        """One pass over the samples. The last answer is kept, as a step asks for it in parts."""
        if self._last and np.array_equal(point, self._last[0]):
            return self._last[1]
        sharp, widths, D = self.sharp, self.widths, len(self.widths)
        samples, unit = (sharp.single, 1.0) if self.rough else (sharp.Y, sharp.scale)
        B = (point / (unit * widths)).astype(samples.dtype)
        # The curvature takes half of a pass, and changes little over a short way.
        known = self._curvature and norm(point - self._curvature[0]) < 0.05 * math.sqrt(D)

        def terms(Y: Array) -> tuple[Any, ...]:
            R = Y @ B
            S = R.clip(-1, 1)
            first = (Y.T @ S).astype(float) / unit, np.einsum("ij,ij->j", S, S).astype(float)
            if known:
                return first
            n_inside = np.count_nonzero(S == R)
            R, S = R.astype(np.float32, copy=False), S.astype(np.float32, copy=False)
            weights = np.reciprocal(np.abs(R, out=S).clip(1, np.inf, out=S), out=S)
            return (
                *first,
                energies(R, (Y[:, D:] / unit).astype(R.dtype), weights),
                n_inside,
                weights.sum(),
            )

        pull, squares, *second = sum_over_blocks(samples, terms)
        sizes = np.einsum("ij,ij->j", point, pull)
        if not known:
            self._curvature = point.copy(), self._bend(sizes, *second)
        penalty, push = sharp.penalty(point)
        cost = float(sizes.sum() - squares @ widths / 2) + penalty / sharp.scale
        gradient = self.manifold.projection(point, pull + push / sharp.scale)
        slope = norm(gradient) / (math.sqrt(D * squares.sum() / 2) + 1)
        self._last = point.copy(), Expansion(cost, gradient, slope)
        return self._last[1]

    def _bend(self, sizes: Array, energy: Array, n_inside: int, weight: float) -> Array:
        """The curvature of reweighted least squares, scaled to about the true one on average.

        The true one is blind to the codes just outside the widths, and so invites wild steps.
        """
        D = len(sizes)
        curvature = energy / self.widths * max(n_inside / weight, 0.6)
        curvature[:D] *= self.widths[:, None] ** 2
        if self.sharp.orthogonal:  # a rotation also shrinks the codes that it turns away from
            curvature[:D] -= sizes
        return np.maximum(curvature, 0.3 * np.abs(sizes) + 1e-30)
