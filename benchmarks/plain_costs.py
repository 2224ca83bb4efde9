"""The eight problems of `yardsticks.py`, each as the plain cost that a user would write."""

import autograd.numpy as np

import manifoldkit as mk
from manifoldkit import atoms


def compressed_modes(data, start):
    def cost(X):
        return np.sum(X * atoms.matmul(data.H, X)) + data.weight * atoms.l1(X)

    return mk.Problem(mk.Stiefel(*start.shape), cost)


def rotation_synchronization(data, start):
    def cost(X):
        return atoms.norm(X[data.i] - data.M @ X[data.j], axis=(1, 2)).sum()

    return mk.Problem(mk.Rotations(3, len(start)), cost)


def low_rank(data, start):
    factors = mk.LowRankFactors(*data.Y.shape, start[0].shape[1])
    return mk.Problem(factors, lambda U, V: atoms.l1(U @ V.T - data.Y))


def covariance_median(data, start):
    spd = mk.SPD(len(start))
    return mk.Problem(spd, lambda X: spd.dist(X, data.C).sum())


def sphere_image(data, start):
    sphere = mk.Sphere(3)

    def cost(X):
        edges = sphere.dist(X[1:], X[:-1]).sum() + sphere.dist(X[:, 1:], X[:, :-1]).sum()
        return 0.5 * np.sum(sphere.dist(X, data.F) ** 2) + data.weight * edges

    return mk.Problem(mk.Power(sphere, *start.shape[:2]), cost)


def nonnegative_pca(data, start):
    positive = mk.Nonnegative(lambda x: x)
    return mk.Problem(mk.Sphere(len(start)), lambda x: -x @ data.Z @ x, constraints=[positive])


def median_regression(data, start):
    return mk.Problem(mk.Euclidean(len(start)), lambda x: atoms.l1(data.A @ x - data.y))


def fair_pca(data, start):
    def cost(X):
        return atoms.max(data.best - np.sum(X * (data.C @ X), axis=(1, 2)))

    return mk.Problem(mk.Grassmann(*start.shape), cost)
