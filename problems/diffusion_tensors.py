"""
Denoising diffusion tensors
===========================

Total variation of an image whose pixels are positive definite matrices, as in diffusion MRI.

Minimize ½ Σ dist(Xₚ, Fₚ)² + λ Σ dist(Xₚ, Xₙ) over the pixels p and their neighbours n. The distance
is affine invariant, so the units (here mm²/s) do not matter, and the tensors do not swell.

The model is from Weinmann, Demaret and Storath, "Total variation regularization for manifold-valued
data" (2014). Their method is the check: its cost approaches ours slowly, from above.
"""

import numpy as np
from _cli import run
from _variation import cyclic_proximal_point
from matplotlib.collections import EllipseCollection

import manifoldkit as mk
from manifoldkit import plotting

SPD = mk.SPD(3)


def make_instance(seed, n=12, n_samples=20):
    """A bundle of fibres that bends through still water: noisy tensors, and the true ones."""
    y, x = np.mgrid[0 : 1 : n * 1j, 0 : 1 : n * 1j] + 0.1
    along = np.dstack([-y, x, 0 * x]) / np.hypot(x, y)[..., None]
    fibre = 0.3e-3 * np.eye(3) + 1.4e-3 * along[..., :, None] * along[..., None, :]
    truth = np.where(abs(np.hypot(x, y) - 0.8)[..., None, None] < 0.22, fibre, 0.8e-3 * np.eye(3))
    rng = np.random.default_rng(seed)
    moves = np.linalg.cholesky(truth) @ rng.normal(size=(n, n, 3, n_samples))
    return moves @ moves.mT / n_samples, truth


def make_problem(noisy, weight):
    def cost(X):
        variation = SPD.dist(X[1:], X[:-1]).sum() + SPD.dist(X[:, 1:], X[:, :-1]).sum()
        return 0.5 * (SPD.dist(X, noisy) ** 2).sum() + weight * variation

    return mk.Problem(mk.Power(SPD, *noisy.shape[:2]), cost)


def draw_ellipses(ax, tensors):
    """Each tensor as it is seen from above, coloured by how elongated it is."""
    variances, axes = np.linalg.eigh(tensors[..., :2, :2].reshape(-1, 2, 2))
    short, long = np.sqrt(variances.T / 2e-3)
    angles = np.degrees(np.arctan2(axes[:, 1, 1], axes[:, 0, 1]))
    centres = np.argwhere(np.ones(tensors.shape[:2]))[:, ::-1]
    place = {"units": "xy", "offsets": centres, "offset_transform": ax.transData}
    colour = {"array": long / short, "cmap": "viridis", "clim": (1, 2.8)}
    ax.add_collection(EllipseCollection(long, short, angles, **place, **colour))
    ax.set(xlim=(-1, tensors.shape[1]), ylim=(-1, len(tensors)), aspect="equal")
    ax.set_axis_off()


def draw(seed, weight=0.3):
    noisy, truth = make_instance(seed)
    problem = make_problem(noisy, weight)
    result = mk.solve(problem, x0=noisy)
    print(result)
    theirs = problem.cost(cyclic_proximal_point(SPD, noisy, weight, n_sweeps=50))
    print(f"The cyclic proximal point method reaches the cost {theirs:.6g}.")

    _, axes = plotting.subplots(1, 2, figsize=(9, 4.8))
    for ax, name, tensors in zip(axes, ["noisy", "denoised"], [noisy, result.point]):
        draw_ellipses(ax, tensors)
        ax.set_title(f"{name}: mean distance {SPD.dist(tensors, truth).mean():.2f} from the truth")


if __name__ == "__main__":
    run(draw, __doc__)
