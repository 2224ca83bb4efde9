"""The starts: ways to guess which of the unit rows Z lie near a subspace."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from pymanopt.manifolds import Oblique

from ..._utils.arrays import Array
from ...objectives import Problem
from ...solver.budget import Budget
from ...solver.result import Result
from ...steps import RSGM, Geometric
from ..samples import row_lengths, unit_rows
from ..sketch import leading_directions
from .cloud import Cloud
from .minimal_samples import from_minimal_samples
from .problem import DPCP
from .representation import Representation, principal_axes
from .scatter import inlier_scatter
from .score import THIN, Guess, Rows


@dataclass(frozen=True, eq=False)
class Starts:
    """The starts for one set of rows.

    Attributes
    ----------
    solve
        `solve(name, problem, step, start, **options)` runs and records a stage.
    to_beat
        Only slabs with a higher score are of interest.
    thickest
        The widest slab for which random subsets compete.
    """

    rows: Rows
    form: Representation
    solve: Callable[..., Result]
    budget: Budget
    rng: np.random.Generator
    to_beat: float = 0.0
    thickest: float = THIN

    def rounds(self) -> list[list[Callable[[], Guess]]]:
        """The starts, from the cheapest on. Those of one round compete before any is refined."""
        rank = self.form.dim
        if self.to_beat:  # a rival is about as easy to find as the subspace that was found
            return [[self.minimal_samples if rank <= 4 else self.dpcp]]
        if rank <= 4:  # here random subsets find any slab
            return [[self.dpcp, self.minimal_samples]]
        sampling = [[self.minimal_samples]] if rank <= 16 or len(self.rows.Z) <= 2 * rank else []
        return [[self.dpcp], [self.scatter], *sampling, [self.hyperplanes]]

    def dpcp(self) -> Guess:
        """The least sum of distances: for hyperplanes among very many outliers."""
        problem, most = DPCP(self.rows.Z, self.form.codim), 8 if self.to_beat else 15
        return self._about(self.solve("DPCP", problem, max_iter=min(self.form.dim, most)).point)

    def minimal_samples(self) -> Guess:
        """For low dimensions, and for outliers that cluster or lie on one side."""
        return from_minimal_samples(
            self.rows, self.form, self.to_beat, self.thickest, self.budget, self.rng
        )

    def scatter(self) -> Guess:
        """The weakest directions of a robust scatter matrix: for inliers that spread unevenly."""
        return self._about(inlier_scatter(self.rows.Z)[1][:, self.form.dim :])

    def hyperplanes(self) -> Guess:
        """Descent from many hyperplanes: any one through the inliers singles them out.

        The rows are whitened until the units of the columns are gone. That also erases what the
        spectral start relies on, and so most of the hyperplanes start at random.
        """
        rows, width = self.rows, self.form.width
        for _ in range(3):
            rows = rows.whitened(np.arange(len(rows.Z)))
        count = int(np.clip(4e6 / rows.Z.size, 16, 4 * width + 16))
        starts = self.rng.standard_normal((count, width))
        Z = self.rows.Z
        for k, scaled in enumerate([Z, Z / np.maximum(row_lengths(Z.T), 1e-100)]):
            closest = np.abs(scaled @ principal_axes(scaled, 0)[1][:, -1]).argsort()[: len(Z) // 2]
            starts[k] = principal_axes(rows.Z[closest], 0)[1][:, -1]
        problem, step = Hyperplanes(rows.Z, count), RSGM(Geometric(0.4 * math.sqrt(count), 0.94))
        normals = self.solve("hyperplanes", problem, step, unit_rows(starts).T, max_iter=80).point
        form = Representation(width, width - 1, by_normals=True)
        guess = rows.best(normals.T[:, None], form)
        for _ in range(6):
            guess = rows.best(form.least_squares(rows.Z[guess.inliers]).T[None], form)
        return guess

    def core_of(self, inliers: Array) -> Array | None:
        """The rows of a much thinner slab within the `inliers`, if DPCP on these alone finds one.

        Outliers that reach into the inliers' weak directions can hold least squares in place.
        Whitening takes their leverage away.
        """
        Z, rank = self.rows.Z[inliers], self.form.dim
        spreads, axes = principal_axes(Z, rank)
        Z = unit_rows(Z @ (axes / np.maximum(spreads, max(spreads[rank - 1], 1e-7 * spreads[0]))))
        start = np.eye(self.form.width)[:, rank:]
        normals = self.solve("DPCP", DPCP(Z, self.form.codim), None, start, max_iter=8).point
        before, after, k = (
            row_lengths(Z @ start),
            row_lengths(Z @ normals),
            (len(Z) + 2 * rank) // 3,
        )
        if (width := np.partition(after, k)[k]) > np.partition(before, k)[k] / 3:
            return None
        return np.flatnonzero(inliers)[after <= width]

    def _about(self, normals: Array) -> Guess:
        form = Representation(self.form.width, self.form.dim, by_normals=True)
        return self.rows.best(normals.T[None], form)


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


def sketch(cloud: Cloud, width: int, rng: np.random.Generator) -> Rows:
    """The cloud's directions in about their `width` strongest dimensions, where work is cheap."""
    Z = cloud.directions
    rows = Rows(Z, Rows(cloud.dithered.directions) if cloud.dithered else None, cloud.levels)
    if width >= Z.shape[1]:
        return rows
    space = np.linalg.qr(Z.T @ rng.standard_normal((len(Z), width)))[0]
    return rows.mapped(leading_directions(lambda V: Z.T @ (Z @ V), space, passes=1))
