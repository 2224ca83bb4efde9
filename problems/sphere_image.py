"""
Denoising an image of directions
================================

Total variation of an image whose pixels are unit vectors, such as the normals of a surface.

Minimize ½ Σ dist(Xₚ, Fₚ)² + λ Σ dist(Xₚ, Xₙ) over the pixels p and their neighbours n, where F is
the noisy image. The second sum removes the noise and keeps the edges.

The model is from Weinmann, Demaret and Storath, "Total variation regularization for manifold-valued
data" (2014). Their method is the check: its cost approaches ours slowly, from above.
"""

import numpy as np
from _cli import run
from _variation import cyclic_proximal_point

import manifoldkit as mk
from manifoldkit import plotting

SPHERE = mk.Sphere(3)


def make_instance(seed, n=40, noise=0.2):
    """The noisy normals of a pyramid that stands on a floor, and the true ones."""
    y, x = np.mgrid[-1 : 1 : n * 1j, -1 : 1 : n * 1j]
    u, v = 0.9 * x + 0.4 * y, 0.9 * y - 0.4 * x
    slopes = np.where(abs(u) > abs(v), [np.sign(u), 0 * v], [0 * u, np.sign(v)])
    slopes *= np.maximum(abs(u), abs(v)) < 0.65
    truth = SPHERE.nearest(np.dstack([*slopes, np.ones((n, n))]))
    errors = noise * np.random.default_rng(seed).normal(size=truth.shape)
    return SPHERE.nearest(truth + errors), truth


def make_problem(noisy, weight):
    def cost(X):
        variation = SPHERE.dist(X[1:], X[:-1]).sum() + SPHERE.dist(X[:, 1:], X[:, :-1]).sum()
        return 0.5 * (SPHERE.dist(X, noisy) ** 2).sum() + weight * variation

    return mk.Problem(mk.Power(SPHERE, *noisy.shape[:2]), cost)


def draw(seed, weight=0.2):
    noisy, truth = make_instance(seed)
    problem = make_problem(noisy, weight)
    result = mk.solve(problem, x0=noisy)
    print(result)
    theirs = problem.cost(cyclic_proximal_point(SPHERE, noisy, weight))
    print(f"The cyclic proximal point method reaches the cost {theirs:.6g}.")

    _, axes = plotting.subplots(1, 2, figsize=(9, 4.8))
    for ax, name, image in zip(axes, ["noisy", "denoised"], [noisy, result.point]):
        ax.imshow((image + 1) / 2)
        ax.set_title(f"{name}: mean error {np.degrees(SPHERE.dist(image, truth).mean()):.1f}°")
        ax.set_axis_off()


if __name__ == "__main__":
    run(draw, __doc__)
