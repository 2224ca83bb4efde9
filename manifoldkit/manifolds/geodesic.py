"""Smooth arrays whose norms are distances, for the manifolds that share a way to find them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._utils.arrays import Array
from .._utils.linalg import adjoint, norm, ratio
from .._utils.slices import inner
from .fused import Differentiated


def difference(x: Array, y: Array) -> Differentiated:
    """The chord x − y."""
    return x - y, lambda g, which: [-g if i else g for i in which]


def aligned_difference(x: Array, y: Array) -> Differentiated:
    """The chord x − yQ, for the orthogonal (or unitary) Q that makes it shortest."""
    left, singular_values, right = np.linalg.svd(adjoint(y) @ x)
    Q = left @ right

    def pullback(g: Array, which: Sequence[int]) -> list[Array]:
        # Q is the polar factor of yᴴx. In the singular bases it turns by a skew matrix.
        pull = adjoint(y @ left) @ g @ adjoint(right)
        sums = singular_values[..., :, None] + singular_values[..., None, :]
        defined = sums > 1e-8 * sums[..., :1, :1].clip(min=norm(y) ** 2 / y.size)
        turn = left @ np.where(defined, (adjoint(pull) - pull) / (sums + ~defined), 0) @ right
        return [x @ adjoint(turn) - g @ adjoint(Q) if i else g + y @ turn for i in which]

    return x - y @ Q, pullback


def stretched(manifold: Any, x: Array, y: Array, chord: Differentiated) -> Differentiated:
    """A chord, stretched to the length of the geodesic. Unlike `log`, it is easy to differentiate.

    The gradient of that length is the unit vector that points away from the other point.
    """
    (d, pull_chord), axes, way = chord, manifold._axes, manifold.log(x, y)
    straight, curved = np.sqrt(inner(d, d, axes)), np.sqrt(inner(way, way, axes))
    apart = straight > 1e-7  # nearer, the two lengths agree, and directions are noise
    factor = np.where(apart, ratio(curved, straight), 1.0)

    def pullback(g: Array, which: Sequence[int]) -> list[Array]:
        along = apart * ratio(inner(g, d, axes), straight)
        across = pull_chord(factor * (g - ratio(along, straight) * d), which)
        ways = (manifold.log(y, x) if i else way for i in which)
        return [part - ratio(along, curved + ~apart) * way for part, way in zip(across, ways)]

    return factor * d, pullback


def coordinates_of_log(manifold: Any, x: Array, y: Array) -> Differentiated:
    """−log(x, y) in coordinates, where `log` is all that is known.

    Its derivative is exact along the geodesic, and across it that of flat space. A distance needs
    the first; and the second only at its kink, where space is flat enough.
    """

    def away(here: Array, there: Array) -> Array:
        return -manifold.coordinates(here).of_tangent(manifold.log(here, there))

    z = away(x, y)

    def pullback(g: Array, which: Sequence[int]) -> list[Array]:
        g, gradients = g.ravel(), []
        for i in which:
            at, numbers = manifold.coordinates(y if i else x), g
            if i:
                along = g @ z / (z @ z) if norm(z) > 1e-14 else 0.0
                numbers = along * (away(y, x) + z) - g
            lower = at.to_gradient if manifold.has_own_metric else at.to_tangent
            gradients.append(lower(numbers))
        return gradients

    return z.reshape((1,) * (x.ndim - 1) + (-1,)), pullback
