"""ManPG's subproblem: a proximal step that stays in the tangent space of Stiefel."""

import numpy as np

from .._utils.arrays import Array
from .._utils.linalg import norm, symmetric_part
from ..manifolds.stiefel import symmetric_solver
from .penalties import Penalty


def tangent_prox(
    X: Array, G: Array, penalty: Penalty, t: float, multiplier: Array
) -> tuple[Array, Array]:
    """Z = argmin ⟨G, Z − X⟩ + ‖Z − X‖²/2t + penalty(Z), with Z − X tangent at X.

    With a symmetric multiplier Λ for the constraint, Z = prox(X − tG + tXΛ). The right Λ minimizes
    the convex function ½‖Z‖² − t·tr Λ, whose gradient is t·(sym(XᵀZ) − I); a semismooth Newton
    method finds it, from the guess `multiplier`. Returns Z and Λ.
    """
    p = X.shape[1]
    identity, forward = np.eye(p), X - t * G

    def attempt(tL: Array) -> tuple[Array, Array, Array, float]:
        Y = forward + X @ tL
        Z = penalty.prox(Y, t)
        return Y, Z, symmetric_part(X.T @ Z) - identity, 0.5 * norm(Z) ** 2 - tL.trace()

    tL = t * multiplier
    Y, Z, defect, dual = attempt(tL)
    for _ in range(30):
        size = norm(defect)
        if size <= max(0.1 * norm(Z - X) ** 2, 1e-14 * p):
            break
        ridge = max(min(size, 0.1), 1e-12)  # disjoint supports make Newton's equations singular
        move = symmetric_solver(penalty.curvature(X, Y, t), ridge)(-defect)
        for _ in range(40):
            trial = attempt(tL + move)
            if trial[3] <= dual + 1e-4 * np.vdot(defect, move) + 1e-15 * (p + abs(dual)):
                break
            move *= 0.25
        tL, (Y, Z, defect, dual) = tL + move, trial
    return Z, tL / t
