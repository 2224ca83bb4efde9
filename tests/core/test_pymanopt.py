"""pymanopt's optimizers on our manifolds, and our steps on its manifolds and problems."""

import pickle

import autograd.numpy as anp
import numpy as np
import pymanopt
import pytest
from pymanopt import manifolds as theirs
from pymanopt.optimizers import ConjugateGradient, TrustRegions

import manifoldkit as mk
from manifoldkit._utils.arrays import flatten


def squared_gap(manifold, parts, target):
    if isinstance(manifold, mk.LowRankFactors):
        return anp.sum((parts[0] @ parts[1].T - target[0] @ target[1].T) ** 2)
    if isinstance(manifold, mk.Product):
        return sum(squared_gap(m, [x], y) for m, x, y in zip(manifold.manifolds, parts, target))
    if isinstance(manifold, mk.Grassmann):
        return anp.sum((parts[0] @ parts[0].T - target @ target.T) ** 2)
    return anp.sum((parts[0] - target) ** 2) + anp.sum((parts[0] - target) ** 4)


@pytest.mark.parametrize("optimizer", [TrustRegions, ConjugateGradient])
@pytest.mark.parametrize(
    "manifold",
    [
        mk.Sphere(4),
        mk.Grassmann(5, 2),
        mk.Stiefel(5, 2),
        mk.Rotations(3, 2),
        mk.Euclidean(2, 3),
        mk.LowRankFactors(5, 4, 2),
        mk.SPD(3),
        mk.Hyperbolic(3),
        mk.Power(mk.Sphere(3), 2),
        mk.Product([mk.Euclidean(3), mk.Grassmann(4, 2)]),
    ],
    ids=str,
)
def test_their_optimizers_run_on_our_manifolds(manifold, optimizer):
    target = manifold.random_point(1)
    cost = pymanopt.function.autograd(manifold)(lambda *parts: squared_gap(manifold, parts, target))
    problem, start = pymanopt.Problem(manifold, cost), manifold.random_point(2)
    assert (
        manifold.dist(optimizer(verbosity=0).run(problem, initial_point=start).point, target) < 1e-4
    )


@pytest.mark.parametrize(
    "manifold",
    [
        mk.Sphere(4),
        mk.Grassmann(5, 2),
        mk.Stiefel(5, 2),
        mk.Rotations(3),
        mk.SPD(3),
        mk.Hyperbolic(3),
        mk.Power(mk.SPD(2), 2),
        mk.Product([mk.SPD(2), mk.Sphere(3)]),
    ],
    ids=str,
)
def test_trust_regions_find_a_mean(manifold):
    centre = manifold.random_point(0)
    v = 0.5 * manifold.random_tangent_vector(centre, 0)
    ends = [manifold.exp(centre, t * v) for t in (-1, 1)]

    @pymanopt.function.autograd(manifold)
    def cost(*parts):
        return sum(manifold.dist(parts if parts[1:] else parts[0], end) ** 2 for end in ends)

    start = manifold.exp(ends[0], 0.3 * manifold.random_tangent_vector(ends[0], 1))
    result = TrustRegions(verbosity=0).run(pymanopt.Problem(manifold, cost), initial_point=start)
    assert result.iterations < 12
    assert result.cost == pytest.approx(
        cost(*centre) if isinstance(centre, tuple) else cost(centre)
    )


class Weighted(theirs.Euclidean):
    """A metric of which the adapter knows nothing."""

    weights = np.array([1e-2, 1, 1e2])

    def inner_product(self, point, a, b):
        return np.sum(self.weights**2 * a * b)

    def norm(self, point, vector):
        return np.linalg.norm(self.weights * vector)

    def dist(self, x, y):
        return self.norm(x, x - y)

    def euclidean_to_riemannian_gradient(self, point, gradient):
        return gradient / self.weights**2


class TheirSPD(theirs.SymmetricPositiveDefinite):
    """A subclass may have changed anything, so it is adapted and not replaced."""


@pytest.mark.parametrize(
    "manifold",
    [
        theirs.Sphere(3, 2),
        theirs.SphereSubspaceComplementIntersection(np.tri(5, 2)),
        theirs.Oblique(4, 3),
        theirs.Symmetric(3, k=2),
        theirs.SymmetricPositiveDefinite(3, k=2),
        theirs.HermitianPositiveDefinite(3),
        theirs.SpecialHermitianPositiveDefinite(3),
        theirs.Grassmann(4, 2, k=2),
        theirs.ComplexGrassmann(4, 2),
        theirs.ComplexEuclidean(2, 3),
        theirs.Positive(2, 2, k=2),
        theirs.PoincareBall(3),
        theirs.PoincareBall(3, k=2),
        theirs.PSDFixedRank(4, 2),
        theirs.PSDFixedRankComplex(4, 2),
        Weighted(3),
        TheirSPD(3),
    ],
    ids=str,
)
def test_their_metric_distance_and_equivalence_are_kept(manifold):
    ours = mk.manifolds.as_manifold(manifold)
    x, y = ours.random_point(0), ours.random_point(1)
    v = ours.random_tangent_vector(x, 0)
    assert mk.diagnostics.check_manifold(ours, rng=0).failures == []
    assert manifold.norm(x, v) == pytest.approx(1)
    assert ours.dist(x, np.array([y, x])) == pytest.approx([manifold.dist(x, y), 0], abs=1e-12)
    problem = mk.Problem(manifold, lambda p: ours.dist(p, y))
    assert problem.distance(x, ours.random_equivalent(x, 0)) < 1e-12
    assert ours.norm(x, problem.subgradient(x)) == pytest.approx(1)
    result = mk.solve(problem, x0=x)
    assert result.converged
    assert result.cost < 1e-8


