"""A subspace is stored by its normals or by a basis. Either is a frame: orthonormal columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg.lapack import dsyevd

from ..._utils.arrays import Array
from ..._utils.inputs import check_count
from ...limits import require_memory
from ..samples import blocks, row_lengths


@dataclass(frozen=True)
class Representation:
    """Subspaces of dimension `dim` in `width` dimensions, and which frame stands for them."""

    width: int
    dim: int
    by_normals: bool

    @classmethod
    def smaller(cls, width: int, dim: int) -> "Representation":
        """The representation with fewer columns, but at least one."""
        return cls(width, dim, dim == 0 or dim < width <= 2 * dim)

    @property
    def codim(self) -> int:
        return self.width - self.dim

    @property
    def shape(self) -> tuple[int, int]:
        return self.width, self.codim if self.by_normals else self.dim

    def residuals(self, X: Array, frame: Array) -> Array:
        """The part of each row that is off the subspace, in the frame's own coordinates or X's."""
        if self.by_normals:
            return (frame.T @ X.T).T  # stored by columns, which are long and so quick to work on
        return X - (X @ frame) @ frame.T

    def distances(self, X: Array, frame: Array, offset: Array | None = None) -> Array:
        """The distance of each row from the subspace through `offset`."""
        shift = 0.0 if offset is None else self.residuals(offset[None], frame)
        parts = [row_lengths(self.residuals(block, frame) - shift) for block in blocks(X)]
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def least_squares(self, X: Array, near: Array | None = None) -> Array:
        """The frame that minimizes the sum of the squared distances of the rows.

        For a small subspace of a large space, the search is confined to a Krylov space of the
        basis `near`. That costs O(N·D·d), and repeating it converges to the same frame.
        """
        if self.by_normals or self.width <= 64 + 8 * self.dim:
            axes = principal_axes(X, self.dim)[1]
            return axes[:, self.dim :] if self.by_normals else axes[:, : self.dim]
        if near is None:
            near = np.linalg.qr(X.T @ np.random.default_rng(0).normal(size=(len(X), self.dim)))[0]
        powers = [near]
        for _ in range(3):
            powers.append(np.linalg.qr(X.T @ (X @ powers[-1]))[0])
        space = np.linalg.qr(np.hstack(powers))[0]
        return space @ principal_axes(X @ space, self.dim)[1][:, : self.dim]

    def basis(self, frame: Array) -> Array:
        return complement(frame) if self.by_normals else frame

    def normals(self, frame: Array) -> Array:
        return frame if self.by_normals else complement(frame)


def principal_axes(X: Array, dim: int) -> tuple[Array, Array]:
    """The singular values of X, falling, and all its right singular vectors as columns.

    The eigenvectors of XᵀX are far quicker, but square the condition number, so they are used
    only if the first `dim` directions are all strong.
    """
    energies, axes, _ = dsyevd(X.T @ X)
    if dim == 0 or energies[-dim] > 1e-5 * energies[-1]:
        return np.sqrt(np.maximum(energies[::-1], 0)), axes[:, ::-1]
    _, spreads, rows = np.linalg.svd(np.linalg.qr(X, mode="r"))
    return np.pad(spreads, (0, len(rows) - len(spreads))), rows.T


def complement(frame: Array) -> Array:
    """An orthonormal basis of what is orthogonal to `frame`."""
    width, count = frame.shape
    require_memory(16 * width**2, f"A basis of {width - count} vectors in dimension {width}")
    return np.linalg.qr(frame, mode="complete")[0][:, count:]


def requested_dim(width: int, codim: Any, dim: Any) -> int | None:
    """The dimension that `codim` or `dim` asks for, if either is given."""
    if dim is not None:
        dim = check_count(dim, "dim", 0, width)
    if codim is None:
        return dim
    implied = width - check_count(codim, "codim", 0, width)
    if dim not in (None, implied):
        raise ValueError(
            f"dim={dim} and codim={codim} do not add up to the {width} columns of X. Give only one."
        )
    return implied
