"""
Compressed modes
================

Localized low-energy states (Ozoliņš, Lai, Caflisch and Osher, 2013).

Minimize tr(XᵀHX) + μ‖X‖₁ over orthonormal X, where H = −½ d²/dx² on a ring of length 50.
``result.kinks`` marks the entries that are zero, up to rounding.

The check is the cost that ManPG reaches in table 1 of Wang and Yang's paper on ManPQN.
"""

import numpy as np
import scipy.sparse
from _cli import run

import manifoldkit as mk
from manifoldkit import plotting

LENGTH = 50
PUBLISHED = {64: 1.424, 128: 1.885, 256: 2.489, 512: 3.286}


def hamiltonian(n):
    """H on a grid of n points, as a sparse matrix."""
    stencil = scipy.sparse.diags_array(
        [2.0, -1, -1, -1, -1], offsets=[0, 1, -1, n - 1, 1 - n], shape=(n, n)
    )
    return stencil.tocsr() / (2 * (LENGTH / n) ** 2)


def make_problem(n, n_modes=4, weight=0.1):
    H = hamiltonian(n)
    return mk.Problem(
        mk.Stiefel(n, n_modes),
        lambda X: (X * mk.atoms.matmul(H, X)).sum() + weight * mk.atoms.l1(X),
    )


def draw(seed, n=256):
    result = mk.solve(make_problem(n), n_starts=4, rng=seed)  # there are local minima
    print(result)
    print(f"The published cost is {PUBLISHED[n]}.")

    _, (left, right) = plotting.subplots(1, 2)
    modes = result.point * np.sign(result.point.sum(axis=0))
    for mode, dashes in zip(modes.T, ["-", "--", "-.", ":"]):
        left.plot(np.arange(n) * LENGTH / n, mode, dashes, linewidth=2.2)
    left.set(title=f"{result.kinks[0].mean():.0%} of the entries are zero", xlabel="x")
    starts = {f"start {i + 1}: cost {run.cost:.5f}": run for i, run in enumerate(result.starts)}
    plotting.convergence(starts, "residual", ax=right)


if __name__ == "__main__":
    run(draw, __doc__)
