"""A refined subspace, and how well the samples bear it out."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._utils.arrays import Array
from ..._utils.linalg import norm
from ...solver.result import Result
from ..robust import magnitude_quantile
from ..samples import evenly_spaced
from .cloud import Cloud
from .noise import Noise
from .refinement import WeightedPoints
from .representation import Representation, principal_axes
from .rounding import rounding_steps
from .score import score


@dataclass(frozen=True, eq=False)
class Candidate:
    """A subspace at which `RobustSquares` was solved."""

    cloud: Cloud
    samples: WeightedPoints
    noise: Noise
    relative: bool
    result: Result

    @property
    def form(self) -> Representation:
        return self.samples.form

    @property
    def rank(self) -> int:
        """How many samples define the subspace."""
        return self.form.dim + self.cloud.affine

    @cached_property
    def squares(self) -> Array:
        """The weighted squared distances."""
        return self.samples.squares(self.result.point)

    @cached_property
    def inliers(self) -> Array:
        return self.squares <= self.noise.threshold

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.inliers))

    @property
    def is_exact(self) -> bool:
        return self.noise.is_exact(self.cloud.zero_level)

    @cached_property
    def dithered_squares(self) -> Array:
        """`squares` with the rounding undone, if that may be why the inliers are flat."""
        dithered, frame = self.cloud.dithered, self.result.point[0]
        if dithered is None or self.count == len(self.squares):
            return self.squares
        if not self.cloud.may_owe_to_rounding(self.inliers, self.form, frame, self.is_exact):
            return self.squares
        samples = WeightedPoints(dithered.points, self.samples.weights, self.form, dithered.affine)
        return samples.squares(self.result.point)

    @cached_property
    def squared_sines(self) -> Array:
        """`dithered_squares` as the starts measure them: between unit vectors."""
        cloud, squares = self.cloud, self.dithered_squares / self.samples.weights
        return squares / (1 + cloud.lengths**2) if cloud.affine else squares

    @cached_property
    def score(self) -> float:
        """The score of the starts, for slabs that are not much wider than the inliers."""
        lifted = Representation(self.form.width + self.cloud.affine, self.rank, True)
        sines = np.minimum(self.squared_sines, 1)
        return float(score(sines[None], lifted, 16 * sines @ self.inliers / self.count)[0][0])

    @property
    def is_resolved(self) -> bool:
        """Whether the inliers lie much farther off than rounding alone would put them."""
        if self.cloud.dithered is None:
            return True
        errors = (self.cloud.dithered.points - self.cloud.points)[self.inliers]
        across = norm(self.form.residuals(errors, self.result.point[0]))
        return self.level > 2 * across / math.sqrt(self.count * self.form.codim)

    @cached_property
    def level(self) -> float:
        """The inliers' root mean square distance in one normal direction, rounding included."""
        variance = self.dithered_squares @ self.inliers / self.count
        return math.sqrt(variance / max(self.form.codim, 1)) + self.cloud.zero_level

    @cached_property
    def spreads(self) -> Array:
        """The inliers' spread along each of their principal axes, falling.

        A few chance points would widen a line or a clump, so those of most leverage are left out.
        """
        dim, (frame, offset) = self.form.dim, self.result.point
        if dim == 0:
            return np.ones(1)
        some = evenly_spaced(np.flatnonzero(self.inliers), 500 + 50 * dim)
        # The few ones of a yes/no column have much leverage, and are still no accident.
        cloud = (self.dithered_squares is self.squares and self.cloud.dithered) or self.cloud
        inside = (cloud.points[some] - offset) * np.sqrt(self.samples.weights[some])[:, None]
        if self.form.by_normals:
            inside -= inside @ frame @ frame.T
        else:
            inside = inside @ frame
        spreads, axes = principal_axes(inside, dim)
        white = inside @ (axes[:, :dim] / (spreads[:dim] + 1e-100))
        by_chance = min(2 * (1 - self.noise.excess / self.count), 0.25) * len(some)
        kept = len(some) - min(
            max(int(by_chance), 0) + 2 * self.rank, max(len(some) - 2 * self.rank, 0) // 4
        )
        bulk = inside.take(np.einsum("ij,ij->i", white, white).argsort()[:kept], axis=0)
        if self.cloud.affine:
            bulk -= bulk.sum(axis=0) / len(bulk)
        return principal_axes(bulk, dim)[0][:dim] / math.sqrt(len(bulk))

    @property
    def thickness(self) -> float:
        """The inliers' root mean square distance, on the scale of the widths in `score`."""
        variance = self.squared_sines @ self.inliers / self.count
        return math.sqrt(variance * (self.form.width + self.cloud.affine) / self.form.codim)

    @property
    def flatness(self) -> float:
        """How many times wider than thick the inliers are, in their narrowest direction."""
        return float(self.spreads[-1]) / self.level

    @property
    def is_box(self) -> bool:
        """Whether the inliers fill their slab evenly, as clutter does. Noise has tails."""
        return self.is_even(self.inliers)

    def is_even(self, chosen: Array) -> bool:
        """The same for some of the inliers."""
        squares = self.squares[chosen]
        kurtosis = squares @ squares * len(squares) / (squares.sum() ** 2 + 1e-300)
        return bool(kurtosis < 1 + 1.3 / self.form.codim) and not self.is_exact

    @property
    def step(self) -> float:
        """The gap to the next level, if the distances take few values: rounding in other axes."""
        distances = np.sqrt(self.squares / self.samples.weights)
        return float(np.median(rounding_steps(distances, 1.0)[self.inliers]))

    @cached_property
    def fuller_side(self) -> Array:
        """Which samples lie on that side of a hyperplane on which most of the outliers do."""
        frame, offset = self.result.point
        above = (self.cloud.points - offset) @ self.form.normals(frame)[:, 0] > 0
        return above == (above[~self.inliers].mean() > 0.5 if self.count < len(above) else True)

    @property
    def is_edge(self) -> bool:
        """Whether it is a hyperplane with hardly any outliers on one side."""
        return self.form.codim == 1 and bool(self.fuller_side[~self.inliers].mean() > 0.9)

    @property
    def taper(self) -> float:
        """How much it looks like the dense edge of a skewed cloud, whose density only tapers off.

        That is the inliers' skewness towards the outliers, times the next layer's count over
        theirs. Noise is symmetric and ends, so a plane makes one or the other small.
        """
        if self.form.codim != 1 or self.is_exact:
            return 0.0
        heights = np.where(self.fuller_side, 1, -1) * np.sqrt(self.squares / self.noise.threshold)
        behind, _, ahead, beyond = np.histogram(heights, [-3, -1, 1, 3, 11])[0] / self.count
        inside = heights[self.inliers] - heights[self.inliers].mean()
        skewness = (inside * inside) @ inside / (self.count * inside.std() ** 3 + 1e-300)
        if ahead <= max(1 / 7, 3 * behind, 0.3 * beyond):  # an even background has 0.25
            return 0.0
        # A cloud that is flat as a whole has a subspace, however skewed its noise is.
        is_flat = magnitude_quantile(self.squares, 0.9) < self.spreads[-1] ** 2
        return 0.0 if is_flat else float(skewness * ahead)

    @cached_property
    def constant_column(self) -> Array | None:
        """If the fit only says that columns are constant: how far each sample is from that."""
        if not (self.is_exact and self.form.dim and self.count < len(self.squares)):
            return None
        points, rows = self.cloud.points, np.flatnonzero(self.inliers)
        columns = np.ptp(points[evenly_spaced(rows, 50)], axis=0) < self.cloud.zero_level
        if np.count_nonzero(columns) < self.form.codim:
            return None
        return np.abs(points[:, columns] - points[rows[0], columns]).max(axis=1)

    @cached_property
    def is_significant(self) -> bool:
        """Whether the slab holds more than the best of all slabs of its width would by chance."""
        n, rank, noise = len(self.squares), self.rank, self.noise
        if self.dithered_squares is not self.squares:
            noise = noise._replace(
                threshold=max(noise.threshold, 3 * self.form.codim * self.level**2)
            )
        through_samples = (
            math.lgamma(n + 1) - math.lgamma(rank + 1) - math.lgamma(max(n - rank, 0) + 1)
        )
        distinguishable = (
            rank * self.form.codim * math.log1p(1 / (2 * self.level * math.sqrt(self.form.width)))
        )
        squares, sides = self.dithered_squares, 1.0
        if self.form.codim == 1:  # at a cloud's edge, the empty side says nothing of the background
            squares, sides = squares[self.fuller_side | (squares <= noise.threshold)], 0.5
        return noise.evidence(squares, rank, sides) > 5 + min(through_samples, distinguishable)
