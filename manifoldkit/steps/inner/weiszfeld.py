"""The length of a first step for a sum of norms, from reweighted least squares (Weiszfeld, 1937).

A term w‖z‖ lies below the quadratic that touches it, whose curvature in z is w/‖z‖. The step is the
slope over the mean curvature of these quadratics.
"""

import numpy as np

from ..._utils.linalg import norm
from ..._utils.slices import lengths
from ...atoms import has_one_kink
from ...manifolds import Manifold
from ...manifolds.fused import manifold_of
from ...objectives.lagrangian import Lagrangian
from ...objectives.tape import Operation
from ...objectives.trace import white_noise
from .variables import Variables


def weiszfeld_length(manifold: Manifold, here: Lagrangian, variables: Variables) -> float | None:
    """The length, or `None` if most of the cost is not a sum of norms."""
    trace, rng = here.trace, np.random.default_rng(0)
    shaken, curvature, covered = {}, 0.0, 0.0
    for key, u in here.slopes.items():
        operation, z = trace.atoms[key], here.arguments[key]
        atom, weight = operation.atom, np.abs(here.weights[key])
        if key in trace.constraints or not (atom.axis == () or has_one_kink(atom)):
            continue
        covered += np.sum(weight * operation.value)
        size = np.maximum(lengths(z, atom.axis), here.smoothings[key].width)
        if variables.scales is None and _is_a_distance(operation, manifold):
            curvature += np.sum(atom.spread(weight, z) / size)
        else:  # how z depends on the point shows when the slopes are shaken (Hutchinson, 1989)
            spread = np.nan_to_num((size * atom.spread(weight, z)) ** -0.5, posinf=0)
            shaken[key] = u + spread * white_noise(rng, z.shape)
    if not covered > 0.5 * abs(trace.cost):
        return None
    slope = norm(variables.scaled(here.gradient)) or 1.0
    if shaken:
        change = trace.differentiate(trace.with_slopes(here.slopes | shaken))[1] - here.gradient
        curvature += (bend := norm(variables.scaled(change))) / manifold.dim * bend
    # The sample is noisy in few dimensions, so no step is longer than Polyak's.
    return min(slope / curvature, abs(trace.cost) / slope) if curvature else None


def _is_a_distance(atom: Operation, manifold: Manifold) -> bool:
    """Whether it measures from the point itself to fixed points."""
    source = atom.parents[0]
    is_direct = len(source.parents) == 1 and not source.parents[0].parents
    return is_direct and manifold_of(source.arguments) is manifold
