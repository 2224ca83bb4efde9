"""Where the unknown lives. Each of these is also a pymanopt manifold."""

from .base import Manifold
from .coordinates import Coordinates
from .euclidean import Euclidean
from .grassmann import Grassmann, principal_angles
from .low_rank import LowRankFactors
from .product import Product, as_manifold
from .rotations import Rotations
from .sphere import Sphere
from .stiefel import Stiefel

__all__ = [
    "Coordinates",
    "Euclidean",
    "Grassmann",
    "LowRankFactors",
    "Manifold",
    "Product",
    "Rotations",
    "Sphere",
    "Stiefel",
    "as_manifold",
    "principal_angles",
]
