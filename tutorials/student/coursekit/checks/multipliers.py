"""Lesson 9."""

from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import optimize

import manifoldkit as mk

from ..grading import call, exercise, expect, numbers_in, pair_in, require
from .theory import l1_problem


def _maximum(function: Any, low: float, high: float) -> tuple[float, float]:
    """The greatest value of a function of one variable, and its place. It gives no formula away."""
    found = optimize.minimize_scalar(
        lambda u: -function(u), bounds=(low, high), options={"xatol": 0}
    )
    return -found.fun, found.x


@exercise("9.1")
def smoothed_l1(answer: Any, rng: Generator) -> None:
    z, y, mu = np.array([-2, -0.2, 0, 0.1, 0.2, 1.5]), np.array([0.5, 0.3, -0.4, -1, 0.9, 0]), 0.3
    value, u = pair_in(call(answer, z, y, mu), "(value, u)")
    terms = [
        _maximum(lambda u, z=a, y=b: u * z - mu / 2 * (u - y) ** 2, -1, 1) for a, b in zip(z, y)
    ]
    values, slopes = np.transpose(terms)
    require(np.abs(numbers_in(u, z.shape)).max() <= 1, "u must lie in [−1, 1]. Clip it last.")
    mistakes = {"That is the u for y = 0. Use the multiplier.": np.clip(z / mu, -1, 1)}
    expect(u, slopes, "Set the derivative in u to zero, and clip.", mistakes)
    mistakes = {"Subtract the square too.": slopes @ z}
    expect(value, values.sum(), "u is right. Put it into the maximum, and add up.", mistakes)


@exercise("9.2")
def augmented_lagrangian(answer: Any, rng: Generator) -> None:
    X = rng.standard_normal((30, 4))
    X[:20, 0] *= 0.05
    start, problem = np.linalg.svd(X)[2][-1], l1_problem(mk.Sphere(4), X)
    b, y = pair_in(call(answer, X, start, 0.1, 12), "(b, y)")
    b, y = numbers_in(b, (4,)), numbers_in(y, (30,))
    require(np.isclose(b @ b, 1), "b must be a unit vector.")
    best = mk.solve(problem, mk.SpaceDilation(), start).point
    error = np.linalg.norm(mk.symmetries.sign(best, b) - b)
    require(
        error < 1e-6,
        f"b is {error:.0e} from the minimizer. After each minimization, set y to the new u and "
        "then halve μ. The gradient in b is Xᵀu.",
    )
    require(
        np.abs(y).max() <= 1
        and np.isclose(y @ X @ b, problem.cost(b))
        and np.linalg.norm(problem.manifold.projection(b, X.T @ y)) < 1e-2,
        "b is right, but y does not prove it: the tangent part of Xᵀy must vanish. Return the u "
        "of the last minimization, found with the μ that it used.",
    )


@exercise("9.3")
def next_multipliers(answer: Any, rng: Generator) -> None:
    y, c, mu = np.array([0.5, 0.5, 0, -1, 0.2, 2]), np.array([-0.4, 0.9, 0.1, 0.3, 0.5, 0.1]), 0.25
    is_equality = np.array([False, False, True, True, True, False])
    lows = np.where(is_equality, -10, 0)
    right = [
        _maximum(lambda u, y=a, c=b: -u * c - mu / 2 * (u - y) ** 2, low, 10)[1]
        for a, b, low in zip(y, c, lows)
    ]
    found = numbers_in(call(answer, y, c, mu, is_equality), y.shape)
    require(found[~is_equality].min() >= 0, "An inequality's multiplier cannot be negative.")
    require(found[0] > y[0], "Mind the sign: the multiplier of a violated inequality must grow.")
    mistakes = {"An equality's multiplier may be negative.": np.maximum(right, 0)}
    expect(found, right, "Set the derivative in λ to zero, as in exercise 9.1.", mistakes)
