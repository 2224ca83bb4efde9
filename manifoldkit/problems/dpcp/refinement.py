"""The one refinement: least squares under weights that fall to zero for outliers."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array, Point, Seed
from ...manifolds import Euclidean, Grassmann, Product
from ...objectives import Problem, Verdict
from ...solver.budget import Budget
from ...steps import Iterate, Step
from .cloud import Cloud
from .noise import Noise
from .representation import Representation

_TOLERANCE = 0.05  # standard errors


@dataclass(frozen=True, eq=False)
class WeightedPoints:
    """Points, and the weights wᵢ on their squared distances from a subspace (frame, offset)."""

    points: Array
    weights: Array
    form: Representation
    affine: bool

    def squares(self, point: Point) -> Array:
        """Each wᵢdᵢ²."""
        frame, offset = point
        residuals = self.form.residuals(self.points, frame)
        if self.affine:
            residuals -= self.form.residuals(offset[None], frame)
        if residuals.shape[1] == 1:
            return self.weights * residuals[:, 0] ** 2
        return self.weights * np.einsum("ij,ij->i", residuals, residuals)

    def least_squares(self, trust: Array, near: Array | None = None) -> Point:
        """Weighted PCA: the subspace with the least sum of the squares, each times its `trust`."""
        weights, points = self.weights * trust, self.points
        if self.form.width > 8 and not trust.all():  # otherwise copying costs more than it saves
            weights, points = weights.compress(trust > 0), points.compress(trust > 0, axis=0)
        offset = np.zeros(self.form.width)
        if self.affine:
            offset = weights @ points / weights.sum()
            points = points - offset
        return self.form.least_squares(points * np.sqrt(weights)[:, None], near), offset


class RobustSquares(Problem):
    """Minimize Σᵢ ρ(wᵢdᵢ²) over subspaces (frame, offset), with ρ from the law of the noise.

    ρ is the identity for sure inliers, and constant for sure outliers.
    """

    trusted = True

    def __init__(self, samples: WeightedPoints, noise: Noise, start: Point) -> None:
        self.samples, self.noise, self.start = samples, noise, start
        super().__init__(Product([Grassmann(*samples.form.shape), Euclidean(samples.form.width)]))

    def cost_and_gradient(self, point: Point) -> tuple[float, Point]:
        (frame, offset), samples, noise = point, self.samples, self.noise
        squares, moved = samples.squares(point), samples.points - offset
        trust = noise.weights(squares)
        weights = 2 * noise.shape / noise.variance * samples.weights * trust
        along_frame, pull = (moved.T * weights) @ (moved @ frame), weights @ moved * samples.affine
        if samples.form.by_normals:
            return noise.loss(squares, trust), (along_frame, -frame @ (pull @ frame))
        # With a basis F the square is ‖x‖² − ‖Fᵀx‖².
        return noise.loss(squares, trust), (-along_frame, frame @ (pull @ frame) - pull)

    def initial_point(self, rng: Seed = None) -> Point:
        return self.start

    def default_step(self) -> "Reweighting":
        return Reweighting()

    def certify(self, point: Point) -> Verdict | None:
        """A subspace is stationary if it is the least-squares fit under its own weights."""
        step = Reweighting()
        after = step.update(self, step.init(self, point), 0)
        if after.change > 2 * _TOLERANCE:
            return None
        return Verdict(True, f"A further refit moves it by {after.change:.1g} standard errors.", 2)


class Reweighting(Step):
    """Fit by weighted least squares, and weigh anew. As ρ is concave, the cost cannot rise.

    The state is the squares and their weights. `change` is in standard errors of the fit.
    """

    def init(self, problem: RobustSquares, point: Point, /) -> Iterate[tuple[Array, Array]]:
        squares = problem.samples.squares(point)
        trust = problem.noise.weights(squares)
        return Iterate(point, problem.noise.loss(squares, trust), math.nan, (squares, trust))

    def update(
        self, problem: RobustSquares, current: Iterate[tuple[Array, Array]], k: int, /
    ) -> Iterate[tuple[Array, Array]]:
        (before, trust), noise = current.state, problem.noise
        point = problem.samples.least_squares(trust, near=current.point[0])
        squares = problem.samples.squares(point)
        change, trust = noise.standard_errors(trust @ (before - squares)), noise.weights(squares)
        cost = noise.loss(squares, trust)
        return Iterate(point, cost, change, (squares, trust), finished=change <= _TOLERANCE)


class Calibration(NamedTuple):
    """A subspace, and a law of the noise that agrees with it."""

    samples: WeightedPoints
    point: Point
    noise: Noise
    relative: bool


def calibrate(cloud: Cloud, form: Representation, inliers: Array, budget: Budget) -> Calibration:
    """From a guess at the inliers to the noise, and to a subspace that agrees with it.

    Rounded samples may crowd into a slab that is thinner than their rounding: one level, or a cut
    through several. It stands only if the rest of the rounding interval holds no more than
    background, which the dithered samples tell.
    """
    sharp = _settle(cloud, form, inliers, budget)
    if cloud.dithered is None or budget.spent():
        return sharp
    inside = sharp.samples.squares(sharp.point) <= sharp.noise.threshold
    blurred = replace(sharp.samples, points=cloud.dithered.points).squares(sharp.point)
    half_step = 3 * blurred[inside].mean()  # squared, as an even error has a third of that
    if is_exact := sharp.noise.is_exact(cloud.zero_level):
        is_suspect = cloud.may_owe_to_rounding(inside, form, sharp.point[0], is_exact=True)
    else:  # a cut is not very thin, and leaves many samples right beside it
        is_thin = 12 < half_step / sharp.noise.variance < 200
        is_suspect = is_thin and sharp.noise.excess < 0.85 * int(inside.sum())
    if not is_suspect:
        return sharp
    beside = blurred <= 9 * blurred[inside].max()  # one level to each side
    wide = _settle(cloud.dithered, form, inliers | beside, budget)
    wide = wide._replace(samples=replace(wide.samples, points=cloud.points))
    squares = wide.samples.squares(wide.point)
    is_rounding = is_exact or np.quantile(squares[squares <= wide.noise.threshold], 0.9) < half_step
    return wide if is_rounding and sharp.noise.excess <= 0.93 * wide.noise.excess else sharp


def _settle(cloud: Cloud, form: Representation, inliers: Array, budget: Budget) -> Calibration:
    """Fit the subspace and the noise in turn, until both settle."""
    rank, floor = form.dim + cloud.affine, cloud.zero_level**2
    relative = not cloud.affine
    samples = WeightedPoints(cloud.points, cloud.weights(relative), form, cloud.affine)
    point = samples.least_squares(inliers)
    squares = samples.squares(point) + floor
    if relative and _looks_additive(squares[inliers], cloud.lengths[inliers] ** 2, floor):
        samples, relative = WeightedPoints(cloud.points, cloud.weights(False), form, False), False
        squares = samples.squares(point) + floor
    noise, moved = Noise.of(squares[inliers]), math.inf
    for _ in range(100):
        previous, noise = noise, noise.refitted(squares, rank, form.codim)
        if (moved < 0.7 and abs(noise.threshold / previous.threshold - 1) < 0.03) or budget.spent():
            break
        before, trust = squares, noise.weights(squares)
        point = samples.least_squares(trust, near=point[0])
        squares = samples.squares(point) + floor
        moved = noise.standard_errors(trust @ (before - squares))
    return Calibration(samples, point, noise, relative)


def _looks_additive(squared_sines: Array, squared_lengths: Array, floor: float) -> bool:
    """Whether the inliers' distances are likelier to have one size than their angles are."""
    gain = math.log(squared_sines.sum() / (squared_sines @ squared_lengths)) * len(squared_sines)
    return bool(gain + np.log(squared_lengths).sum() > 2)
