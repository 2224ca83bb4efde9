"""The search for a subspace of known dimension: starts, one score, one refinement."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..._utils.arrays import Array
from ...objectives import Problem
from ...solver.budget import Budget
from ...solver.result import Result
from ...solver.solve import solve
from .cloud import Cloud
from .doubts import (
    ONLY_ROUNDING,
    doubts_about,
    is_better_level,
    is_beyond_doubt,
    is_plane_within,
    is_same,
    may_be_clutter,
    merit,
    outweighs_levels,
    signs_of_fill_value,
    stands_out,
)
from .estimate import Candidate
from .refinement import RobustSquares, calibrate
from .representation import Representation
from .starts import Starts, sketch


class Winner(NamedTuple):
    """The best subspace, and the reasons to doubt it."""

    estimate: Candidate
    doubts: list[str]


@dataclass(eq=False)
class SubspaceSearch:
    """What the solves of one fit share.

    Attributes
    ----------
    stages
        The result of each solve, by name.
    latest
        The best estimate so far, for when Ctrl-C ends the search.
    """

    budget: Budget
    rng: np.random.Generator
    stages: dict[str, Result] = field(default_factory=dict)
    latest: Candidate | None = None

    def find(self, cloud: Cloud, dim: int) -> Winner:
        """The subspace of dimension `dim` that stands out most; least squares, if none does."""
        (n, width), rank = cloud.points.shape, dim + cloud.affine
        everything = np.ones(n, dtype=bool)
        if rank == 0 or dim == width or n <= rank + 1:
            return Winner(self.refine(cloud, dim, everything), [])
        starts = self._starts(cloud, dim)
        self.latest = self._best(cloud, starts, everything) or self.refine(cloud, dim, everything)
        self.latest = self._look_inside(self.latest, starts)
        best, rival = self._look_beside(self.latest, starts)
        if not stands_out(best) and best.count < n:
            best = max(best, self.refine(cloud, dim, everything), key=merit)
        if cloud.levels is not None and not outweighs_levels(best, cloud.levels):
            level, doubts = self.find(replace(cloud, dithered=None, levels=None), dim)
            if is_better_level(level, best) and signs_of_fill_value(level, best) < 2:
                return Winner(level, [*doubts, ONLY_ROUNDING])
        return Winner(best, doubts_about(best, rival))

    def challenge(self, best: Candidate, dim: int) -> Candidate | None:
        """A quick search for a subspace of another dimension that could compete with `best`."""
        starts = replace(self._starts(best.cloud, dim), to_beat=merit(best) / 2)
        return self._best(best.cloud, starts, np.ones(len(best.squares), dtype=bool))

    def _starts(self, cloud: Cloud, dim: int) -> Starts:
        rank = dim + cloud.affine
        breadth = max(2 * rank + 2, min(len(cloud.points) // 4, max(32, 4 * rank)))
        rows = sketch(cloud, breadth, self.rng)
        form = Representation.smaller(rows.Z.shape[1], rank)
        return Starts(rows, form, self.solve, self.budget, self.rng)

    def _look_inside(self, outer: Candidate, starts: Starts) -> Candidate:
        """Search for a thinner slab, if `outer` may be swollen by clumps or be only clutter."""
        everything = np.ones(len(outer.squares), dtype=bool)
        if not may_be_clutter(outer):
            if starts.form.dim > 4 or not 0 < merit(outer) < 0.8 * outer.score:
                return outer
            thinner = replace(starts, to_beat=merit(outer), thickest=outer.thickness / 2)
            return max(outer, self._best(outer.cloud, thinner, everything) or outer, key=merit)
        starts = replace(starts, rows=starts.rows.whitened(outer.inliers))  # now `outer` is round
        core = self._best(outer.cloud, starts, everything)
        return core if core and is_plane_within(core, outer) else outer

    def _look_beside(self, best: Candidate, starts: Starts) -> tuple[Candidate, Candidate | None]:
        """The best and the second best, after a search among the outliers.

        Clumps of samples can hide a plane, so they are set aside one after another.
        """
        rest, rival = ~best.inliers, None
        for _ in range(4):
            # A fill value can hold any share of the rows, so its count sets no bar for a rival.
            to_beat = max(0.7 * merit(best), 0.0)
            if best.constant_column is not None:
                to_beat = min(to_beat, np.count_nonzero(rest) / 10)
            found = self._best(best.cloud, replace(starts, to_beat=to_beat), rest)
            if found and signs_of_fill_value(best, found) == 2:
                best, rival = found, None
            elif found and signs_of_fill_value(found, best) == 2:
                pass
            elif found and not is_same(found, best):
                best, rival = sorted([best, found], key=merit, reverse=True)
            elif found and found.flatness > best.flatness and merit(found) > merit(best):
                best = found
            else:
                break
            rest &= ~found.inliers
            if is_beyond_doubt(best) and found.constant_column is None:
                break
        return best, rival

    def fallback(self, cloud: Cloud, dim: int | None) -> Candidate:
        """What to return if the search was interrupted."""
        n, width = cloud.points.shape
        dim = min(width - 1, n - cloud.affine) if dim is None else dim
        return self.latest or self.refine(cloud, dim, np.ones(n, dtype=bool))

    def _best(self, cloud: Cloud, starts: Starts, among: Array) -> Candidate | None:
        """Refine the best guess of each round, until one is beyond doubt."""
        rank, count, best = starts.form.dim, np.count_nonzero(among), None
        if count <= max(starts.to_beat, rank + 1):
            return None
        if count < len(among):
            starts = replace(starts, rows=starts.rows.take(np.flatnonzero(among)))
        for contestants in starts.rounds():
            if self.budget.spent():
                break
            guess = max((start() for start in contestants), key=lambda each: each.score)
            if guess.score <= max(0.8 * starts.to_beat, merit(best) / 2 if best else 0):
                continue
            inliers = among.copy()
            inliers[among] = guess.inliers
            found = self.refine(cloud, rank - cloud.affine, inliers)
            if rank > 4 and count == len(among) and found.is_significant and not found.is_exact:
                found = self._sharpened(found, starts)
            if found.is_significant or found.count == len(among):
                best = max(best or found, found, key=merit)
                if is_beyond_doubt(best):
                    break
        return best

    def _sharpened(self, found: Candidate, starts: Starts) -> Candidate:
        if (core := starts.core_of(found.inliers)) is None:
            return found
        inner = self.refine(
            found.cloud, found.form.dim, np.isin(np.arange(len(found.squares)), core)
        )
        return max(found, inner, key=merit) if inner.is_significant else found

    def refine(self, cloud: Cloud, dim: int, inliers: Array) -> Candidate:
        """From a guess at the inliers to a threshold, and to the least robust cost."""
        form = Representation.smaller(cloud.points.shape[1], dim)
        samples, start, noise, relative = calibrate(cloud, form, inliers, self.budget)
        result = self.solve(
            "refinement", RobustSquares(samples, noise, start), verify=True, tol=0.0
        )
        return Candidate(cloud, samples, noise, relative, result)

    def solve(self, name: str, problem: Problem, *arguments: Any, **options: Any) -> Result:
        """Solve within the budget, by default without a verdict, and keep the result."""
        if n_before := sum(key.startswith(name) for key in self.stages):
            name = f"{name} {n_before + 1}"
        options.setdefault("verify", False)
        self.stages[name] = solve(problem, *arguments, budget=self.budget, rng=self.rng, **options)
        return self.stages[name]
