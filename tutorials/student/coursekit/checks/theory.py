"""Lessons 1 to 3."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.random import Generator

import manifoldkit as mk
from manifoldkit import diagnostics

from ..grading import call, exercise, expect, numbers_in, require


def l1_problem(manifold: Any, X: Any) -> mk.Problem:
    """‖X·B‖₁, differentiated automatically."""
    return mk.Problem(manifold, lambda B: mk.atoms.l1(X @ B))


@exercise("1.1")
def stiefel_tangent(answer: Any, rng: Generator) -> None:
    stiefel = mk.Stiefel(6, 3)
    B, Z = stiefel.random_point(rng), rng.standard_normal((6, 3))
    mistakes = {
        "That is the projection for Grassmann. On Stiefel the columns may also turn within "
        "their span: remove only the symmetric part of BᵀZ.": mk.Grassmann(6, 3).projection(B, Z),
        "You removed twice too much: the symmetric part of M is half of M + Mᵀ.": (
            2 * stiefel.projection(B, Z) - Z
        ),
    }
    hint = "Subtract B·S from Z, with the symmetric S that makes Bᵀ(Z − B·S) skew."
    expect(call(answer, B, Z), stiefel.projection(B, Z), hint, mistakes)


@exercise("1.2")
def nearest_frame(answer: Any, rng: Generator) -> None:
    A = rng.standard_normal((6, 3))
    Q = numbers_in(call(answer, A), A.shape)
    require(
        np.allclose(Q.T @ Q, np.eye(3)),
        "The columns are not orthonormal. Use the thin SVD, and set the singular values to 1.",
    )
    hint = (
        "Orthonormal, but not the nearest such matrix. QR and the left singular vectors give "
        "other bases of the span: you need both U and Wᵀ. NumPy's SVD returns Wᵀ, not W."
    )
    expect(Q, mk.Stiefel(6, 3).nearest(A), hint)


@exercise("1.3")
def subspace_distance(answer: Any, rng: Generator) -> None:
    grassmann = mk.Grassmann(7, 3)
    A, B = grassmann.random_point(rng), grassmann.random_point(rng)
    mistakes = {
        "That compares two bases, not two subspaces. Rotate A to match B first.": (
            np.linalg.norm(A - B)
        ),
        "That is the geodesic distance ‖θ‖. We want the chord ‖B − AQ‖.": grassmann.dist(A, B),
        "That is ‖sin θ‖, the part of B outside the span of A. Q must be orthogonal.": (
            np.linalg.norm(B - A @ A.T @ B)
        ),
    }
    hint = "The best Q is the orthogonal matrix nearest to AᵀB. Mind the order of A and B."
    expect(call(answer, A, B), grassmann.chordal_distance(A, B), hint, mistakes)
    near = grassmann.retraction(A, 1e-11 * grassmann.random_tangent_vector(A, rng))
    require(
        abs(call(answer, A, grassmann.random_equivalent(near, rng)) - 1e-11) < 1e-13,
        "Right for distant subspaces, but not for two that are 1e-11 apart: their cosines "
        "round to 1. Form the difference B − AQ, and take its norm.",
    )


@exercise("2.1")
def sphere_subgradient(answer: Any, rng: Generator) -> None:
    sphere, X = mk.Sphere(4), rng.standard_normal((9, 4))
    problem, b = l1_problem(sphere, X), sphere.random_point(rng)
    mistakes = {
        "That is the Euclidean subgradient. Now remove its component along b.": (
            problem.cost_and_gradient(b)[1]
        ),
        "The sign is wrong: a subgradient points uphill.": -problem.subgradient(b),
    }
    hint = "The term |xᵀb| contributes sign(xᵀb)·x. Add these up, then project."
    expect(call(answer, X, b), problem.subgradient(b), hint, mistakes)
    hint = "It fails on a kink. Where xᵀb = 0, use sign(0) = 0 rather than dividing."
    require(np.isfinite(call(answer, np.eye(4), np.eye(4)[0])).all(), hint)


@exercise("2.2")
def geometric_run(answer: Any, rng: Generator) -> None:
    problem = l1_problem(mk.Sphere(4), rng.standard_normal((9, 4)))
    start = problem.manifold.random_point(rng)

    def run(b: Any, mu0: float, n_steps: int) -> Any:
        return numbers_in(call(answer, problem, b, mu0, 0.8, n_steps), (4,))

    b = run(start, 0.3, 12)
    require(np.isclose(b @ b, 1), "The point left the sphere. Retract after every step.")

    # All retractions agree on a short step, so any may be used.
    G, mu = problem.subgradient(start), 1e-4
    move, step = run(start, mu, 1) - start, -mu * G / np.linalg.norm(G)
    require(np.linalg.norm(move) > 1e-12, "You took one step too few.")
    mistakes = {
        "Divide G by its norm, so that μₖ is the length of the step.": -mu * G,
        "Count from k = 0: the first step has length μ₀, not μ₀β.": 0.8 * step,
        "You took one step too many.": 1.8 * step,
        "You went uphill. Step along −G.": -step,
    }
    expect(move, step, "The first step is −μ₀·G/‖G‖, followed by a retraction.", mistakes, 1e-2)

    def one_by_one(beta: float) -> Any:
        return reduce(lambda b, k: run(b, 0.3 * beta**k, 1), range(12), start)

    hint = "The first step is right. In each round get a new G, step by μ₀βᵏ, and retract."
    expect(b, one_by_one(0.8), hint, {"Your steps do not shrink. Use β.": one_by_one(1)})


@exercise("2.3")
def least_beta(answer: Any, rng: Generator) -> None:
    for mu0, distance in (0.1, 0.8), (0.02, 1.3):
        beta = numbers_in(call(answer, mu0, distance), ())
        require(0 < beta < 1, f"β must lie between 0 and 1, but you returned {beta:.3g}.")
        total = np.sum(mu0 * beta ** np.arange(100_000))
        require(
            np.isclose(total, distance),
            f"With μ₀ = {mu0} your steps add up to {total:.3g}, not {distance}. "
            "Sum the geometric series from k = 0, and solve for β.",
        )


@exercise("3.1")
def quotient(answer: Any, rng: Generator) -> None:
    sphere, X = mk.Sphere(4), rng.standard_normal((9, 4))
    problem = mk.Problem(sphere, lambda b: mk.atoms.l1(X @ b), symmetry=mk.symmetries.sign)
    best = sphere.random_point(rng)
    b = sphere.retraction(best, 0.3 * sphere.random_tangent_vector(best, rng))
    G, right = problem.subgradient(b), diagnostics.rrc_quotient(problem, b, best)
    mistakes = {
        "The sign is wrong: the step goes along −G.": -right,
        "Divide by the distance.": right * problem.distance(b, best),
    }
    hint = "Take the inner product of −G with the unit vector from b to the minimizer."
    expect(call(answer, b, G, best), right, hint, mistakes)
    hint = "b* and −b* are the same line. Aim at whichever is nearer to b."
    expect(call(answer, b, G, -best), right, hint)


@exercise("3.2")
def fastest_schedule(answer: Any, rng: Generator) -> None:
    for constants in (1.5, 4.0, 0.3), (30.0, 70.0, 0.1):
        bound = diagnostics.rate_bound(*constants)
        mu0, beta = numbers_in(call(answer, *constants), (2,))
        mistakes = {
            "That μ₀ minimizes β(μ₀), but it is twice what the theorem allows.": 2 * bound.mu0
        }
        expect(mu0, bound.mu0, "β(μ₀) falls as μ₀ grows: take the largest allowed.", mistakes)
        mistakes = {"That is β². Take the root.": bound.beta**2}
        expect(beta, bound.beta, "μ₀ is right. Now put it into β(μ₀).", mistakes)


@exercise("3.3")
def constant_plan(answer: Any, rng: Generator) -> None:
    # Neither count is near a whole number, where rounding errors would decide between formulas.
    for alpha, xi, dist0, accuracy in (1.5, 4.0, 0.3, 0.007), (31.0, 70.0, 0.1, 1e-4):
        mu, n_steps = numbers_in(call(answer, alpha, xi, dist0, accuracy), (2,))
        floor = mu * xi**2 / alpha
        hint = f"Your μ has the floor μξ²/α = {floor:.3g}. Make that equal the accuracy {accuracy}."
        expect(floor, accuracy, hint)
        needed = diagnostics.constant_step_bound(alpha, xi, dist0, float(mu)).steps_for(accuracy)
        require(
            n_steps == needed,
            "μ is right. The bound falls by μα/2 a step, from dist0 to the accuracy. Round up.",
        )
