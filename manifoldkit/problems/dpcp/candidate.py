"""A subspace with its noise, and how well the samples bear it out."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammainc, xlogy

from ..._utils.arrays import Array, Point
from ..robust import magnitude_quantile
from ..samples import evenly_spaced
from .cloud import TIED, Cloud
from .noise import Noise, shell
from .representation import Representation, principal_axes
from .score import rounding_step, score

CLEAR = 10.0
"""Inliers that spread this many times as far as their noise are clearly flat."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A subspace (frame, offset), the law of its noise, and the points' squared distances."""

    cloud: Cloud
    form: Representation
    point: Point
    noise: Noise
    squares: Array
    inliers: Array
    count: int

    @property
    def rank(self) -> int:
        """How many samples define the subspace."""
        return self.form.dim + self.cloud.units.affine

    @cached_property
    def variance(self) -> float:
        return float(self.squares @ self.inliers) / max(self.count - self.rank, 1)

    @property
    def is_exact(self) -> bool:
        return self.variance < max(TIED**2 / 10, 10 * self.cloud.zero_level**2)

    @property
    def distances(self) -> Array:
        """Without the weights."""
        return np.sqrt(self.squares) / self.cloud.weights

    @cached_property
    def heights(self) -> Array:
        """The signed distances from a hyperplane: positive on the side with the more outliers."""
        normal = self.form.normals(self.point[0])[:, 0]
        heights = self.cloud.points @ normal - self.point[1] @ normal * self.cloud.weights
        return heights if np.sign(heights) @ ~self.inliers >= 0 else -heights

    @cached_property
    def shares(self) -> Array:
        """How much of each column's axis is normal to the subspace; 1 if it is constant there."""
        squares = (self.point[0] ** 2).sum(axis=1)
        return squares if self.form.by_normals else np.abs(1 - squares)

    @property
    def involved(self) -> Array:
        """The columns that have a part in the normals."""
        return self.shares >= self.shares.max() / 400

    @property
    def pins_a_column(self) -> bool:
        return bool(self.shares.max() > 0.999)

    @cached_property
    def step(self) -> float:
        """The distance to the next rounding level, if the inliers lie on one."""
        if not self.is_exact:
            return 0.0
        return float(rounding_step(np.where(self.inliers, 0, self.distances)[None])[0, 0])

    @cached_property
    def may_be_rounding(self) -> bool:
        """Whether the next level holds more samples than the two beyond it lead one to expect."""
        if not self.step:
            return False
        near, far = np.histogram(self.distances / self.step, [0.5, 1.5, 3.5])[0]
        return bool(near - far / 2 > 4 * math.sqrt((near + far) / 2))

    @cached_property
    def level(self) -> float:
        """The size of the noise in one normal direction, with what rounding may hide of it."""
        steps, hidden = self.cloud.units.steps, self.step**2
        if steps.any() and not (self.is_exact and self.inliers.all()):
            # It hides most in a column that is constant, and some even in the finest one.
            some = evenly_spaced(np.flatnonzero(self.inliers), 200)
            ranges = np.ptp(self.cloud.points[some].T / self.cloud.weights[some], axis=1)
            errors = self.shares * steps**2
            hidden = errors @ ((ranges < TIED) | (self.shares > 0.999)) or hidden
            hidden = max(hidden, errors[self.involved].min())
        return math.sqrt(max(self.variance, hidden / 12) / max(self.form.codim, 1))

    @property
    def thickness(self) -> float:
        """`level` in the units of the samples."""
        return self.level * self.cloud.units.size

    @cached_property
    def spread(self) -> float:
        """How far the inliers spread in the narrowest direction of the subspace.

        A few chance points would widen a line or a clump, so those of most leverage are left out.
        """
        dim, (frame, offset) = self.form.dim, self.point
        if dim == 0:
            return 1.0
        some = evenly_spaced(np.flatnonzero(self.inliers), 500 + 50 * dim)
        weights = self.cloud.weights.take(some)
        inside = self.cloud.points.take(some, axis=0) - weights[:, None] * offset
        inside = inside - inside @ frame @ frame.T if self.form.by_normals else inside @ frame
        spreads, axes = principal_axes(inside, dim)
        white = inside @ (axes[:, :dim] / (spreads[:dim] + 1e-100))
        by_chance = int(min(2 * self.noise.strays / self.count, 0.25) * len(some))
        by_chance += 2 if self.cloud.units.has_levels else 2 * self.rank  # a rare yes is no stray
        kept = len(some) - min(by_chance, max(len(some) - 2 * self.rank, 0) // 4)
        bulk = np.einsum("ij,ij->i", white, white).argsort()[:kept]
        inside, weights = inside.take(bulk, axis=0), weights.take(bulk)
        if self.cloud.units.affine:
            inside -= weights[:, None] * (weights @ inside / (weights @ weights))
        return float(principal_axes(inside, dim)[0][dim - 1]) / math.sqrt(kept)

    @cached_property
    def evidence(self) -> float:
        return self.evidence_among(np.ones(len(self.squares), dtype=bool))

    def evidence_among(self, rows: Array) -> float:
        """The log-odds that the slab holds more than the best slab of its width would by chance."""
        n, rank, codim = int(np.count_nonzero(rows)), self.rank, self.form.codim
        squares, bound, n_sides = self.squares, self.noise.threshold, 1 + (codim == 1)
        grain = max(self.step, self.cloud.units.steps[self.involved].min())
        if grain**2 / 4 > bound:  # rounding blurs any thinner slab
            squares, bound = np.where(self.inliers, 0, self.distances**2), grain**2 / 3.9
            n_sides *= 1 + (not self.pins_a_column)  # a lattice has fuller and emptier planes
        n_beyond = int(np.count_nonzero(beyond := (squares > bound) & rows))
        if not n_beyond or self.noise.strays > 0.9 * self.count / max(n_sides, 2):
            return -math.inf
        # The middle of any cloud is somewhat denser, so the background may fall off like the noise.
        shape, inner, least = self.noise.shape, n - n_beyond - rank, math.inf
        rate = shape * n_beyond / (squares @ beyond)
        for side in [self.heights > 0, self.heights < 0] if codim == 1 else [rows]:
            outside = np.sort(squares[beyond & side])
            if len(outside) >= min(n_beyond / 2, 10 + n_beyond / 10):  # an empty side says nothing
                outer, edge = shell(outside, bound, shape, rank)
                slab, both = gammainc(shape, [rate * bound, rate * max(edge, outside[0])]).tolist()
                chance = (slab + 1e-300) / (slab + (both - slab) / n_sides + 1e-299)
                if inner <= chance * (inner + outer):
                    return -math.inf
                share = inner / (inner + outer)
                gain = xlogy(inner, share / chance) + xlogy(outer, (1 - share) / (1 - chance))
                least = min(least, gain)
        n_subsets = math.lgamma(n + 1) - math.lgamma(rank + 1) - math.lgamma(max(n - rank, 0) + 1)
        n_slabs = rank * codim * math.log1p(0.5 / self.level / math.sqrt(self.form.width))
        return float(least) - min(n_subsets, n_slabs)  # the logarithm of how many were tried

    @cached_property
    def tapers(self) -> bool:
        """Whether it looks like the dense edge of a skewed cloud, whose density only tapers off.

        Noise is symmetric, and ends. But if a density falls like 1/√h from an edge, as that of χ²
        does, the next layer holds 0.4 times as many samples as the slab. Beside a thick or faint
        slab, an eighth is enough.
        """
        if self.form.codim != 1 or self.is_exact:
            return False
        ordered = np.sort(self.heights) / math.sqrt(self.noise.threshold)
        first, last, end, far = ordered.searchsorted([-1, 1, 3, 11]).tolist()
        if (ahead := end - last) <= self.count / 8 or 4 * first > len(ordered) - last:
            return False
        if far - end > 3.3 * (ahead + math.sqrt(ahead)):  # an even background, which has 4 times
            return False
        inside = ordered[first:last] - ordered[first:last].mean()
        skewness = inside**2 @ inside / (inside @ inside + 1e-300) ** 1.5 * math.sqrt(self.count)
        is_gradual = (ahead + math.sqrt(ahead)) * (1 + skewness / 2) > 0.35 * self.count
        return bool(is_gradual or self.evidence < 10 or self.spread < CLEAR * self.level)

    @cached_property
    def is_significant(self) -> bool:
        return self.evidence > 5

    @cached_property
    def flatness(self) -> float:
        """The spread over the noise; or over the cloud's thickness, if the slab may be chance."""
        own = self.spread / self.level
        is_level = self.may_be_rounding and self.pins_a_column
        if self.is_significant or is_level or (self.evidence > -1 and own > CLEAR):
            return own
        thickness = math.sqrt(magnitude_quantile(self.squares, 0.9) / (self.form.codim + 1.7))
        return self.spread / max(self.level, thickness)

    @cached_property
    def has_tails(self) -> bool:
        """Whether the distances fall off as noise does. Clutter and rounding fill a slab evenly."""
        squares = self.squares[self.inliers]
        kurtosis = squares @ squares * self.count / squares.sum() ** 2
        return bool(kurtosis > 1 + 1.3 / max(self.form.codim, 1))

    @property
    def looks_like_noise(self) -> bool:
        """Whether the distances have tails and, by Bowley's measure, are symmetric."""
        if self.form.codim != 1 or not self.has_tails:
            return self.has_tails
        ordered, tenth = np.sort(self.heights[self.inliers]), self.count // 10
        low, middle, high = ordered[[tenth, self.count // 2, -1 - tenth]]
        return bool(abs(high + low - 2 * middle) <= (0.15 + 2.5 / self.count**0.5) * (high - low))

    @cached_property
    def stands_out(self) -> bool:
        """Whether the inliers are more than a clump, a line or clutter."""
        if self.form.dim == 0:
            return True
        if self.flatness > CLEAR:
            return self.is_significant or self.evidence <= -1  # the slab, or else the whole cloud
        if self.flatness < 2 * math.exp(2 / math.sqrt(self.count)):  # with its sampling error
            return False
        is_clear = self.is_significant and self.flatness > 3
        return self.noise.strays < self.count / 3 and (is_clear or self.looks_like_noise)

    @cached_property
    def score(self) -> float:
        """The score of the starts, with the inliers' own noise and spread."""
        return score(self.count - self.noise.strays, self.flatness)

    @property
    def standing(self) -> tuple[float, float, int]:
        """The score. Slabs that are not flat at all rank by their evidence, then their count."""
        return self.score * (self.flatness > 2), max(self.evidence, 5), self.count
