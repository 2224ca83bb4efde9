"""Which terms of a cost sit on their kinks, and which constraints are active."""

from typing import Any

import numpy as np

from .. import atoms
from .._utils.arrays import Array
from ..objectives.tape import Operation


def on_kinks(operation: Operation, margin: Any) -> Array:
    """Whether each term is within about `margin` of a point where its slope is not unique."""
    atom, z = operation.atom, operation.argument
    if atoms.has_one_kink(atom):
        return np.asarray(operation.value <= margin)
    if atom.softness:
        return np.zeros(z.shape, bool)
    # Seen from the middle of the set C, the slope of such a term still moves when pushed.
    ones = np.ones(z.shape)
    v = (atom.project(ones) + atom.project(-ones)) / 2 + z / margin
    pushes = 1e-3 * np.random.default_rng(0).standard_normal((2, *z.shape))
    u = atom.project(v)
    return np.asarray(sum(abs(atom.project(v + push) - u) for push in pushes) > 1e-6)
