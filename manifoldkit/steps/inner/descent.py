"""One quasi-Newton step: a direction from the memory, a line search, and a new pair."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from ..._utils.arrays import Array, Point
from ...objectives import Problem
from .curvature import Curvature
from .line_search import Found, Sample, line_search
from .variables import Variables

Evaluate = Callable[[Point], Any]


class Descent:
    """What L-BFGS has learnt of a function, from its `first` evaluation on. It is mutable."""

    def __init__(self, first: Sample, variables: Variables) -> None:
        self.curvature = Curvature(first.gradient.size)
        self.variables = variables
        self.length = math.inf  # of the last move, in the scaled variables
        self._first_value = first.value

    def __reduce__(self) -> Any:
        return type(None), ()  # working memory stays out of pickles

    def step(self, problem: Problem, evaluate: Evaluate, here: Any) -> Found:
        """Move against H·g. With no memory yet, the first trial has a typical length."""
        direction = self.curvature.times(-here.gradient, self._guess(problem, here), False)
        if not self.curvature.count:
            length = self._first_length(problem, here)
            direction = direction * (length / (self.variables.length(direction) or 1.0))
        return self._search(problem, evaluate, here, direction, flatness=0.9)

    def rescale(self, problem: Problem, evaluate: Evaluate, point: Point) -> int:
        """Measure the variables' scales, and return the evaluations that took."""
        self.variables = Variables(problem, point, evaluate)
        return self.variables.n_evals

    def _first_length(self, problem: Problem, here: Any) -> float:
        return self.variables.typical_step(here.point)

    def _search(
        self, problem: Problem, evaluate: Evaluate, here: Sample, direction: Array, flatness: float
    ) -> Found:
        # A value near zero is a difference of larger numbers, and has their rounding errors.
        noise = 1e-10 * abs(here.value) + 1e-14 * abs(self._first_value)
        found = line_search(problem.manifold, evaluate, here, direction, noise, flatness)
        if found.sample is None:
            self.curvature.forget()
        else:
            self.curvature.learn(found.move, found.sample.gradient - here.gradient)
        self.length = self.variables.length(found.move)
        return found

    def _guess(self, problem: Problem, here: Any) -> Callable[[Array], Array] | None:
        """The inverse Hessian up to a factor, as far as the problem, manifold or scales tell it."""
        frame, scales = here.coordinates, self.variables.scales
        if problem.preconditioner:
            precondition: Any = partial(problem.preconditioner, here.point)
        elif not (precondition := problem.manifold.preconditioner(here.point, self.length)):
            return None if scales is None else lambda g: scales * (scales * g)
        return lambda g: frame.of_tangent(precondition(frame.to_tangent(g)))
