"""Where the unknown lives. Each of these is also a pymanopt manifold."""

from .base import Manifold
from .coordinates import Coordinates, WeightedCoordinates
from .euclidean import Euclidean
from .foreign import as_manifold
from .grassmann import Grassmann, principal_angles
from .hyperbolic import Hyperbolic
from .low_rank import LowRankFactors
from .power import Power
from .product import Product
from .rotations import Rotations
from .spd import SPD
from .sphere import Sphere
from .stiefel import Stiefel

__all__ = [
    "SPD",
    "Coordinates",
    "Euclidean",
    "Grassmann",
    "Hyperbolic",
    "LowRankFactors",
    "Manifold",
    "Power",
    "Product",
    "Rotations",
    "Sphere",
    "Stiefel",
    "WeightedCoordinates",
    "as_manifold",
    "principal_angles",
]
