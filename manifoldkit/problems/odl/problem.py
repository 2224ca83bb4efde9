"""The problem of orthogonal dictionary learning, and its forms for shifted and whitened samples."""

from typing import Any

import numpy as np

from ..._utils.arrays import Array
from ..._utils.inputs import as_matrix, check_count
from ...manifolds import Manifold, Sphere, Stiefel
from ...objectives import Verdict
from ...steps import RSGM, Halving, Relay, SpaceDilation
from ...symmetries import sign, signed_permutation
from ..robust import magnitude_quantile
from .codes import SparseCodes
from .steps import Annealing, Continuation, CubePower, MomentPower


class ODL(SparseCodes):
    """Minimize ‖Y·B‖₁ over B with orthonormal columns (Bai, Jiang and Sun, 2019).

    If Y = Θ·Aᵀ with A orthogonal and Θ sparse, the minimizers are columns of A, in any order and
    with any signs. The start is random.

    Parameters
    ----------
    Y
        The samples, one a row. They are used as they are.
    n_atoms
        How many columns to find; by default all. One is a vector on the sphere, and more are a
        point of the Stiefel manifold.
    """

    def __init__(self, Y: Any, n_atoms: int | None = None) -> None:
        self.Y = as_matrix(Y, "Y")
        D = self.Y.shape[1]
        self.n_atoms = D if n_atoms is None else check_count(n_atoms, "n_atoms", 1, D)
        if n_atoms == 1:
            super().__init__(Sphere(D), symmetry=sign)
        else:
            super().__init__(Stiefel(D, self.n_atoms), symmetry=signed_permutation)

    def default_step(self) -> Any:
        """For all the atoms, the stages of `learn_dictionary`. General steps follow, if need be.

        Space dilation suits one atom. Among the kinks of many it creeps, so there RSGM leads. If
        that leaves two atoms mixed, it starts again with long steps and more patience.
        """
        if self.n_atoms == 1:
            return SpaceDilation()
        first = (CubePower(), Continuation(), Annealing(self)) if self._is_square() else ()
        general = (RSGM(), RSGM(Halving(patience=40)), SpaceDilation())
        return Relay((*first, *general), (*(step.max_iter for step in first), 2000, 4000))

    def certify(self, point: Array) -> Verdict | None:
        return super().certify(point) if self._is_square() else None

    def _is_square(self) -> bool:
        return self.n_atoms == self.Y.shape[1] > 1


class AtomsAndOffset(Manifold):
    """D unit columns of length D, orthogonal or not, above one free row."""

    max_step = 0.5

    def __init__(self, D: int, orthogonal: bool) -> None:
        self._frames = Stiefel(D, D) if orthogonal else None
        dim = D + D * (D - 1) // (2 if orthogonal else 1)
        super().__init__(f"{D} atoms and an offset", dim, (D + 1, D))

    def nearest(self, ambient: Array) -> Array:
        B = ambient[:-1]
        B = self._frames.nearest(B) if self._frames else B / np.linalg.norm(B, axis=0)
        return np.concatenate([B, ambient[-1:]])

    def projection(self, point: Array, vector: Array) -> Array:
        B, V = point[:-1], vector[:-1]
        V = self._frames.projection(B, V) if self._frames else V - B * (B * V).sum(axis=0)
        return np.concatenate([V, vector[-1:]])


class ShiftedODL(SparseCodes):
    """Minimize Σᵢ wᵢ·‖Bᵀyᵢ + m‖₁ over the atoms B and the offset m.

    The rows of `Y` are wᵢ·(yᵢ, 1) and a point is B above mᵀ, so the cost is again ‖Y·point‖₁.

    Unless B is `orthogonal`, its columns only have unit length. The term −κ·log|det B| of the
    likelihood then keeps them apart.
    """

    def __init__(self, Y: Array, orthogonal: bool) -> None:
        self.Y, self.orthogonal = Y, orthogonal
        super().__init__(AtomsAndOffset(Y.shape[1] - 1, orthogonal))

    def penalty(self, point: Array) -> tuple[float, Array | float]:
        if self.orthogonal:
            return 0.0, 0.0
        B, kappa = point[:-1], 0.5 * len(self.Y) * self.scale  # about an atom's share of the cost
        gradient = np.concatenate([np.linalg.inv(B).T, np.zeros((1, len(B)))])
        return -kappa * float(np.linalg.slogdet(B)[1]), -kappa * gradient

    def point_of(self, atoms: Array) -> Array:
        """The atoms, with the offset that makes the median code of each zero."""
        probe = self.few.probe
        codes = np.sort(atoms.T @ (probe[:, :-1] / probe[:, -1:]).T)
        return np.vstack([atoms, -codes[:, len(probe) // 2]])

    def initial_point(self, rng: Any = None) -> Array:
        D = self.Y.shape[1] - 1
        return np.vstack([Stiefel(D, D).random_point(rng), np.zeros(D)])

    def default_step(self) -> Any:
        return Relay((CubePower(), MomentPower(), Continuation(), Annealing(self)))

    def certify(self, point: Array) -> Verdict:
        """Only exactly sparse codes pass. For others the smoothed cost is the better one."""
        proof = self.has_zeros(point) and super().certify(point)
        return proof or Verdict(False, "The codes are not exactly sparse.")

    def has_zeros(self, point: Array) -> bool:
        """Whether most atoms have more zero codes than any data would allow."""
        return bool(magnitude_quantile(self.few.small_codes(point)) <= self.zero_level)
