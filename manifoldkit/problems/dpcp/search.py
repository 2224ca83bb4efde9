"""The search for a subspace of known dimension: starts, one score, and the doubts that remain."""

from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

import numpy as np

from ..._utils.arrays import Array
from ...objectives import Problem
from ...solver.budget import Budget
from ...solver.result import Result
from ...solver.solve import solve
from ..sketch import leading_directions
from .candidate import CLEAR, Candidate
from .cloud import Cloud
from .doubts import SMALLEST_CORE, TIE, Winner, choose, is_beyond_doubt, is_same, may_hide_a_plane
from .refinement import settle
from .representation import Representation
from .score import Rows
from .starts import Starts

_MOST_SLABS = 5
_score = attrgetter("score")


@dataclass(eq=False)
class SubspaceSearch:
    """What the searches of one fit share: the result of each solve, and the best slab so far."""

    cloud: Cloud
    budget: Budget
    rng: np.random.Generator
    stages: dict[str, Result] = field(default_factory=dict)
    latest: Candidate | None = None

    def find(self, dim: int, to_beat: float = 0.0) -> Winner:
        """The subspace of dimension `dim` that stands out most; least squares, if none does."""
        (n, width), rank = self.cloud.points.shape, dim + self.cloud.units.affine
        everything = np.ones(n, dtype=bool)
        if rank == 0 or dim == width or n <= rank + 1:
            return Winner(self._settle(dim, everything)[0], [])
        rows = self.sketch(rank, max(2 * rank + 2, min(n // 4, max(32, 4 * rank))))
        found = self._slabs(rows, everything, to_beat)
        if not any(is_beyond_doubt(slab) and (slab.is_exact or slab.has_tails) for slab in found):
            found += self._settle(dim, everything)
        best = max(found, key=_score)
        n_on_a_level = self.cloud.units.fullest * n * (dim == width - 1 and not best.is_exact)
        if n_on_a_level > max(best.score / 2, n / 10, 9):
            found += self._settle(dim, self._commonest_level())
        if may_hide_a_plane(best):
            among = best.inliers
            if rank <= 4 and not rows.has_levels:
                rows = replace(rows, widest=3 * best.level / float(np.median(rows.lengths)))
                among = everything if best.flatness < CLEAR else among  # it may cross the plane
            found += self._slabs(rows, among, SMALLEST_CORE * among.sum(), is_inside=True)
        return choose(found)

    def _slabs(
        self, rows: Rows, among: Array, to_beat: float, is_inside: bool = False
    ) -> list[Candidate]:
        """The best slab, the best among its outliers, and so on while they can still compete.

        Inside a thick slab, either thin ones are favoured or the rows are whitened.
        """
        found: list[Candidate] = []
        while len(found) < _MOST_SLABS and np.count_nonzero(among) > max(to_beat, rows.rank + 1):
            some = rows if among.all() else rows.take(np.flatnonzero(among))
            some = some.whitened() if is_inside and rows.widest == np.inf else some
            starts = Starts(some, to_beat, self.solve, self.budget, self.rng)
            # A guess is rough, and so it may score somewhat less than its slab will.
            if not (new := self._best(starts, among, least=to_beat / (3 if is_inside else 1.4))):
                break
            found, earlier, among = found + new, found, among & ~new[-1].inliers
            self.latest, to_beat = max(found, key=_score), max(to_beat, TIE * new[-1].score)
            if any(is_same(new[0], slab) for slab in earlier):
                break
        return found

    def _best(self, starts: Starts, among: Array, least: float) -> list[Candidate]:
        """Settle the guesses of each round that could win, until a slab is beyond doubt."""
        best: list[Candidate] = []
        # A rival is about as easy to find as the subspace that was found.
        for contestants in starts.rounds()[: 1 if starts.to_beat > len(among) / 100 else None]:
            if self.budget.spent() or (best and is_beyond_doubt(best[-1])):
                break
            for guess in sorted((start() for start in contestants), key=_score, reverse=True):
                if guess.score > max(least, 1.3 * best[-1].score if best else 0):
                    inliers = among.copy()
                    inliers[among] = guess.inliers
                    new = self._settle(starts.rows.rank - self.cloud.units.affine, inliers)
                    is_outline = new[-1].count > 0.8 * len(among) and new[-1].flatness > 2
                    if new[-1].evidence > -1 or is_outline:
                        best = max(best or new, new, key=lambda slabs: slabs[-1].standing)
        return best

    def _settle(self, dim: int, inliers: Array) -> list[Candidate]:
        """The slab of these `inliers`; and if it may be a rounding level, also a wider one."""
        form = Representation.smaller(self.cloud.points.shape[1], dim)
        slab = settle(self.cloud, form, inliers, self.budget)
        if not slab.may_be_rounding:
            return [slab]
        with_next_levels = slab.distances < 1.5 * slab.step
        return [slab, settle(self.cloud, form, with_next_levels, self.budget, slab.step)]

    def _commonest_level(self) -> Array:
        """The most rows that agree in some column."""
        columns = (self.cloud.points.T / self.cloud.weights).round(9)
        tallies = [np.unique(column, return_counts=True) for column in columns]
        j = max(range(len(columns)), key=lambda j: tallies[j][1].max())
        return columns[j] == tallies[j][0][tallies[j][1].argmax()]

    def sketch(self, rank: int, width: int) -> Rows:
        """The lifted rows in about their `width` strongest dimensions, where work is cheap."""
        Z = (rows := Rows(*self.cloud.lifted(), rank, self.cloud.units.has_levels)).Z
        if width >= Z.shape[1]:
            return rows
        space = np.linalg.qr(Z.T @ self.rng.standard_normal((len(Z), width)))[0]
        return rows.mapped(leading_directions(lambda V: Z.T @ (Z @ V), space, passes=1))

    def solve(self, name: str, problem: Problem, *arguments: Any, **options: Any) -> Result:
        """Solve within the budget, by default without a verdict, and keep the result."""
        if n_before := sum(key.startswith(name) for key in self.stages):
            name = f"{name} {n_before + 1}"
        options.setdefault("verify", False)
        self.stages[name] = solve(problem, *arguments, budget=self.budget, rng=self.rng, **options)
        return self.stages[name]
