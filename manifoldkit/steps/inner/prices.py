"""Rough prices of Newton's method, in evaluations of the cost. Only their order matters."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from ...manifolds import Manifold
from ...objectives.lagrangian import Lagrangian
from ...objectives.linearity import has_affine_argument
from .hessian import takes_stacks
from .jacobian import count_blocks
from .sparsity import Colouring

MOST_NUMBERS = 2**23
"""In a Jacobian or a factor. Larger problems keep to L-BFGS, whose memory is linear."""

_MOST_BLOCKS = 8_000
_FLOPS = 1.5e4  # in a microsecond of dense algebra


class Prices(NamedTuple):
    """Of one Jacobian and one factorization. They are `final` unless a pattern may lower them.

    A usual solve takes `n_jacobians`: few if the atoms' arguments are affine in the point.
    """

    jacobian: float
    factorization: float
    n_jacobians: int = 2
    final: bool = True

    @property
    def total(self) -> float:
        """Of a usual solve."""
        return self.n_jacobians * self.jacobian + 25 * (self.factorization + 4)


def evaluation_price(here: Lagrangian) -> float:
    """Microseconds for one evaluation and one step of L-BFGS."""
    operations = [each for each in here.trace.tape.operations if each.parents]
    read = sum(getattr(array, "size", 0) for each in operations for array in each.arguments)
    written = sum(getattr(each.value, "size", 0) for each in operations) + _entries(here)
    return 100 + 8 * len(operations) + 5e-4 * read + 5e-3 * written + 0.03 * here.gradient.size


def dense_prices(manifold: Manifold, here: Lagrangian, microseconds: float) -> Prices:
    n, m = manifold.dim, _entries(here)
    if n * max(m, n) > MOST_NUMBERS:
        return Prices(math.inf, math.inf)
    loops = sum(not takes_stacks(here.trace.atoms[key].atom) for key in here.arguments)
    factorization = 150 + 20 * n * loops + 0.015 * m * n + (m * n**2 + n**3 / 2) / _FLOPS
    affine = all(has_affine_argument(here.trace.tape, key) for key in here.arguments)
    return Prices(n, factorization / microseconds, 2 if affine else 30)


def may_be_sparse(manifold: Manifold, here: Lagrangian, dense: Prices) -> bool:
    """Whether to look for a pattern. An atom that is one term couples all its entries."""
    separable = [here.trace.atoms[key].atom.axis is not None for key in here.arguments]
    many = 100 <= count_blocks(manifold)[0] <= _MOST_BLOCKS
    return many and bool(separable) and all(separable) and dense.total > 2000


def sparse_prices(pattern: Colouring, dim: int, microseconds: float) -> Prices:
    """From the envelope of the matrix in a banded order, which bounds the fill of its factors."""
    colour, entry = np.nonzero(pattern.owner >= 0)
    shape = pattern.owner.shape[1], len(pattern.colours)
    depends = scipy.sparse.csr_array(
        (np.ones(len(entry)), (entry, pattern.owner[colour, entry])), shape
    )
    coupled = (depends.T @ depends).tocsr()
    place = scipy.sparse.csgraph.reverse_cuthill_mckee(coupled, symmetric_mode=True).argsort()
    rows, columns = coupled.nonzero()
    widths = np.zeros(len(place))
    np.maximum.at(widths, rows, dim * (place[rows] - place[columns] + 1.0))
    moves = dim * len(pattern.owner)
    if max(dim * widths.sum(), moves * shape[0]) > MOST_NUMBERS:
        return Prices(math.inf, math.inf)
    factorization = 1000 + 0.03 * moves * shape[0] + dim * (widths @ widths) / 1e4
    return Prices(moves, factorization / microseconds)


def _entries(here: Lagrangian) -> int:
    return sum(z.size * z.itemsize // 8 for z in here.arguments.values())
