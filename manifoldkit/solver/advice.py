"""Advice for a run that was slow or failed: the atoms that would show the solver its kinks."""

from .._utils.arrays import Point
from ..objectives import Problem
from ..objectives.trace import Trace

_ATOM_FOR = {
    "maximum": "mk.atoms.hinge for maximum",
    "minimum": "mk.atoms.hinge for minimum",
    "clip": "mk.atoms.hinge for clip",
    "where": "mk.atoms.hinge or huber for where",
    "max": "mk.atoms.max for max",
    "amax": "mk.atoms.max for max",
    "min": "-mk.atoms.max(-x) for min",
    "amin": "-mk.atoms.max(-x) for min",
    "sort": "mk.atoms.sum_largest for sort",
    "sqrt": "mk.atoms.norm for the sqrt of a sum of squares",
    "norm": "mk.atoms.norm for norm",
    "svd": "mk.atoms.nuclear or spectral for svd",
    "eigh": "mk.atoms.max_eigenvalue for eigh",
}
_ATOM_FOR_ABS = dict.fromkeys(["abs", "absolute", "fabs"], "mk.atoms.l1 for a sum of abs")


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
    called = [each.function.__name__ for each in trace.tape.operations if each.parents]
    names = {known[name]: None for name in called if name in known}
    return (
        f"The solver treats kinks exactly only in atoms: use {'; '.join(names)}." if names else ""
    )
