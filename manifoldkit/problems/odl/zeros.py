"""Make the small codes exactly zero, and prove that the result is stationary."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._utils.arrays import Array
from ..._utils.linalg import norm, polar
from ...objectives import Verdict
from ...steps import Iterate
from ..samples import blocks, sum_over_blocks
from .problem import ODL

ZERO = 1e-6
"""Codes of unit samples below this are zero: it covers data stored in single precision."""


class Zeros(NamedTuple):
    """For each atom the size of its nearly zero codes, and the rotation that shrinks them."""

    sizes: Array
    turn: Array


@dataclass(frozen=True)
class ZeroFit:
    """Newton steps on the sum of the squares of the codes that are nearly zero.

    Near a solution the zero codes stand apart from the rest, and least squares on them gains about
    a digit in each pass. The bound that picks them follows their size. The step is finished when
    that stops falling, as it does on noisy data. Samples must have unit length.

    Parameters
    ----------
    rough
        The same problem in single precision, for the passes that need no more.
    bound
        How large the zero codes may be at the start.
    careful
        Whether to measure the curvature in a further product, instead of taking it from a model.
    """

    rough: ODL
    bound: float
    careful: bool = False
    max_iter: int = 200

    def init(self, problem: ODL, point: Array, /) -> Iterate[Zeros]:
        cost, zeros = self._look(problem, point, np.full(len(point), self.bound))
        return Iterate(point, cost, math.nan, zeros)

    def update(self, problem: ODL, current: Iterate[Zeros], k: int, /) -> Iterate[Zeros]:
        B, (sizes, turn) = current.point, current.state
        B, change = polar(B - B @ turn), norm(turn)
        margin = 6 if change > 0.5 * current.change else 3  # slow progress: zeros are being missed
        cost, zeros = self._look(problem, B, margin * sizes)
        left = norm(zeros.turn)
        stuck = left > 0.95 * change and zeros.sizes.mean() > 0.95 * sizes.mean()
        metrics = {"zero_size": zeros.sizes.max()}
        return Iterate(B, cost, change, zeros, metrics, finished=stuck or left < 1e-10)

    def _look(self, problem: ODL, B: Array, bounds: Array) -> tuple[float, Zeros]:
        samples = self.rough.Y if bounds.min() > 3 * ZERO else problem.Y
        rounded, limits = B.astype(samples.dtype), bounds.astype(np.float32)

        def terms(Y: Array) -> tuple[float, Array, Array, Array | float]:
            R = (Y @ rounded).astype(np.float32, copy=False)  # tiny codes keep their digits
            small = np.abs(R)
            cost = float(small.sum())
            np.less(small, limits, out=small, casting="unsafe")
            count, measured = np.einsum("ij->j", small), self._curvature(R, small)
            small *= R
            return cost, count, R.T @ small, measured

        cost, count, slope, measured = sum_over_blocks(samples, terms)
        sizes = np.sqrt(np.diag(slope) / np.maximum(count, 1), dtype=float)
        sizes = np.maximum(sizes, sizes.mean() + float(np.finfo(samples.dtype).eps))
        if samples is not problem.Y and sizes.min() < ZERO / 4:  # that pass saw only rounding
            return self._look(problem, B, 3 * sizes)
        return cost, Zeros(sizes, _Newton(problem, B, count, measured).turn(slope))

    def _curvature(self, R: Array, is_zero: Array) -> Array | float:
        return (R * R).T @ is_zero if self.careful else 0.0

    def judge(self, problem: ODL, last: Iterate[Zeros], /) -> Verdict:
        """Look for a subgradient that vanishes.

        The subgradients of ‖R‖₁ are skew(RᵀS), where S = sign(R) except that it may be anything
        in [−1, 1] where R is zero. Projected gradient steps on those entries find the best S.
        """
        B, bound = last.point, 8 * last.state.sizes.max()
        if bound > ZERO:
            return Verdict(False, f"The small codes stay near {bound:.1g}, not zero.")
        codes = [(Y @ B).astype(np.float32) for Y in blocks(problem.Y)]
        free = [(np.abs(R) < max(bound, 1e-9)).astype(np.float32) for R in codes]
        signs = [np.sign(R) * (1 - zero) for R, zero in zip(codes, free)]
        count = sum(np.einsum("ij->j", zero) for zero in free)
        newton = _Newton(problem, B, count, sum(map(self._curvature, codes, free)))
        typical, previous = len(problem.Y), math.inf  # each unit sample adds about 1
        for passes in range(1, 50):  # noqa: B007
            slope = np.sum([R.T @ S for R, S in zip(codes, signs)], axis=0)
            measure = norm(slope - slope.T) / typical
            if measure <= 1e-6 or measure > 0.9 * previous:
                break
            turn, previous = newton.turn(slope).astype(np.float32), measure
            for R, S, zero in zip(codes, signs, free):
                S -= zero * (R @ turn)
                np.clip(S, -1, 1, out=S)
        reason = f"With the zero codes free, a subgradient has {measure:.1g} of the usual size."
        return Verdict(measure <= 1e-6, reason, passes)


class _Newton:
    """Finds the rotation that cancels a slope, from a model of how the zero codes respond.

    Turning atom j towards atom i adds the codes of i to the zeros of j. Those samples are taken
    to have the second moments of all, scaled up to unit length without atom j, unless
    their energies were `measured`.
    """

    def __init__(self, problem: ODL, B: Array, n_zeros: Any, measured: Any) -> None:
        self._moments = B.T @ problem.gram @ B
        energy = np.diag(self._moments)
        self._shares = np.maximum(n_zeros, 1) / np.maximum(energy.sum() - energy, 1e-9)
        self._is_measured = np.ndim(measured) > 0
        one_way = measured if self._is_measured else np.outer(energy, self._shares)
        self._diagonal = one_way + one_way.T + 1e-9

    def turn(self, slope: Array) -> Array:
        """Two Jacobi iterations, which are enough as the codes are nearly uncorrelated."""
        first = (slope - slope.T) / self._diagonal
        if self._is_measured:
            return first
        rest = slope - self._moments @ first * self._shares
        return first + (rest - rest.T) / self._diagonal
