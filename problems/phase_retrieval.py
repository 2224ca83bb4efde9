r"""
Robust phase retrieval
======================

Find x from squares bᵢ = (aᵢᵀx)², some of them wrong.

Minimize :math:`\sum_i |(a_i^\top x)^2 - b_i|`. The answer is defined up to its sign.

See Duchi and Ruan, "Solving (most) of a set of quadratic equalities" (2019). The check is the
planted signal.
"""

import numpy as np
from _cli import run

import manifoldkit as mk
from manifoldkit import plotting


def make_instance(seed, n=100, n_measurements=1000, wrong_share=0.2):
    rng = np.random.default_rng(seed)
    t = np.linspace(0, 1, n)
    truth = np.sin(12 * t**2) + (t > 0.6)
    A = rng.standard_normal((n_measurements, n))
    b = (A @ truth) ** 2
    return A, np.where(rng.random(len(b)) < wrong_share, rng.uniform(0, b.max(), len(b)), b), truth


def make_problem(A, b):
    """A sum over the measurements, so that minibatches can be used as well."""

    def loss(x, A, b):
        return mk.atoms.l1((A @ x) ** 2 - b)

    return mk.FiniteSum(mk.Euclidean(A.shape[1]), loss, A, b, symmetry=mk.symmetries.sign)


def spectral_start(A, b):
    """x is nearly orthogonal to the aᵢ of the darkest measurements (Duchi and Ruan, 2019)."""
    dark = A[b <= np.median(b)]
    direction = np.linalg.eigh(dark.T @ dark)[1][:, 0]
    return direction * np.sqrt(np.median(b) / np.median((A @ direction) ** 2))


def draw(seed):
    A, b, truth = make_instance(seed)
    problem, start = make_problem(A, b), spectral_start(A, b)
    record = {"error": lambda x: problem.distance(x, truth)}
    steps = {"default": None, "RSGM": mk.RSGM(), "minibatches (by pass)": mk.MinibatchRSGM()}
    results = {
        name: mk.solve(problem, s, start, record=record, rng=seed) for name, s in steps.items()
    }
    print(results["default"])
    print(f"The planted signal is {problem.distance(results['default'].point, truth):.0e} away.")

    _, (left, right) = plotting.subplots(1, 2)
    left.plot(problem.align(start, truth), ":", color="grey", label="start")
    left.plot(truth, color=plotting.COLORS[4], linewidth=5, label="truth")
    left.plot(problem.align(results["default"].point, truth), "k--", label="recovered")
    left.set(xlabel="entry", title="20% of the measurements are wrong")
    left.legend()
    plotting.convergence(results, ax=right)


if __name__ == "__main__":
    run(draw, __doc__)
