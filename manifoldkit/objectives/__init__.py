"""What is minimized."""

from .composite import CompositeProblem
from .constraints import Nonnegative, Zero
from .finite_sum import FiniteSum
from .foreign import as_problem
from .penalties import L1, L21
from .problem import Problem, Verdict

__all__ = [
    "L1",
    "L21",
    "CompositeProblem",
    "FiniteSum",
    "Nonnegative",
    "Problem",
    "Verdict",
    "Zero",
    "as_problem",
]
