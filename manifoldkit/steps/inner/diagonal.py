"""A preconditioner for atoms that act on single entries of the point: penalties and bounds.

An entry on its kink has the curvature weight/μ, and the others have only that of the smooth part.
L-BFGS cannot learn so many stiff directions, but they are known, and form a diagonal matrix.
"""

from collections.abc import Callable
from typing import Any

import autograd.numpy as anp
import numpy as np

from ..._utils.arrays import Array
from ..._utils.slices import lengths
from ...manifolds import Manifold
from ...objectives.lagrangian import Lagrangian
from ...objectives.pullbacks import pull_back
from ...objectives.tape import Operation

_ENTRYWISE = {anp.add, anp.subtract, anp.negative, anp.multiply, anp.true_divide}


def stiffness(here: Lagrangian) -> Array | None:
    """That diagonal, or `None` if there is no such atom. It fades with the distance from a kink."""
    total = None
    for key, u in here.slopes.items():
        operation, (y, mu, *_) = here.trace.atoms[key], here.smoothings[key]
        atom, z = operation.atom, here.arguments[key]
        if atom.axis is not None and (factor := _factor(operation, here.point)) is not None:
            width = mu + atom.softness
            distance = lengths((z + mu * y) / width - u, atom.axis)
            if key in here.trace.constraints:  # whose slopes have no natural size
                distance = distance / (np.abs(u).max() or 1.0)
            weight = atom.spread(np.abs(here.weights[key]), z) * factor**2 / width
            share = np.broadcast_to(weight / (1 + distance**2), z.shape)
            total = share if total is None else total + share
    return total


class Diagonal:
    """The inverse of stiffness + σ on the tangent space. σ follows the curvature met."""

    def __init__(self, smooth_curvature: float) -> None:
        self._sigma = smooth_curvature

    def inverse(
        self, manifold: Manifold, here: Lagrangian, s: Array, y: Array
    ) -> Callable[[Array], Array] | None:
        """A function that applies it, given the last move s and the change y of the gradient."""
        if (diagonal := stiffness(here)) is None:
            return None
        excess = y @ (y / (self._sigma + diagonal.ravel())) / (s @ y)
        self._sigma *= min(max(excess, 0.3), 3.0) ** 0.5
        project = manifold.weighted_projection(here.point, 1 / (self._sigma + diagonal))
        return project and (lambda g: project(g.reshape(diagonal.shape)).ravel())


def _factor(atom: Operation, point: Any) -> Any:
    """The derivative of each entry of the argument in the same entry of the point, if no other."""
    if not isinstance(point, np.ndarray) or point.dtype.kind == "c":
        return None
    factor, operation = np.ones(()), atom.parents[0]
    while np.shape(operation.value) == point.shape:
        if not operation.parents:
            return factor
        if operation.function not in _ENTRYWISE or len(operation.parents) > 1:
            break
        outer = np.broadcast_to(factor, point.shape)
        [factor] = pull_back(operation, operation.value, operation.arguments, outer)
        operation = operation.parents[0]
    return None
