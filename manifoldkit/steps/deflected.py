"""Deflected subgradient steps: very fast where the cost is a round cone, and only there."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._utils.arrays import Array, Point
from .._utils.linalg import norm
from ..objectives import Problem
from ..objectives.sample import Subgradient
from .base import Iterate, Step


class DeflectedState(NamedTuple):
    """The direction of the next step, in the `coordinates` of the iterate, and its length."""

    coordinates: Any
    direction: Array
    length: float


@dataclass(frozen=True)
class Deflected(Step):
    """Normalized steps that are bent to damp zigzags (Camerini, Fratta and Maffioli, 1975).

    The angle between a step and the next subgradient sets the next length: steps that overshoot
    are halved, and steps that fall short grow a little. Near a well-conditioned sharp minimum this
    gains a digit every four evaluations. Elsewhere it soon stalls.
    """

    def init(self, problem: Problem, point: Point, /) -> Iterate[DeflectedState]:
        here = Subgradient(problem, point)
        size, length = norm(here.gradient), problem.manifold.typical_step(point)
        state = DeflectedState(here.coordinates, here.gradient / (size or 1.0), length)
        return Iterate(point, here.value, math.nan, state, finished=size == 0)

    def update(
        self, problem: Problem, current: Iterate[DeflectedState], k: int, /
    ) -> Iterate[DeflectedState]:
        manifold, (frame, d, h) = problem.manifold, current.state
        here = Subgradient(problem, manifold.retraction(current.point, frame.to_tangent(-h * d)))
        if not (size := norm(here.gradient)):
            return Iterate(here.point, here.value, h, current.state, finished=True)

        g = here.gradient / size
        cosine = g @ d
        if cosine < 0:  # take out most of the part that would undo the last step
            g = g - 0.65 * cosine * d
        length = min(h * math.exp(0.35 * cosine - 0.3), manifold.max_step)
        state = DeflectedState(here.coordinates, g / norm(g), length)
        return Iterate(here.point, here.value, h, state)
