"""The problem of orthogonal dictionary learning."""

import copy
from functools import cached_property
from typing import Any

import numpy as np

from ..._utils.arrays import Array
from ..._utils.inputs import as_matrix, check_count
from ...manifolds import Sphere, Stiefel
from ...objectives.problem import Problem
from ...steps import RSGM, Halving, Relay, SpaceDilation
from ...symmetries import sign, signed_permutation
from ..samples import sum_over_blocks


class ODL(Problem):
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

    trusted = True
    search_components = False  # negating an atom crosses to the other one at the same cost

    def __init__(self, Y: Any, n_atoms: int | None = None) -> None:
        self.Y = as_matrix(Y, "Y")
        D = self.Y.shape[1]
        count = D if n_atoms is None else check_count(n_atoms, "n_atoms", 1, D)
        if n_atoms == 1:
            super().__init__(Sphere(D), symmetry=sign)
        else:
            super().__init__(Stiefel(D, count), symmetry=signed_permutation)

    def cost_and_gradient(self, point: Array) -> tuple[float, Array]:
        B = point.astype(self.Y.dtype, copy=False)

        def terms(Y: Array) -> tuple[float, Array]:
            codes = Y @ B
            return float(np.abs(codes).sum()), Y.T @ np.sign(codes)

        cost, gradient = sum_over_blocks(self.Y, terms)
        return cost, gradient.astype(float, copy=False)

    def default_step(self) -> Any:
        """Space dilation for one atom. Among the kinks of many it creeps, so there RSGM leads.

        If that leaves two atoms mixed, it starts again with long steps and more patience.
        """
        if len(self.manifold.shape) == 1:
            return SpaceDilation()
        return Relay((RSGM(), RSGM(Halving(patience=40)), SpaceDilation()), turns=(2000, 4000))

    @cached_property
    def gram(self) -> Array:
        """YᵀY."""
        return self.Y.T @ self.Y

    def in_single_precision(self) -> "ODL":
        """The same problem at twice the speed, good to about 1e-6."""
        rough = copy.copy(self)
        rough.Y = self.Y.astype(np.float32)
        return rough
