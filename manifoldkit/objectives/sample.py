"""A cost and a subgradient, in the coordinates that steps and checks compute in."""

from .._utils.arrays import Point
from .problem import Problem


class Subgradient:
    """The cost `value` at `point`, and a Riemannian subgradient in the `coordinates` there."""

    def __init__(self, problem: Problem, point: Point) -> None:
        self.point, self.coordinates = point, problem.manifold.coordinates(point)
        self.value, tangent = problem.evaluate(point)
        self.gradient = self.coordinates.of_tangent(tangent)
