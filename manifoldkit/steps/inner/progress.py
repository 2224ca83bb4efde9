"""When a run of the augmented Lagrangian should stop and be checked."""

import math
from typing import NamedTuple

_PASSES = 1e-7  # a residual at which the check is likely to pass


class Progress(NamedTuple):
    """The residual of a run, and how quickly it gains digits.

    Attributes
    ----------
    first_slope, first_cost
        The norm of the gradient and the cost at the start.
    slope, mismatch
        The gradient relative to the first, and the mismatch of the multipliers.
    mark, waited, steps
        The residual when it last gained a digit, the steps since, and all steps.
    lowest_mismatch, unsettled
        The lowest so far, and the steps since.
    failures
        The line searches in a row that found nothing.
    strictness
        A factor on all aims, which falls when a check fails.
    checked
        The residual and the cost at the last check.
    """

    first_slope: float
    first_cost: float
    slope: float = 1.0
    mismatch: float = 1.0
    mark: float = math.inf
    waited: int = 0
    steps: int = 0
    lowest_mismatch: float = math.inf
    unsettled: int = 0
    failures: int = 0
    strictness: float = 1.0
    checked: tuple[float, float] = (math.inf, math.inf)

    @property
    def residual(self) -> float:
        return max(self.slope, self.mismatch)

    @property
    def digits(self) -> float:
        """The digits gained."""
        return -math.log10(max(self.mark, 1e-16))

    @property
    def is_stuck(self) -> bool:
        """Whether the run, if it ended here, ended far from its aim."""
        return self.residual > 10 * _PASSES

    @property
    def is_cycling(self) -> bool:
        """Whether the multipliers have ceased to settle, as they may if the cost is nonconvex."""
        return self.unsettled >= 100

    def with_widths(self, factor: float) -> "Progress":
        """The progress once the widths were multiplied by `factor`."""
        if factor < 1:
            return self._replace(failures=0, unsettled=0)
        return self._replace(lowest_mismatch=math.inf) if factor > 1 else self

    def after(self, slope: float, mismatch: float, moved: bool) -> "Progress":
        """The progress after one more step."""
        slope = slope / (self.first_slope or 1.0)
        residual = max(slope, mismatch)
        digit = (residual, 0) if residual < self.mark / 10 else (self.mark, self.waited + 1)
        settling = mismatch < self.lowest_mismatch
        lowest = (mismatch, 0) if settling else (self.lowest_mismatch, self.unsettled + 1)
        failures = 0 if moved else self.failures + 1
        return Progress(
            *self[:2], slope, mismatch, *digit, self.steps + 1, *lowest, failures, *self[-2:]
        )

    def is_over(self, change: float, tol: float, patience: int, eager: bool) -> bool:
        """Whether the residual is at `tol`, or at what rounding allows, or has ceased to fall.

        Where the check would pass, a digit may take `patience` steps. If steps are costly, it is
        `eager` to try the check a digit earlier.
        """
        tol = tol * self.strictness
        passes = self.residual <= (10 if eager else 1) * _PASSES * self.strictness
        settled = change <= 10 * tol if passes else 0 < change <= 1e-3 * tol
        if self.residual <= tol or (settled and self.mismatch <= 5 * tol):
            return True
        if passes:
            return self.waited > patience or (eager and self.steps > 500)
        return self.waited > max(500, 0.8 * self.steps)

    def stricter(self, cost: float) -> "Progress | None":
        """The aims after a failed check, or `None` if nothing was gained since the one before."""
        residual, before = self.checked
        if not (self.residual < residual / 2 or before - cost > 1e-6 * abs(self.first_cost - cost)):
            return None
        return self._replace(
            mark=self.residual,
            waited=0,
            failures=0,
            strictness=min(self.strictness, 0.04 * self.residual / _PASSES),
            checked=(self.residual, cost),
        )
