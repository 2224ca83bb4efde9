"""What is minimized."""

from .composite import CompositeProblem
from .finite_sum import FiniteSum
from .penalties import L1, L21
from .problem import Problem, Verdict, as_problem

__all__ = ["L1", "L21", "CompositeProblem", "FiniteSum", "Problem", "Verdict", "as_problem"]
