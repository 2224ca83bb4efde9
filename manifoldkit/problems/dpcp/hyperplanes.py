"""A guess for the hard cases: descend from many hyperplanes at once."""

import math

import numpy as np
from pymanopt.manifolds import Oblique

from ..._utils.arrays import Array
from ...objectives.problem import Problem
from ...steps import RSGM, Geometric
from ..samples import row_lengths, unit_rows
from ..stages import Stages
from .score import concentrate, score
from .sides import Side, principal_axes


class Hyperplanes(Problem):
    """Σ log(|zᵀb| + ε) for each unit column b. Unlike in DPCP, far outliers hardly pull."""

    trusted = True

    def __init__(self, Z: Array, count: int) -> None:
        super().__init__(Oblique(Z.shape[1], count))
        self.Z, self.epsilon = Z.astype(np.float32), 2 / math.sqrt(Z.shape[1])

    def cost_and_gradient(self, point: Array) -> tuple[float, Array]:
        R = self.Z @ point.astype(np.float32)
        sizes = np.abs(R) + self.epsilon
        return float(np.log(sizes).sum()), (self.Z.T @ (np.sign(R) / sizes)).astype(float)


def from_many_hyperplanes(Z: Array, side: Side, stages: Stages, rng: np.random.Generator) -> Array:
    """Any hyperplane through the inliers singles them out, so take the best of many.

    The rows are whitened until the units of the columns are gone. That also erases what the
    spectral start relies on, and so most starts are random.
    """
    white, back = Z, np.eye(side.width)
    for _ in range(3):
        spreads, axes = principal_axes(white, 0)
        whitening = axes / np.maximum(spreads, 1e-6 * spreads[0])
        white, back = unit_rows(white @ whitening), back @ whitening
    units = np.maximum(row_lengths(Z.T), 1e-100)
    weakest = [principal_axes(Z, 0)[1][:, -1], principal_axes(Z / units, 0)[1][:, -1] / units]
    count = int(np.clip(4e6 / Z.size, 16, 4 * side.width + 16))
    starts = rng.standard_normal((count, side.width))
    starts[:2] = np.linalg.solve(back, np.transpose(weakest)).T
    problem, step = Hyperplanes(white, count), RSGM(Geometric(0.4 * math.sqrt(count), 0.94))
    normals = stages.run("hyperplanes", problem, step, unit_rows(starts).T, max_iter=80).last.point
    distances = np.abs(normals.T @ white.T)
    best = distances[np.argmin(score(distances, side.dim))]
    return concentrate(Z, side, concentrate(white, side, best, rounds=6))
