"""Deflected subgradient steps: very fast where the cost is a round cone, and only there."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from .._utils.arrays import Point, Vector
from ..objectives.problem import Problem
from .base import Iterate, Step
from .lengths import first_length


class DeflectedState(NamedTuple):
    """The unit direction and the length of the next step."""

    direction: Vector
    length: float


@dataclass(frozen=True)
class Deflected(Step):
    """Normalized steps that are bent to damp zigzags (Camerini, Fratta and Maffioli, 1975).

    The angle between a step and the next subgradient sets the next length: steps that overshoot
    are halved, and steps that fall short grow a little. Near a well-conditioned sharp minimum this
    gains a digit every four evaluations. Elsewhere it soon stalls.
    """

    def init(self, problem: Problem, point: Point, /) -> Iterate[DeflectedState]:
        cost, g = problem.evaluate(point)
        size = problem.manifold.norm(point, g)
        state = DeflectedState(g / (size or 1.0), first_length(problem.manifold, point))
        return Iterate(point, cost, math.nan, state, finished=size == 0)

    def update(
        self, problem: Problem, current: Iterate[DeflectedState], k: int, /
    ) -> Iterate[DeflectedState]:
        manifold, (d, h) = problem.manifold, current.state
        x = manifold.retraction(current.point, -h * d)
        cost, g = problem.evaluate(x)
        if not (size := manifold.norm(x, g)):
            return Iterate(x, cost, h, current.state, finished=True)

        g = g / size
        cosine = manifold.inner_product(x, g, d)
        if cosine < 0:  # take out most of the part that would undo the last step
            g = g - 0.65 * cosine * manifold.projection(x, d)
        length = min(h * math.exp(0.35 * cosine - 0.3), manifold.max_step)
        return Iterate(x, cost, h, DeflectedState(g / manifold.norm(x, g), length))
