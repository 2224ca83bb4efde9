"""Make the small codes exactly zero, and prove that the result is stationary."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...linalg import norm, polar
from ...step import Iterate, Verdict
from ..samples import blocks, sum_over_blocks
from .problem import ODL

ZERO = 1e-6
"""Codes of unit samples below this are zero: it covers data stored in single precision."""


class Zeros(NamedTuple):
    """For each atom, the bound on codes that count as zero; and the rotation that shrinks them."""

    bounds: Array
    turn: Array


@dataclass(frozen=True)
class ZeroFit:
    """Newton steps on the sum of the squares of the codes that are nearly zero.

    Near a solution the zero codes stand apart from the rest, and least squares on them gains
    most of a digit in each pass. The bound that picks them follows their size. The step is
    finished when that stops falling, as it does on noisy data. Samples must have unit length.
    """

    rough: ODL
    """The same problem in single precision, for the products that need no more."""
    bound: float
    """How large the zero codes may be at the start."""
    max_iter: int = 100

    def init(self, problem: ODL, point: Array, /) -> Iterate[Zeros]:
        return self._arrive(problem, point, np.full(len(point), self.bound), math.nan)

    def update(self, problem: ODL, current: Iterate[Zeros], k: int, /) -> Iterate[Zeros]:
        B, (bounds, turn) = current.point, current.state
        return self._arrive(problem, polar(B - B @ turn), bounds, norm(turn))

    def _arrive(self, problem: ODL, B: Array, bounds: Array, change: float) -> Iterate[Zeros]:
        samples = self.rough.Y if bounds.min() > ZERO else problem.Y
        rounded, limits = B.astype(samples.dtype), bounds.astype(np.float32)

        def terms(Y: Array) -> tuple[float, Array, Array]:
            R = (Y @ rounded).astype(np.float32, copy=False)  # tiny codes keep their digits
            small = np.abs(R)
            cost = float(small.sum())
            np.less(small, limits, out=small, casting="unsafe")
            count = np.einsum("ij->j", small)
            small *= R
            return cost, count, R.T @ small

        cost, count, slope = sum_over_blocks(samples, terms)
        turn = _Newton(problem, B, count).turn(slope)
        margin = 6 if norm(turn) > 0.5 * change else 3  # slow progress: zeros are being missed
        new_bounds = margin * np.sqrt(np.diag(slope) / np.maximum(count, 1), dtype=float)
        rounding = 4 * np.finfo(samples.dtype).eps
        new_bounds = np.maximum(new_bounds, new_bounds.mean() + float(rounding))
        if samples is not problem.Y and new_bounds.min() <= ZERO:
            return self._arrive(problem, B, new_bounds, change)  # that pass saw only rounding
        stuck = norm(turn) > 0.9 * change and new_bounds.mean() > 0.9 * bounds.mean()
        state, metrics = Zeros(new_bounds, turn), {"zero_bound": new_bounds.max()}
        return Iterate(B, cost, change, state, metrics, finished=stuck or norm(turn) < 1e-10)

    def judge(self, problem: ODL, last: Iterate[Zeros], /) -> Verdict:
        """Look for a subgradient that vanishes.

        The subgradients of ‖R‖₁ are skew(RᵀS), where S = sign(R) except that it may be anything
        in [−1, 1] where R is zero. Projected gradient steps on those entries find the best S.
        """
        B, bound = last.point, 3 * last.state.bounds.max()
        if bound > ZERO:
            return Verdict(False, f"The small codes stay near {bound:.1g}, not zero.")
        codes = [(Y @ B).astype(np.float32) for Y in blocks(problem.Y)]
        free = [(np.abs(R) < max(bound, 1e-9)).astype(np.float32) for R in codes]
        signs = [np.sign(R) * (1 - zero) for R, zero in zip(codes, free)]
        newton = _Newton(problem, B, sum(np.einsum("ij->j", zero) for zero in free))
        typical, previous = len(problem.Y), math.inf
        for passes in range(1, 50):
            slope = sum(R.T @ S for R, S in zip(codes, signs))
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
    to have the second moments of all, scaled up to unit length without atom j.
    """

    def __init__(self, problem: ODL, B: Array, n_zeros: Array) -> None:
        self._moments = B.T @ problem.gram @ B
        energy = np.diag(self._moments)
        self._shares = np.maximum(n_zeros, 1) / np.maximum(energy.sum() - energy, 1e-9)
        one_way = np.outer(energy, self._shares)
        self._diagonal = one_way + one_way.T + 1e-9

    def turn(self, slope: Array) -> Array:
        """Two Jacobi iterations, which are enough as the codes are nearly uncorrelated."""
        first = (slope - slope.T) / self._diagonal
        rest = slope - self._moments @ first * self._shares
        return first + (rest - rest.T) / self._diagonal
