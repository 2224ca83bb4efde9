"""How long a first step should be, when nothing is known but the start."""

from .._utils.arrays import Point, flatten
from .._utils.linalg import norm
from ..manifolds import Manifold


def first_length(manifold: Manifold, point: Point) -> float:
    """A good part of the point's own size, and so independent of the cost's scale."""
    return min(0.3 * (norm(flatten(point)) or 1.0), manifold.max_step)
