"""
Fair PCA
========

One subspace for several groups, chosen so that the group that it serves worst loses least.

A group's loss is the variance that its own best subspace keeps, minus what the common one keeps.
Minimize the largest loss over the Grassmannian. Here the groups are the ten handwritten digits.

See Samadi, Tantipongpipat, Morgenstern, Singh and Vempala, "The price of fair PCA" (2018). The
check is their dual problem, solved by SciPy: no subspace does better than the best one for a
weighted mean of the losses. Where this bound is met, the answer is the global minimum. The digits
are Alpaydin and Kaynak's, as shipped with scikit-learn.
"""

import numpy as np
import scipy.optimize
from _cli import run
from sklearn.datasets import load_digits

import manifoldkit as mk
from manifoldkit import plotting


def group_covariances(samples, groups):
    return np.array([np.cov(samples[groups == group].T) for group in np.unique(groups)])


def losses(B, covariances):
    own_best = np.linalg.eigvalsh(covariances)[:, -B.shape[1] :].sum(axis=1)
    return own_best - (B * (covariances @ B)).sum(axis=(1, 2))


def make_problem(covariances, rank):
    own_best = np.linalg.eigvalsh(covariances)[:, -rank:].sum(axis=1)
    return mk.Problem(
        mk.Grassmann(covariances.shape[1], rank),
        lambda B: mk.atoms.max(own_best - (B * (covariances @ B)).sum(axis=(1, 2))),
    )


def weighted_pca(covariances, weights, rank):
    return np.linalg.eigh(np.tensordot(weights, covariances, 1))[1][:, -rank:]


def lower_bound(covariances, rank):
    """The largest, over the weights, of the least weighted mean of the losses."""

    def negated(weights):
        each = losses(weighted_pca(covariances, weights, rank), covariances)
        return -weights @ each, -each

    n = len(covariances)
    simplex = {
        "bounds": [(0, 1)] * n,
        "constraints": scipy.optimize.LinearConstraint(np.ones(n), 1, 1),
    }
    return -scipy.optimize.minimize(negated, np.ones(n) / n, jac=True, tol=1e-10, **simplex).fun


def draw(seed, rank=5):
    covariances = group_covariances(*load_digits(return_X_y=True))
    result = mk.solve(make_problem(covariances, rank), rng=seed)
    print(result)
    print(f"The dual problem shows that no cost is below {lower_bound(covariances, rank):.9g}.")

    _, ax = plotting.subplots(figsize=(7, 4.6))
    digits, pooled = np.arange(10), weighted_pca(covariances, np.ones(10), rank)
    ax.bar(digits - 0.2, losses(pooled, covariances), 0.4, color="silver", label="pooled PCA")
    ax.bar(digits + 0.2, losses(result.point, covariances), 0.4, label="fair PCA")
    ax.axhline(result.cost, color="black", linestyle=":")
    ax.set(xticks=digits, xlabel="digit", ylabel=f"variance lost in {rank} dimensions")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, fontsize=12, frameon=False)


if __name__ == "__main__":
    run(draw, __doc__)
