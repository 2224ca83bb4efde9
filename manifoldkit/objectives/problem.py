"""What is minimized, and where."""

import inspect
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from .._utils.arrays import Parts, Point, Seed, Vector, flatten
from .._utils.linalg import norm
from ..manifolds import Manifold, as_manifold
from .constraints import Constraint, check_constraints
from .derivatives import as_cost, plain_tuples, record, require_finite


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
        One of ours, or one of pymanopt's.
    cost
        Takes a point and returns a number. On a product it may take the parts as separate
        arguments. Write it with `@`, `mk.atoms` and `autograd.numpy`.
    subgradient
        Takes a point and returns a Euclidean subgradient. By default autograd finds one.
        True means that `cost` returns the pair (value, subgradient), which can share work.
    constraints
        A list of `Nonnegative(function)` and `Zero(function)`.
    preconditioner
        `preconditioner(point, vector)` is a rough inverse of the cost's curvature, applied to a
        tangent vector. It must be linear, symmetric and positive; its scale does not matter.
    riemannian_gradient
        In place of `subgradient`: takes a point and returns the gradient in the manifold's metric.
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
        constraints: Sequence[Constraint] = (),
        preconditioner: Callable[[Point, Vector], Vector] | None = None,
        riemannian_gradient: Callable[..., Vector] | None = None,
        symmetry: Callable[[Point, Point], Point] | None = None,
    ) -> None:
        self.manifold: Manifold = as_manifold(manifold)
        if cost is None and type(self).cost_and_gradient is Problem.cost_and_gradient:
            raise TypeError("Problem needs a cost: a function from a point to a number.")
        if subgradient is not None and riemannian_gradient is not None:
            raise ValueError("Give either subgradient or riemannian_gradient, not both.")
        if not (preconditioner is None or callable(preconditioner)):
            raise TypeError("preconditioner must be a function of a point and a tangent vector.")
        self._cost = cost and self._taking_one_point(cost, "cost")
        self._gradient: Any = subgradient
        if subgradient is not None and subgradient is not True:
            self._gradient = self._taking_one_point(subgradient, "subgradient")
        self._riemannian_gradient = riemannian_gradient and self._taking_one_point(
            riemannian_gradient, "riemannian_gradient"
        )
        self.constraints = tuple(
            type(each)(self._taking_one_point(each.function, "A constraint"))
            for each in check_constraints(constraints)
        )
        self.preconditioner = preconditioner
        self._symmetry = symmetry

    def __repr__(self) -> str:
        return f"{type(self).__name__} on {self.manifold}"

    @property
    def readable_cost(self) -> Callable[[Point], Any] | None:
        """The cost, if autograd follows it, so that its atoms can be seen. Otherwise `None`."""
        own_rule = type(self).cost_and_gradient is not Problem.cost_and_gradient
        return None if own_rule or self._gradient or self._riemannian_gradient else self._cost

    def cost(self, point: Point) -> float:
        """The cost at `point`."""
        if self._cost is None or self._gradient is True:
            return self.cost_and_gradient(point)[0]
        return as_cost(self._cost(point))

    def cost_and_gradient(self, point: Point) -> tuple[float, Vector]:
        """The cost and a Euclidean subgradient."""
        assert self._cost is not None
        if self._gradient is None:
            tape = record(self._cost, point)
            return as_cost(tape.value), tape.gradient()
        value = self._cost(point)
        if self._gradient is not True:
            value = value, self._gradient(point)
        elif not (isinstance(value, tuple) and len(value) == 2):
            raise TypeError("With subgradient=True, the cost must return (value, subgradient).")
        return as_cost(value[0]), _shaped_like(point, value[1])

    def evaluate(self, point: Point) -> tuple[float, Vector]:
        """The cost and a Riemannian subgradient, both checked to be finite. Steps call this."""
        if self._riemannian_gradient:
            like = self.manifold.zero_vector(point)
            cost, tangent = self.cost(point), _shaped_like(like, self._riemannian_gradient(point))
            require_finite(cost, tangent)
            return cost, tangent
        cost, gradient = self.cost_and_gradient(point)
        size = require_finite(cost, gradient)
        tangent = self.manifold.euclidean_to_riemannian_gradient(point, gradient)
        # On a bounded manifold the two gradients have the same units, so rounding can be told.
        if self.manifold.max_step < math.inf and norm(flatten(tangent)) < 1e-14 * size:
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
        return self.manifold.random_start(self.cost, rng)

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
        if self.manifold.num_values == 1:
            return function
        parameters = inspect.signature(function).parameters.values()
        needed = [p for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
        return partial(_call_with_parts if len(needed) > 1 else _call_with_tuple, function)


def _call_with_parts(function: Callable[..., Any], point: Point) -> Any:
    return function(*plain_tuples(point))


def _call_with_tuple(function: Callable[..., Any], point: Point) -> Any:
    return function(plain_tuples(point))


def _shaped_like(point: Point, gradient: Any) -> Vector:
    if isinstance(point, tuple | list):
        if len(gradient) != len(point):
            raise ValueError(f"The subgradient has {len(gradient)} parts, the point {len(point)}.")
        return Parts(map(_shaped_like, point, gradient))
    # A copy: the user's function may reuse its buffer.
    array = np.array(gradient, dtype=np.result_type(point, float))
    if array.shape != point.shape:
        raise ValueError(f"The subgradient has shape {array.shape}, the point {point.shape}.")
    return array
