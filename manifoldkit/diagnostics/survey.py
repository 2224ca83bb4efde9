"""Which directions to try, and in what order, to find where the RRC is weakest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from .._utils.arrays import Array, Point, flatten, gaussian, map_arrays
from .._utils.linalg import norm
from ..objectives import Problem
from .shell import Shell

_MAX_MODEL_SIZE = 2000  # the linear model is a square matrix


@dataclass(frozen=True)
class ShellSurvey:
    """Searched shells: two very near the minimizer, 100 times apart, and those asked for."""

    nearest: Shell
    near: Shell
    shells: list[Shell]

    @property
    def vanishes(self) -> bool:
        """Whether the quotient falls to zero with the distance, as at a smooth minimum."""
        return self.nearest.alpha < max(0.2 * self.near.alpha, 1e-8 * self.near.xi)


def survey(
    problem: Problem,
    minimizer: Point,
    radii: Sequence[float],
    visited: Sequence[Point],
    effort: float,
    rng: np.random.Generator,
) -> ShellSurvey:
    """Search the shells at the increasing `radii`, each from the best directions of the last."""
    manifold, count = problem.manifold, math.ceil(6 * effort)
    n_steps = int(60 + 2 * math.sqrt(manifold.dim))
    small = min(radii[0], max(1e-3 * radii[0], 1e-5 * manifold.unit(minimizer)))
    nearest, near = (Shell(problem, minimizer, radius, False) for radius in (small / 100, small))
    shells = [Shell(problem, minimizer, radius, True) for radius in radii]

    def random_directions(n: int) -> list[Array]:
        return [_random_direction(near, rng, rank_one=i % 2 == 1) for i in range(n)]

    starts = _weakest_directions(near, 2 * count, rng)
    starts += [near.drift(direction, 2 * n_steps) for direction in random_directions(count)]
    starts += _directions_to(near, visited, count)
    found = sorted((near.descend(start, n_steps) for start in starts), key=lambda pair: pair[0])
    weakest = near.polish(found[0][1], 5 * n_steps)
    near.look(nearest.polish(weakest, 5 * n_steps))  # so that neither is searched the better
    nearest.look(weakest)

    best = [weakest, *(direction for _, direction in found[1 : count // 3])]
    for shell in shells:
        for point in visited:
            shell.visit(point)
        for direction in best:
            shell.look(direction)
        found = [shell.descend(direction, n_steps) for direction in best]
        found += [shell.descend(direction, n_steps) for direction in random_directions(count // 3)]
        best = [direction for _, direction in sorted(found, key=lambda pair: pair[0])[: len(best)]]
    for shell in (near, *shells):
        for direction in random_directions(count):
            shell.ascend(direction, 15)
    return ShellSurvey(nearest, near, shells)


def _weakest_directions(shell: Shell, count: int, rng: np.random.Generator) -> list[Array]:
    """Fit G(v) ≈ Av to random directions v, and take the eigenvectors where A is least.

    From a random start, a search in many dimensions ends in any of many local minima.
    """
    size, dim = shell.manifold.shape[0], shell.problem.manifold.dim
    if size > _MAX_MODEL_SIZE:
        return [_random_direction(shell, rng, rank_one=i % 2 == 1) for i in range(count)]
    n_samples = max(count // 2, 2) * max(dim, min(10 * dim, 500))
    V = np.array([_random_direction(shell, rng) for _ in range(n_samples)])
    G = np.array([shell.look(v)[1] for v in V])
    mean = G.mean(axis=0)  # the smooth part's gradient: the way against it is weak as well
    spread, basis = eigh(V.T @ V, subset_by_index=(size - dim, size - 1))
    A = basis.T @ (V.T @ (G - mean)) @ basis / spread[:, None]
    weakest = (basis @ eigh(A + A.T, subset_by_index=(0, min(count, dim) - 1))[1]).T
    directions = [-v if v @ mean > 0 else v for v in weakest]
    if dim < count:
        directions += [-v for v in directions]
    return [*directions, -mean / norm(mean)] if norm(mean) else directions


def _random_direction(shell: Shell, rng: np.random.Generator, rank_one: bool = False) -> Array:
    """On matrices, moving a single column is often the weakest way out."""

    def draw(zero: Array) -> Array:
        if rank_one and zero.ndim == 2:
            column = gaussian(rng, zero.shape[:1], zero.dtype)
            return np.outer(column, rng.standard_normal(zero.shape[1]) ** 3)
        return gaussian(rng, zero.shape, zero.dtype)

    manifold = shell.problem.manifold
    if manifold.has_own_metric:  # the entries of its arrays are no natural directions
        return shell.coordinates.of_tangent(manifold.random_tangent_vector(shell.minimizer, rng))
    zero = manifold.zero_vector(shell.minimizer)
    return shell.manifold.nearest(shell.tangent(flatten(map_arrays(draw, zero))))


def _directions_to(shell: Shell, points: Sequence[Point], count: int) -> list[Array]:
    problem, spaced = shell.problem, points[:: max(len(points) // count, 1)]
    aligned = [problem.align(x, shell.minimizer) for x in spaced]
    chords = [shell.tangent(shell.coordinates.toward(x)) for x in aligned]
    return [chord / norm(chord) for chord in chords if norm(chord) > 1e-12]
