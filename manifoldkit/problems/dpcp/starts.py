"""The starts: ways to guess which of the unit rows Z lie near a subspace."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from pymanopt.manifolds import Oblique
from scipy.special import expit

from ..._utils.arrays import Array
from ...objectives import Problem
from ...solver.budget import Budget
from ...solver.result import Result
from ...steps import RSGM, Geometric
from ..robust import cauchy_weights, random_subsets, subsets_needed
from ..samples import evenly_spaced, row_lengths, unit_rows
from .problem import DPCP
from .representation import Representation, principal_axes
from .score import Guess, Rows
from .steps import IRLS


@dataclass(frozen=True, eq=False)
class Starts:
    """The starts for one set of rows. Only slabs that score over `to_beat` are of interest.

    `solve(name, problem, step, start, **options)` runs and records a stage.
    """

    rows: Rows
    to_beat: float
    solve: Callable[..., Result]
    budget: Budget
    rng: np.random.Generator

    def rounds(self) -> list[list[Callable[[], Guess]]]:
        """The starts, from the cheapest on. Those of one round compete before any is refined."""
        n, rank = len(self.rows.Z), self.rows.rank
        for_tables = [self.regressions] if self.rows.has_levels else []
        if rank <= 4:  # here random subsets find any slab
            return [[self.minimal_samples, *for_tables] + [self.dpcp] * (not self.to_beat)]
        sampling = [[self.minimal_samples]] if rank <= 16 or n <= 2 * rank else []
        return [[self.dpcp, *for_tables], [self.scatter], *sampling, [self.hyperplanes]]

    def dpcp(self) -> Guess:
        """The least sum of distances: for hyperplanes among very many outliers."""
        Z, rank = self.rows.Z, self.rows.rank
        problem = DPCP(Z if rank > 4 else evenly_spaced(Z, 300), Z.shape[1] - rank)
        step, most = (None, 6 if self.to_beat else 15) if rank > 4 else (IRLS(), 2)
        return self._about(self.solve("DPCP", problem, step, max_iter=min(rank, most)).point)

    def minimal_samples(self) -> Guess:
        """The best span of a few random rows, as in RANSAC: for outliers that lie on one side.

        A slab's score is at most its count. So the drawing ends once it would hardly have missed a
        slab with as many rows as the best score so far.
        """
        rows, (n, width), drawn = self.rows, self.rows.Z.shape, 0
        form, order = Representation.smaller(width, rows.rank), self.rng.permutation(n)
        few, sample, record = rows.take(order[:128]), rows.take(order[:600]), 0.0
        best, most = Guess(-math.inf, np.ones(n, dtype=bool)), 8000 if form.dim <= 4 else 1000
        while not (drawn and self.budget.spent()):
            share = max(best.score, self.to_beat, 1) / n
            if drawn >= (needed := min(subsets_needed(share, form.dim, 0.05), most)):
                break
            count = int(min(max(needed - drawn + 1, 96), max(2 * drawn, 256), 512))
            subsets = random_subsets(n, self.rng.random((count, form.dim)))
            frames = _frames_through(rows.Z.take(subsets.T, axis=0).mT, form, self.rng)
            judges = few if drawn < 600 else rows.take(order[:320])  # a faint slab needs more rows
            rough = frames.astype(np.float32 if form.by_normals else float)
            scores = judges.slabs(rough, form, rows.spread)[0]
            drawn, top = drawn + count, (scores.max() + form.dim) / len(judges.Z)
            # Noisy rows span a slab only roughly, so any fair one is worth a closer look.
            if top > max(0.5 * best.score / n, 0.3 * share, 0.8 * record):
                guess = _polished(rows, sample, frames[scores.argsort()[-6:]], form)
                best, record = guess if guess.score > best.score else best, top
        return best

    def scatter(self) -> Guess:
        """The weakest directions of a robust scatter matrix: for inliers that spread unevenly."""
        return self._about(inlier_scatter(self.rows.Z)[1][:, self.rows.rank :])

    def regressions(self) -> Guess:
        """Robust regressions of a column on the others: for tables, whatever their units.

        Each keeps the factor 1 on its column, and so cannot end at "another one is constant".
        """
        Z, width = self.rows.Z, self.rows.Z.shape[1]
        ridge = np.diag(1e-12 * (gram := Z.T @ Z).diagonal() + 1e-100)
        inverse = np.linalg.inv(gram + ridge)
        columns = (gram.diagonal() * inverse.diagonal()).argsort()[-max(300 // width, 2) :]
        normals, axes = inverse[columns], np.eye(width)[columns, :, None]  # the best explained ones
        for k in range(12):
            R = unit_rows(normals) @ Z.T
            scales = np.quantile(np.abs(R), 0.5 - 0.02 * k, axis=1, keepdims=True) + 1e-9
            grams = (Z.T * (scales**2 * cauchy_weights(R, scales))[:, None]) @ Z
            normals = np.linalg.solve(grams + ridge, axes)[..., 0]
        return _best_hyperplane(self.rows, unit_rows(normals))

    def hyperplanes(self) -> Guess:
        """Descent from many hyperplanes: any one through the inliers singles them out.

        The rows are whitened until the units of the columns are gone. That also erases what the
        spectral start relies on, and so most of the hyperplanes start at random.
        """
        Z, rows = self.rows.Z, self.rows.whitened().whitened().whitened()
        width = Z.shape[1]
        count = int(np.clip(8e6 / Z.size, 16, 4 * width + 16))
        starts = self.rng.standard_normal((count, width))
        for k, scaled in enumerate([Z, Z / np.maximum(row_lengths(Z.T), 1e-100)]):
            closest = np.abs(scaled @ principal_axes(scaled, 0)[1][:, -1]).argsort()[: len(Z) // 2]
            starts[k] = principal_axes(rows.Z[closest], 0)[1][:, -1]
        problem, step = Hyperplanes(rows.Z, count), RSGM(Geometric(0.4 * math.sqrt(count), 0.955))
        normals = self.solve("hyperplanes", problem, step, unit_rows(starts).T, max_iter=100).point
        return _best_hyperplane(rows, normals.T)

    def _about(self, normals: Array) -> Guess:
        form = Representation(len(normals), self.rows.rank, by_normals=True)
        return self.rows.best(normals.T[None], form, self.rows.spread)


def _best_hyperplane(rows: Rows, normals: Array) -> Guess:
    form = Representation(width := rows.Z.shape[1], width - 1, by_normals=True)
    scores = rows.slabs(normals[:, None], form, rows.spread)[0]
    return _polished(rows, rows, normals[scores.argsort()[-8:], None], form)


def _frames_through(rows: Array, form: Representation, rng: np.random.Generator) -> Array:
    """From d × D × count rows to count frames of their spans, by Gram–Schmidt on all at once."""
    fillers = rng.standard_normal((form.codim * form.by_normals, *rows.shape[1:]))
    rows = np.concatenate([rows, fillers])
    for k, row in enumerate(rows):
        if k:
            row -= np.einsum("kn,kdn->dn", np.einsum("kdn,dn->kn", rows[:k], row), rows[:k])
            row /= np.sqrt(np.einsum("dn,dn->n", row, row) + 1e-100)
    return rows[-form.shape[1] :].transpose(2, 0, 1)


def _polished(rows: Rows, sample: Rows, frames: Array, form: Representation) -> Guess:
    """The best slab, after least squares on each has told how far its own rows spread.

    Further passes let a frame near a rounding level settle on it, where it is known for one.
    """
    for _ in range(4 if rows.has_levels or rows.rank > 4 else 1):
        _, squares, edges = sample.slabs(frames, form, rows.spread)
        slabs = [sample.Z.compress(each, axis=0) for each in squares <= edges[:, None]]
        energies, axes = np.linalg.eigh([Z.T @ Z / len(Z) for Z in slabs])
        frames = axes.mT[:, : form.codim] if form.by_normals else axes.mT[:, form.codim :]
    return rows.best(frames, form, np.sqrt(np.abs(energies[:, -rows.rank, None])))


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


def inlier_scatter(Z: Array, share: float = 0.3) -> tuple[Array, Array, float]:
    """The eigenvalues, falling, and the eigenvectors of a robust scatter matrix Σ of unit rows.

    The third value is the expected number of inliers.

    This is EM for a mixture. Outliers are uniform on the sphere. Inliers, at first `share` of the
    rows, have the density det(Σ)^(−1/2)·(zᵀΣ⁻¹z)^(−D/2), whose estimate is Tyler's (1987).
    If they lie in a subspace, Σ flattens onto it, however unevenly they spread within it.
    """
    D = Z.shape[1]
    weights, previous = np.ones(len(Z)), np.zeros(D)
    for _ in range(40):
        weighted = Z * np.sqrt(weights)[:, None]
        energies, axes = np.linalg.eigh(weighted.T @ weighted)
        energies = np.maximum(energies / energies[-1], 1e-14)
        if np.abs(np.log(energies) - previous).max() < 0.005:
            break
        previous = np.log(energies)
        whitened = Z @ (axes / np.sqrt(energies))
        squares = np.einsum("ij,ij->i", whitened, whitened)
        odds = np.log(share / (1 - share)) - (previous.sum() + D * np.log(squares)) / 2
        membership = expit(np.maximum(odds, -200))
        share, weights = np.clip(membership.mean(), 0.01, 0.999), membership / squares
    return energies[::-1], axes[:, ::-1], share * len(Z)
