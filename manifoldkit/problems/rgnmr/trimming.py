"""The poster's iteration: fit outside a set of suspects, and choose that set anew."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._utils.arrays import Array
from ..._utils.linalg import norm
from .estimate import EXACT, MATCH, SETTLED, Estimate
from .linearized import solve_linearized
from .low_rank import LowRank
from .observations import Observations
from .weights import standardize, trim


@dataclass(frozen=True, eq=False)
class Trimmed:
    """The state of `RGNMR`."""

    data: Observations
    U: Array  # the working factors; they can cycle while the estimate is exact
    V: Array
    linearized: LowRank  # the estimate L, of rank up to 2r
    residual: Array  # X − L
    suspects: Array  # Λ
    churn: int = 0  # entries that have just entered Λ
    gain: float = math.inf  # the last move, squared, in standard errors

    @classmethod
    def start(cls, data: Observations, model: LowRank, count: int) -> "Trimmed":
        # Equal singular values are what makes the method indifferent to the condition number.
        root = math.sqrt(model.values[0] or 1.0)
        residual = data.residual(*model.factors)
        suspects = trim(data.pattern, residual, count, model.rank)
        return cls(data, root * model.left, root * model.right, model, residual, suspects)

    @cached_property
    def misfit(self) -> float:
        """The root mean square residual outside Λ."""
        trusted = self.residual[~self.suspects]
        return norm(trusted) / math.sqrt(len(trusted))

    @cached_property
    def estimate(self) -> Estimate:
        """P_r(L), less the components that are zero."""
        model = self.linearized.truncated(self.U.shape[1])
        return Estimate.plain(self.data, model.above(MATCH * math.sqrt(len(self.U) * len(self.V))))

    def advance(self, count: int) -> "Trimmed":
        """The poster's two steps: fit L outside Λ, then put its `count` largest residuals in Λ."""
        from scipy.linalg import solve_sylvester

        data, U, V, rank = self.data, self.U, self.V, self.U.shape[1]
        (Q_U, R_U), (Q_V, R_V) = np.linalg.qr(U), np.linalg.qr(V)

        # Step I. The matrices U·V′ᵀ + U′·Vᵀ − U·Vᵀ are those of the form A·Q_Vᵀ + Q_U·Bᵀ.
        left, right = self.linearized.factors  # its projection on them is the warm start
        A = left @ (right.T @ Q_V)
        B = (right - Q_V @ (Q_V.T @ right)) @ (left.T @ Q_U)
        residual = data.residual(np.hstack([A, Q_U]), np.hstack([Q_V, B])) * ~self.suspects
        scale = norm(residual) / math.sqrt(len(residual)) or 1.0
        weights, z = (~self.suspects).astype(np.float32), standardize(residual, scale)
        correction = solve_linearized(data.pattern, (Q_U, Q_V), weights, z)
        A, B = A + scale * correction.A, B + scale * correction.B
        factors = np.hstack([A, Q_U]), np.hstack([Q_V, B])

        # (U′ + U·G, V′ − V·Gᵀ) gives the same matrix for every G. RGNMR means the shortest pair.
        U_next, V_next = U + A @ np.linalg.pinv(R_V).T, B @ np.linalg.pinv(R_U).T
        G = solve_sylvester(U.T @ U, V.T @ V, V_next.T @ V - U.T @ U_next)

        # Step II.
        residual = data.residual(*factors)
        suspects = trim(data.pattern, residual, count, rank)
        return Trimmed(
            data,
            U_next + U @ G,
            V_next - V @ G.T,
            LowRank.of(*factors),
            residual,
            suspects,
            churn=int(np.count_nonzero(suspects & ~self.suspects)),
            gain=correction.gain / data.degrees_of_freedom(rank),
        )

    @cached_property
    def at_rest(self) -> bool:
        """Whether L is exact or moves far less than its noise, and P_r(L) fits as well as L."""
        size, pattern = np.abs(self.estimate.residual), self.data.pattern
        projected = size[~self.suspects]
        if norm(projected) / math.sqrt(len(projected)) > max(1.05 * self.misfit, 10 * EXACT):
            return False
        if self.misfit <= EXACT:  # if k is too large, Λ can hide lines that are still converging
            return self.misfit < EXACT / 100 or not np.any((size > MATCH) & (size < 1e3 * MATCH))
        # A working factor far larger than its component hardly turns, however wrong it is.
        working = LowRank.of(self.U, self.V).values
        weakest = max(self.linearized.values[len(working) - 1], pattern.noise_edge * self.misfit)
        return self.gain < SETTLED and working[-1] < 2 * weakest
