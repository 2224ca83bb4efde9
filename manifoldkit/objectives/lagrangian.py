"""The augmented Lagrangian: the user's own function, with a smooth stand-in for each atom.

An atom is h(z) = max ⟨u, z⟩ over the u in a convex set C. With a multiplier y and a width μ, its
stand-in is max ⟨u, z⟩ − μ‖u − y‖²/2 over the same set (Rockafellar, 1976). The maximum is at

    u = project_C(y + z/μ),

and u is also the stand-in's gradient. If u = y, it is a subgradient of h at z, and the stand-in
has the value h(z). A constraint is the atom whose C is a cone.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Array
from .._utils.slices import inner
from .tape import Key, Operation, Replay
from .trace import Trace


class Smoothing(NamedTuple):
    """An atom's multiplier y and width μ, and the `size` of z that its residual is relative to.

    A constraint has a width and a size for each entry. A norm marks the terms that are `far` from
    their kinks. They get y = 0 and the constant μ/2, so their stand-in is exact while ‖z‖ ≥ μ.

    A stand-in can dip below zero where its atom cannot, and a function of the atom may have a pole
    there. Below its `floor`, that function is therefore continued by its tangent.
    """

    multiplier: Array
    width: Any
    size: Any
    floor: float | None = None
    far: Any = None


Smoothings = Mapping[Key, Smoothing]


class Lagrangian:
    """The augmented Lagrangian at one point. An atom without a `Smoothing` stays as it is.

    Attributes
    ----------
    value, gradient
        The gradient is Riemannian, in the coordinates of the trace.
    slopes
        The u of each smoothed atom: its next multiplier.
    arguments
        Its z, which for an atom of atoms is made of stand-ins.
    weights
        The derivative of the value in the value of each atom.
    gap
        Σ |weight|·μ‖u − y‖²: about how much the value will change when u replaces y.
    """

    def __init__(self, trace: Trace, smoothings: Smoothings) -> None:
        self.trace, self.smoothings = trace, smoothings
        self.point, self.coordinates = trace.point, trace.coordinates
        self.slopes: dict[Key, Array] = {}
        self.arguments: dict[Key, Array] = {}
        self._gaps: dict[Key, Any] = {}
        self._dips: dict[Key, Any] = {}
        replay = Replay(trace.tape, self._stand_in)
        self.value, self.gradient = trace.differentiate(replay)
        self.weights = replay.weights
        for key, dip in self._dips.items():
            self.value -= np.sum(self.weights[key] * dip)
        self._totals = {key: _total(self.weights[key], gap) for key, gap in self._gaps.items()}
        self.gap = sum(self._totals.values())

    def mismatch(self) -> float:
        """The largest μ(u − y), relative to the atom's size. u is a subgradient that far from z.

        It is a root mean square over an atom's terms, and a maximum over a constraint's.
        """
        worst = 0.0
        for key, gap in self._gaps.items():
            y, mu, size, *_ = self.smoothings[key]
            if key in self.trace.constraints:
                worst = max(worst, (abs(self.slopes[key] - y) * (mu / size)).max(initial=0.0))
            elif total := self._totals[key]:
                weight = self.weights[key]
                entrywise = self.trace.atoms[key].atom.axis == () and isinstance(gap, float)
                terms = _total(weight, float(y.size) if entrywise else 1.0 + 0 * gap)
                worst = max(worst, math.sqrt(total / terms / size * mu / size))
        return float(worst)

    def _stand_in(self, key: Key, operation: Operation, z: Array) -> tuple[Any, Array]:
        atom = operation.atom
        if key not in self.smoothings:
            return operation.value if z is operation.arguments[0] else atom.value(z), atom.slope(z)
        y, mu, _, floor, far = self.smoothings[key]
        u = atom.project((z + mu * y) / (mu + atom.softness) if atom.softness else z * (1 / mu) + y)
        move = u - y

        def dot(a: Array, b: Array) -> Any:
            if not getattr(operation.value, "ndim", 0):
                return np.vdot(a, b).real
            return inner(a, b, atom.axis).reshape(operation.value.shape)

        gap = dot(mu * move, move) if isinstance(mu, np.ndarray) else mu * dot(move, move)
        if far is not None:
            gap = np.where(far, np.minimum(gap - (1 - 1e-14) * mu, 0.0), gap)[()]
        self.slopes[key], self.arguments[key], self._gaps[key] = u, z, abs(gap)
        value = dot(u, z) - 0.5 * gap
        if atom.softness:
            value = value - 0.5 * atom.softness * dot(u, u)
        if floor is not None:
            value, self._dips[key] = np.maximum(value, floor), np.maximum(floor - value, 0.0)
        return value, u


def _total(weight: Any, values: Any) -> float:
    if isinstance(values, float):
        return float(abs(weight)) * values
    return float((abs(weight) * values).sum())


def infeasibility(trace: Trace, smoothings: Smoothings) -> float:
    """The largest violation of a constraint, relative to its size."""
    if not trace.constraints:
        return 0.0
    relative = [each / smoothings[key].size for key, each in trace.violations().items()]
    return float(np.max([each.max(initial=0.0) for each in relative]))
