"""
The smallest enclosing ball
===========================

The point whose largest distance from the data is least, on any manifold that has a distance.

Minimize maxᵢ dist(x, pᵢ). The answer rests on a few points at the rim, which ``result.kinks``
marks. Here the data are places on the globe.

See Arnaudon and Nielsen, "On approximating the Riemannian 1-center" (2013). The check holds within
a hemisphere: there the centre is the direction of the shortest vector in the points' convex hull.
"""

import numpy as np
import scipy.optimize
from _cli import run

import manifoldkit as mk
from manifoldkit import plotting

SPHERE = mk.Sphere(3)


def make_instance(seed, n=80):
    """Unit vectors: a dense cluster, and a few that are spread more widely."""
    rng = np.random.default_rng(seed)
    dense = rng.normal([-0.3, 0.0, 1], 0.1, (n - n // 5, 3))
    return SPHERE.nearest(np.r_[dense, rng.uniform([-0.5, -0.4, 1], [1, 0.9, 1], (n // 5, 3))])


def make_problem(manifold, points):
    return mk.Problem(manifold, lambda x: mk.atoms.max(manifold.dist(x, points)))


def centre_from_hull(points):
    """The shortest vector in the hull, by nonnegative least squares (Lawson and Hanson, 1974)."""
    lifted = np.c_[points, np.ones(len(points))]
    shortest = scipy.optimize.nnls(lifted.T, np.eye(lifted.shape[1])[-1])[0] @ points
    return shortest / np.linalg.norm(shortest)


def draw(seed):
    points = make_instance(seed)
    result = mk.solve(make_problem(SPHERE, points), x0=points[0])
    centre, on_rim = result.point, result.kinks[-1]
    print(result)
    gap = SPHERE.dist(centre, centre_from_hull(points))
    print(f"The convex hull gives a centre {gap:.0e} away.")

    _, ax = plotting.subplots(figsize=(6, 5.6))
    turn = np.linspace(0, 2 * np.pi, 200)
    ring = np.c_[np.cos(turn), np.sin(turn)]
    ax.fill(*ring.T, facecolor="whitesmoke", edgecolor="black")
    for angle in np.radians([-60, -30, 0, 30, 60]):
        ax.plot(np.sin(angle) * ring[:, 0], ring[:, 1], color="lightgrey", linewidth=0.8)
        ax.plot(
            np.cos(angle) * ring[:, 0], np.sin(angle) + 0 * turn, color="lightgrey", linewidth=0.8
        )
    rim = SPHERE.exp(centre, result.cost * ring @ np.linalg.svd([centre])[2][1:])
    ax.fill(*rim.T[:2], color=plotting.COLORS[5], alpha=0.4, zorder=2)
    ax.plot(*points.T[:2], "k.")
    ax.plot(*points[on_rim].T[:2], "o", color=plotting.COLORS[1], markersize=10, label="on the rim")
    ax.plot(*centre[:2], "P", color=plotting.COLORS[0], markersize=13, label="centre")
    ax.set(title=f"The radius is {np.degrees(result.cost):.2f}°", aspect="equal")
    ax.set_axis_off()
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0.03), ncols=2, fontsize=12, frameon=False)


if __name__ == "__main__":
    run(draw, __doc__)
