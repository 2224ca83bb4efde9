"""
The median of covariances
=========================

A typical covariance matrix of a recording in which some trials are spoiled by artifacts.

Minimize Σ dist(X, Cᵢ) in the affine-invariant metric. With squared distances the answer is the
Riemannian mean, which the artifacts drag away.

See Fletcher, Venkatasubramanian and Joshi, "The geometric median on Riemannian manifolds with
application to robust atlas estimation" (2009). The check is their condition, computed with SciPy:
at the median, the unit vectors that point to the data add up to zero.
"""

import numpy as np
import scipy.linalg
from _cli import run

import manifoldkit as mk
from manifoldkit import plotting


def make_instance(seed, n_channels=6, n_trials=40, n_spoiled=10, n_samples=200):
    """The covariances of the trials in volts², the spoiled ones first, and the true one."""
    rng = np.random.default_rng(seed)
    truth = 1e-10 * scipy.linalg.toeplitz(0.8 ** np.arange(n_channels))
    signals = np.linalg.cholesky(truth) @ rng.normal(size=(n_trials, n_channels, n_samples))
    blink = 4e-5 * np.cos(2.5 * np.arange(n_channels))[:, None]
    signals[:n_spoiled] += blink * rng.normal(size=(n_spoiled, 1, n_samples))
    return signals @ signals.mT / n_samples, truth


def make_problem(covariances, power=1):
    """The median; with power 2, the mean."""
    spd = mk.SPD(covariances.shape[-1])
    return mk.Problem(spd, lambda X: (spd.dist(X, covariances) ** power).sum())


def imbalance(X, covariances):
    """The length of the mean of the unit vectors from X to the covariances."""
    total = 0
    for C in covariances:
        ratios, V = scipy.linalg.eigh(C, X)
        total += V * (np.log(ratios) / np.linalg.norm(np.log(ratios))) @ V.T @ X
    return np.sqrt(abs(np.trace(total @ total))) / len(covariances)


def draw(seed):
    covariances, truth = make_instance(seed)
    average = covariances.mean(axis=0)
    median, mean = (mk.solve(make_problem(covariances, power), x0=average) for power in (1, 2))
    print(median)
    print(f"The unit vectors cancel to {imbalance(median.point, covariances):.0e}.")

    turn = np.linspace(0, 2 * np.pi, 100)

    def ellipse(C):
        return 1e6 * np.linalg.cholesky(C[:2, :2]) @ [np.cos(turn), np.sin(turn)]

    _, ax = plotting.subplots(figsize=(8.6, 5))
    for C in covariances:
        ax.plot(*ellipse(C), color="grey", linewidth=0.6, alpha=0.5)
    centres = {"median": median.point, "Riemannian mean": mean.point, "average": average}
    for (name, C), dashes in zip(centres.items(), ["-", "--", "-."]):
        error = mk.SPD(len(C)).dist(C, truth)
        ax.plot(*ellipse(C), dashes, linewidth=3, label=f"{name}: error {error:.2f}")
    ax.set(xlabel="channel 1 (µV)", ylabel="channel 2 (µV)", aspect="equal")
    ax.set_title("10 of 40 trials hold an artifact")
    ax.legend()


if __name__ == "__main__":
    run(draw, __doc__)
