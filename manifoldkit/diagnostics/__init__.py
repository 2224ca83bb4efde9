"""Measure the regularity condition, predict a rate, and check runs, costs and manifolds."""

from ..solver.stationarity import Stationarity, check_stationarity
from .bounds import ConstantStepBound, RateBound, constant_step_bound, rate_bound
from .checks import Check, check_invariance, check_manifold, check_subgradient
from .quotient import rrc_quotient
from .region import ConvergenceRegion, convergence_region
from .rrc import RRCEstimate, RRCProfile, estimate_rrc, rrc_profile
from .runs import RunAnalysis, analyze_run

__all__ = [
    "Check",
    "ConstantStepBound",
    "ConvergenceRegion",
    "RRCEstimate",
    "RRCProfile",
    "RateBound",
    "RunAnalysis",
    "Stationarity",
    "analyze_run",
    "check_invariance",
    "check_manifold",
    "check_stationarity",
    "check_subgradient",
    "constant_step_bound",
    "convergence_region",
    "estimate_rrc",
    "rate_bound",
    "rrc_profile",
    "rrc_quotient",
]
