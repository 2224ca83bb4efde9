"""The exact finish, for costs Σᵢ ‖rᵢ‖ whose residuals rᵢ are linear in the samples.

At a sharp minimum many residuals are zero. A descent gains a digit in several passes, but one or
two digits are enough to tell which residuals those are. Least squares on them then gains all the
other digits at once, and their subgradients prove that the point is stationary.

A problem subclasses `SumOfNorms`, which gives it `certify`. It chains its steps in `ExactFinish`,
or has a step that knows when to call `fit_zeros`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Array
from .._utils.linalg import norm
from ..objectives import Problem, Verdict
from ..steps import Iterate, Relay


class Linearization(NamedTuple):
    """Some of the residuals as r + J·V, for a tangent vector V.

    Attributes
    ----------
    values
        The residuals r.
    times
        The map V ↦ J·V.
    transposed_times
        The map S ↦ Jᵀ·S.
    solve
        `solve(G, tolerance)` is a V with ‖JᵀJ·V − G‖ ≤ tolerance·‖G‖.
    """

    values: Array
    times: Callable[[Array], Array]
    transposed_times: Callable[[Array], Array]
    solve: Callable[[Array, float], Array]


class Residuals(ABC):
    """The residuals at one point.

    Attributes
    ----------
    norms
        One for each sample, or a row of them.
    n_free
        How many in a column of `norms` can be made zero, whatever the data.
    """

    norms: Array
    n_free: int

    @abstractmethod
    def linearize(self, chosen: Array) -> Linearization:
        """The residuals where the mask `chosen` is true."""

    @abstractmethod
    def gradient_without(self, chosen: Array) -> Array:
        """The Riemannian gradient of the cost without the chosen residuals."""

    @abstractmethod
    def norms_of(self, values: Array) -> Array:
        """The norms in an array like `Linearization.values`, in a shape that broadcasts to it."""


class SumOfNorms(Problem):
    """A problem whose cost is the sum of the norms of its `residuals`."""

    zero_level = 1e-11
    """Residuals below this share of `residual_scale` are zero but for rounding."""

    precision = 1e-13
    """`fit_zeros` is done when the mean zero residual is below this share."""

    typical_slope = 0.0
    """`certify` first tries so few of the zero residuals that their subgradients have this size."""

    @property
    def residual_scale(self) -> float:
        """How much a typical residual changes when the point moves by 1."""
        raise NotImplementedError

    def residuals(self, point: Array) -> Residuals:
        """The residuals at `point`."""
        raise NotImplementedError

    def certify(self, point: Array) -> Verdict | None:
        """Look for a subgradient that vanishes. `None` means only that none was found.

        The subgradients are Σᵢ Jᵢᵀsᵢ. Here sᵢ is the direction of rᵢ or, if rᵢ is zero, any vector
        with ‖sᵢ‖ ≤ 1. We project the free sᵢ in turn onto Σᵢ Jᵢᵀsᵢ = 0 and into the ball.
        """
        residuals = self.residuals(point)
        is_zero = residuals.norms <= self.zero_level * self.residual_scale
        if not is_zero.any():
            return None
        fixed = residuals.gradient_without(is_zero)
        # The size of a subgradient beside the point, with one column of residuals off their kinks.
        usual = self.residual_scale * np.count_nonzero(is_zero) / math.sqrt(is_zero[0].size)
        # The typical sᵢ is ‖fixed‖ / usual. If that is small, a few samples can do the work of all.
        stride = int(min(self.typical_slope * usual / (norm(fixed) or 1.0), len(is_zero) / 500))
        if stride > 1:
            some = np.zeros_like(is_zero)
            some[::stride] = is_zero[::stride]
            if proof := _cancel(fixed, residuals, some, usual):
                return proof
        return _cancel(fixed, residuals, is_zero, usual)


def _cancel(fixed: Array, residuals: Residuals, is_free: Array, usual: float) -> Verdict | None:
    """Look for subgradients of the free residuals that cancel the gradient `fixed`."""
    zeros, subgradient = residuals.linearize(is_free), fixed
    free, size, previous = np.zeros_like(zeros.values), norm(fixed), math.inf
    for passes in range(1, 60):
        if size <= 1e-6 * usual:
            reason = f"The zero residuals cancel the rest to {size / (usual or 1):.1g} of it."
            return Verdict(True, reason, passes)
        if passes > 2 and size > 0.97 * previous:
            break
        free -= zeros.times(zeros.solve(subgradient, 0.7e-6 * usual / size))
        if (lengths := residuals.norms_of(free)).max() > 1:
            inside = 1 - 0.15 * 0.9**passes  # well inside at first, so that the search ends
            free /= np.maximum(lengths / inside, 1)
        subgradient = fixed + zeros.transposed_times(free)
        size, previous = norm(subgradient), size
    return None


def fit_zeros(problem: SumOfNorms, point: Array, bound: Any) -> tuple[Array | None, int]:
    """Gauss–Newton steps on the residuals within `bound`, which shrinks with them.

    `bound` is a number, or one for each column of the norms. Returns the point where those
    residuals vanish, or `None` if they do not; and the number of passes.
    """
    scale, residuals = problem.residual_scale, problem.residuals(point)
    widest = float(np.max(bound))
    for passes in range(2, 16):
        chosen = residuals.norms <= bound
        counts = chosen.sum(axis=0)
        if counts.min() < 2 * residuals.n_free + 2:
            break
        zeros = residuals.linearize(chosen)
        # Some of the chosen residuals are no zeros, so an early step need not be accurate.
        error = widest / scale if scale else 0.0
        tolerance = max(0.04 * math.sqrt(error), problem.precision / (10 * error + 1e-13))
        move = zeros.solve(zeros.transposed_times(zeros.values), min(tolerance, 0.1))
        point = problem.manifold.retraction(point, -move)
        del zeros, residuals  # each is as large as the data
        residuals = problem.residuals(point)
        means = np.einsum("i...,i...->...", residuals.norms, chosen) / counts
        worst = float(means.max())
        stalled = 2.3 * worst > (1 if passes < 4 else 0.8) * widest  # early steps may gain little
        if worst <= problem.precision * scale or stalled:
            return point if 8 * worst <= problem.zero_level * scale else None, passes
        # Once the zeros stand far apart from the rest, leave room for the largest of them.
        roomy = min(30 * worst, widest / 10)
        bound, widest = np.maximum(2.3 * np.maximum(means, means.mean()), roomy), 2.3 * worst
    return None, passes


class ExactFinish(Relay):
    """A `Relay` with a few tries at `fit_zeros` on the way. It ends at one that lowers the cost.

    The length of the last move is taken as the distance that is left.
    """

    tries = (3, 11)
    """The iterations after which to try. There is also a try after every 40th."""

    def update(self, problem: Any, current: Iterate[Any], k: int, /) -> Iterate[Any]:
        after = super().update(problem, current, k)
        if after.finished or not (k in self.tries or k % 40 == 39):
            return after
        point, passes = fit_zeros(problem, after.point, 2 * after.change * problem.residual_scale)
        after = replace(after, n_evals=after.n_evals + passes)
        if point is None or (cost := problem.cost(point)) > after.cost:
            return after
        change = after.change + norm(point - after.point)
        return replace(after, point=point, cost=cost, change=change, finished=True)
