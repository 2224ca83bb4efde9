"""Which atoms of a cost are smoothed, and how widely at first."""

import math
from collections.abc import Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numpy as np

from ... import atoms
from ..._utils.arrays import Array, Point
from ..._utils.linalg import norm
from ...objectives import Problem
from ...objectives.derivatives import OUT_OF_DOMAIN
from ...objectives.lagrangian import Lagrangian, Smoothing, Smoothings
from ...objectives.linearity import feeds_a_function
from ...objectives.scales import row_scales
from ...objectives.tape import Key, Operation, Replay
from ...objectives.trace import Trace
from .variables import Variables

_FAR = 2  # widths from the kink
_SHARE = 0.3  # of a typical term, which the first width is


def first_variables(problem: Problem, trace: Trace, slopes: Mapping[Key, Array]) -> Variables:
    """Variables that act alike on the atoms."""
    rng = np.random.default_rng(0)

    def shaken(point: Point) -> Any:
        there = Trace(problem, point)
        return SimpleNamespace(gradient=there.differentiate(there.shaken(slopes, rng))[1])

    return Variables(problem, trace.point, shaken)


def first_smoothings(
    problem: Problem, trace: Trace, variables: Variables, slopes: Mapping[Key, Array]
) -> tuple[Smoothings, int]:
    """Widths in the units of each atom, and the evaluations that took. Missing slopes are zero."""
    smoothings, n_evals = {}, 0
    for key in kinked_atoms(trace):
        atom, z = trace.atoms[key].atom, trace.atoms[key].argument
        if not (size := atom.term_size(z)) or slopes:  # the terms may all be on their kinks
            n_evals += 1
            with suppress(KeyError, *OUT_OF_DOMAIN):
                nearby = Trace(problem, _probe(problem, trace, variables, 0)[0])
                change = atom.term_size(nearby.atoms[key].argument - z)
                size = max(size, 1e-3 * change) if size else change
        # The slope of a maximum ends up spread over many entries, so it starts wider.
        share = _SHARE if atom.axis is not None or atoms.has_one_kink(atom) else 1.0
        guarded = feeds_a_function(trace.tape, key) and not atom.project(0 * z).any()
        size = size or 1.0
        smoothings[key] = Smoothing(z, share * size, size, 1e-16 * size if guarded else None)
    if trace.constraints:
        smoothings, n_evals = smoothings | _for_constraints(problem, trace, variables), n_evals + 1
    return {
        key: _centred(each, trace.atoms[key], slopes.get(key, np.zeros_like(each.multiplier)))
        for key, each in smoothings.items()
    }, n_evals


def _for_constraints(problem: Problem, trace: Trace, variables: Variables) -> dict[Key, Smoothing]:
    """Widths at which the cost's own slope pushes the point about one step past a constraint."""
    probes = [_probe(problem, trace, variables, seed) for seed in range(8)]
    length, root = probes[0][1], math.sqrt(problem.manifold.dim or 1)
    slope = norm(variables.scaled(trace.differentiate(Replay(trace.tape, None))[1]))
    with suppress(*OUT_OF_DOMAIN):  # the start may be the minimum without constraints
        rise = abs(problem.cost(probes[0][0]) - trace.cost)
        slope = max(slope, np.nan_to_num(rise, posinf=0) / length)
    smoothings = {}
    for key, constraint in zip(trace.constraints, problem.constraints):
        z = trace.atoms[key].argument
        steepness = row_scales([(constraint.values(x) - z) * (root / d) for x, d in probes])
        reach = max(length, np.max(trace.violations()[key] / steepness, initial=0.0))
        width = steepness**2 * (reach / (slope or 1.0))
        smoothings[key] = Smoothing(z, width, steepness * (length / root))
    return smoothings


def narrowed(smoothings: Smoothings, factor: float) -> Smoothings:
    """The smoothings, with all widths multiplied by `factor`."""
    return {key: each._replace(width=factor * each.width) for key, each in smoothings.items()}


def recentred(smoothings: Smoothings, trace: Trace, multipliers: Mapping[Key, Array]) -> Smoothings:
    """The smoothings, with these multipliers."""
    moved = {key: _centred(smoothings[key], trace.atoms[key], y) for key, y in multipliers.items()}
    return {**smoothings, **moved}


def _centred(smoothing: Smoothing, operation: Operation, y: Array) -> Smoothing:
    """Off its kink a norm's slope turns with z, and a multiplier would only lag behind it."""
    atom, width = operation.atom, smoothing.width
    if not atoms.has_one_kink(atom) or not np.any(far := operation.value > _FAR * width):
        return smoothing._replace(multiplier=y, far=None)
    return smoothing._replace(multiplier=y * atom.spread(~far, y), far=far)


def widened(smoothings: Smoothings, trace: Trace) -> Smoothings:
    """The smoothings, each made as much wider as its atom's argument has grown since the start."""
    grown = dict(smoothings)
    for key in smoothings.keys() & trace.atoms.keys() - set(trace.constraints):
        _, width, size, *_ = smoothings[key]
        if (now := trace.atoms[key].atom.term_size(trace.atoms[key].argument)) > 2 * size:
            grown[key] = smoothings[key]._replace(width=width * now / size, size=now)
    return grown


def without_concave(smoothings: Smoothings, here: Lagrangian) -> Smoothings:
    """Leave out the atoms that are subtracted. No minimum lies on their kinks."""
    weights = {key: np.asarray(here.weights.get(key, 0.0)) for key in smoothings}
    return {
        key: each
        for key, each in smoothings.items()
        if (weights[key] > 0).any() or not weights[key].any()
    }


def kinked_atoms(trace: Trace) -> list[Key]:
    """The atoms that need smoothing. A squared norm does not: its weight vanishes at its kink."""

    def weights(share: float) -> dict[Key, Any]:
        def stand_in(key: Key, operation: Operation, z: Array) -> tuple[Any, Array]:
            atom, value = operation.atom, operation.value
            if atoms.has_one_kink(atom):
                value = np.full_like(value, share * (np.max(value, initial=0.0) or 1.0))[()]
            return value, -np.ones(z.shape) if key in trace.constraints else atom.slope(z)

        return Replay(trace.tape, stand_in).find_weights()

    keys = [key for key in trace.atoms if key not in trace.constraints]
    if not any(atoms.has_one_kink(trace.atoms[key].atom) for key in keys):
        return keys
    near, nearer = weights(1e-4), weights(1e-10)
    return [
        key
        for key in keys
        if not atoms.has_one_kink(trace.atoms[key].atom)
        or not np.abs(nearer[key]).sum() < 0.1 * np.abs(near[key]).sum()
    ]


def _probe(problem: Problem, trace: Trace, variables: Variables, seed: int) -> tuple[Point, float]:
    """A random point where the constraints are defined, up to a step away; and its distance."""
    manifold, frame = problem.manifold, trace.coordinates
    length = variables.typical_step(trace.point)
    random = frame.of_tangent(manifold.random_tangent_vector(trace.point, seed))
    direction = frame.to_tangent(variables.scaled(random))
    for _ in range(20):
        point = manifold.retraction(trace.point, length * direction)
        with suppress(*OUT_OF_DOMAIN):
            if all(np.isfinite(each.values(point)).all() for each in problem.constraints):
                break
        length /= 10
    return point, length
