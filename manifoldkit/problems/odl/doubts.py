"""Why a stationary point of the cost may still not be the dictionary."""

import math

import numpy as np

from ..._utils.arrays import Array
from ..samples import evenly_spaced, find_spike
from .codes import density
from .problem import ShiftedODL


def too_dense(problem: ShiftedODL, point: Array) -> list[str]:
    """Codes without zeros bear out their atoms only if they are sparser than chance makes them."""
    D = point.shape[1]
    codes = evenly_spaced(problem.single, 25 * D + 500) @ point.astype(np.float32)
    if (N := len(codes)) < 6 * D and D > 1:
        return [f"{N} samples are too few to determine {D} atoms. Give at least {6 * D}."]
    # On Gaussian data, a fit lowers the root of the density by up to 0.4·√(D/N) by chance alone.
    n_dense = np.count_nonzero(np.sqrt(density(codes)) > 1 - 0.44 * math.sqrt(D / N))
    # Without orthogonality, each atom depends on the directions found for all the others.
    if D == 1 or n_dense < (D / 2 if problem.orthogonal else 1):
        return []
    return [
        f"The codes of {n_dense} of the {D} atoms are no sparser than Gaussian noise, so those "
        "may mean nothing. More samples may help, or whiten=True if atoms are not orthogonal."
    ]


def unexplained_constant(Y: Array, atoms: Array) -> list[str]:
    """Among noisy samples, a column can keep one exact value only if it has an atom of its own."""
    columns, value = find_spike(Y) or ([], 0.0)
    if not (odd := [j for j in columns if np.abs(atoms[j]).max() < 0.999]):
        return []
    usual = np.median((np.median(Y, axis=0) == Y).mean(axis=0))  # rounding repeats in all columns
    if np.mean(Y[:, odd[0]] == value) < 0.1 + 2 * usual:
        return []
    return [
        f"Column {odd[0]} often holds {value:g}, which no atom explains. If that is a code for "
        '"missing", drop those samples.'
    ]


def too_few_zeros(problem: ShiftedODL, point: Array, is_complete: bool) -> list[str]:
    """Zeros bear out a group of atoms only if they outnumber the group's degrees of freedom.

    A sample that uses none of the group has its zeros however the group is turned. The groups
    that are tried are each atom with those whose zeros differ least from its own.
    """
    D, few = point.shape[1], problem.few
    used = np.abs(few.Y @ point) > problem.zero_level * problem.scale
    shared = (flags := used.astype(np.float32)).T @ flags
    uses, sizes = shared.diagonal(), np.arange(1, D + 1)
    groups = (uses + uses[:, None] - 2 * shared - np.eye(D)).argsort(axis=1)
    freedom = sizes * (sizes - 1) // (2 if problem.orthogonal else 1)
    # Beside directions that no sample has, an atom can be turned to fit any one sample.
    doubted = (uses == 1) & (not is_complete)
    # The zeros in the samples that use the first atom are quick to count, and mostly enough.
    at_least = np.take_along_axis(uses[:, None] - shared, groups, axis=1).cumsum(axis=1)
    for group in groups[(at_least <= freedom + sizes)[:, 1:].any(axis=1)]:
        n_used = used[:, group].cumsum(axis=1)
        n_zeros = ((sizes - n_used) * (n_used > 0)).sum(axis=0)
        for_offset = sizes * n_used.all(axis=0)  # unless a sample lies on it
        for size in sizes[(n_zeros <= freedom + for_offset) & (sizes > 1)]:
            doubted[group[:size]] = True
    if not doubted.any():
        return []
    return [
        f"The samples are too few to determine {doubted.sum()} of the atoms: other atoms would "
        "give as many zero codes."
    ]


def mixed(problem: ShiftedODL, point: Array) -> list[str]:
    """The ℓ1 norm separates super-Gaussian codes, but may be least where sub-Gaussian ones mix.

    A mixture of those is sub-Gaussian too, and the squares of its codes correlate negatively.
    """
    rows = evenly_spaced(problem.Y, 1000)
    rows = rows[rows[:, -1] > np.median(rows[:, -1]) / 5]  # far samples would rule the moments
    codes = point.T @ rows.T / rows[:, -1]
    squares = (codes - codes.mean(axis=1, keepdims=True)) ** 2
    squares = squares[squares.var(axis=1) < 2 * squares.mean(axis=1) ** 2]  # kurtosis below 3
    squares = squares / squares.mean(axis=1, keepdims=True) - 1
    covariance = squares @ squares.T / len(rows)
    errors = np.sqrt((np.outer(covariance.diagonal(), covariance.diagonal()) + 1e-9) / len(rows))
    if not (count := np.count_nonzero((covariance < -4.5 * errors).any(axis=1))):
        return []
    return [
        f"{count} of the atoms may be mixtures: their codes are flatter than Gaussian and depend "
        "on each other. Codes that are seldom zero, such as an even yes or no, are not sparse."
    ]
