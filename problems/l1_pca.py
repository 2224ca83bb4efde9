"""
L1 PCA
======

Principal directions that a few wrong samples turn less, on the petals and sepals of irises.

Maximize ‖XB‖₁ over orthonormal B, for centred samples X. Ordinary PCA squares the entries of XB,
which gives far samples more say. The atom has a minus sign here, so there are local minima.

See Kwak, "Principal component analysis based on L1-norm maximization" (2008). For one direction in
the plane, the check tries all the patterns of signs that Xb can have (Markopoulos, Karystinos and
Pados, 2014). The data are Anderson's and Fisher's, as shipped with scikit-learn.
"""

import numpy as np
from _cli import run
from sklearn.datasets import load_iris

import manifoldkit as mk
from manifoldkit import plotting


def make_instance(seed, n_wrong=3):
    """The lengths of sepal and petal in cm, about their medians; the last rows are wrong."""
    lengths = load_iris().data[:, [2, 0]]
    wrong = np.random.default_rng(seed).normal([-4, 13], 0.5, (n_wrong, 2))
    return np.r_[lengths - np.median(lengths, axis=0), wrong]


def make_problem(X, rank=1):
    return mk.Problem(mk.Stiefel(X.shape[1], rank), lambda B: -mk.atoms.l1(X @ B))


def exact_maximum(X):
    """max ‖Xb‖₁ = max ‖Xᵀs‖ over signs s. In the plane, s changes only where b ⟂ a sample."""
    changes = np.sort((np.arctan2(X[:, 1], X[:, 0]) + np.pi / 2) % np.pi)
    between = (changes + np.r_[changes[1:], changes[0] + np.pi]) / 2
    signs = np.sign(np.c_[np.cos(between), np.sin(between)] @ X.T)
    return np.linalg.norm(signs @ X, axis=1).max()


def draw(seed, n_wrong=3):
    X = make_instance(seed, n_wrong)
    result = mk.solve(make_problem(X), n_starts=10, rng=seed)
    print(result)
    print(f"The exact maximum is {exact_maximum(X):.12g}.")

    clean, ordinary = (np.linalg.eigh(rows.T @ rows)[1][:, -1] for rows in (X[:-n_wrong], X))
    _, ax = plotting.subplots(figsize=(6.4, 5.6))
    ax.plot(*X[:-n_wrong].T, ".", color="grey")
    ax.plot(*X[-n_wrong:].T, "kx", label="wrong samples")
    ax.axline((0, 0), clean, color="black", linestyle=":", label="PCA without them")
    lines = [("L1 PCA", result.point[:, 0], "-"), ("PCA", ordinary, "--")]
    for (name, b, dashes), colour in zip(lines, plotting.COLORS):
        label = f"{name}: {np.degrees(np.arccos(abs(b @ clean))):.0f}° off"
        ax.axline((0, 0), b, color=colour, linestyle=dashes, linewidth=2.5, label=label)
    ax.set(xlabel="petal length − median (cm)", ylabel="sepal length − median (cm)")
    ax.set_aspect("equal", adjustable="datalim")
    ax.legend(loc="center left")


if __name__ == "__main__":
    run(draw, __doc__)
