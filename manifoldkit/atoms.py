"""Nonsmooth building blocks for costs. `solve` finds them, and treats their kinks exactly.

Every atom is the support function h(z) = max ⟨u, z⟩ over the u in some convex set C, so its value
and the projection onto C define it. Each has a finite, valid subgradient at its kinks, where
autograd's own norms give NaN. For complex input ⟨u, z⟩ is Re Σ conj(uᵢ)·zᵢ: the norms take moduli,
and the atoms that compare entries take real parts.

>>> import autograd, numpy as np
>>> autograd.grad(l21)(np.array([[3.0, 4.0], [0.0, 0.0]]))
array([[0.6, 0.8],
       [0. , 0. ]])
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeAlias

import autograd.numpy as anp
import numpy as np
from autograd.extend import defvjp, primitive
from autograd.tracer import getval, isbox

from ._utils import projections as onto
from ._utils.arrays import Array
from ._utils.inputs import check_count, check_positive
from ._utils.slices import lengths

__all__ = [
    "Atom",
    "chordal_distance",
    "distance",
    "hinge",
    "huber",
    "l1",
    "l21",
    "matmul",
    "max",
    "max_eigenvalue",
    "max_norm",
    "norm",
    "nuclear",
    "spectral",
    "sum_largest",
]

_Axis: TypeAlias = int | tuple[int, ...] | None


@dataclass(frozen=True)
class Atom:
    """A function h(z) = max ⟨u, z⟩ over the u in a convex set C. Call it in a cost.

    Parameters
    ----------
    value
        Computes h(z), with plain NumPy.
    project
        Computes the point of C that is nearest to an array.
    axis
        The axes along which entries form one term: `()` if h is a sum over the entries, and `None`
        if it is one term. It tells the solver that the terms are independent.
    subgradient
        Computes the u that attains the maximum. By default, it is the projection of a far point.
    softness
        Subtracts softness·‖u‖²/2 inside the maximum, which rounds the kinks.

    Examples
    --------
    The loss of the 0.9 quantile has the slopes −0.1 and 0.9:

    >>> pinball = Atom(lambda z: np.maximum(-0.1 * z, 0.9 * z).sum(),
    ...                lambda v: np.clip(v, -0.1, 0.9), axis=())
    >>> float(pinball([-10, 10]))
    10.0
    """

    value: Callable[[Array], Any]
    project: Callable[[Array], Array]
    axis: _Axis = None
    subgradient: Callable[[Array], Array] | None = None
    softness: float = 0.0

    def __call__(self, z: Any) -> Any:
        if not isbox(z):
            z = anp.array(z) if isinstance(z, list | tuple) else np.asarray(z)
        if not isbox(z):
            z = z.astype(np.result_type(z, float), copy=False)
        return apply(z, self)

    def slope(self, z: Array) -> Array:
        """A subgradient at z."""
        if self.subgradient:
            return self.subgradient(z)
        return self.project(z / (self.softness or 1e-13 * np.abs(z).max(initial=0.0) or 1.0))

    def term_size(self, z: Array) -> float:
        """How large a typical term of z is, as h sees it. For `l1` it is the mean of |zᵢ|."""
        up, down = self.slope(z), self.slope(-z)
        squares = np.vdot(up, up).real + np.vdot(down, down).real
        return float(np.vdot(up - down, z).real / (squares or 1.0))

    def spread(self, per_term: Any, z: Array) -> Any:
        """Values in the shape of h(z), made to broadcast against z."""
        if getattr(per_term, "ndim", 0) in (0, z.ndim):
            return per_term
        if self.axis in (-1, z.ndim - 1):
            return per_term[..., None]
        return anp.expand_dims(per_term, self.axis)


@primitive
def apply(z: Array, atom: Atom) -> Any:
    """The one operation by which every atom shows on autograd's trace."""
    return atom.value(z)


def _pullback(value: Any, z: Any, atom: Atom) -> Callable[[Any], Array]:
    if isbox(z) and has_one_kink(atom):  # written so that autograd can take a second derivative
        size = atom.spread(value, z)
        u = z / (size + (size == 0))
    elif isbox(z) and atom.softness:
        u = z / anp.maximum(modulus(z), atom.softness)
    else:
        u = atom.slope(getval(z))
    return lambda outer: chain(outer, u, atom, z)


def chain(outer: Any, slope: Any, atom: Atom, z: Any) -> Any:
    """The derivative in z, from that in h(z) and a slope of h. autograd wants it conjugated."""
    if z.dtype.kind == "c":
        slope = anp.conj(slope) + 0j
    return slope if isinstance(outer, float) and outer == 1 else atom.spread(outer, z) * slope


defvjp(apply, _pullback)


def l1(x: Any) -> Any:
    """Σ |xᵢ| over all entries."""
    return l1_atom(x)


def norm(x: Any, axis: _Axis = None, keepdims: bool = False) -> Any:
    """The Euclidean (Frobenius) norm of all entries, or of each slice along `axis`."""
    return norm_atom(axis, keepdims)(x)


