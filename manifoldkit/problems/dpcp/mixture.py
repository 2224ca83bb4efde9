"""From a guess at the inliers to the most likely subspace, by expectation maximization."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array, Point
from ..._utils.linalg import norm
from ...manifolds import Euclidean, Grassmann, Product
from ...objectives import Verdict
from ...objectives.problem import Problem
from ...steps import Iterate
from .cloud import Cloud
from .noise import Noise, profile
from .score import first_split
from .sides import Side


class Mixture(Problem):
    """Minus the log-likelihood of a cloud's distances, at a point (frame, offset)."""

    trusted = True

    def __init__(self, cloud: Cloud, dim: int) -> None:
        self.cloud, self.side = cloud, Side.smaller(cloud.points.shape[1], dim)
        self.rank = dim + cloud.affine
        manifold = Product([Grassmann(*self.side.shape), Euclidean(self.side.width)])
        super().__init__(manifold, lambda point: EM().init(self, point).cost)

    def squares(self, point: Point) -> Array:
        """The squared distances, which are never taken to be below the resolution."""
        return self.side.distances(self.cloud.points, *point) ** 2 + self.cloud.resolution**2

    def least_squares(self, weights: Array, near: Array | None = None) -> Point:
        """Weighted PCA."""
        points, offset = self.cloud.points, np.zeros(self.side.width)
        weights = weights / weights.max()
        if self.cloud.affine:
            offset = weights @ points / weights.sum()
            points = points - offset
        points = points * np.sqrt(weights)[:, None]
        return self.side.least_squares(points, near), offset


class Beliefs(NamedTuple):
    """The model, each point's probability of being an inlier, and its squared distance."""

    noise: Noise
    membership: Array
    squares: Array


@dataclass(frozen=True, eq=False)
class EM:
    """Refit to the points, weighted by how surely they are inliers; then update those weights.

    `change` is in standard errors of the fit, so a value far below 1 makes no difference.

    Parameters
    ----------
    membership
        The weights to begin with; by default from `first_split`. All ones stay all ones.
    precision
        The change at which the step is finished.
    """

    membership: Array | None = None
    precision: float = 0.2
    max_iter: int = 1000

    def init(self, problem: Mixture, point: Point, /) -> Iterate[Beliefs]:
        q, membership = problem.squares(point), self.membership
        if membership is None:
            membership = first_split(np.sqrt(q / problem.cloud.reach), problem.rank)[0] * 1.0
        beliefs, cost = _believe(problem, q, membership)
        return Iterate(point, cost, math.nan, beliefs)

    def update(self, problem: Mixture, current: Iterate[Beliefs], k: int, /) -> Iterate[Beliefs]:
        before = current.state
        # Outliers that touch the subspace on one side, as a kerb does a road, would tilt it. So
        # for this purpose a point counts half only once the odds are ten to one in its favour.
        trust = before.membership / (10 - 9 * before.membership)
        weights = trust / profile(problem.cloud, before.noise.additive)
        point = problem.least_squares(weights, near=current.point[0])
        beliefs, cost = _believe(problem, problem.squares(point), before.membership)
        shifts = np.sqrt(beliefs.squares) - np.sqrt(before.squares)
        moved = math.sqrt(weights @ shifts**2 / before.noise.variance)
        change = max(moved, norm(beliefs.membership - before.membership))
        metrics = {"inlier_share": beliefs.noise.share}
        return Iterate(point, cost, change, beliefs, metrics, finished=change <= self.precision)

    def judge(self, problem: Mixture, last: Iterate[Beliefs], /) -> Verdict:
        reason = f"The last refit to the inliers moved it by {last.change:.1g} standard errors."
        return Verdict(last.change <= self.precision, reason)


def _believe(problem: Mixture, q: Array, membership: Array) -> tuple[Beliefs, float]:
    noise = Noise.estimate(problem.cloud, q, membership, problem.rank, problem.side.codim)
    membership, cost = noise.memberships(problem.cloud, q)
    return Beliefs(noise, membership, q), cost
