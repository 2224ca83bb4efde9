"""When an inner minimization is accurate enough, and how the widths change after it.

Narrow widths speed up the multipliers, but slow the descent. Newton steps and preconditioners
hardly mind them. Where L-BFGS is unaided, the widths stay as wide as they can, and momentum speeds
up the multipliers instead (Goldstein, O'Donoghue, Setzer and Baraniuk, 2014).
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from ..._utils.arrays import Array
from ...objectives.lagrangian import Lagrangian, Smoothings
from ...objectives.tape import Key
from .newton import NewtonDescent
from .progress import Progress

NARROWEST = 1e-9
"""The least width, as a share of the first."""

ROUNDING = 1e-12
"""A mismatch that may be all rounding error, which narrower widths would only magnify."""

_NARROWING = 0.4
_EASY, _LONGEST = 6, 40  # steps of L-BFGS in a round
_MOMENTUM = 0.8


class Round(NamedTuple):
    """One inner minimization: its smoothings, first gradient and steps; and how the last ended."""

    smoothings: Smoothings
    slope: float
    steps: int = 0
    last_gap: float = math.inf
    last_slopes: Mapping[Key, Array] = {}

    @property
    def is_long(self) -> bool:
        return self.steps >= _LONGEST

    def is_done(self, gain: float, gap: float, descent: NewtonDescent, progress: Progress) -> bool:
        """Whether more descent would gain less than new multipliers would change.

        The gradient must also have fallen, and have kept pace with the widths.
        """
        share, fall = (0.03, 0.2) if descent.is_unaided else (0.1, 0.4)
        aim = min(fall * self.slope / (progress.first_slope or 1.0), 0.6 * descent.narrowing)
        return gain <= share * gap and progress.slope <= aim

    def narrowing(
        self, gap: float, descent: NewtonDescent, progress: Progress, done: bool, blocked: bool
    ) -> float:
        """The factor for the widths. If the descent was `blocked`, they were too wide."""
        easy = self.steps <= _EASY / (2 if descent.is_newton else 1)
        lagging = progress.mismatch >= progress.slope
        if descent.is_unaided and not (lagging or blocked or progress.is_cycling):
            too_narrow = not easy and progress.mismatch < 0.1 * progress.slope
            return 1 / _NARROWING if too_narrow and descent.narrowing < 0.1 else 1.0
        ready = done or (progress.failures > 0 and lagging)
        slow = gap > 0.25 * self.last_gap
        wanted = blocked or (ready and (slow or easy) and progress.mismatch > ROUNDING)
        return _NARROWING if wanted and descent.narrowing > NARROWEST else 1.0

    def multipliers(self, end: Lagrangian, descent: NewtonDescent) -> Mapping[Key, Array]:
        """Those of the next round: the slopes at the `end` of this one, perhaps with momentum."""
        if not (descent.is_unaided and end.gap < self.last_gap):
            return end.slopes
        multipliers = dict(end.slopes)
        for key in end.slopes.keys() & self.last_slopes:
            atom, u, far = end.trace.atoms[key].atom, end.slopes[key], self.smoothings[key].far
            share = _MOMENTUM if far is None else _MOMENTUM * atom.spread(~far, u)
            multipliers[key] = atom.project(u + share * (u - self.last_slopes[key]))
        return multipliers
