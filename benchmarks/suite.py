"""Sharp problems with planted solutions, written as a user would write them.

Every cost is a sum of norms of residuals, so a smooth solver can be given √(‖r‖² + ε²) instead.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import autograd.numpy as np

import manifoldkit as mk


@dataclass(frozen=True)
class Case:
    manifold: mk.Manifold
    residuals: Callable[[Any], Any]  # one residual a row; a vector's rows are its entries
    truth: Any
    start: Any
    symmetry: Any = None
    scale: float = 1.0

    def cost(self, x):
        value = mk.atoms.l21(self.residuals(x))
        return value if self.scale == 1 else self.scale * value

    def smoothed_cost(self, x, epsilon):
        squares = self.residuals(x) ** 2
        squares = squares if squares.ndim == 1 else np.sum(squares, axis=1)
        return self.scale * np.sum(np.sqrt(squares + epsilon**2))

    @property
    def problem(self):
        return mk.Problem(self.manifold, self.cost, symmetry=self.symmetry)

    def error(self, x):
        return self.problem.distance(x, self.truth)


def _corrupt(values, share, rng):
    hit = rng.random(values.shape) < share
    return np.where(hit, 3 * values.std() * rng.standard_normal(values.shape), values)


def _unit_rows(X):
    return X / np.linalg.norm(X, axis=1)[:, None]


def subspace(rng, codim=5):
    """DPCP with D = 30, 500 inliers and 70% outliers, from the spectral start."""
    Q = mk.Stiefel(30, 30).random_point(rng)
    inliers = rng.standard_normal((500, 30 - codim)) @ Q[:, codim:].T
    X = _unit_rows(np.vstack([inliers, rng.standard_normal((1167, 30))]))
    start = np.linalg.eigh(X.T @ X)[1][:, :codim]
    return Case(mk.Grassmann(30, codim), lambda B: X @ B, Q[:, :codim], start)


def valley(rng):
    """Σ wᵢ|qᵢᵀx| on the sphere, with weights from 1 to 1000."""
    sphere, Q = mk.Sphere(30), mk.Stiefel(30, 30).random_point(rng)
    A = np.logspace(0, 3, 29)[:, None] * Q[1:]
    nearby = sphere.retraction(Q[0], 0.5 * sphere.random_tangent_vector(Q[0], rng))
    return Case(sphere, lambda x: A @ x, Q[0], nearby, mk.symmetries.sign)


def dictionary(rng):
    """Full ODL with D = 15 and 1,500 samples."""
    stiefel = mk.Stiefel(15, 15)
    truth, start = stiefel.random_point(rng), stiefel.random_point(rng)
    Y = (rng.standard_normal((1500, 15)) * (rng.random((1500, 15)) < 0.3)) @ truth.T
    return Case(stiefel, lambda B: np.ravel(Y @ B), truth, start, mk.symmetries.signed_permutation)


def subspace_median(rng):
    """The median of 30 subspaces under the projector distance; 12 of them agree."""
    grassmann = mk.Grassmann(12, 3)
    truth = grassmann.random_point(rng)
    bases = [truth] * 12 + [grassmann.random_point(rng) for _ in range(18)]
    projectors = np.array([(B @ B.T).ravel() for B in bases])
    return Case(
        grassmann, lambda B: projectors - np.ravel(B @ B.T), truth, grassmann.random_point(rng)
    )


def synchronization(rng):
    """20 rotations from all their ratios, 30% of them wrong, from the spectral start."""
    rotations = mk.Rotations(3, 20)
    truth, (i, j) = rotations.random_point(rng), np.triu_indices(20, 1)
    wrong = (rng.random(len(i)) < 0.3)[:, None, None]
    ratios = np.where(wrong, mk.Rotations(3, len(i)).random_point(rng), truth[i] @ truth[j].mT)
    blocks = np.zeros((20, 3, 20, 3))
    blocks[j, :, i] = ratios.mT
    top = np.linalg.eigh(blocks.reshape(60, 60))[1][:, -3:].reshape(20, 3, 3)
    start = rotations.nearest(top * np.sign(np.linalg.det(top).sum()))

    def residuals(R):
        return np.reshape(R[i] - ratios @ R[j], (-1, 9))

    return Case(rotations, residuals, truth, start, mk.symmetries.rotation)


def phase_retrieval(rng):
    """50 unknowns from 500 squared measurements, 10% of them wrong."""
    A, truth = rng.standard_normal((500, 50)), rng.standard_normal(50)
    b = np.abs(_corrupt((A @ truth) ** 2, 0.1, rng))
    dark = A[b < np.median(b)]
    start = np.linalg.eigh(dark.T @ dark)[1][:, 0] * np.sqrt(np.median(b) / 0.455)
    return Case(mk.Euclidean(50), lambda x: (A @ x) ** 2 - b, truth, start, mk.symmetries.sign)


def low_rank(rng):
    """A 40 × 30 matrix of rank 3, with 10% of its entries wrong."""
    factors = mk.LowRankFactors(40, 30, 3)
    U, V = truth = factors.random_point(rng)
    M = _corrupt(U @ V.T, 0.1, rng)
    return Case(factors, lambda x: np.ravel(x[0] @ x[1].T - M), truth, factors.random_point(rng))


def rigid_motion(rng):
    """A rotation and a shift from 100 matches, 40% of them wrong."""
    motions = mk.Product([mk.Rotations(3), mk.Euclidean(3)])
    R, t = truth = motions.random_point(rng)
    P = rng.standard_normal((100, 3))
    Q = np.vstack([P[:60] @ R + t, 2 * rng.standard_normal((40, 3))])
    return Case(motions, lambda x: P @ x[0] + x[1] - Q, truth, motions.random_point(rng))


def regression(rng):
    """Least absolute deviations with 40 features of unequal scale, from zero."""
    A, truth = rng.standard_normal((400, 40)) * np.logspace(0, 2, 40), rng.standard_normal(40)
    b = _corrupt(A @ truth, 0.2, rng)
    return Case(mk.Euclidean(40), lambda x: A @ x - b, truth, np.zeros(40))


KINDS = {
    "DPCP, codimension 1": lambda rng: subspace(rng, codim=1),
    "DPCP, codimension 5": subspace,
    "DPCP, cost × 1e-8": lambda rng: replace(subspace(rng), scale=1e-8),
    "DPCP, cost × 1e8": lambda rng: replace(subspace(rng), scale=1e8),
    "valley, κ = 1000": valley,
    "dictionary": dictionary,
    "subspace median": subspace_median,
    "synchronization": synchronization,
    "phase retrieval": phase_retrieval,
    "low rank": low_rank,
    "rigid motion": rigid_motion,
    "regression": regression,
}


def make_case(kind, seed):
    return KINDS[kind](np.random.default_rng(seed))
