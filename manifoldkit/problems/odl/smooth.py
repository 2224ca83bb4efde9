"""The dictionary of noisy data, whose codes are small but never zero."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array
from ..._utils.linalg import norm, polar
from ...objectives import Verdict
from ...steps import Iterate
from ..samples import sum_over_blocks
from .problem import ODL


class Local(NamedTuple):
    """The smoothed cost around B, as a function of the skew W in B·(I + W)."""

    cost: float
    slope: Array
    curvature: Array
    sampling_error: float
    """The size that the slope would have at the true dictionary, by chance alone."""


class SmoothedODL(ODL):
    """ODL with Huber's function for |r|: a parabola within `width` of zero.

    Under noise the kinks of the ℓ1 norm only chase that noise, and make the minimum slow to find.
    """

    def __init__(self, Y: Array, width: float) -> None:
        super().__init__(Y)
        self.width = width

    def cost_and_gradient(self, point: Array) -> tuple[float, Array]:
        local = self.around(point)
        return local.cost, point @ local.slope / 2

    def around(self, B: Array) -> Local:
        """The cost, and its first and rough second derivatives for each pair of atoms."""

        def terms(Y: Array) -> tuple[Array, Array, Array]:
            R = Y @ B
            S = np.clip(R, -self.width, self.width)
            return R.T @ S, np.einsum("ij,ij->j", S, S), np.count_nonzero(S == R, axis=0)

        moments, squares, n_inside = sum_over_blocks(self.Y, terms)
        energy, N = np.einsum("ij,ij->j", B, self.gram @ B), len(self.Y)
        one_way = np.outer(energy, (n_inside + 1) / N) / self.width
        return Local(
            cost=(np.trace(moments) - squares.sum() / 2) / self.width,
            slope=(moments - moments.T) / self.width,
            curvature=one_way + one_way.T + 1e-12 * one_way.max(),
            sampling_error=math.sqrt(squares.sum() * energy.sum() / N) / self.width,
        )


class Memory(NamedTuple):
    """The cost around the iterate, and recent moves with the changes of slope that they made."""

    local: Local
    pairs: tuple[tuple[Array, Array], ...]


@dataclass(frozen=True)
class QuasiNewton:
    """L-BFGS on rotations (Nocedal and Wright, algorithm 7.4), scaled by each pair's curvature.

    It is finished when the slope is `precision` times its sampling error.
    """

    precision: float = 1e-4
    memory: int = 10
    max_iter: int = 3000

    def init(self, problem: SmoothedODL, point: Array, /) -> Iterate[Memory]:
        local = problem.around(point)
        return Iterate(point, local.cost, math.nan, Memory(local, ()), finished=self._flat(local))

    def update(self, problem: SmoothedODL, current: Iterate[Memory], k: int, /) -> Iterate[Memory]:
        B, (before, pairs) = current.point, current.state
        move = _direction(before, pairs)
        move /= max(np.abs(move).max() / 0.5, 1.0)
        for n_evals in range(1, 40):  # noqa: B007
            point = polar(B + B @ move)
            local = problem.around(point)
            if local.cost <= before.cost:
                break
            move /= 2
        bend = local.slope - before.slope
        pairs = (*pairs, (move, bend))[-self.memory :] if np.vdot(move, bend) > 0 else ()
        state, finished = Memory(local, pairs), self._flat(local)
        return Iterate(point, local.cost, norm(move), state, n_evals=n_evals, finished=finished)

    def judge(self, problem: SmoothedODL, last: Iterate[Memory], /) -> Verdict:
        local = last.state.local
        reason = (
            "The codes have no exact zeros, so the cost was smoothed. Its gradient is "
            f"{norm(local.slope) / local.sampling_error:.1g} of its sampling error."
        )
        return Verdict(self._flat(local), reason)

    def _flat(self, local: Local) -> bool:
        return norm(local.slope) <= self.precision * local.sampling_error


def _direction(local: Local, pairs: tuple[tuple[Array, Array], ...]) -> Array:
    move, shares = -local.slope, []
    for s, y in reversed(pairs):
        shares.append(np.vdot(s, move) / np.vdot(s, y))
        move -= shares[-1] * y
    move /= local.curvature
    if pairs:
        s, y = pairs[-1]
        move *= np.vdot(s, y) / np.vdot(y, y / local.curvature)
    for (s, y), share in zip(pairs, reversed(shares)):
        move += (share - np.vdot(y, move) / np.vdot(s, y)) * s
    return move
