"""The units of a problem, measured by probing it near a point.

Variables that differ greatly in how strongly they act get scales that even this out, by the
iteration of Ruiz (2001). Steps and checks then work in the variables x/scale.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Array, Point
from .._utils.linalg import norm
from ..manifolds import Manifold, Product
from .derivatives import OUT_OF_DOMAIN

NEARBY = 1e-3
"""The distance of a probe, as a share of `reference_length`."""

_SEED = 0x5CA1E  # fixed, so that one point always gets the same scales


class Survey(NamedTuple):
    """The variables' scales (`None` if all are alike), and the last round of probes.

    The probes lie at `distance` from the point, in the scaled variables.
    """

    scales: Array | None
    probes: list[Any]
    distance: float
    n_evals: int


def reference_length(manifold: Manifold, point: Point) -> float:
    """The length of a move that changes each variable by up to a tenth of the manifold's unit."""
    unit = manifold.unit(point)
    return min(0.1 * unit * math.sqrt(manifold.dim), max(manifold.typical_step(point), 0.1 * unit))


def variable_scales(
    manifold: Manifold, evaluate: Callable[[Point], Any], point: Point
) -> tuple[Array | None, int]:
    """The scales alone, and the evaluations that they took."""
    if len(_groups(manifold, point)[0]) < 2:
        return None, 0
    found = survey(manifold, evaluate, point)
    return found.scales, found.n_evals


def survey(manifold: Manifold, evaluate: Callable[[Point], Any], point: Point) -> Survey:
    """Probe around `point`. `evaluate` returns something that has a `gradient`, in coordinates."""
    counts, sizes = _groups(manifold, point)
    rng, frame, unit = (
        np.random.default_rng(_SEED),
        manifold.coordinates(point),
        manifold.unit(point),
    )
    distance, n_evals = NEARBY * reference_length(manifold, point), 0
    scales, spread, probes = np.ones(len(counts)), None, []  # type: Array, Array | None, list[Any]
    for _ in range(12):
        probes = []
        try:
            for _ in range(2 if len(counts) < 2 else 3 if len(counts) < 1000 else 5):
                n_evals += 1
                move = rng.standard_normal(counts.sum()) * (distance / math.sqrt(manifold.dim or 1))
                move = frame.to_tangent(move if spread is None else spread * move)
                probes.append(evaluate(manifold.retraction(point, move)))
        except OUT_OF_DOMAIN:
            distance /= 10
            continue
        if len(counts) < 2:
            break
        gradients = np.array([probe.gradient for probe in probes])
        gradients /= np.abs(gradients).max() or 1.0
        squares = np.add.reduceat((gradients**2).sum(axis=0), counts.cumsum() - counts)
        strengths = scales * np.sqrt(squares / counts)
        weakness = strengths.max() / np.where(strengths > 0, strengths, np.inf)
        if weakness.max() < 100:
            break
        # Up to a factor of ten may be chance. A variable that does not act at all is left alone.
        scales = scales * np.sqrt(np.maximum(weakness / 10, 1.0))
        scales /= scales.max()
        scales *= max(1.0, 1e-3 * norm(sizes / scales) / unit)  # or moves drown in rounding
        spread = np.repeat(scales, counts)
    return Survey(spread, probes, distance, n_evals)


def row_scales(changes: Sequence[Array]) -> Array:
    """The typical size of each entry of some random changes. Similar entries get one size."""
    sizes = np.abs(changes)
    largest = sizes.max(axis=0)
    sizes = largest * np.sqrt(np.mean((sizes / np.where(largest > 0, largest, 1)) ** 2, axis=0))
    if not sizes.any():
        return np.ones(sizes.shape)
    middle = np.median(sizes[sizes > 0])
    return np.where((sizes == 0) | ((sizes > middle / 5) & (sizes < 5 * middle)), middle, sizes)


def point_sizes(manifold: Manifold, point: Point) -> Array:
    """How large the point is in each of its coordinates."""
    counts, sizes = _groups(manifold, point)
    return np.repeat(sizes / np.sqrt(counts), counts)


def _groups(manifold: Manifold, point: Point) -> tuple[Array, Array]:
    """The coordinates in each run that must share a scale, and the size of the point there.

    Where every direction is tangent, each coordinate is on its own.
    """
    if isinstance(manifold, Product):
        groups = list(map(_groups, manifold.manifolds, point))
        return np.concatenate([g[0] for g in groups]), np.concatenate([g[1] for g in groups])
    sizes = manifold.coordinates(point).of_tangent(manifold.embed(point))
    if sizes.size == manifold.dim and manifold.max_step == math.inf:
        return np.ones(sizes.size, int), sizes
    return np.array([sizes.size]), np.array([manifold.unit(point)])