def l21(x: Any) -> Any:
    """The sum of the Euclidean norms of the rows. The rows of a vector are its entries."""
    return l1(x) if anp.ndim(x) < 2 else norm(x, axis=-1).sum()


def max_norm(x: Any) -> Any:
    """max |xᵢ| over all entries."""
    return _MAX_NORM(x)


def nuclear(x: Any) -> Any:
    """The sum of a matrix's singular values."""
    return _NUCLEAR(x)


def spectral(x: Any) -> Any:
    """A matrix's largest singular value."""
    return _SPECTRAL(x)


def hinge(x: Any) -> Any:
    """Σ max(xᵢ, 0) over all entries. The loss of a classifier is `hinge(1 - margins)`."""
    return _HINGE(x)


def max(x: Any) -> Any:
    """The largest entry. The smallest is `-max(-x)`."""
    return _MAX(x)


def sum_largest(x: Any, k: int) -> Any:
    """The sum of the `k` largest entries."""
    k = check_count(k, "k", 1, anp.size(anp.array(x) if isinstance(x, list | tuple) else x))
    return Atom(partial(_sum_largest, k=k), partial(onto.capped_simplex, total=k))(x)


def max_eigenvalue(S: Any) -> Any:
    """The largest eigenvalue of a symmetric or Hermitian matrix; of any other, of (S + Sᴴ)/2."""
    return _MAX_EIGENVALUE(S)


def huber(x: Any, width: float) -> Any:
    """Huber's loss: the sum of |xᵢ|²/2 where |xᵢ| ≤ width, and of width·(|xᵢ| − width/2) beyond."""
    width = check_positive(width, "width")
    return width * Atom(partial(_rounded_l1, width=width), onto.box, (), softness=width)(x)


@primitive
def matmul(matrix: Any, x: Any) -> Any:
    """`matrix @ x` for a constant SciPy sparse matrix, whose own `@` autograd cannot follow."""
    return matrix @ x


def _matmul_pullback(_: Any, matrix: Any, x: Any) -> Callable[[Any], Array]:
    keep = (lambda g: g) if np.iscomplexobj(getval(x)) or not np.iscomplexobj(matrix) else anp.real
    return lambda outer: keep(matmul(matrix.T, outer))


defvjp(matmul, _matmul_pullback, argnums=[1])


def distance(manifold: Any, x: Any, y: Any) -> Any:
    """`manifold.dist(x, y)`, which is differentiable and finite at equal and opposite points."""
    return manifold.dist(x, y)


def chordal_distance(manifold: Any, x: Any, y: Any) -> Any:
    """`manifold.chordal_distance(x, y)`, which is differentiable and finite at equal points."""
    return manifold.chordal_distance(x, y)


class _Norm(Atom):
    """A Euclidean norm of slices. It has a kink only where its value is zero."""


@cache
def norm_atom(axis: _Axis, keepdims: bool) -> Atom:
    """The atom behind `norm`."""

    def value(z: Array) -> Any:
        size = lengths(z, axis)
        return size if keepdims else size.squeeze(axis)[()]

    def direction(z: Array) -> Array:
        size = lengths(z, axis)
        return z / (size + (size == 0))

    return _Norm(value, partial(onto.ball, axis=axis), axis, direction)


def has_one_kink(atom: Atom) -> bool:
    """Whether each of the atom's values is smooth except where it is zero."""
    return atom is modulus or isinstance(atom, _Norm)


def _sum_largest(z: Array, k: int) -> float:
    return np.partition(z.real, -k, axis=None)[-k:].sum()


def _rounded_l1(z: Array, width: float) -> float:
    size = np.abs(z)
    inner = np.minimum(size, width)
    return np.vdot(inner, size - inner / 2) / width


def _matrix(z: Array) -> Array:
    if z.ndim != 2:
        raise ValueError(f"This atom takes one matrix, got shape {z.shape}.")
    return onto.finite(z)


modulus = Atom(np.abs, onto.box, (), np.sign)
"""|z|, entry by entry: how the solver reads `abs` in a cost that has other atoms."""

l1_atom = Atom(lambda z: np.abs(z).sum(), onto.box, (), np.sign)
_HINGE = Atom(
    lambda z: np.maximum(z.real, 0).sum(),
    lambda v: v.real.clip(0, 1),
    (),
    lambda z: 1.0 * (z.real > 0),
)
_MAX = Atom(lambda z: z.real.max(), onto.simplex)
_MAX_NORM = Atom(lambda z: np.abs(z).max(), onto.l1_ball)
_NUCLEAR = Atom(
    lambda z: np.linalg.norm(_matrix(z), "nuc"), partial(onto.by_singular_values, onto.box)
)
_SPECTRAL = Atom(
    lambda z: np.linalg.norm(_matrix(z), 2), partial(onto.by_singular_values, onto.l1_ball)
)
_MAX_EIGENVALUE = Atom(
    lambda z: np.linalg.eigvalsh(_matrix(z) + z.conj().T)[-1] / 2, onto.spectraplex
)
