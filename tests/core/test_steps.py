import itertools
import tracemalloc

import autograd.numpy as anp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import manifoldkit as mk
from benchmarks.suite import KINDS, make_case
from manifoldkit._utils.arrays import flatten

MANIFOLDS = [
    mk.Sphere(5),
    mk.Grassmann(6, 2),
    mk.Stiefel(5, 2),
    mk.Rotations(3, 2),
    mk.Euclidean(4),
    mk.LowRankFactors(5, 4, 2),
    mk.Product([mk.Euclidean(12), mk.Grassmann(12, 3)]),
]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", [100, 101])
def test_the_default_solves_the_suite(kind, seed):
    case = make_case(kind, seed)
    result = mk.solve(case.problem, x0=case.start)
    assert result.converged
    assert case.error(result.point) < 1e-9


@pytest.mark.parametrize("manifold", MANIFOLDS, ids=str)
@pytest.mark.parametrize(
    "step",
    [None, mk.RSGM(), mk.RSGM(mk.Geometric(0.5, 0.97)), mk.RSGM(mk.Polyak(0)), mk.MinibatchRSGM(2)],
)
def test_every_step_runs_on_every_manifold(manifold, step):
    target = manifold.random_point(1)
    problem = mk.FiniteSum(manifold, lambda x, w: w.sum() * manifold.dist(x, target), [1, 2, 3, 4])
    result = mk.solve(problem, step, rng=2)
    assert result.converged
    assert manifold.dist(result.point, target) < 1e-9


def test_raw_rsgm_is_the_posters_iteration():
    case = make_case("DPCP, codimension 5", 0)
    X, B = case.residuals(np.eye(30)), case.start
    step = mk.RSGM(mk.Geometric(0.01, 0.9), normalize=False)
    for k, current in zip(range(20), mk.iterate(case.problem, step, B)):
        assert mk.principal_angles(current.point, B).max() < 1e-10
        G = (np.eye(30) - B @ B.T) @ X.T @ (X @ B / np.linalg.norm(X @ B, axis=1)[:, None])
        B = np.linalg.qr(B - 0.01 * 0.9**k * G)[0]


@pytest.mark.parametrize("kind", ["DPCP, codimension 1", "DPCP, codimension 5"])
def test_geometric_steps_give_a_straight_line(kind):
    case, step = make_case(kind, 3), mk.RSGM(mk.Geometric(0.1, 0.9), normalize=False)
    errors = mk.solve(case.problem, step, case.start, record={"e": case.error}).history["e"]
    slope = np.polyfit(np.arange(50, 250), np.log(errors[50:250]), 1)[0]
    assert np.exp(slope) == pytest.approx(0.9, abs=0.003)
    assert errors[-1] < 1e-9


@pytest.mark.parametrize(
    ("schedule", "sizes"),
    [
        (mk.Geometric(2, 0.5), [2, 1, 0.5]),
        (mk.Constant(3), [3, 3, 3]),
        (mk.Diminishing(6, power=1), [6, 3, 2]),
        (lambda k: k + 1, [1, 2, 3]),
    ],
)
@pytest.mark.parametrize(("normalize", "factor"), [(True, 1), (False, 5)])
def test_step_lengths(schedule, sizes, normalize, factor):
    problem = mk.Problem(mk.Euclidean(2), lambda x: x @ [3.0, 4])
    run = itertools.islice(mk.iterate(problem, mk.RSGM(schedule, normalize), [0, 0]), 4)
    path = [current.point for current in run]
    assert np.linalg.norm(np.diff(path, axis=0), axis=1) == pytest.approx(factor * np.array(sizes))


@pytest.mark.parametrize("normalize", [True, False])
def test_polyak_solves_a_cone_in_one_step(normalize):
    problem = mk.Problem(mk.Euclidean(2), lambda x: 7 * mk.atoms.norm(x - 1) + 2)
    result = mk.solve(problem, mk.RSGM(mk.Polyak(2), normalize), [4, 5])
    assert result.history["cost"][1] == pytest.approx(2)


@pytest.mark.parametrize(
    "make",
    [lambda: mk.Geometric(1, 1), lambda: mk.Constant(0), lambda: mk.RSGM(0.1), lambda: mk.L1(-1)],
)
def test_bad_settings(make):
    with pytest.raises((ValueError, TypeError), match="must be"):
        make()


