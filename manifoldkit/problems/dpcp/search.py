"""The stages that fit a subspace of known dimension to a cloud."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from ..._utils.arrays import Array, Point
from ...solver.result import Result
from ...solver.solve import solve
from ..stages import Stages
from .cloud import Cloud
from .mixture import EM, Beliefs, Mixture
from .noise import profile
from .starts import likely_inliers, sketch


@dataclass(frozen=True, eq=False)
class Estimate:
    """A solved `Mixture`."""

    problem: Mixture
    result: Result

    @property
    def beliefs(self) -> Beliefs:
        return self.result.last.state


def search(cloud: Cloud, dim: int, stages: Stages, rng: np.random.Generator) -> Estimate:
    """Guess the inliers and refine the guess, until one beats having no outliers."""
    problem, n = Mixture(cloud, dim), len(cloud.points)
    rank = problem.rank
    Z = sketch(cloud.directions, max(2 * rank + 2, min(n // 4, max(32, 4 * rank))), rng)

    def refine(name: str, inliers: Array) -> Estimate:
        weights = inliers.astype(float)
        return _refine(name, problem, EM(weights), problem.least_squares(weights), stages)

    plain = None
    for inliers in likely_inliers(Z, rank, stages, rng):
        robust = refine("mixture", inliers)
        plain = plain or refine("no outliers", np.ones(n))
        if _outliers_are_real(robust, plain):
            return robust
    assert plain is not None
    return plain


def polish(estimate: Estimate, stages: Stages) -> Estimate:
    """Go on until the answer no longer depends on the start."""
    step = EM(estimate.beliefs.membership, precision=1e-5)
    return _refine("polish", estimate.problem, step, estimate.result.point, stages)


def refit(estimate: Estimate, inliers: Array) -> Point:
    """Least squares on all the `inliers`, of which the estimate saw only some."""
    cloud = estimate.problem.cloud.holding(inliers)
    weights = np.ones(len(inliers)) / profile(cloud, estimate.beliefs.noise.additive)
    whole = Mixture(cloud, estimate.problem.side.dim)
    return whole.least_squares(weights, near=estimate.result.point[0])


def _refine(name: str, problem: Mixture, step: EM, start: Point, stages: Stages) -> Estimate:
    """Run EM as a stage. After Ctrl-C, only evaluate its start."""
    if not stages.interrupted:
        with stages:
            return Estimate(problem, stages.run(name, problem, step, start, tol=0.0, verify=True))
    return Estimate(problem, solve(problem, step, start, max_iter=0, verify=False))


def _outliers_are_real(robust: Estimate, plain: Estimate) -> bool:
    """Whether the mixture gains more likelihood than picking the closest points would by chance.

    It may beat the least-squares fit. Or, since outliers on one side of a plane suit no law well,
    it may show a peak of distances far too sharp for a single law about the same subspace.
    """
    problem, share = robust.problem, robust.beliefs.noise.share
    n = len(problem.cloud.points)
    single = EM(np.ones(n)).init(problem, robust.result.point)
    picking = n * (entr(share) + entr(1 - share))
    earned = 1 - problem.rank / (n * share)  # any `rank` points can be fitted exactly

    def gain_over(cost: float) -> float:
        return earned * (cost - robust.result.cost + picking) - picking

    chance = 3 + math.log(n)
    return earned > 0 and (
        gain_over(plain.result.cost) > chance
        or gain_over(single.cost) > 3 * (chance + problem.manifold.dim)
    )
