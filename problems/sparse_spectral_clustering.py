"""
Sparse spectral clustering
==========================

Group handwritten digits by a spectral embedding whose matrix of similarities is sparse.

Minimize tr(UᵀLU) + λ‖UUᵀ‖₁ over the Grassmannian, where L is the Laplacian of a graph of the
samples. With λ = 0 this is spectral clustering. The penalty sets the entries between clusters to
zero, and ``result.kinks`` marks them.

See Lu, Yan and Lin, "Convex sparse spectral clustering" (2016). The checks are the true digits, and
the ADMM of Lu, Feng, Lin and Yan (2018). The digits are Alpaydin and Kaynak's, as shipped with
scikit-learn.
"""

import numpy as np
from _cli import run
from scipy.sparse.csgraph import laplacian
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize

import manifoldkit as mk
from manifoldkit import plotting


def make_instance(seed, digits=(0, 3, 4, 7), n_each=25):
    """The normalized Laplacian of some images of each digit, and their labels."""
    rng, (images, labels) = np.random.default_rng(seed), load_digits(return_X_y=True)
    chosen = np.ravel([rng.permutation(np.flatnonzero(labels == d))[:n_each] for d in digits])
    similarities = rbf_kernel(images[chosen], gamma=2 / images[chosen].var(axis=0).sum())
    return laplacian(similarities, normed=True), labels[chosen]


def make_problem(L, n_clusters, weight):
    grassmann = mk.Grassmann(len(L), n_clusters)
    return mk.Problem(grassmann, lambda U: (U * (L @ U)).sum() + weight * mk.atoms.l1(U @ U.T))


def lowest_eigenvectors(S, count):
    return np.linalg.eigh(S)[1][:, :count]


def admm(L, n_clusters, weight, n_steps=300):
    """Split P = UUᵀ, with the multiplier Y."""
    P, Y, penalty = np.zeros_like(L), np.zeros_like(L), 3 * weight * len(L)
    for _ in range(n_steps):
        U = lowest_eigenvectors(L + Y - penalty * P, n_clusters)
        pushed = Y + penalty * U @ U.T
        Y = pushed.clip(-weight, weight)
        P = (pushed - Y) / penalty
    return U


def agreement(U, labels):
    """The adjusted Rand index of the clusters of U's rows: 1 if they are the true ones."""
    clusters = KMeans(U.shape[1], n_init=3, random_state=0).fit_predict(normalize(U))
    return adjusted_rand_score(labels, clusters)


def draw(seed, weight=0.01):
    L, labels = make_instance(seed)
    problem, spectral = make_problem(L, 4, weight), lowest_eigenvectors(L, 4)
    result = mk.solve(problem, x0=spectral)
    print(result)
    print(f"ADMM reaches the cost {problem.cost(admm(L, 4, weight)):.9g}.")

    names = ["spectral", f"sparse: {result.kinks[0].mean():.0%} zeros"]
    figure, axes = plotting.subplots(1, 2, figsize=(9.6, 4.6))
    for ax, name, U in zip(axes, names, [spectral, result.point]):
        image = ax.imshow(abs(U @ U.T), cmap="Blues", vmin=0, vmax=0.04)
        ax.set(title=name, xticks=[], yticks=[])
        ax.set_xlabel(f"agreement with the digits: {agreement(U, labels):.2f}")
    figure.colorbar(image, ax=axes, label="$|UU^T|$", shrink=0.85, extend="max")


if __name__ == "__main__":
    run(draw, __doc__)
