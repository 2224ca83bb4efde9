"""Is a flat region a set of minimizers, or a plateau? Its gradients cannot tell."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from .._utils.arrays import Point
from ..manifolds import Manifold
from ..objectives import Problem, Verdict
from ..objectives.derivatives import OUT_OF_DOMAIN
from ..objectives.trace import Trace

_REMEDY = (
    "A truncated, rounded or piecewise constant cost shows no way down. Start nearer to a "
    "solution, or from that of a cost with slopes, such as mk.atoms.l1."
)


def look_around(problem: Problem, point: Point, cost: float) -> Verdict:
    """A flat point passes if, further and further out, the cost rises and never falls."""
    rises, n_evals = False, 0
    for other in _further_out(problem.manifold, point):
        n_evals += 1
        with suppress(*OUT_OF_DOMAIN):
            there = Trace(problem, other)
            rounding = 1e-13 * sum(np.abs(each.value).sum() for each in there.atoms.values())
            rise = there.cost - cost
            if any(each.any() for each in there.violations().values()) or rise > rounding:
                rises = True
            elif rise < -rounding:
                reason = f"The cost is flat here, but lower further out. {_REMEDY}"
                return Verdict(False, reason, n_evals)
    if rises:
        return Verdict(True, "The cost is flat here, and rises further out.", n_evals)
    return Verdict(False, f"The cost is flat as far as was looked. {_REMEDY}", n_evals)


def _further_out(manifold: Manifold, point: Point) -> Iterator[Point]:
    rng = np.random.default_rng(0x5EED)
    for length in manifold.typical_step(point) * 2.0 ** np.arange(-3, 21):
        if length > 4 * manifold.max_step:  # it curves back on itself
            yield manifold.random_point(rng)
        else:
            move = length * manifold.random_tangent_vector(point, rng)
            yield from (manifold.retraction(point, move), manifold.retraction(point, -move))
