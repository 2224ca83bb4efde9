"""pymanopt's manifolds, made safe for the steps here."""

from typing import Any

import numpy as np
from pymanopt import manifolds as theirs
from pymanopt.manifolds.manifold import Manifold as PymanoptManifold

from .._utils.arrays import Array, Parts, Point, Seed, flatten
from .._utils.inputs import as_array
from .._utils.linalg import norm
from .axioms import TOLERANCE, axiom_defects
from .base import Manifold
from .euclidean import Euclidean
from .grassmann import Grassmann
from .rotations import Rotations
from .sphere import Sphere
from .stiefel import Stiefel

_COUNTERPARTS: dict[tuple[type, int], Any] = {
    (theirs.Euclidean, 1): Euclidean,
    (theirs.Euclidean, 2): Euclidean,
    (theirs.Sphere, 1): Sphere,
    (theirs.Stiefel, 2): Stiefel,
    (theirs.Grassmann, 2): Grassmann,
    (theirs.SpecialOrthogonalGroup, 2): lambda n, _: Rotations(n),
    (theirs.SpecialOrthogonalGroup, 3): lambda k, n, _: Rotations(n, k),
}


def adopt(manifold: Any) -> Manifold:
    """Our counterpart of a pymanopt manifold, or an adapter if it passes the axioms."""
    if not isinstance(manifold, PymanoptManifold):
        raise TypeError(f"Expected a manifold, such as mk.Sphere(3), got {manifold!r}.")
    adapted = adapt(manifold)
    if counterpart := _COUNTERPARTS.get((type(manifold), len(adapted.shape))):
        return counterpart(*adapted.shape)
    broken = [name for name, gap in axiom_defects(adapted, 0).items() if not gap <= TOLERANCE]
    if broken:
        raise ValueError(f"{manifold} cannot be used. It breaks the axioms: {'; '.join(broken)}.")
    return adapted


def adapt(manifold: PymanoptManifold) -> Manifold:
    """Wrap a pymanopt manifold without checking its axioms."""
    kind = _FixedRank if isinstance(manifold, theirs.FixedRankEmbedded) else _Adapter
    return kind(manifold)


class _Adapter(Manifold):
    """Their retraction, with tangent vectors and the metric of the surrounding space.

    The minimizers of a cost do not depend on the metric.
    """

    def __init__(self, manifold: PymanoptManifold) -> None:
        self.inner = manifold
        self.sample = self.random_point(0)
        if np.iscomplexobj(flatten(self.sample)):
            raise ValueError(f"{manifold} is complex. Only real manifolds are supported.")
        shape = np.shape(self.embed(self.sample))
        super().__init__(str(manifold), int(manifold.dim), shape, manifold.point_layout)
        sizes = [norm(self.embed(self.random_point(seed))) for seed in (1, 2)]
        if np.isclose(sizes[0], sizes[1]):  # all points have one norm, so the manifold is bounded
            self.max_step = 0.5

    def random_point(self, rng: Seed = None) -> Point:
        # pymanopt draws from NumPy's global state: seed it for the call, then put it back.
        saved = np.random.get_state()  # noqa: NPY002
        np.random.seed(np.random.default_rng(rng).integers(2**32))  # noqa: NPY002
        try:
            return self.inner.random_point()
        finally:
            np.random.set_state(saved)  # noqa: NPY002

    def nearest(self, ambient: Array) -> Array:
        return self.retraction(ambient, np.zeros(self.shape))

    def projection(self, point: Point, vector: Array) -> Array:
        return self.inner.embedding(point, self.inner.projection(point, vector))

    def retraction(self, point: Point, tangent_vector: Array) -> Point:
        move = self.inner.projection(point, tangent_vector)
        # On these two, a long step would round onto the boundary or overflow.
        if isinstance(self.inner, theirs.PoincareBall):
            move = move / max(self.inner.norm(point, move), 1.0)
        elif isinstance(self.inner, theirs.Positive):
            move = np.clip(move, -point * (point > 1e-100), point)
        return self.inner.retraction(point, move)

    def check_point(self, point: Any, name: str = "point") -> Point:
        array = self._check_shape(point, name)
        flat = theirs.Symmetric | theirs.SkewSymmetric | theirs.SymmetricPositiveDefinite
        inside = not isinstance(self.inner, flat) or np.allclose(
            self.projection(array, array), array
        )
        try:
            with np.errstate(all="ignore"):  # outside an open set, their distance is undefined
                inside &= bool(np.isfinite(self.inner.dist(array, self.sample)))
        except np.linalg.LinAlgError:
            inside = False
        except NotImplementedError:
            pass
        if not inside:
            raise ValueError(f"{name} is not on the {self}.")
        return super().check_point(array, name)


class _FixedRank(_Adapter):
    """Points stay triples (u, s, vt); tangent vectors are full matrices."""

    def embed(self, point: Point) -> Array:
        return (point[0] * point[1]) @ point[2]

    def random_point(self, rng: Seed = None) -> Point:
        return Parts(super().random_point(rng))

    def zero_vector(self, point: Point) -> Array:
        return np.zeros(self.shape)

    def projection(self, point: Point, vector: Array) -> Array:
        left, middle, right = super().projection(point, vector)
        return left @ middle @ right.T

    def retraction(self, point: Point, tangent_vector: Array) -> Point:
        return Parts(super().retraction(point, tangent_vector))

    def euclidean_to_riemannian_gradient(self, point: Point, gradient: Point) -> Array:
        # With G the gradient in the matrix, du = G·V·S and dvt = S·Uᵀ·G. pymanopt's own
        # conversion divides by differences of singular values; this one does not.
        (u, s, vt), (du, _, dvt) = point, gradient
        GV, UtG = du / s, dvt / s[:, None]
        return (GV - u @ (u.T @ GV)) @ vt + u @ UtG

    def chordal_distance(self, x: Point, y: Point) -> float:
        return super().chordal_distance(self.embed(x), self.embed(y))

    def check_point(self, point: Any, name: str = "point") -> Point:
        parts = Parts(as_array(part, name).copy() for part in point)
        shapes = [part.shape for part in self.sample]
        if [part.shape for part in parts] != shapes or not np.all(parts[1] > 0):
            raise ValueError(f"{name} must be (u, s, vt) with shapes {shapes} and s > 0.")
        for basis in (parts[0], parts[2].T):
            Stiefel(*basis.shape).check_point(basis, f"A singular basis of {name}")
        return parts
