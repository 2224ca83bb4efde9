"""The axioms that the solvers rely on, measured at a random point."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from .._utils.arrays import Point, Seed, Vector, flatten, gaussian, leaves, map_arrays
from .._utils.linalg import norm
from .base import Manifold

TOLERANCE = 1e-4  # the axioms on derivatives are measured by finite differences

_Defects = Iterator[tuple[str, float]]


def axiom_defects(manifold: Manifold, rng: Seed = None, geodesics: bool = True) -> dict[str, float]:
    """How far each axiom is from holding. Above `TOLERANCE` it is broken.

    `exp`, `log` and `dist` are tested as far as the manifold has them, if `geodesics` is set and
    the other axioms hold.
    """
    generator = np.random.default_rng(rng)
    x = manifold.random_point(generator)
    zero = manifold.zero_vector(x)
    a, b = (map_arrays(lambda z: gaussian(generator, z.shape, z.dtype), zero) for _ in range(2))
    a, b = a / norm(flatten(a)), b / norm(flatten(b))
    defects = dict(_projection(manifold, x, a, b))
    if manifold.has_own_metric and broken(defects):
        return defects  # such a metric means nothing without a tangent space
    u, v = (manifold.random_tangent_vector(x, generator) for _ in range(2))
    defects |= _metric(manifold, x, a, u, v)
    defects |= _retraction(manifold, x, u, v)
    for axioms in (_exp, _log, _dist) if geodesics and not broken(defects) else ():
        with suppress(NotImplementedError):
            defects |= axioms(manifold, x, u)
    return defects


def broken(defects: dict[str, float]) -> list[str]:
    """The axioms that do not hold."""
    return [name for name, gap in defects.items() if not gap <= TOLERANCE]


def _projection(manifold: Manifold, x: Point, a: Vector, b: Vector) -> _Defects:
    u, v = manifold.projection(x, a), manifold.projection(x, b)
    yield "random points are on the manifold", _off(manifold, x)
    yield "projection is linear", _gap(manifold.projection(x, a + 2.0 * b), u + 2.0 * v)
    yield "projection is idempotent", _gap(manifold.projection(x, u), u)
    if not manifold.has_own_metric:
        yield "projection is orthogonal", abs(manifold.inner_product(x, a - u, v))


def _metric(manifold: Manifold, x: Point, a: Vector, u: Vector, v: Vector) -> _Defects:
    coordinates, product = manifold.coordinates(x), manifold.inner_product(x, u, v)
    p, q = coordinates.of_tangent(u), coordinates.of_tangent(v)
    yield "the metric is symmetric", abs(manifold.inner_product(x, v, u) - product)
    yield "norm agrees with the metric", abs(manifold.norm(x, u) - norm(p))
    yield "coordinates keep the metric", abs(p @ q - product)
    # A point that is stored in factors has gradients of another shape than `a`.
    if manifold.has_own_metric and len(leaves(x)) == len(leaves(a)):
        g = manifold.euclidean_to_riemannian_gradient(x, a)
        error = abs(manifold.inner_product(x, g, v) - flatten(a) @ flatten(v))
        error += _gap(coordinates.of_gradient(a), coordinates.of_tangent(g))
        yield "coordinates give the vector back", manifold.norm(x, coordinates.to_tangent(p) - u)
        yield "the gradient gives the derivative", error / (manifold.norm(x, g) or 1.0)


def _retraction(manifold: Manifold, x: Point, u: Vector, v: Vector) -> _Defects:
    y = manifold.retraction(x, 0.1 * manifold.unit(x) * u)
    stayed, carried = manifold.retraction(x, manifold.zero_vector(x)), manifold.transport(x, y, v)
    yield "retraction stays on the manifold", _off(manifold, y)
    yield "retraction of zero stays put", _gap(manifold.embed(stayed), manifold.embed(x))
    yield "retraction starts along the tangent", _veers(manifold, manifold.retraction, x, u)
    yield "transport ends in the tangent space", _gap(manifold.projection(y, carried), carried)
    yield (
        "transport to the same point does nothing",
        manifold.norm(x, manifold.transport(x, x, v) - v),
    )


def _exp(manifold: Manifold, x: Point, u: Vector) -> _Defects:
    yield "exp stays on the manifold", _off(manifold, manifold.exp(x, 0.5 * manifold.unit(x) * u))
    yield "exp starts along the tangent", _veers(manifold, manifold.exp, x, u)


def _log(manifold: Manifold, x: Point, u: Vector) -> _Defects:
    step = 0.1 * manifold.unit(x)
    yield "log inverts exp", manifold.norm(x, manifold.log(x, manifold.exp(x, step * u)) / step - u)


def _dist(manifold: Manifold, x: Point, u: Vector) -> _Defects:
    y = manifold.retraction(x, 0.1 * manifold.unit(x) * u)
    distance, twin = manifold.dist(x, y), manifold.random_equivalent(x, 0)
    yield "dist is symmetric", abs(manifold.dist(y, x) - distance) / manifold.unit(x)
    yield "dist is zero between equivalent points", manifold.dist(x, twin) / manifold.unit(x)


def _veers(manifold: Manifold, move: Any, x: Point, u: Vector) -> float:
    """How far the velocity with which `move` leaves x is from u."""
    step = 1e-7 * manifold.unit(x)
    moved = flatten(manifold.embed(move(x, step * u))) - flatten(manifold.embed(x))
    return _gap(moved / step, u) / (norm(flatten(u)) or 1.0)


def _gap(first: Vector, second: Vector) -> float:
    return norm(flatten(first) - flatten(second))


def _off(manifold: Manifold, point: Point) -> float:
    try:
        manifold.check_point(point)
    except ValueError:
        return math.inf
    return 0.0
