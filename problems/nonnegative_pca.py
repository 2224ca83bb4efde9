"""
Nonnegative PCA
===============

The direction of largest variance among those with no negative entry, on handwritten digits.

Maximize xᵀCx over unit vectors x ≥ 0. The answer is a stroke that comes and goes, where ordinary
PCA gives a contrast between strokes. ``result.active`` marks the pixels that are zero.

See Montanari and Richard, "Non-negative principal component analysis" (2016). The check is the
projected power iteration. The digits are Alpaydin and Kaynak's, as shipped with scikit-learn.
"""

import numpy as np
from _cli import run
from sklearn.datasets import load_digits

import manifoldkit as mk
from manifoldkit import plotting


def make_problem(C):
    return mk.Problem(
        mk.Sphere(len(C)), lambda x: -x @ C @ x, constraints=[mk.Nonnegative(lambda x: x)]
    )


def projected_power_iteration(C, n_steps=2000):
    """The best end point over the starts at each coordinate that varies."""
    X = np.eye(len(C))[C.diagonal() > 0]
    for _ in range(n_steps):
        X = np.maximum(X @ C, 0)
        X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X[(X @ C * X).sum(axis=1).argmax()]


def draw(seed):
    C = np.cov(load_digits().data.T)
    result = mk.solve(make_problem(C), n_starts=4, rng=seed)
    print(result)
    gap = np.linalg.norm(result.point - projected_power_iteration(C))
    print(f"The projected power iteration ends {gap:.0e} away.")

    ordinary = mk.symmetries.sign(np.linalg.eigh(C)[1][:, -1], result.point)
    names = ["PCA", f"nonnegative, {result.active[0].sum()} zeros"]
    figure, axes = plotting.subplots(1, 2, figsize=(9.6, 4.6))
    for ax, name, x in zip(axes, names, [ordinary, result.point]):
        image = ax.imshow(x.reshape(8, 8), cmap="RdBu", vmin=-0.45, vmax=0.45)
        ax.set(title=f"{name}: variance {x @ C @ x:.0f}", xticks=[], yticks=[])
    figure.colorbar(image, ax=axes, label="loading", shrink=0.85)


if __name__ == "__main__":
    run(draw, __doc__)
