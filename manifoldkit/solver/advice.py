"""Advice for a run that was slow or failed: the atoms that would show the solver its kinks."""

import autograd.numpy as anp

from .._utils.arrays import Point
from ..objectives import Problem
from ..objectives.trace import Trace

_ATOM_FOR = {
    anp.maximum: "mk.atoms.hinge for maximum",
    anp.minimum: "mk.atoms.hinge for minimum",
    anp.clip: "mk.atoms.hinge for clip",
    anp.where: "mk.atoms.hinge or huber for where",
    anp.max: "mk.atoms.max for max",
    anp.amax: "mk.atoms.max for max",
    anp.min: "-mk.atoms.max(-x) for min",
    anp.amin: "-mk.atoms.max(-x) for min",
    anp.sort: "mk.atoms.sum_largest for sort",
    anp.sqrt: "mk.atoms.norm for the sqrt of a sum of squares",
    anp.linalg.norm: "mk.atoms.norm for norm",
    anp.linalg.svd: "mk.atoms.nuclear or spectral for svd",
    anp.linalg.eigh: "mk.atoms.max_eigenvalue for eigh",
}
_ATOM_FOR_ABS = dict.fromkeys([anp.abs, anp.absolute, anp.fabs], "mk.atoms.l1 for a sum of abs")


def atom_advice(problem: Problem, point: Point) -> str:
    """A sentence that names the atoms which could replace parts of the cost, if there are any."""
    if type(problem) is not Problem:
        return ""
    if not problem.readable_cost:
        return (
            "A cost that is written with mk.atoms (l1, norm, max and others), and has no "
            "subgradient of its own, shows the solver its kinks. That is often far quicker."
        )
    trace = Trace(problem, point)
    known = _ATOM_FOR if trace.has_atoms else _ATOM_FOR | _ATOM_FOR_ABS
    names = {known[each.function]: None for each in trace.tape.operations if each.function in known}
    return (
        f"The solver treats kinks exactly only in atoms: use {'; '.join(names)}." if names else ""
    )
