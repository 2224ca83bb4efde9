"""
Tammes' problem
===============

Place N points on a sphere so that the smallest angle between two is as large as possible.

Minimize the largest inner product ⟨xᵢ, xⱼ⟩. There are many local minima, so we use several starts.
The pairs that tie for the maximum touch, and ``result.kinks`` marks them.

Tammes (1930) met the problem in the pores of pollen grains. The check is Sloane, Hardin and Smith's
table of spherical codes.
"""

import matplotlib.pyplot as plt
import numpy as np
from _cli import run

import manifoldkit as mk
from manifoldkit import plotting

BEST_KNOWN_DEGREES = {13: 57.1367031, 14: 55.6705700, 24: 43.6907671, 50: 29.7529564}


def make_problem(n):
    pairs = np.triu_indices(n, 1)
    return mk.Problem(mk.Power(mk.Sphere(3), n), lambda X: mk.atoms.max((X @ X.T)[pairs]))


def draw(seed, n=24):
    result = mk.solve(make_problem(n), n_starts=6, rng=seed)
    X, angle = result.point, np.arccos(result.cost)
    print(result)
    print(f"The smallest angle is {np.degrees(angle):.7f}°.")
    print(f"The table has {BEST_KNOWN_DEGREES[n]:.7f}°.")

    _, ax = plotting.subplots(figsize=(6, 5.6))
    across = np.linspace(-1, 1, 500)
    x, y = np.meshgrid(across, across)
    z = np.sqrt(np.where(x**2 + y**2 < 1, 1 - x**2 - y**2, np.nan))
    nearest = (np.dstack([x, y, z]) @ X.T).max(axis=-1)
    ax.add_patch(plt.Circle((0, 0), 1, fill=False, linewidth=2, clip_on=False, zorder=3))
    ax.contourf(x, y, nearest, [-1, np.cos(angle / 2), 1], colors=["0.9", plotting.COLORS[5]])
    shares = np.linspace(0, 1, 30)[:, None]
    for i, j in np.transpose(np.triu_indices(n, 1))[result.kinks[0]]:
        arc = mk.Sphere(3).nearest(shares * X[i] + (1 - shares) * X[j])
        ax.plot(*arc[arc[:, 2] > 0, :2].T, color=plotting.COLORS[0], linewidth=2)
    ax.plot(*X[X[:, 2] > 0, :2].T, "ko")
    title = f"{n} caps of {np.degrees(angle):.4f}°, with {result.kinks[0].sum()} contacts"
    ax.set(title=title, aspect="equal")
    ax.set_axis_off()


if __name__ == "__main__":
    run(draw, __doc__)
