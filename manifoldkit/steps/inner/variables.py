"""The scaled variables x/scale in which a descent measures its lengths."""

import math
from collections.abc import Callable
from typing import Any

from ..._utils.arrays import Array, Point
from ..._utils.linalg import norm
from ...objectives import Problem
from ...objectives.scales import point_sizes, variable_scales


class Variables:
    """Scales that make all variables act alike near `point`, and give that point the size 1.

    `evaluate` returns something that has a `gradient`. Without it, with a preconditioner, or if the
    variables act alike already, `scales` is `None` and lengths are the manifold's own.
    """

    def __init__(
        self, problem: Problem, point: Point, evaluate: Callable[[Point], Any] | None = None
    ) -> None:
        self._manifold = manifold = problem.manifold
        self.scales, self.n_evals = None, 0
        if evaluate and not (problem.preconditioner or manifold.preconditioner(point, math.inf)):
            self.scales, self.n_evals = variable_scales(manifold, evaluate, point)
        if self.scales is not None:
            self.scales *= norm(point_sizes(manifold, point) / self.scales) or 1.0
        self._first_step = self.typical_step(point)

    def scaled(self, numbers: Array) -> Array:
        """A gradient in these variables; or a move in them, in the manifold's coordinates."""
        return numbers if self.scales is None else self.scales * numbers

    def length(self, move: Array) -> float:
        """The length in these variables of a move in the manifold's coordinates."""
        return norm(move if self.scales is None else move / self.scales)

    def unit(self, point: Point) -> float:
        """`Manifold.unit` in these variables."""
        return self._manifold.unit(point) if self.scales is None else 1.0

    def typical_step(self, point: Point) -> float:
        """`Manifold.typical_step` in these variables."""
        if self.scales is None:
            return self._manifold.typical_step(point)
        return 0.3 * (self.length(point_sizes(self._manifold, point)) or 1.0)

    def is_rounding(self, length: float, point: Point) -> bool:
        """Whether a move of this length hardly changes the point's digits."""
        return length < 1e-10 * self._first_step and length <= 1e-15 * self.typical_step(point)

    def are_outgrown(self, point: Point) -> bool:
        """Whether the point has become far larger or smaller than it was."""
        is_zero = self._manifold.typical_step(point) < 1e-12
        return not (is_zero or 0.01 < self.typical_step(point) / self._first_step < 100)
