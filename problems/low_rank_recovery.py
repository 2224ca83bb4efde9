"""
Low-rank recovery
=================

Minimize ‖UVᵀ − M‖₁, to see a low-rank matrix through gross errors.

See Li, Zhu, So and Vidal, "Nonconvex robust low-rank matrix recovery" (2020). The check is the
planted matrix.
"""

import numpy as np
from _cli import run

import manifoldkit as mk
from manifoldkit import plotting


def make_instance(seed, shape=(60, 80), rank=3, wrong_share=0.2):
    """Smooth factors, and their product with some entries replaced."""
    rng = np.random.default_rng(seed)
    U, V = (
        np.sin(np.outer(np.linspace(0, 1, n), 5 * np.arange(1, rank + 1)) + rng.uniform(0, 6, rank))
        for n in shape
    )
    return np.where(rng.random(shape) < wrong_share, rng.uniform(-4, 4, shape), U @ V.T), (U, V)


def make_problem(M, rank):
    return mk.Problem(mk.LowRankFactors(*M.shape, rank), lambda U, V: mk.atoms.l1(U @ V.T - M))


def draw(seed):
    M, truth = make_instance(seed)
    problem = make_problem(M, rank=3)
    result = mk.solve(problem, record={"error": lambda x: problem.distance(x, truth)}, rng=seed)
    print(result)
    print(f"The planted matrix is {problem.distance(result.point, truth):.0e} away.")

    _, axes = plotting.subplots(1, 3)
    U, V = result.point
    for ax, name, image in zip(axes, ["observed", "recovered"], [M, U @ V.T]):
        ax.imshow(image, cmap="cividis", vmin=-3, vmax=3)
        ax.set_title(name)
    plotting.convergence(result, ax=axes[2])


if __name__ == "__main__":
    run(draw, __doc__)