@pytest.mark.parametrize("step", [None, mk.RSGM()])
@given(cost_unit=st.integers(-100, 100), point_unit=st.integers(-8, 8))
def test_units_do_not_matter(step, cost_unit, point_unit):
    target = 10.0**point_unit * np.array([1.0, -2, 3])
    problem = mk.Problem(mk.Euclidean(3), lambda x: 10.0**cost_unit * mk.atoms.l1(x - target))
    result = mk.solve(problem, step, rng=0)
    assert result.converged
    assert result.point == pytest.approx(target, rel=1e-8, abs=0)


def test_ten_thousand_unknowns_in_bounded_memory():
    problem = mk.Problem(mk.Sphere(10_000), lambda x: mk.atoms.l1(x[1:]))
    start = problem.manifold.nearest(np.r_[300, np.random.default_rng(0).normal(size=9999)])
    tracemalloc.start()
    result = mk.solve(problem, x0=start)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.converged
    assert np.linalg.norm(result.point[1:]) < 1e-9
    assert peak < 80e6


def test_the_default_leaves_a_maximum_where_the_gradient_is_zero():
    result = mk.solve(mk.Problem(mk.Euclidean(1), lambda x: anp.abs(x[0] ** 2 - 4)), x0=[0])
    assert abs(result.point) == pytest.approx(2)


def test_minibatches_keep_the_minimizer_of_unequal_samples():
    values, weights = np.array([0.0, 1, 2, 3, 9]), np.array([1.0, 1, 1, 1, 10])
    problem = mk.FiniteSum(
        mk.Euclidean(1), lambda x, v, w: mk.atoms.l1(w * (x - v)), values, weights
    )
    first, second = (mk.solve(problem, mk.MinibatchRSGM(1), rng=0) for _ in range(2))
    assert first.point == pytest.approx(9)
    assert np.array_equal(first.history["cost"], second.history["cost"])


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
def test_proximal_gradient_on_the_sphere_is_soft_thresholding(scale):
    a = np.array([3.0, -2, 0.5, -0.9])
    result = mk.solve(
        mk.CompositeProblem(mk.Sphere(4), lambda x: -scale * (a @ x), mk.L1(scale)), rng=0
    )
    assert result.converged
    assert result.point == pytest.approx(np.array([2, -1, 0, 0]) / 5**0.5, abs=1e-8)
    assert not result.point[2:].any()


@pytest.mark.parametrize("penalty", [mk.L1(0.6), mk.L21(1.2), mk.L1(0)])
@pytest.mark.parametrize("seed", range(3))
def test_proximal_gradient_agrees_with_the_stationarity_check(penalty, seed):
    A = np.random.default_rng(seed).normal(size=(20, 15)) / 4
    problem = mk.CompositeProblem(
        mk.Stiefel(15, 3), lambda X: -anp.sum(anp.log1p((A @ X) ** 2)), penalty
    )
    result = mk.solve(problem, rng=seed)
    assert mk.diagnostics.check_stationarity(problem, result.point).stationary
    assert flatten(result.point.T @ result.point) == pytest.approx(np.eye(3).ravel(), abs=1e-12)
    assert np.diff(result.history["cost"]).max() < 1e-12
    assert (result.point == 0).any() == (penalty.weight > 0)
    assert mk.solve(problem, rng=seed, max_iter=2, warn=False).status is mk.Status.MAX_ITER


@pytest.mark.parametrize("penalty", [mk.L1(0.7), mk.L21(1.5)])
def test_curvature_of_the_prox_matches_finite_differences(penalty):
    rng = np.random.default_rng(0)
    X, Y, L = rng.normal(size=(9, 3)), rng.normal(size=(9, 3)), rng.normal(size=(3, 3))
    change = penalty.prox(Y + 1e-7 * X @ L, 1) - penalty.prox(Y - 1e-7 * X @ L, 1)
    assert np.tensordot(penalty.curvature(X, Y, 1), L) == pytest.approx(
        X.T @ change / 2e-7, abs=1e-6
    )


@pytest.mark.parametrize("seed", range(60))
def test_the_default_ends_in_a_minimum_among_many_basins(seed):
    A = np.random.default_rng(seed).normal(size=(25, 6))
    result = mk.solve(mk.Problem(mk.Sphere(6), lambda x: mk.atoms.l1(A @ x)), rng=seed + 99)
    assert np.sort(np.abs(A @ result.point))[4] < 1e-7  # a minimum lies on five of the kinks
