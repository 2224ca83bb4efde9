"""One call for each kind of figure. Each takes `ax=` and returns the axes that it drew on.

Series differ in dashes or markers as well as in colour, and the type is large enough to project.
"""

from .curves import convergence, phase_diagram, success_curve
from .geometry import plane, quotient_map, sphere_path
from .images import atoms, video
from .regularity import alpha_profile, schedule_plane
from .style import COLORS, subplots

__all__ = [
    "COLORS",
    "alpha_profile",
    "atoms",
    "convergence",
    "phase_diagram",
    "plane",
    "quotient_map",
    "schedule_plane",
    "sphere_path",
    "subplots",
    "success_curve",
    "video",
]
