"""Lesson 10."""

from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import linalg

import manifoldkit as mk

from ..grading import call, exercise, expect, numbers_in, require


@exercise("10.1")
def spd_distance(answer: Any, rng: Generator) -> None:
    A, B = (np.cov(rng.standard_normal((3, 6))) for _ in range(2))
    right = mk.SPD(3).dist(A, B)
    mistakes = {
        "That is ‖log A − log B‖, which changes if the sensors are mixed. Use A⁻¹B.": (
            linalg.norm(linalg.logm(A) - linalg.logm(B))
        ),
        "A⁻¹B is not symmetric, and `eigvalsh` reads only half of it. Use `eigvals`.": (
            np.linalg.norm(np.log(np.linalg.eigvalsh(np.linalg.solve(A, B))))
        ),
        "A⁻¹B is not symmetric, so the norm of its logarithm is not that of the eigenvalues.": (
            linalg.norm(linalg.logm(np.linalg.solve(A, B)))
        ),
        "Take the root.": right**2,
    }
    hint = "Take the norm of the logarithms of the eigenvalues of A⁻¹B."
    expect(call(answer, A, B), right, hint, mistakes)


@exercise("10.2")
def weiszfeld_step(answer: Any, rng: Generator) -> None:
    for manifold in mk.SPD(2), mk.Sphere(4):
        x, points = manifold.random_point(rng), mk.Power(manifold, 5).random_point(rng)
        distances = manifold.dist(x, points)
        # The gradient of the median's cost, by automatic differentiation.
        G = mk.Problem(manifold, lambda x, m=manifold, p=points: m.dist(x, p).sum()).subgradient(x)
        move = -G / np.sum(1 / distances)
        mistakes = {
            "The weights must add up to 1.": manifold.exp(x, -G),
            "Divide by the sum of the weights, not by their number.": manifold.exp(x, -G / 5),
            "That is a step for the mean. Weight each point by 1/dist.": (
                manifold.exp(x, manifold.log(x, points).mean(axis=0))
            ),
            "Follow the geodesic: use Exp in place of +.": x + move,
        }
        found = call(answer, manifold, x, points)
        if not np.allclose(numbers_in(found, x.shape), manifold.retraction(x, move)):
            hint = "Average the vectors Log from x to the points, with weights, and apply Exp."
            expect(found, manifold.exp(x, move), hint, mistakes)


@exercise("10.3")
def inpainting_problem(answer: Any, rng: Generator) -> None:
    for manifold in mk.Sphere(3), mk.SPD(2):
        images, known = mk.Power(manifold, 4, 5), rng.random((4, 5)) < 0.6
        X, Y = images.random_point(rng), images.random_point(rng)
        problem = call(answer, manifold, Y, known, 0.3)
        require(isinstance(problem, mk.Problem), "Return mk.Problem(manifold, cost), unsolved.")
        require(str(problem.manifold) == str(images), f"For this image the manifold is {images}.")
        squares = manifold.dist(X, Y) ** 2 / 2
        down, right = manifold.dist(X[1:], X[:-1]).sum(), manifold.dist(X[:, 1:], X[:, :-1]).sum()
        fit, variation = squares[known].sum(), 0.3 * (down + right)
        mistakes = {
            "The missing pixels of Y must not count.": squares.sum() + variation,
            "You believe the missing pixels, not the known ones.": squares[~known].sum()
            + variation,
            "Halve the sum of the squares.": 2 * fit + variation,
        }
        hint = "The first sum runs over the known pixels, and the second over all neighbours."
        expect(problem.cost_and_gradient(X)[0], fit + variation, hint, mistakes)
