"""pymanopt's manifolds become ours, or are adapted with their own geometry, or are refused."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pymanopt import manifolds as theirs
from pymanopt.manifolds.manifold import Manifold as PymanoptManifold

from ..axioms import axiom_defects, broken
from ..base import Manifold, as_manifold
from ..euclidean import Euclidean
from ..grassmann import Grassmann
from ..power import Power
from ..product import Product
from ..rotations import Rotations
from ..spd import SPD
from ..sphere import Sphere
from ..stiefel import Stiefel
from . import known
from .adapter import Adapter, seeded_point
from .fixed_rank import FixedRank

__all__ = ["adapt", "as_manifold"]


def _matrices(make: Callable[..., Manifold], *shape: int, **options: bool) -> Manifold:
    """pymanopt stacks k copies along a first axis."""
    one = make(*shape[-2:], **options)
    return Power(one, shape[0]) if len(shape) == 3 else one


def _spd(n: int, _: int, **options: bool) -> Manifold:
    return SPD(n, **options)


_COUNTERPARTS: dict[type, Callable[..., Manifold]] = {
    theirs.Euclidean: Euclidean,
    theirs.ComplexEuclidean: partial(Euclidean, complex=True),
    theirs.Stiefel: partial(_matrices, Stiefel),
    theirs.Grassmann: partial(_matrices, Grassmann),
    theirs.ComplexGrassmann: partial(_matrices, Grassmann, complex=True),
    theirs.SymmetricPositiveDefinite: partial(_matrices, _spd),
    theirs.HermitianPositiveDefinite: partial(_matrices, _spd, complex=True),
    theirs.SpecialOrthogonalGroup: lambda *shape: Rotations(shape[-1], *shape[:-2]),
}

_ADAPTERS: dict[type, type[Adapter]] = {
    theirs.Sphere: known.UnitArrays,
    theirs.SphereSubspaceIntersection: known.SphereInSubspace,
    theirs.SphereSubspaceComplementIntersection: known.SphereInSubspace,
    theirs.Oblique: known.Oblique,
    theirs.Symmetric: known.Subspace,
    theirs.SkewSymmetric: known.Subspace,
    theirs.Positive: known.Positive,
    theirs.PoincareBall: known.PoincareBall,
    theirs.PSDFixedRank: known.GramFactors,
    theirs.PSDFixedRankComplex: known.GramFactors,
}

_REPLACEMENTS = {
    theirs.ComplexCircle: "mk.Power(mk.Sphere(1, complex=True), n)",
    theirs.UnitaryGroup: "mk.Stiefel(n, n, complex=True)",
    theirs.Elliptope: "mk.Power(mk.Sphere(k), n)",
}


def adapt(manifold: PymanoptManifold) -> Manifold:
    """Wrap a pymanopt manifold without checking its axioms."""
    if isinstance(manifold, theirs.Product):
        return Product([adapt(factor) for factor in manifold.manifolds])
    if isinstance(manifold, theirs.FixedRankEmbedded):
        return FixedRank(manifold)
    return _ADAPTERS.get(type(manifold), Adapter)(manifold)


@as_manifold.register(PymanoptManifold)
def _adopt(manifold: Any) -> Manifold:
    kind = type(manifold)
    if isinstance(manifold, theirs.Product):
        return Product(manifold.manifolds)
    if kind in _COUNTERPARTS:
        return _COUNTERPARTS[kind](*np.shape(seeded_point(manifold, 0)))
    adapted = adapt(manifold)
    if kind is theirs.Sphere and len(adapted.shape) == 1:
        return Sphere(*adapted.shape)
    if failures := broken(axiom_defects(adapted, 0, geodesics=False)):
        advice = f" Use {_REPLACEMENTS[kind]}." if kind in _REPLACEMENTS else ""
        raise ValueError(
            f"{manifold} cannot be used. It breaks the axioms: {'; '.join(failures)}.{advice}"
        )
    return adapted
