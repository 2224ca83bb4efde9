"""The derivatives of the atoms' arguments and of the gradient, by finite differences."""

import math
from typing import Any

import numpy as np
import scipy

from ..._utils.arrays import Array, flatten
from ..._utils.linalg import norm
from ..._utils.slices import lengths
from ...manifolds import Manifold
from ...objectives import Problem
from ...objectives.derivatives import NotFinite
from ...objectives.lagrangian import Lagrangian
from ...objectives.trace import Trace
from .sparsity import Colouring, find_pattern
from .variables import Variables

_STEP, _MOST_COLOURS = 1e-6, 40


def count_blocks(manifold: Manifold) -> tuple[int, int]:
    """The blocks of unknowns, and the coordinates in each: copies, or if flat, single numbers."""
    copies, size = manifold.blocks
    return (copies * size, 1) if copies * size == manifold.dim and copies == 1 else (copies, size)


class FiniteDifferences:
    """Moves the point of a Lagrangian a little, with its slopes u held fixed.

    The unknowns are the numbers in an orthogonal basis of each block's tangent space.
    """

    def __init__(self, problem: Problem, here: Lagrangian, variables: Variables) -> None:
        self._problem, manifold, frame = problem, problem.manifold, here.coordinates
        self._frozen = {  # so wide that u stays at y
            key: here.smoothings[key]._replace(
                multiplier=u, far=None, width=1e18 * here.smoothings[key].width
            )
            for key, u in here.slopes.items()
        }
        self.base, self.n_evals = Lagrangian(here.trace, self._frozen), 0
        self.copies, size = count_blocks(manifold)
        self.dim = manifold.dim // self.copies
        self._basis = np.broadcast_to(np.eye(size), (self.copies, size, size))
        if self.dim < size:
            random = np.random.default_rng(0).standard_normal((self.dim, self.copies * size))
            tangent = np.array([frame.of_tangent(frame.to_tangent(each)) for each in random])
            self._basis = np.linalg.qr(tangent.T.reshape(self.copies, size, self.dim))[0]
        if variables.scales is not None:
            self._basis = self._basis * variables.scales.reshape(self.copies, size, 1)
        self._step = _STEP * variables.unit(here.point)

    def expand(self, unknowns: Array) -> Array:
        """The coordinates of the vector that has these numbers in the basis."""
        return np.einsum("bij,bj->bi", self._basis, unknowns.reshape(-1, self.dim)).ravel()

    def reduce(self, gradient: Array) -> Array:
        """The transpose of `expand`."""
        return np.einsum("bij,bi->bj", self._basis, gradient.reshape(self.copies, -1)).ravel()

    def unknowns(self, move: Array) -> Array:
        """The inverse of `expand`."""
        return self.reduce(move) / np.einsum("bij,bij->bj", self._basis, self._basis).ravel()

    def along(self, unknowns: Array) -> tuple[list[Array], Array]:
        """The derivative of each smoothed atom's argument, and that of the gradient."""
        base, self.n_evals = self.base, self.n_evals + 1
        move = base.coordinates.to_tangent(self._step * self.expand(unknowns))
        trace = Trace(self._problem, self._problem.manifold.retraction(base.point, move))
        there = Lagrangian(trace, self._frozen)
        if there.arguments.keys() != base.arguments.keys():
            raise NotFinite("The cost has other atoms nearby.")
        changes = [(there.arguments[key] - z) / self._step for key, z in base.arguments.items()]
        return changes, self.reduce(there.gradient - base.gradient) / self._step

    def pattern(self) -> Colouring | None:
        """Which blocks each entry of the arguments depends on, if few blocks meet in a term."""
        atoms = [self.base.trace.atoms[key].atom for key in self.base.arguments]
        rng = np.random.default_rng(0)

        def effect(moved: Array) -> Array:
            changes = self.along(moved[:, None] * rng.uniform(1, 2, (self.copies, self.dim)))[0]
            terms = [(lengths(z, atom.axis), z) for z, atom in zip(changes, atoms)]
            return np.concatenate(
                [np.broadcast_to(size, z.shape).repeat(z.itemsize // 8) for size, z in terms]
            )

        # Rounding in the retraction moves the other blocks too, but by far less.
        floor = 1e-6 * effect(np.ones(self.copies, bool))
        if np.mean(effect(np.arange(self.copies) == self.copies // 2) > floor) > 0.1:
            return None
        return find_pattern(lambda m: effect(m) > floor, self.copies, len(floor), _MOST_COLOURS)


class Jacobian:
    """The derivative J of the atoms' arguments, and the curvature K that the rest of the cost has.

    Without a pattern, each unknown is moved by itself, and K is a matrix. With one, all blocks of a
    colour move at once, J is sparse, and K is one number.

    Attributes
    ----------
    changes
        For each atom, how its argument changed in each move.
    transposed
        Jᵀ.
    """

    def __init__(self, differences: FiniteDifferences, pattern: Colouring | None) -> None:
        self.differences, self.pattern = differences, pattern
        self.keys, n = list(differences.base.arguments), differences.copies * differences.dim
        moves: Any = (
            np.eye(n)
            if pattern is None
            else (
                np.outer(pattern.colours == colour, unit).ravel()
                for colour in range(len(pattern.owner))
                for unit in np.eye(differences.dim)
            )
        )
        changes, bends = zip(*map(differences.along, moves))
        self.changes, K = [np.array(each) for each in zip(*changes)], np.array(bends)
        self.K: Any = (K + K.T) / 2 if pattern is None else norm(K) / math.sqrt(n)
        self.transposed = self.assemble(self.changes) if self.keys else np.zeros((n, 0))

    def assemble(self, changes: list[Array]) -> Any:
        """The matrix with a row for each unknown, from arrays that are laid out like `changes`."""
        rows = np.hstack([each.reshape(len(each), -1).view(float) for each in changes])
        if self.pattern is None:
            return rows
        dim, (colour, entry) = self.differences.dim, np.nonzero(self.pattern.owner >= 0)
        unknown = self.pattern.owner[colour, entry][:, None] * dim + np.arange(dim)
        values = rows.reshape(-1, dim, rows.shape[1])[colour, :, entry]
        shape = dim * self.differences.copies, rows.shape[1]
        return scipy.sparse.csr_array((values.ravel(), (unknown.ravel(), entry.repeat(dim))), shape)

    def error(self, before: Lagrangian, after: Lagrangian, move: Array) -> float:
        """How wrong J was about the effect of `move`, relative to that effect."""
        if not self.keys or list(after.arguments) != self.keys:
            return math.inf
        effect = flatten([after.arguments[key] - before.arguments[key] for key in self.keys])
        predicted = self.differences.unknowns(move) @ self.transposed
        return norm(effect - predicted) / (norm(effect) or 1.0)
