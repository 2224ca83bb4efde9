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
        turn = (slope - slope.T) / _curvature(problem, B, count)
        new_bounds = 3 * np.sqrt(np.diag(slope) / np.maximum(count, 1), dtype=float)
        new_bounds = np.maximum(new_bounds, new_bounds.mean() + 1e-15)
        stuck = norm(turn) > 0.9 * change and new_bounds.mean() > 0.9 * bounds.mean()
        state, metrics = Zeros(new_bounds, turn), {"zero_bound": new_bounds.max()}
        return Iterate(B, cost, change, state, metrics, finished=stuck)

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
        curvature = _curvature(problem, B, sum(np.einsum("ij->j", zero) for zero in free))
        typical, previous = len(problem.Y), math.inf
        for passes in range(1, 50):
            slope = sum(R.T @ S for R, S in zip(codes, signs))
            measure = norm(slope - slope.T) / typical
            if measure <= 1e-6 or measure > 0.9 * previous:
                break
            turn, previous = ((slope - slope.T) / curvature).astype(np.float32), measure
            for R, S, zero in zip(codes, signs, free):
                S -= zero * (R @ turn)
                np.clip(S, -1, 1, out=S)
        reason = f"With the zero codes free, a subgradient has {measure:.1g} of the usual size."
        return Verdict(measure <= 1e-6, reason, passes)


def _curvature(problem: ODL, B: Array, n_zeros: Array) -> Array:
    """For each pair of atoms, about how fast the squared zero codes grow as the pair turns.

    Turning atom j towards atom i adds the codes of i to the zeros of j. Where j is zero, the
    other atoms share the sample's unit length in proportion to their energies.
    """
    energy = np.einsum("ij,ij->j", B, problem.gram @ B)
    one_way = np.outer(energy, np.maximum(n_zeros, 1) / np.maximum(energy.sum() - energy, 1e-9))
    return one_way + one_way.T + 1e-9
