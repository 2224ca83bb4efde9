"""A search along a direction for a point that meets the weak Wolfe conditions."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from ..._utils.arrays import Array, Point
from ..._utils.linalg import norm
from ...manifolds import Manifold
from ...objectives.derivatives import OUT_OF_DOMAIN

_MAX_TRIALS = 60


class Sample(Protocol):
    """A function's value at a point, and its gradient in the coordinates there."""

    point: Point
    coordinates: Any
    value: float
    gradient: Array


class Found(NamedTuple):
    """The point found, or `None`; the move to it, as `share` times the direction; and the trials.

    `blocked` says that the function was still falling where its domain ended.
    """

    sample: Any
    move: Array
    share: float
    n_evals: int
    blocked: bool = False


class _Trial(NamedTuple):
    t: float
    value: float
    slope: float
    sample: Any = None


def line_search(
    manifold: Manifold,
    evaluate: Callable[[Point], Sample],
    here: Sample,
    direction: Array,
    noise: float,
    flatness: float = 0.9,
) -> Found:
    """Find where the value has fallen enough, and the slope has risen to `flatness` of the first.

    Values that differ by less than `noise` tell nothing, so there the slopes decide (Hager and
    Zhang, 2005). A point outside the function's domain counts as too far. With a
    `flatness` below 0.9, a few trials are also spent on the strong conditions.
    """
    tangent = here.coordinates.to_tangent(direction)
    direction = here.coordinates.of_tangent(tangent)
    start = short = _Trial(0.0, here.value, float(here.gradient @ direction))
    if not -math.inf < start.slope < 0:
        return Found(None, direction, 0.0, 0)
    longest = manifold.max_step / norm(direction)
    t, far = min(1.0, longest), _Trial(math.inf, math.nan, math.nan)

    for n_evals in range(1, _MAX_TRIALS + 1):
        try:
            there = evaluate(manifold.retraction(here.point, tangent if t == 1 else t * tangent))
            trial = _Trial(t, there.value, float(there.gradient @ direction), there)
        except OUT_OF_DOMAIN:
            trial = _Trial(t, math.inf, math.nan)
        rise = trial.value - start.value
        blurred = rise <= noise and t * -start.slope <= 1e4 * noise and trial.slope < -start.slope
        overshot = flatness < 0.9 and n_evals < 4 and trial.slope > -flatness * start.slope
        if overshot or not (rise <= 1e-4 * t * start.slope or blurred):
            far = trial
        elif trial.slope >= flatness * start.slope or t >= longest:
            return Found(trial.sample, direction if t == 1 else t * direction, t, n_evals)
        else:
            short = trial
        width = far.t - short.t
        if n_evals > 3 and (width * -start.slope < 1e-3 * noise or width < 1e-3 * short.t):
            break
        if far.value == math.inf and short.t:
            break
        t = min(_extrapolate(start, short), longest) if width == math.inf else _between(short, far)
    return Found(short.sample, short.t * direction, short.t, n_evals, far.value == math.inf)


def _extrapolate(start: _Trial, short: _Trial) -> float:
    """Where the slope would vanish if it rose linearly."""
    return short.t * max(2.0, 1 / max(1 - short.slope / start.slope, 0.1))


def _between(a: _Trial, b: _Trial) -> float:
    """The minimum of the cubic through both trials, kept away from them."""
    width = b.t - a.t
    bend = a.slope + b.slope - 3 * (b.value - a.value) / width
    scale = max(abs(bend), abs(a.slope), abs(b.slope))  # the squares may overflow
    square = (bend / scale) ** 2 - (a.slope / scale) * (b.slope / scale)
    if not square >= 0:
        return a.t + (0.5 if b.value < math.inf else 0.1) * width
    root = scale * math.sqrt(square)
    share = 1 - (b.slope + root - bend) / (b.slope - a.slope + 2 * root or 1.0)
    return a.t + width * min(max(share, 0.1 if a.t else 0.02), 0.9)
