"""The one refinement: least squares under weights that fall to zero for outliers."""

import math
from functools import lru_cache

import numpy as np

from ..._utils.arrays import Array, Point, Seed
from ...manifolds import Euclidean, Grassmann, Product
from ...objectives import Problem, Verdict
from ...solver.budget import Budget
from ...steps import Iterate, Step
from .candidate import Candidate
from .cloud import Cloud
from .noise import Noise
from .representation import Representation

_TOLERANCE = 0.15  # standard errors


def settle(
    cloud: Cloud, form: Representation, inliers: Array, budget: Budget, step: float = 0.0
) -> Candidate:
    """From a guess at the inliers, fit the subspace and the noise in turn until both settle.

    With a rounding `step`, no distance counts as less than half of that.
    """
    rank, point = form.dim + cloud.units.affine, cloud.least_squares(form, inliers)
    squares = cloud.squares(form, *point)
    if cloud.relative and _looks_additive(squares[inliers], cloud.weights[inliers] ** -2):
        cloud = cloud.with_lengths()
        squares = cloud.squares(form, *point)
    blur = (step / 2 * cloud.weights) ** 2 if step else 0.0
    noise, moved = Noise.of(np.maximum(squares, blur)[inliers]), math.inf
    for _ in range(100):
        previous, noise = (
            noise,
            noise.refitted(np.sort(np.maximum(squares, blur)), rank, form.codim),
        )
        if (moved < 0.7 and abs(noise.threshold / previous.threshold - 1) < 0.03) or budget.spent():
            break
        before, trust = squares, noise.weights(squares)
        point = cloud.least_squares(form, trust, near=point[0])
        squares = cloud.squares(form, *point)
        moved = noise.standard_errors(trust @ (before - squares))
    inliers = squares <= noise.threshold
    return Candidate(cloud, form, point, noise, squares, inliers, int(np.count_nonzero(inliers)))


def _looks_additive(squared_sines: Array, squared_lengths: Array) -> bool:
    """Whether the inliers' distances are likelier to have one size than their angles are."""
    gain = math.log(squared_sines.sum() / (squared_sines @ squared_lengths)) * len(squared_sines)
    return bool(gain + np.log(squared_lengths).sum() > 2)


@lru_cache(maxsize=16)
def _frames_and_offsets(width: int, count: int) -> Product:
    return Product([Grassmann(width, count), Euclidean(width)])


class RobustSquares(Problem):
    """Minimize Σᵢ ρ(wᵢ²dᵢ²) over subspaces (frame, offset), with ρ from the law of the noise.

    ρ is the identity for sure inliers, and constant for sure outliers.
    """

    trusted = True

    def __init__(self, cloud: Cloud, form: Representation, noise: Noise, start: Point) -> None:
        self.cloud, self.form, self.noise, self.start = cloud, form, noise, start
        super().__init__(_frames_and_offsets(*form.shape))

    def cost_and_gradient(self, point: Point) -> tuple[float, Point]:
        (frame, offset), cloud, noise = point, self.cloud, self.noise
        squares, moved = (
            cloud.squares(self.form, *point),
            cloud.points - np.outer(cloud.weights, offset),
        )
        trust = noise.weights(squares)
        pulls = moved.T * (2 * noise.shape / noise.variance * trust)
        along_frame, pull = pulls @ (moved @ frame), pulls @ cloud.weights * cloud.units.affine
        if self.form.by_normals:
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
        squares = problem.cloud.squares(problem.form, *point)
        trust = problem.noise.weights(squares)
        return Iterate(point, problem.noise.loss(squares, trust), math.nan, (squares, trust))

    def update(
        self, problem: RobustSquares, current: Iterate[tuple[Array, Array]], k: int, /
    ) -> Iterate[tuple[Array, Array]]:
        (before, trust), noise = current.state, problem.noise
        point = problem.cloud.least_squares(problem.form, trust, near=current.point[0])
        squares = problem.cloud.squares(problem.form, *point)
        change, trust = noise.standard_errors(trust @ (before - squares)), noise.weights(squares)
        cost = noise.loss(squares, trust)
        return Iterate(point, cost, change, (squares, trust), finished=change <= _TOLERANCE)
