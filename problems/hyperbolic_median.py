"""
The median in hyperbolic space
==============================

The centre of a cluster in the hyperbolic plane, where trees and hierarchies are embedded.

Minimize Σ dist(x, pᵢ). With squared distances the answer is the mean, which far points drag away.
The figure shows Poincaré's disc, whose rim is infinitely far.

See Fletcher, Venkatasubramanian and Joshi, "The geometric median on Riemannian manifolds with
application to robust atlas estimation" (2009). The check is SciPy's Nelder–Mead method, with the
disc's own formula for the distance.
"""

import matplotlib.pyplot as plt
import numpy as np
import scipy.optimize
from _cli import run

import manifoldkit as mk
from manifoldkit import plotting

PLANE = mk.Hyperbolic(2)


def make_instance(seed, n_near=40, n_far=12):
    """A cluster, and points far to one side of it."""
    rng = np.random.default_rng(seed)
    near = rng.normal([-1.0, -0.4], 0.4, (n_near, 2))
    angles, radii = rng.uniform(-0.3, 1.3, n_far), rng.uniform(3, 8, n_far)
    space = np.r_[near, (np.sinh(radii) * [np.cos(angles), np.sin(angles)]).T]
    return np.c_[np.sqrt(1 + (space**2).sum(axis=1)), space]


def make_problem(points, power=1):
    """The median; with power 2, the mean."""
    return mk.Problem(PLANE, lambda x: (PLANE.dist(x, points) ** power).sum())


def to_disc(x):
    """Points of the hyperboloid, as complex numbers in Poincaré's disc."""
    return (x[..., 1] + 1j * x[..., 2]) / (1 + x[..., 0])


def median_in_disc(w):
    def cost(xy):
        z = complex(*xy)
        return 2 * np.arctanh(abs((z - w) / (1 - z * w.conj()))).sum() if abs(z) < 1 else np.inf

    found = scipy.optimize.minimize(cost, [0.1, 0.1], method="Nelder-Mead", tol=1e-10)
    return complex(*found.x)


def draw(seed):
    points = make_instance(seed)
    median, mean = (mk.solve(make_problem(points, power), rng=seed) for power in (1, 2))
    print(median)
    gap = abs(to_disc(median.point) - median_in_disc(to_disc(points)))
    print(f"Nelder–Mead's answer is {gap:.0e} away.")

    _, ax = plotting.subplots(figsize=(6, 5.4))
    ax.add_patch(plt.Circle((0, 0), 1, facecolor="whitesmoke", edgecolor="black"))
    shares = np.linspace(0, 1, 100)[:, None, None]
    geodesics = to_disc(PLANE.exp(median.point, shares * PLANE.log(median.point, points)))
    ax.plot(geodesics.real, geodesics.imag, color="grey", linewidth=0.6)
    ax.plot(geodesics[-1].real, geodesics[-1].imag, "k.")
    for name, result, marker in [("median", median, "o"), ("mean", mean, "s")]:
        z = to_disc(result.point)
        ax.plot(z.real, z.imag, marker, markersize=13, markeredgecolor="white", label=name)
    ax.set_aspect("equal")
    ax.set_axis_off()
    ax.legend(loc="upper left", fontsize=12)


if __name__ == "__main__":
    run(draw, __doc__)
