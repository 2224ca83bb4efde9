"""Common symmetries of a cost, for `Problem(..., symmetry=...)`.

Each takes `(reference, x)` and returns the copy of `reference` that is nearest to `x`.
"""

import numpy as np

from ._utils.arrays import Array
from ._utils.linalg import adjoint, polar


def sign(reference: Array, x: Array) -> Array:
    """For f(−x) = f(x)."""
    return reference if np.vdot(reference, x).real >= 0 else -reference


def phase(reference: Array, x: Array) -> Array:
    """For f(cx) = f(x) with complex |c| = 1, as in phase retrieval."""
    return reference * (np.sign(np.vdot(reference, x)) or 1.0)


def signed_permutation(reference: Array, x: Array) -> Array:
    """For costs that ignore the order and the signs of the columns."""
    from scipy.optimize import linear_sum_assignment

    overlap = (adjoint(x) @ reference).real
    columns, partners = linear_sum_assignment(np.abs(overlap), maximize=True)
    return reference[:, partners] * np.where(overlap[columns, partners] < 0, -1.0, 1.0)


def rotation(reference: Array, x: Array) -> Array:
    """For f(XQ) = f(X) with Q orthogonal or unitary. A stack turns by one common Q."""
    width = reference.shape[-1]
    return reference @ polar(adjoint(reference.reshape(-1, width)) @ x.reshape(-1, width))
