"""Iteratively reweighted least squares for DPCP."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..._utils.arrays import Array
from ..._utils.linalg import norm
from ...steps.base import Iterate

if TYPE_CHECKING:
    from .problem import DPCP


class Reweighting(NamedTuple):
    """The samples' distances rᵢ from the subspace, and the floor ε under them."""

    distances: Array
    floor: float


@dataclass(frozen=True)
class IRLS:
    """Refit by least squares, with the weight 1/max(rᵢ, ε) on sample i (Lerman and Maunu, 2018).

    As r ≤ (r²/rᵢ + rᵢ)/2, each step minimizes an upper bound on the cost, so there is no step size.
    The floor ε follows the size of the steps. A fixed tiny one would let the first few samples
    that come near the subspace pin it down. A step costs O(N·D²), or O(N·D·d) with `DPCP(dim=d)`.
    """

    def init(self, problem: "DPCP", point: Array, /) -> Iterate[Reweighting]:
        if not hasattr(problem, "side"):
            raise TypeError(f"IRLS is a step for DPCP, got {problem!r}. Use mk.RSGM() or no step.")
        return self._arrive(problem, point, math.nan, math.inf)

    def update(
        self, problem: "DPCP", current: Iterate[Reweighting], k: int, /
    ) -> Iterate[Reweighting]:
        B, (distances, floor) = current.point, current.state
        weights = floor / np.maximum(distances, floor)
        moved = problem.side.least_squares(problem.X * np.sqrt(weights)[:, None], near=B)
        return self._arrive(problem, moved, norm(moved - B @ (B.T @ moved)), floor)

    def _arrive(
        self, problem: "DPCP", B: Array, change: float, floor: float
    ) -> Iterate[Reweighting]:
        distances = problem.side.distances(problem.X, B)
        total = float(distances.sum())
        share = 0.1 if math.isnan(change) else max(change, 1e-14)
        state = Reweighting(distances, min(floor, share * total / len(distances)))
        return Iterate(B, problem.unit * total, change, state, finished=state.floor == 0)
