"""Geodesic distance as a function that autograd can follow."""

from typing import Any

import numpy as np
from autograd.extend import defvjp, primitive

from .._utils.arrays import Array
from .._utils.linalg import norm


@primitive
def geodesic_distance(x: Array, y: Array, manifold: Any) -> float:
    """‖log(x, y)‖. Unlike an arccosine, it keeps its digits for close points."""
    return norm(manifold.log(x, y))


def _subgradient(length: float, x: Array, y: Array, manifold: Any) -> Array:
    """The unit vector at `x` that points away from `y`, and zero at the kink x = y."""
    if length < 1e-14:  # the direction would be rounding noise
        return np.zeros(np.shape(x))
    return manifold.log(x, y) / -length


defvjp(
    geodesic_distance,
    lambda length, x, y, manifold: lambda outer: outer * _subgradient(length, x, y, manifold),
    lambda length, x, y, manifold: lambda outer: outer * _subgradient(length, y, x, manifold),
)