@pytest.mark.parametrize(
    ("manifold", "point"),
    [
        (theirs.SphereSubspaceIntersection(np.eye(3, 2)), [0, 0.6, 0.8]),
        (theirs.SphereSubspaceIntersection(np.eye(3, 2)), [0, 0, 1]),
        (theirs.SphereSubspaceComplementIntersection(np.eye(3, 1)), [0.6, 0.8, 0]),
        (theirs.SkewSymmetric(2), 1e-12 * np.eye(2)),
        (theirs.Positive(1, 2), [[1, 0]]),
        (theirs.PoincareBall(2), [0.8, 0.8]),
        (theirs.SymmetricPositiveDefinite(2), [[1, 2], [2, 1]]),
    ],
    ids=str,
)
def test_a_start_off_their_manifold_is_refused(manifold, point):
    with pytest.raises(ValueError, match="x0 is not"):
        mk.solve(mk.Problem(manifold, mk.atoms.l1), x0=point)


def test_a_cost_of_the_singular_vectors_and_values_has_the_right_gradient():
    def cost(u, s, vt):
        return anp.sum(u[0] ** 2 * s) + anp.sum(vt[1] ** 4) + u[1, 0] + s[1] ** 2

    problem = mk.Problem(theirs.FixedRankEmbedded(5, 4, 3), cost)
    manifold, x = problem.manifold, problem.initial_point(0)
    v = manifold.random_tangent_vector(x, 0)
    ahead, behind = (problem.cost(manifold.retraction(x, t * v)) for t in (1e-6, -1e-6))
    assert np.vdot(problem.subgradient(x), v) == pytest.approx((ahead - behind) / 2e-6, rel=1e-5)


@pytest.mark.parametrize("step", [None, mk.RSGM()])
@pytest.mark.parametrize(
    "manifold",
    [
        theirs.Sphere(4),
        theirs.Sphere(3, 2),
        theirs.Stiefel(5, 2),
        theirs.Stiefel(5, 2, k=2),
        theirs.Oblique(4, 3),
        theirs.SpecialOrthogonalGroup(3),
        theirs.SpecialOrthogonalGroup(3, k=2),
        theirs.Euclidean(2, 2, 2),
        theirs.Symmetric(3),
        theirs.SkewSymmetric(3),
        theirs.SymmetricPositiveDefinite(3),
        theirs.Positive(2, 2),
        theirs.PoincareBall(3),
        theirs.SphereSubspaceIntersection(np.tri(5, 3)),
    ],
    ids=str,
)
def test_our_steps_run_on_their_manifolds_with_seeds(manifold, step):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    target = mk.manifolds.as_manifold(manifold).random_point(1)
    problem = mk.Problem(manifold, lambda x: mk.atoms.norm(x - target))
    first, second = (mk.solve(problem, step, rng=2) for _ in range(2))
    assert first.converged
    assert first.point == pytest.approx(target, abs=1e-9)
    assert np.array_equal(first.history["cost"], second.history["cost"])
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002
    with pytest.raises(ValueError, match="x0"):
        mk.solve(
            problem, x0=-2 - np.arange(target.size).reshape(target.shape) if target.ndim < 3 else 0
        )


@pytest.mark.parametrize(
    ("manifold", "matrix"),
    [
        (theirs.FixedRankEmbedded(5, 4, 2), lambda u, s, vt: (u * s) @ vt),
        (theirs.PSDFixedRank(4, 2), lambda Y: Y @ Y.T),
        (theirs.Grassmann(4, 2, k=2), lambda B: B @ anp.swapaxes(B, 1, 2)),
        (theirs.Product([theirs.Sphere(3), theirs.Oblique(3, 2)]), lambda x, Y: anp.append(x, Y)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_their_problems_are_accepted(manifold, matrix):
    point = mk.manifolds.as_manifold(manifold).random_point(1)
    target = matrix(*point) if isinstance(point, tuple) else matrix(point)
    cost = pymanopt.function.autograd(manifold)(lambda *x: mk.atoms.norm(matrix(*x) - target))
    result = mk.solve(pymanopt.Problem(manifold, cost), rng=2)
    assert result.converged
    assert result.cost < 1e-9


def test_a_problem_with_only_a_riemannian_gradient():
    manifold, target = theirs.SpecialOrthogonalGroup(3), mk.Rotations(3).random_point(1)
    numpy = pymanopt.function.numpy(manifold)
    problem = pymanopt.Problem(
        manifold,
        numpy(lambda R: np.abs(R - target).sum()),
        riemannian_gradient=numpy(lambda R: manifold.projection(R, np.sign(R - target))),
    )
    assert flatten(mk.solve(problem, n_starts=4, rng=2).point) == pytest.approx(target.ravel())


@pytest.mark.parametrize(
    ("manifold", "cause"),
    [
        (theirs.ComplexCircle(3), r"axioms.*Use mk.Power"),
        (theirs.UnitaryGroup(2), r"axioms.*Use mk.Stiefel"),
        (theirs.Elliptope(4, 2), "axioms"),
    ],
)
def test_manifolds_that_would_give_wrong_answers_are_refused(manifold, cause):
    with pytest.raises(ValueError, match=cause):
        mk.Problem(manifold, mk.atoms.l1)


@pytest.mark.backend
def test_a_cost_written_in_jax():
    import jax.numpy as jnp

    manifold, Q = theirs.Sphere(6), mk.Stiefel(6, 6).random_point(0)
    cost = pymanopt.function.jax(manifold)(lambda b: jnp.abs(Q[1:] @ b).sum())
    first, second = (mk.solve(pymanopt.Problem(manifold, cost), rng=1) for _ in range(2))
    assert first.converged
    assert np.linalg.norm(Q[1:] @ first.point) < 1e-9
    assert np.array_equal(first.point, second.point)
