"""A second right answer to every exercise, written in another way than the lesson's."""

import bisect
import itertools
import math

import numpy as np
from scipy import linalg, optimize, special, stats

import manifoldkit as mk


def stiefel_tangent(B, Z):
    return B @ (B.T @ Z - Z.T @ B) / 2 + (np.eye(len(B)) - B @ B.T) @ Z


def polar_factor(M):
    return M @ np.linalg.inv(linalg.sqrtm(M.T @ M))


def subspace_distance(A, B):
    angles = np.arcsin(linalg.svdvals(B - A @ (A.T @ B)))
    return 2 * np.linalg.norm(np.sin(angles / 2))


def subgradient(X, b):
    return sum((x - (x @ b) * b) * (1 if x @ b >= 0 else -1) for x in X)


def geometric_rsgm(problem, b, mu0, beta, n_steps):
    """By the exponential map."""
    for _ in range(n_steps):
        G = problem.subgradient(b)
        b, mu0 = np.cos(mu0) * b - np.sin(mu0) * G / np.linalg.norm(G), beta * mu0
    return b


def least_beta(mu0, distance):
    return optimize.brentq(lambda beta: mu0 / (1 - beta) - distance, 0, 1 - 1e-9)


def quotient(b, G, minimizer):
    away = min(b - minimizer, b + minimizer, key=np.linalg.norm)
    return np.dot(away, G) / math.hypot(*away)


def fastest_schedule(alpha, xi, dist0):
    mu0 = alpha * dist0 / 2 / xi / xi
    return [mu0, math.sqrt(1 - 2 * alpha * mu0 / dist0 + (mu0 * xi / dist0) ** 2)]


def constant_plan(alpha, xi, dist0, accuracy):
    return alpha / xi**2 * accuracy, math.ceil(2 * (xi / alpha) ** 2 * (dist0 / accuracy - 1))


def ransac_trials(outlier_share, sample_size, confidence):
    failure = 1 - (1 - outlier_share) ** sample_size
    return next(trials for trials in itertools.count(1) if 1 - failure**trials >= confidence)


def reweighted_normal(X, b):
    scatter = sum(np.outer(x, x) / (abs(x @ b) + 1e-6) for x in X)
    return -np.linalg.eigh(scatter).eigenvectors[:, 0]


def onto_plane(points, b):
    return [p - np.linalg.lstsq(b[None, :3], [np.append(p, 1) @ b])[0] for p in points]


def atom_error(A, b):
    return math.sqrt(2 - 2 * np.abs(b @ A).max())


def orthogonal_subgradient(Y, B):
    M = (Y @ B).T @ np.sign(Y @ B)
    return B @ (M - M.T) / 2


def compress(A, y, s):
    codes = y @ A
    return A @ np.where(np.abs(codes) >= sorted(np.abs(codes))[-s], codes, 0)


def oversampling(X, rank):
    return np.isfinite(X).sum() / (X.size - (X.shape[0] - rank) * (X.shape[1] - rank))


def suspects(X, L, k):
    squares = (X - L) ** 2
    return squares >= np.sort(squares[np.isfinite(X)])[-k]


def find_k(too_many, high):
    return bisect.bisect_left(range(high + 1), True, key=too_many) - 1


def light_of(frame, scene):
    return optimize.minimize_scalar(lambda v: np.abs(frame - v * scene).sum()).x


def foreground(frame, background):
    sigma = stats.median_abs_deviation(frame - background, axis=None, scale="normal")
    return (frame > background + 5 * sigma) | (frame < background - 5 * sigma)


def hold_out(X, share, rng):
    observed, training = np.flatnonzero(np.isfinite(X)), X.copy()
    training.flat[rng.choice(observed, round(share * len(observed)), replace=False)] = np.nan
    return training, np.isnan(training) & np.isfinite(X)


def median_problem(points):
    return mk.Problem(mk.Sphere(len(points[0])), lambda x: sum(map(mk.atoms.norm, x - points)))


class PolyakStep:
    """With another retraction, another measure of the change, and no state."""

    def __init__(self, optimum):
        self.optimum = optimum

    def init(self, problem, point):
        return mk.Iterate(point, problem.cost(point), change=np.nan, state=None)

    def update(self, problem, current, k):
        G = problem.subgradient(current.point)
        Q, R = np.linalg.qr(current.point - (current.cost - self.optimum) / np.sum(G**2) * G)
        point = Q * np.sign(np.diag(R))
        return mk.Iterate(point, problem.cost(point), np.linalg.norm(point - current.point), None)


class CentredSphere(mk.Manifold):
    def __init__(self, n):
        super().__init__(f"CentredSphere({n})", dim=n - 2, shape=(n,))
        self.basis = linalg.null_space(np.ones((1, n)))

    def nearest(self, ambient):
        coordinates = ambient @ self.basis
        return self.basis @ coordinates / np.linalg.norm(coordinates)

    def projection(self, point, vector):
        return (self.basis @ self.basis.T - np.outer(point, point)) @ vector


def smoothed_l1(z, y, mu):
    """Huber's function, shifted."""
    shifted = z + mu * y
    value = special.huber(mu, shifted).sum() / mu - mu * (y @ y) / 2
    return [value, shifted / np.maximum(np.abs(shifted), mu)]


def augmented_lagrangian(X, b, mu, n_rounds):
    """With SciPy's BFGS, and a width that shrinks more slowly."""

    def smoothed(v, y, mu):
        length = np.linalg.norm(v)
        value, u = smoothed_l1(X @ v / length, y, mu)
        return value, (X.T @ u - v * (u @ X @ v) / length**2) / length

    y = np.zeros(len(X))
    for width in mu * 0.6 ** np.arange(n_rounds):
        b = optimize.minimize(smoothed, b, (y, width), jac=True, tol=1e-9).x
        b = b / np.linalg.norm(b)
        y = smoothed_l1(X @ b, y, width)[1]
    return b, y


def next_multipliers(y, c, mu, is_equality):
    return [
        (mu * old - value) / mu if equality or value < mu * old else 0
        for old, value, equality in zip(y, c, is_equality)
    ]


def spd_distance(A, B):
    root = linalg.fractional_matrix_power(B, -0.5)
    return linalg.norm(linalg.logm(root @ A @ root))


def weiszfeld_step(manifold, x, points):
    pull = sum(manifold.log(x, point) / manifold.dist(point, x) for point in points)
    return manifold.retraction(x, pull / sum(1 / manifold.dist(point, x) for point in points))


def inpainting_problem(manifold, Y, known, weight):
    pixels = list(np.ndindex(known.shape))
    pairs = [(p, q) for p, q in itertools.combinations(pixels, 2) if math.dist(p, q) == 1]

    def cost(X):
        fit = sum(manifold.dist(X[p], Y[p]) ** 2 for p in pixels if known[p])
        return 0.5 * fit + weight * sum(manifold.dist(X[p], X[q]) for p, q in pairs)

    return mk.Problem(mk.Power(manifold, len(Y), len(Y[0])), cost)
