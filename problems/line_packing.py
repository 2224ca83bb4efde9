r"""
Packing complex lines
=====================

Choose N lines in Cᵈ that are as far from parallel as possible: a codebook, or a quantum
measurement.

Minimize the coherence :math:`\max_{i<j} |\langle x_i, x_j \rangle|` of unit vectors. With N = d²
the best lines make equal angles, and meet Welch's bound √((N − d)/(d(N − 1))).

The checks are that bound (Welch, 1974) and the table of Jasper, King and Mixon, "Game of Sloanes"
(2019).
"""

import autograd.numpy as anp
import numpy as np
from _cli import run

import manifoldkit as mk
from manifoldkit import plotting

BEST_KNOWN = {(3, 5): 0.43425855, (4, 6): 0.32732684, (4, 16): 0.44721360, (5, 7): 0.26635681}


def make_problem(d, n):
    pairs = np.triu_indices(n, 1)
    lines = mk.Power(mk.Sphere(d, complex=True), n)
    return mk.Problem(lines, lambda X: mk.atoms.max_norm((X @ anp.conj(X).T)[pairs]))


def welch_bound(d, n):
    return np.sqrt((n - d) / (d * (n - 1)))


def draw(seed, d=4, n=16):
    problem = make_problem(d, n)
    result = mk.solve(problem, n_starts=4, rng=seed)
    print(result)
    print(f"Welch's bound is {welch_bound(d, n):.12g}; the table has {BEST_KNOWN[d, n]:.8f}.")

    figure, axes = plotting.subplots(1, 2, figsize=(9.6, 4.6))
    for ax, name, X in zip(axes, ["random", "packed"], [problem.initial_point(seed), result.point]):
        image = ax.imshow(abs(X @ X.conj().T), cmap="cividis", vmin=0, vmax=1)
        ax.set(title=f"{name}: coherence {problem.cost(X):.4f}", xticks=[], yticks=[])
        ax.set_xlabel(f"{n} lines in $C^{d}$")
    figure.colorbar(image, ax=axes, label="|inner product|", shrink=0.85)


if __name__ == "__main__":
    run(draw, __doc__)
