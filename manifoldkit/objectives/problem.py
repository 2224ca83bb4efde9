"""What is minimized, and where."""

import inspect
import math
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pymanopt

from .._utils.arrays import Parts, Point, Seed, Vector, flatten
from .._utils.linalg import norm
from ..manifolds import Manifold, as_manifold
from .derivatives import as_cost, value_and_gradient


class Verdict(NamedTuple):
    """Whether a point is stationary, the evidence in a sentence, and the evaluations it took."""

    converged: bool
    reason: str
    n_evals: int = 0


class Problem:
    """Minimize `cost` over `manifold`.

    Parameters
    ----------
    manifold
        One of ours, or a real manifold of pymanopt's.
    cost
        Takes a point and returns a number. On a product it may take the parts as separate
        arguments. Write it with `@`, `mk.atoms` and `autograd.numpy`.
    subgradient
        Takes a point and returns a Euclidean subgradient. By default autograd finds one.
        True means that `cost` returns the pair (value, subgradient), which can share work.
    symmetry
        `symmetry(reference, x)` is the copy of `reference` nearest to `x`, among those that the
        cost cannot tell apart. See `mk.symmetries`. It affects distances, not the solver.

    Notes
    -----
    A subclass may leave out `cost` and override `cost_and_gradient`.

    Examples
    --------
    >>> import manifoldkit as mk
    >>> problem = mk.Problem(mk.Sphere(3), lambda x: mk.atoms.l1(x[1:]))
    >>> abs(mk.solve(problem, rng=0).point).round(9)
    array([1., 0., 0.])
    """

    trusted = False
    """Set to skip the checks of the cost and its subgradient at the start of a solve."""

    search_components = True
    """Whether a solve without `x0` starts in each connected component of the manifold."""

    def __init__(
        self,
        manifold: Any,
        cost: Callable[..., Any] | None = None,
        subgradient: Callable[..., Vector] | Literal[True] | None = None,
        *,
        symmetry: Callable[[Point, Point], Point] | None = None,
    ) -> None:
        self.manifold: Manifold = as_manifold(manifold)
        if cost is None and type(self).cost_and_gradient is Problem.cost_and_gradient:
            raise TypeError("Problem needs a cost: a function from a point to a number.")
        self._cost = cost and self._taking_one_point(cost, "cost")
        self._gradient: Any = subgradient
        if subgradient is not None and subgradient is not True:
            self._gradient = self._taking_one_point(subgradient, "subgradient")
        self._symmetry = symmetry

    def __repr__(self) -> str:
        return f"{type(self).__name__} on {self.manifold}"

    def cost(self, point: Point) -> float:
        """The cost at `point`."""
        if self._cost is None or self._gradient is True:
            return self.cost_and_gradient(point)[0]
        return as_cost(self._cost(point))

    def cost_and_gradient(self, point: Point) -> tuple[float, Vector]:
        """The cost and a Euclidean subgradient."""
        assert self._cost is not None
        if self._gradient is None:
            return value_and_gradient(self._cost, point)
        value = self._cost(point)
        if self._gradient is not True:
            value = value, self._gradient(point)
        elif not (isinstance(value, tuple) and len(value) == 2):
            raise TypeError("With subgradient=True, the cost must return (value, subgradient).")
        return as_cost(value[0]), _shaped_like(point, value[1])

    def evaluate(self, point: Point) -> tuple[float, Vector]:
        """The cost and a Riemannian subgradient, both checked to be finite. Steps call this."""
        cost, gradient = self.cost_and_gradient(point)
        size = require_finite(cost, gradient)
        tangent = self.manifold.euclidean_to_riemannian_gradient(point, gradient)
        if norm(flatten(tangent)) < 1e-14 * size:  # only the projection's rounding is left
            tangent = self.manifold.zero_vector(point)
        return cost, tangent

    def subgradient(self, point: Point) -> Vector:
        """A Riemannian subgradient: the tangent part of a Euclidean one."""
        return self.evaluate(point)[1]

    def align(self, reference: Point, x: Point) -> Point:
        """The copy of `reference` nearest to `x`, under the problem's symmetries."""
        return (self._symmetry or self.manifold.align)(reference, x)

    def distance(self, x: Point, y: Point) -> float:
        """The chordal distance between `x` and `y`, up to the problem's symmetries."""
        if self._symmetry or type(self).align is not Problem.align:
            y = self.align(y, x)
        return float(self.manifold.chordal_distance(x, y))

    def initial_point(self, rng: Seed = None) -> Point:
        """Where a solve starts if it is not told: by default, at random."""
        return self.manifold.random_point(rng)

    def default_step(self) -> Any:
        """The step that suits this problem. `None` leaves the choice to `solve`."""
        return None

    def certify(self, point: Point) -> Verdict | None:
        """Test whether `point` is stationary for this cost, where its structure gives a quick way.

        `None` leaves that to the general checks. The test is the same whichever step led here.
        """
        return None

    def _taking_one_point(self, function: Any, name: str) -> Callable[[Point], Any]:
        if not callable(function):
            raise TypeError(f"{name} must be a function, got {type(function).__name__}.")
        if self.manifold.num_values > 1:
            parameters = inspect.signature(function).parameters.values()
            needed = [p for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
            if len(needed) > 1:
                return partial(_call_with_parts, function)
        return function


def as_problem(problem: Any) -> Problem:
    """Return `problem`, converted if it is a `pymanopt.Problem` (with any of its backends)."""
    if isinstance(problem, Problem):
        return problem
    if not isinstance(problem, pymanopt.Problem):
        raise TypeError(f"Expected mk.Problem(manifold, cost), got {type(problem).__name__}.")
    try:
        gradient = problem.euclidean_gradient
    except NotImplementedError:  # a NumPy cost that comes with only a Riemannian gradient

        def gradient(point: Point) -> Vector:
            return problem.manifold.embedding(point, problem.riemannian_gradient(point))

    return Problem(problem.manifold, lambda x: problem.cost(x), lambda x: gradient(x))


def require_finite(cost: float, gradient: Vector) -> float:
    """Raise `ValueError` with the likely cause unless both are finite; return ‖gradient‖."""
    if not math.isfinite(cost):
        raise ValueError(
            f"The cost returned {'NaN' if math.isnan(cost) else cost}. Look for NaN or infinite "
            "data, a root or logarithm of a negative number, a cost with no lower bound, or "
            "steps so long that they diverge."
        )
    if not math.isfinite(size := norm(flatten(gradient))):
        raise ValueError(
            "The subgradient has NaN or infinite entries. autograd's norm, sqrt and arccos give "
            "these at their kinks: use mk.atoms.norm, mk.atoms.l21 or manifold.dist instead."
        )
    return size


def _call_with_parts(function: Callable[..., Any], point: Point) -> Any:
    return function(*point)


def _shaped_like(point: Point, gradient: Any) -> Vector:
    if isinstance(point, tuple | list):
        if len(gradient) != len(point):
            raise ValueError(f"The subgradient has {len(gradient)} parts, the point {len(point)}.")
        return Parts(map(_shaped_like, point, gradient))
    array = np.array(gradient, dtype=float)  # a copy: the user's function may reuse its buffer
    if array.shape != point.shape:
        raise ValueError(f"The subgradient has shape {array.shape}, the point {point.shape}.")
    return array
