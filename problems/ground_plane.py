r"""
The ground beside a larger wall
===============================

Find the plane within 10° of level that holds the most points, though a wall holds more.

Minimize :math:`\sum_i r_i / (r_i + \tau)`, where rᵢ is the distance of point i from the plane and τ
the thickness of a surface. That is a soft count of the points off the plane. One constraint on the
normal rules out the wall.

The count is that of Fischler and Bolles, "Random sample consensus" (1981). The check is the
least-squares plane of the points that are known to be ground.
"""

import numpy as np
from _cli import run

import manifoldkit as mk
from manifoldkit import plotting


def make_instance(seed, n=1500, slope_degrees=5, noise=0.02):
    """Metres from a sensor to 25% ground, 60% wall and 15% clutter; and which are ground."""
    rng = np.random.default_rng(seed)
    kind = rng.choice(3, n, p=[0.25, 0.6, 0.15])
    x, y, height = rng.uniform([-6, -5, 0], [2, 5, 1], (n, 3)).T
    x, height = np.where(kind == 1, 2, x), height * np.array([0, 6, 2.5])[kind]
    points = np.c_[x, y, height + np.tan(np.radians(slope_degrees)) * x - 1.7]
    return points + rng.normal(0, noise, points.shape), kind == 0


def make_problem(points, thickness=0.1, max_degrees=10):
    def cost(normal, offset):
        distances = abs(points @ normal - offset)
        return (distances / (distances + thickness)).sum()

    level = mk.Nonnegative(lambda normal, offset: normal[2] - np.cos(np.radians(max_degrees)))
    return mk.Problem(mk.Product([mk.Sphere(3), mk.Euclidean(1)]), cost, constraints=[level])


def degrees_from_fit(normal, points):
    """The angle between `normal` and the normal of the least-squares plane of `points`."""
    fitted = np.linalg.eigh(np.cov(points.T))[1][:, 0]
    return np.degrees(np.arcsin(min(np.linalg.norm(np.cross(normal, fitted)), 1)))


def draw(seed, thickness=0.1):
    points, is_ground = make_instance(seed)
    free, level = (
        mk.solve(make_problem(points, thickness, max_degrees), n_starts=4, rng=seed)
        for max_degrees in (180, 10)
    )
    print(level)
    gap = degrees_from_fit(level.point[0], points[is_ground])
    print(f"The least-squares plane of the true ground is {gap:.2f}° away.")

    _, axes = plotting.subplots(1, 2, subplot_kw={"projection": "3d"}, figsize=(10, 4.8))
    for ax, name, result in zip(axes, ["any plane", "within 10° of level"], [free, level]):
        normal, offset = result.point
        near = abs(points @ normal - offset) < thickness
        ax.plot(*points[~near].T, ".", color="silver", markersize=3)
        ax.plot(*points[near].T, ".", color=plotting.COLORS[0], markersize=5)
        ax.set(
            title=f"{name}: {near.sum()} points", xticks=[], yticks=[], zticks=[], aspect="equal"
        )
        ax.view_init(18, -125)


if __name__ == "__main__":
    run(draw, __doc__)
