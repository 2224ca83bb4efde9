"""
Procrustes in the spectral norm
===============================

Turn one matrix toward another so that the error in the worst direction is least.

Minimize ‖AQ − B‖₂ over orthogonal Q. In the Frobenius norm an SVD gives the answer, but in this
norm there is no formula. Only the largest singular value counts, so the others may grow, and the
answer need not be unique.

See Watson, "The solution of orthogonal Procrustes problems for a family of orthogonally invariant
norms" (1994). The check is SciPy's SLSQP on a smooth form: minimize t, where QᵀQ = I and
t²I − (AQ − B)ᵀ(AQ − B) = SᵀS for some triangular S.
"""

import numpy as np
import scipy.linalg
import scipy.optimize
from _cli import run

import manifoldkit as mk
from manifoldkit import plotting


def make_instance(seed, shape=(12, 5), noise=0.5):
    """A, and a noisy copy B that is turned or reflected."""
    rng = np.random.default_rng(seed)
    A, Q = rng.normal(size=shape), mk.Stiefel(shape[1], shape[1]).random_point(rng)
    return A, A @ Q + noise * rng.normal(size=shape)


def make_problem(A, B):
    orthogonal = mk.Stiefel(A.shape[1], A.shape[1])
    return mk.Problem(orthogonal, lambda Q: mk.atoms.spectral(A @ Q - B))


def slsqp(A, B):
    """The least spectral norm that SLSQP finds from the answer for the Frobenius norm."""
    Q = scipy.linalg.orthogonal_procrustes(A, B)[0]
    identity, upper = np.eye(len(Q)), np.triu_indices(len(Q))

    def equations(z):
        Q, S = z[1:].reshape(2, *identity.shape)
        E, S = A @ Q - B, np.triu(S)
        return np.r_[(Q.T @ Q - identity)[upper], (z[0] ** 2 * identity - E.T @ E - S.T @ S)[upper]]

    start = np.r_[np.linalg.norm(A @ Q - B), Q.ravel(), identity.ravel()]
    options = {"constraints": {"type": "eq", "fun": equations}, "options": {"maxiter": 500}}
    return abs(scipy.optimize.minimize(lambda z: z[0] ** 2, start, tol=1e-12, **options).x[0])


def draw(seed):
    A, B = make_instance(seed)
    result = mk.solve(make_problem(A, B), rng=seed)
    print(result)
    print(f"SLSQP reaches the cost {slsqp(A, B):.9g}.")

    _, ax = plotting.subplots(figsize=(7, 4.6))
    frobenius, places = scipy.linalg.orthogonal_procrustes(A, B)[0], np.arange(1, A.shape[1] + 1)
    before, after = (scipy.linalg.svdvals(A @ Q - B) for Q in (frobenius, result.point))
    ax.bar(places - 0.2, before, 0.4, color="silver", label="least Frobenius norm")
    ax.bar(places + 0.2, after, 0.4, label="least spectral norm")
    ax.axhline(result.cost, color="black", linestyle=":")
    ax.set(xlabel="number", ylabel="singular value of AQ − B", xticks=places)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, fontsize=12, frameon=False)


if __name__ == "__main__":
    run(draw, __doc__)
