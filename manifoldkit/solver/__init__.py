"""Running a step on a problem, and checking where it ended."""

from .budget import Budget
from .result import ConvergenceWarning, History, Result, Status
from .solve import iterate, solve

__all__ = ["Budget", "ConvergenceWarning", "History", "Result", "Status", "iterate", "solve"]
