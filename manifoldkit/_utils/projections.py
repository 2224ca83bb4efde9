"""Euclidean projections onto the convex sets of the atoms."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .arrays import Array
from .slices import lengths


def box(v: Array) -> Array:
    """|uᵢ| ≤ 1."""
    return v / np.maximum(np.abs(v), 1.0) if v.dtype.kind == "c" else v.clip(-1.0, 1.0)


def ball(v: Array, axis: Any) -> Array:
    """‖u‖ ≤ 1, for each slice along `axis`."""
    return v / np.maximum(lengths(v, axis), 1.0)


def simplex(v: Array) -> Array:
    """u ≥ 0 and Σ uᵢ = 1. The answer is max(v − τ, 0) for one threshold τ."""
    v = v.real - v.real.max()
    leading = np.sort(v[v > -1], axis=None)[::-1]
    threshold = ((leading.cumsum() - 1) / np.arange(1, len(leading) + 1)).max(initial=-1.0)
    return np.maximum(v - threshold, 0.0)


def l1_ball(v: Array) -> Array:
    """Σ |uᵢ| ≤ 1."""
    size = np.abs(v)
    return v if size.sum() <= 1 else np.sign(v) * simplex(size)


def capped_simplex(v: Array, total: int) -> Array:
    """0 ≤ uᵢ ≤ 1 and Σ uᵢ = total. The answer is clip(v − τ, 0, 1), whose sum falls with τ."""
    # τ is at most 1 below the entry that ranks `total`, so only the entries near that one matter.
    v = (v.real - np.partition(v.real, -total, axis=None)[-total]).clip(-1.0, 1.0)
    near = v[np.abs(v) < 1]
    corners = np.concatenate([near - 1, near])
    order = corners.argsort()
    corners, slopes = corners[order], np.where(order < len(near), 1, -1).cumsum()
    sums = np.count_nonzero(v > -1) - np.append(0.0, (slopes[:-1] * np.diff(corners)).cumsum())
    return (v - np.interp(-total, -sums, corners).clip(-1.0, 0.0)).clip(0.0, 1.0)


def by_singular_values(project: Callable[[Array], Array], V: Array) -> Array:
    """The matrices whose singular values lie in the set of `project`."""
    left, values, right = np.linalg.svd(finite(V), full_matrices=False)
    return (left * project(values)) @ right


def spectraplex(V: Array) -> Array:
    """The positive semidefinite matrices of trace 1."""
    values, vectors = np.linalg.eigh((V + V.conj().T) / 2)
    return (vectors * simplex(values)) @ vectors.conj().T


def finite(V: Array) -> Array:
    """`V`, if it is finite. LAPACK would print its complaint, not raise it."""
    if not np.isfinite(V).all():
        raise np.linalg.LinAlgError("The matrix has NaN or infinite entries.")
    return V
