"""
Sparse PCA
==========

Minimize −tr(XᵀCX) + μ‖X‖₁ over orthonormal loadings X, for a covariance C.

A ``CompositeProblem`` is solved by proximal steps, so the zeros are exact. See Chen, Ma, So and
Zhang, "Proximal gradient method for nonsmooth optimization over the Stiefel manifold" (2020). The
check is the planted support.
"""

import numpy as np
from _cli import run

import manifoldkit as mk
from manifoldkit import plotting


def make_instance(seed, n_features=120, n_samples=300, support=12):
    """Noisy samples of three components, each of which uses its own few features."""
    rng = np.random.default_rng(seed)
    truth = np.zeros((n_features, 3))
    for j in range(3):
        truth[40 * j + 10 : 40 * j + 10 + support, j] = support**-0.5
    scores = rng.standard_normal((n_samples, 3)) * [4.0, 3.2, 2.6]
    return scores @ truth.T + rng.standard_normal((n_samples, n_features)), truth


def sparse_pca(samples, n_components, weight):
    """The result for sparse loadings, and the ordinary loadings that it started from."""
    C = np.cov(samples.T)
    dense = np.linalg.eigh(C)[1][:, ::-1][:, :n_components]
    stiefel = mk.Stiefel(len(C), n_components)
    problem = mk.CompositeProblem(stiefel, lambda X: -(X * (C @ X)).sum(), mk.L1(weight))
    return mk.solve(problem, x0=dense), dense


def draw(seed):
    samples, truth = make_instance(seed)
    result, dense = sparse_pca(samples, 3, weight=1.4)
    print(result)
    wrong = (mk.symmetries.signed_permutation(result.point, truth) != 0) != (truth != 0)
    print(f"The support differs from the planted one in {wrong.sum()} of {wrong.size} entries.")

    _, axes = plotting.subplots(1, 2, sharex=True, sharey=True)
    for ax, name, loadings in zip(axes, ["PCA", "sparse PCA"], [dense, result.point]):
        for column, marker in zip(mk.symmetries.signed_permutation(loadings, truth).T, "os^"):
            used = np.flatnonzero(column)
            ax.plot(used, column[used], marker, markersize=5)
        ax.set(title=f"{name}: {np.count_nonzero(loadings)} nonzero loadings", xlabel="feature")
    axes[0].set_ylabel("loading")


if __name__ == "__main__":
    run(draw, __doc__)
