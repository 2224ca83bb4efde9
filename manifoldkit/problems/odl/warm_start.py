"""From a random dictionary to a rough one in about ten passes."""

import math
from dataclasses import dataclass

import numpy as np

from ..._utils.arrays import Array
from ..._utils.linalg import polar
from ...steps.base import Iterate
from ..samples import sum_over_blocks
from .problem import ODL


@dataclass(frozen=True)
class CubePower:
    """A power iteration that maximizes Σ|R|³ for the codes R = Y·B (Shen et al., 2020).

    Sparse codes have a large third moment, and this smooth measure is climbed in long strides:
    B ← polar(Yᵀ(R ⊙ |R|) − B·S). The diagonal S is what dense codes would contribute. Taking most
    of it away turns the plain iteration (S = 0) into nearly a Newton step, as in FastICA.
    `change` is how far the least settled atom moved.
    """

    max_iter: int = 40
    relative_change = True

    def init(self, problem: ODL, point: Array, /) -> Iterate[Array]:
        return self._arrive(problem, point, math.nan)

    def update(self, problem: ODL, current: Iterate[Array], k: int, /) -> Iterate[Array]:
        pull = current.state
        energies, axes = np.linalg.eigh(pull.T @ pull)  # half the cost of the SVD in `polar`
        B = polar(pull @ (axes / np.sqrt(np.maximum(energies, 1e-12))) @ axes.T)
        return self._arrive(problem, B, np.linalg.norm(B - current.point, axis=0).max())

    def _arrive(self, problem: ODL, B: Array, change: float) -> Iterate[Array]:
        rounded = B.astype(problem.Y.dtype)

        def terms(Y: Array) -> tuple[Array, Array, Array]:
            R = Y @ rounded
            size = np.abs(R)
            mass, energy = np.einsum("ij->j", size), np.einsum("ij,ij->j", R, R)
            R *= size
            return mass, energy, Y.T @ R

        mass, energy, pull = sum_over_blocks(problem.Y, terms)
        dense_part = 2 * mass * energy / len(problem.Y)
        shift = max(1 - 3 / len(B), 0)  # in few dimensions the full shift overshoots
        return Iterate(B, float(mass.sum()), change, pull - shift * dense_part * B)
