"""Do these multipliers show that this point is stationary?

They do if each lies in its atom's set C, is a subgradient of the atom at the true argument z, and
makes the Riemannian gradient vanish. The second condition reads u = project_C(u + z/ρ) for any
ρ > 0; for a constraint it covers feasibility and complementarity. The test takes a few evaluations,
however many kinks meet, and uses nothing of the step's but the multipliers.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Array, Point
from .._utils.linalg import norm
from ..objectives import Problem
from ..objectives.scales import NEARBY, reference_length, row_scales, survey
from ..objectives.tape import Key, Operation
from ..objectives.trace import Trace


class Probe(NamedTuple):
    """How the atoms' arguments differ nearby, and a gradient there in which nothing cancels."""

    changes: dict[Key, Array]
    gradient: Array
    weights: dict[Key, Any]
    is_flat: bool
    magnitude: float


class Optimality:
    """The optimality conditions at `point`, each relative to a scale that is measured there.

    Attributes
    ----------
    gradient
        The gradient of the Lagrangian, beside the terms that must cancel in it.
    complementarity
        How far the multipliers are from being subgradients.
    infeasibility
        The largest violation, beside what a move of the reference length does to its constraint.
    cost_scale
        What such a move does to the cost.
    sizes
        The ρ of each atom.
    has_a_cusp
        Whether a kink is far steeper than its surroundings, as in √|z|. It has no multiplier then.
    """

    def __init__(self, problem: Problem, point: Point, slopes: Mapping[Key, Array]) -> None:
        self.trace = trace = Trace(problem, point)
        self._problem, self._rng = problem, np.random.default_rng(0x5EED)
        self.slopes = {
            key: trace.atoms[key].atom.project(u) for key, u in slopes.items() if key in trace.atoms
        }
        replay = trace.with_slopes(self.slopes)
        self._gradient, self._weights = trace.differentiate(replay)[1], replay.weights

        found = survey(problem.manifold, self._probe, point)
        self._scales, self.n_evals = (
            1.0 if found.scales is None else found.scales,
            found.n_evals + 1,
        )
        self._length = length = reference_length(problem.manifold, point)
        self._typical = max((norm(self._scales * p.gradient) for p in found.probes), default=0.0)
        self.sizes = {
            key: _size(trace, key, [p.changes[key] for p in found.probes if key in p.changes])
            * (length / found.distance if found.distance else 1.0)
            for key in trace.atoms
        }
        self._far_magnitude = max((p.magnitude for p in found.probes), default=0.0) / NEARBY
        self.has_a_cusp = any(
            np.abs(replay.weights[key]).max(initial=0.0) > 100 * np.abs(weight).max(initial=0.0) > 0
            for probe in found.probes[:1]
            for key, weight in probe.weights.items()
            if key in self.slopes
        )
        self.cost_scale = self._typical * length
        self.flat = bool(problem.manifold.dim) and all(probe.is_flat for probe in found.probes)
        slope = norm(self._scales * self._gradient) if problem.manifold.dim else 0.0
        self.gradient = _ratio(slope, self._typical)
        self.infeasibility = max(
            (np.max(v / self.sizes[key], initial=0.0) for key, v in trace.violations().items()),
            default=0.0,
        )
        self.complementarity = max(
            (self._mismatch(key, replay.weights[key]) for key in self.slopes), default=0.0
        )
        self.residual = float(np.max([self.gradient, self.complementarity, self.infeasibility]))

    def explains_the_cost(self, negligible: float) -> bool:
        """Whether h(z) = ⟨u, z⟩ holds to five digits of the cost, or to a `negligible` share of
        what a move of the reference length gives.

        Far from the origin, residuals that matter are small beside a move of the reference length.
        """
        trace, gap = self.trace, 0.0
        for key in self.slopes.keys() - trace.constraints:
            operation, u, weight = trace.atoms[key], self.slopes[key], np.abs(self._weights[key])
            atom, z = operation.atom, operation.argument
            paired = atom.spread(weight, z) * (u.conj() * (z - atom.softness / 2 * u)).real
            gap += np.sum(weight * operation.value) - paired.sum()
        size = abs(trace.cost) + _magnitude(trace, self._weights)
        return bool(gap <= 1e-5 * size + negligible * self._far_magnitude)

    def constraints_conflict(self) -> bool:
        """Whether the multipliers prove that no point nearby is feasible (Farkas' lemma).

        They do if they weigh the constraints into a sum that is violated, and has no gradient.
        """
        trace = self.trace
        ignored = {key: np.zeros_like(self.slopes[key]) for key in trace.constraints}
        without = trace.differentiate(trace.with_slopes(self.slopes | ignored))[1]
        pull = norm(self._scales * (self._gradient - without))
        excess = sum(np.vdot(self.slopes[key], trace.atoms[key].argument).real for key in ignored)
        return bool(pull <= 0.02 * self._typical and excess > 100 * pull * self._length)

    def _probe(self, nearby: Point) -> Probe:
        there, here = Trace(self._problem, nearby), self.trace.atoms
        changes = {
            key: there.atoms[key].argument - here[key].argument for key in here.keys() & there.atoms
        }
        replay = there.shaken(self.slopes, self._rng)
        gradient = there.differentiate(replay)[1]
        # Where subtracted atoms cancel the others, the cost is level though its terms are not.
        magnitude = _magnitude(there, replay.weights)
        level = abs(there.cost - self.trace.cost) <= 1e-12 * (abs(there.cost) + magnitude)
        is_flat = level and norm(there.differentiate(there.with_slopes({}))[1]) <= 1e-13 * norm(
            gradient
        )
        return Probe(changes, gradient, replay.weights, is_flat, magnitude)

    def _mismatch(self, key: Key, weight: Any) -> float:
        operation, u, size = self.trace.atoms[key], self.slopes[key], self.sizes[key]
        atom, z = operation.atom, operation.argument
        if key in self.trace.constraints:
            u = u * size * (math.sqrt(self._problem.manifold.dim) / (self.cost_scale or 1.0))
            return np.abs(u - atom.project(u + z / size)).max(initial=0.0)
        miss = u - atom.project((z + size * u) / (size + atom.softness))
        weight = atom.spread(np.abs(weight) / (np.abs(weight).max(initial=0.0) or 1.0), z)
        extent = math.hypot(
            norm(weight * atom.slope(z + size)), norm(weight * atom.slope(-z - size))
        )
        return _ratio(norm(weight * miss), extent)


def _magnitude(trace: Trace, weights: Mapping[Key, Any]) -> float:
    """The size of the cost's atoms, with none cancelling another."""
    return sum(np.abs(weights[key] * each.value).sum() for key, each in trace.atoms.items())


def _size(trace: Trace, key: Key, changes: list[Array]) -> Any:
    operation: Operation = trace.atoms[key]
    changes = changes or [operation.argument]
    if key in trace.constraints:
        return row_scales(changes)
    return max(map(operation.atom.term_size, changes)) or 1.0


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.inf if part else 0.0
