"""
Denoising a phase image
=======================

Total variation of an image of angles, such as a radar interferogram.

A phase jumps from π to −π, and a method for real numbers takes that jump for an edge. Here each
pixel is a complex number of modulus one, and the distance is the arc between two. Minimize ½ Σ
dist(Xₚ, Fₚ)² + λ Σ dist(Xₚ, Xₙ) over the pixels p and their neighbours n.

See Bergmann, Laus, Steidl and Weinmann, "Second order differences of cyclic data and applications
in variational denoising" (2014). The check is their cyclic proximal point method. It gives about
three digits, and may end in another local minimum.
"""

import numpy as np
from _cli import run
from _variation import cyclic_proximal_point
from skimage.restoration import denoise_tv_chambolle

import manifoldkit as mk
from manifoldkit import plotting

CIRCLE = mk.Sphere(1, complex=True)


def make_instance(seed, n=48, noise=0.5):
    """The phases of a hill that a fault cuts, with noise and without. The shape is (n, n, 1)."""
    y, x = np.mgrid[-1 : 1 : n * 1j, -1 : 1 : n * 1j][..., None]
    height = 9 * np.exp(-2 * (x**2 + y**2)) + 2 * (x + 0.4 * y > 0.3)
    errors = noise * np.random.default_rng(seed).normal(size=height.shape)
    return np.exp(1j * (height + errors)), np.exp(1j * height)


def make_problem(noisy, weight):
    def cost(X):
        variation = CIRCLE.dist(X[1:], X[:-1]).sum() + CIRCLE.dist(X[:, 1:], X[:, :-1]).sum()
        return 0.5 * (CIRCLE.dist(X, noisy) ** 2).sum() + weight * variation

    return mk.Problem(mk.Power(CIRCLE, *noisy.shape[:2]), cost)


def draw(seed, weight=0.35):
    noisy, truth = make_instance(seed)
    problem = make_problem(noisy, weight)
    result = mk.solve(problem, x0=noisy)
    print(result)
    theirs = problem.cost(cyclic_proximal_point(CIRCLE, noisy, weight))
    print(f"The cyclic proximal point method reaches the cost {theirs:.6g}.")

    as_numbers = np.exp(1j * denoise_tv_chambolle(np.angle(noisy), weight, channel_axis=-1))
    images = {"noisy": noisy, "as real numbers": as_numbers, "on the circle": result.point}
    _, axes = plotting.subplots(1, 3, figsize=(12, 4.4))
    for ax, (name, image) in zip(axes, images.items()):
        ax.imshow(
            np.angle(image), cmap="twilight", vmin=-np.pi, vmax=np.pi, interpolation="nearest"
        )
        ax.set_title(f"{name}: mean error {np.degrees(CIRCLE.dist(image, truth).mean()):.0f}°")
        ax.set_axis_off()


if __name__ == "__main__":
    run(draw, __doc__)
