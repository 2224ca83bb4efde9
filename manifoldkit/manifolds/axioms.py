"""The axioms that the solvers rely on, measured at a random point."""

import math
from typing import Any

import numpy as np

from .._utils.arrays import Seed, flatten, map_arrays
from .._utils.linalg import norm
from .base import Manifold

TOLERANCE = 1e-4  # the axioms on derivatives are measured by finite differences


def axiom_defects(manifold: Manifold, rng: Seed = None) -> dict[str, float]:
    """How far each axiom is from holding. Above `TOLERANCE` it is broken."""
    generator = np.random.default_rng(rng)
    x = manifold.random_point(generator)
    zero, step = manifold.zero_vector(x), 1e-7 * manifold.unit(x)
    a, b = (map_arrays(lambda z: generator.standard_normal(z.shape), zero) for _ in range(2))
    a, b = a / manifold.norm(x, a), b / manifold.norm(x, b)
    u, v = manifold.projection(x, a), manifold.projection(x, b)
    y = manifold.retraction(x, 0.1 * manifold.unit(x) * u)
    carried = manifold.transport(x, y, v)

    def gap(first: Any, second: Any) -> float:
        return norm(flatten(first) - flatten(second))

    def off_manifold(point: Any) -> float:
        try:
            manifold.check_point(point)
        except ValueError:
            return math.inf
        return 0.0

    here, nearby = manifold.embed(x), manifold.embed(manifold.retraction(x, step * u))
    return {
        "random points are on the manifold": off_manifold(x),
        "projection is linear": gap(manifold.projection(x, a + 2.0 * b), u + 2.0 * v),
        "projection is idempotent": gap(manifold.projection(x, u), u),
        "projection is orthogonal": abs(manifold.inner_product(x, a - u, v)),
        "retraction stays on the manifold": off_manifold(y),
        "retraction of zero stays put": gap(manifold.embed(manifold.retraction(x, zero)), here),
        "retraction starts along the tangent": gap((flatten(nearby) - flatten(here)) / step, u),
        "transport ends in the tangent space": gap(manifold.projection(y, carried), carried),
    }
