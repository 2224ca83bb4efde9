"""Shor's r-algorithm on a manifold: the default step."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ..arrays import Point, Vector, flatten, unflatten
from ..linalg import norm
from ..problem import Problem
from ..step import Iterate
from .dilation_matrix import DilationMatrix
from .lengths import first_length


class DilationState(NamedTuple):
    """The subgradient g, the change of variables M, and the step length h in those variables."""

    subgradient: Vector
    matrix: DilationMatrix
    length: float


@dataclass(frozen=True)
class SpaceDilation:
    """Subgradient steps in variables that are stretched across every kink that was crossed."""

    def init(self, problem: Problem, point: Point, /) -> Iterate[DilationState]:
        cost, g = problem.evaluate(point)
        matrix = DilationMatrix.identity(flatten(g).size)
        state = DilationState(g, matrix, first_length(problem.manifold, point))
        return Iterate(point, cost, math.nan, state, finished=problem.manifold.dim == 0)

    def update(self, problem, current, k, /):
        manifold, x = problem.manifold, current.point
        g, M, h = current.state
        u = M.transposed_times(flatten(g))
        if not norm(u):
            return Iterate(x, current.cost, 0.0, current.state, n_evals=0, finished=True)
        d = manifold.projection(x, unflatten(M.times(u / norm(u)), g))
        size, moved = manifold.norm(x, d), 0.0
        for count in range(1, 100):
            h = min(h, manifold.max_step / size)
            x = manifold.retraction(x, -h * d)
            moved += h * size
            cost, g_new = problem.evaluate(x)
            if manifold.inner_product(x, g_new, d) <= 0:
                break
            d = manifold.projection(x, d)
            h *= 2.0 if count > 8 else 1.1 if count % 3 == 0 else 1.0
        if count == 1:
            h *= 0.9
        r = M.transposed_times(flatten(g_new - manifold.projection(x, g)))
        if norm(r):
            M = M.contracted(r / norm(r), 1 / 3)
        return Iterate(x, cost, moved, DilationState(g_new, M, h), n_evals=count)
