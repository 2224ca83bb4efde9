"""A plain cost that turns out to be a smooth one plus a sparsity penalty on the point."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .. import atoms
from .._utils.arrays import Array
from .._utils.linalg import norm
from ..manifolds import Sphere, Stiefel
from ..objectives import L1, L21, CompositeProblem, Problem
from ..objectives.derivatives import OUT_OF_DOMAIN
from ..objectives.tape import Key
from ..objectives.trace import Trace
from .base import Iterate, Step
from .inner.widths import kinked_atoms
from .proximal import ProximalGradient

_MOST_COLUMNS = 30
_PROXIMAL = ProximalGradient()


@dataclass(frozen=True)
class Penalized(Step):
    """`ProximalGradient` on the same cost, split into its two parts. `key` names the penalty."""

    composite: CompositeProblem
    key: Key

    def __reduce__(self) -> Any:
        return type(None), ()  # it refers to the user's functions, so it stays out of pickles

    def init(self, problem: Problem, point: Array, /) -> Iterate[Any]:
        return self._with_slopes(_PROXIMAL.init(self.composite, point))

    def update(self, problem: Problem, current: Iterate[Any], k: int, /) -> Iterate[Any]:
        return self._with_slopes(_PROXIMAL.update(self.composite, current, k))

    def _with_slopes(self, current: Iterate[Any]) -> Iterate[Any]:
        """At a solution, the penalty's slope cancels the tangent part of the gradient."""
        state = current.state
        pull = current.point.reshape(state.gradient.shape) @ state.multiplier - state.gradient
        slope = pull.reshape(current.point.shape) / self.composite.penalty.weight
        return replace(current, slopes={self.key: slope})


def as_penalized(problem: Problem, start: Trace) -> Penalized | None:
    """The step, if the cost's one kink is a strong `l1` or `l21` of a point on Sphere or Stiefel.

    Beside a far steeper smooth part, proximal steps are too short to reach the zeros.
    """
    manifold, X = problem.manifold, start.point
    if problem.constraints or problem.preconditioner or not isinstance(manifold, Sphere | Stiefel):
        return None
    direct = [key for key, each in start.atoms.items() if not each.parents[0].parents]
    if not direct or X.dtype.kind == "c" or X.size > _MOST_COLUMNS * len(X):
        return None
    key = direct[0]
    kinds: dict[atoms.Atom, Any] = {atoms.l1_atom: L1, atoms.modulus: L1}
    kinds |= {atoms.norm_atom(axis, False): L21 for axis in (-1, 1) if X.ndim == 2}
    if not (kind := kinds.get(start.atoms[key].atom)) or kinked_atoms(start) != [key]:
        return None
    try:
        far = Trace(problem, manifold.retraction(X, manifold.random_tangent_vector(X, rng=0)))
        parts = [_smooth_part(trace, key) for trace in (start, far)]
    except (KeyError, *OUT_OF_DOMAIN):
        return None
    weights = np.ravel([weight for _, _, weight in parts])
    if not (weights[0] > 0 and np.all(weights == weights[0])):
        return None
    penalty, steepness = kind(weights[0]), max(norm(gradient) for _, gradient, _ in parts)
    if norm(penalty.subgradient(far.point)) < 0.1 * steepness:
        return None
    smooth = partial(_smooth_cost, problem, key)
    return Penalized(CompositeProblem(manifold, smooth, penalty, gradient=True), key)


def _smooth_part(trace: Trace, key: Key) -> tuple[float, Array, Any]:
    """The cost without the penalty, its Euclidean gradient, and the penalty's weight."""
    replay = trace.with_slopes({key: np.zeros(trace.point.shape)})
    gradient, weight = replay.gradient(), replay.weights[key]
    return trace.cost - np.sum(weight * trace.atoms[key].value), gradient, weight


def _smooth_cost(problem: Problem, key: Key, point: Array) -> tuple[float, Array]:
    return _smooth_part(Trace(problem, point), key)[:2]
