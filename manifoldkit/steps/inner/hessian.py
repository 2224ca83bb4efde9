"""The generalized Hessian of the augmented Lagrangian, and its factors.

It is K + Σ weight·JᵀP′J/μ, where P′ is the derivative of the atom's projection at v = y + z/μ.
A term that is off its kink has P′ = 0, so a plain Newton step would run far past the kinks ahead.
As in an interior-point method, each term therefore keeps the share κ/(κ + e²) of its stiffness,
where e is its distance from the kink and κ the damping.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy
from scipy.linalg.lapack import dpotrf, dpotrs

from ..._utils.arrays import Array
from ..._utils.slices import lengths
from ...atoms import Atom
from ...objectives.derivatives import NotFinite
from ...objectives.lagrangian import Lagrangian
from ...objectives.tape import Key
from .jacobian import Jacobian


def inverse_hessian(
    jacobian: Jacobian, here: Lagrangian, damping: float, narrowing: float
) -> Callable[[Array], Array]:
    """A function that applies it to a gradient. `narrowing` is the widths over the first ones."""
    responses = [
        _response(here, key, changes, damping, narrowing)
        for key, changes in zip(jacobian.keys, jacobian.changes)
    ]
    H = jacobian.transposed @ (jacobian.assemble(responses) if responses else jacobian.transposed).T
    factor = _dense_solver if jacobian.pattern is None else _sparse_solver
    solve, basis = factor((H + H.T) / 2, jacobian.K), jacobian.differences
    return lambda gradient: basis.expand(solve(basis.reduce(gradient)))


def takes_stacks(atom: Atom) -> bool:
    """Whether the atom's projection treats a new leading axis as more terms."""
    return atom.axis is not None and bool(np.all(np.array(atom.axis) < 0))


def _response(
    here: Lagrangian, key: Key, changes: Array, damping: float, narrowing: float
) -> Array:
    """How weight·u changes with each of these changes of z."""
    atom, z, u = here.trace.atoms[key].atom, here.arguments[key], here.slopes[key]
    y, mu, size, *_ = here.smoothings[key]
    width = mu + atom.softness
    v, dv = (z + mu * y) / width, changes / width
    push = max(1e-5 * np.abs(u).max(initial=0.0), 1e-11 * np.abs(v).max(initial=0.0)) or 1e-5
    reach = np.abs(dv).max(axis=tuple(range(1, dv.ndim)), keepdims=True, initial=0.0)
    step = push / np.where(reach > 0, reach, 1.0)
    pushed = v + step * dv
    du = (
        atom.project(pushed) if takes_stacks(atom) else np.array([*map(atom.project, pushed)])
    ) - u
    distance = lengths(v - u, atom.axis) * (width / (size * narrowing))
    kept = damping / (damping + distance**2)
    weight = atom.spread(np.abs(here.weights[key]), z)
    return (weight * (1 - kept)) * (du / step) + (weight * kept) * dv


def _dense_solver(H: Array, K: Array) -> Callable[[Array], Array]:
    def candidates() -> Iterator[Array]:
        yield H + K + np.diag(1e-13 * _ridge(H + K))
        values, vectors = np.linalg.eigh(K)  # far from a minimum, K may bend downward
        convex = H + (vectors * abs(values)) @ vectors.T
        for share in np.logspace(-12, 0, 7):
            yield convex + np.diag(share * _ridge(convex))

    for matrix in candidates():
        factor, failed = dpotrf(matrix)
        if not failed:
            break
    else:
        raise NotFinite("The Hessian is zero or not finite.")
    return lambda gradient: dpotrs(factor, gradient)[0]


def _sparse_solver(H: Any, K: float) -> Callable[[Array], Array]:
    matrix = (H + scipy.sparse.diags_array(K + 1e-12 * _ridge(H))).tocsc()
    try:
        return scipy.sparse.linalg.splu(
            matrix, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True}
        ).solve
    except RuntimeError as error:
        raise NotFinite("The Hessian is zero or not finite.") from error


def _ridge(H: Any) -> Array:
    """A diagonal in the units of H, for directions in which the cost is constant."""
    diagonal = abs(H.diagonal())
    return diagonal + 1e-3 * diagonal.mean()
