import autograd.numpy as anp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import manifoldkit as mk
from benchmarks.suite import KINDS, make_case
from manifoldkit.diagnostics import check_stationarity
from manifoldkit.solver.hull import Hull


@given(seed=st.integers(0, 1000), n=st.integers(1, 8))
def test_hull_finds_the_shortest_vector(seed, n):
    vectors = np.random.default_rng(seed).normal(size=(12, n)) + 0.7
    hull = Hull(vectors[0])
    while np.linalg.norm(hull.shortest) > 1e-12:
        gaps = (vectors - hull.shortest) @ hull.shortest
        if gaps.min() > -1e-14 or not hull.add(vectors[gaps.argmin()]):
            break
    v = hull.shortest  # nothing in the hull is shorter, and it is a convex combination
    assert (vectors @ v).min() >= v @ v - 1e-9
    assert linprog(np.zeros(12), A_eq=np.vstack([vectors.T, np.ones(12)]), b_eq=[*v, 1]).success


@pytest.mark.parametrize("kind", KINDS)
def test_solutions_are_stationary_and_their_neighbours_are_not(kind):
    case = make_case(kind, 7)
    away = case.manifold.random_tangent_vector(case.truth, 0)
    assert check_stationarity(case.problem, case.truth).stationary
    assert not check_stationarity(case.problem, case.manifold.retraction(case.truth, 1e-5 * away))


@pytest.mark.parametrize("kind", KINDS)
def test_steps_that_merely_vanish_are_not_converged(kind):
    case = make_case(kind, 7)
    with pytest.warns(mk.ConvergenceWarning, match="not stationary"):
        result = mk.solve(case.problem, mk.RSGM(mk.Geometric(1e-3, 0.8)), case.start)
    assert result.status is mk.Status.STALLED


def test_the_floor_of_a_narrow_valley_is_not_stationary():
    turn = np.array([[0.6, 0.8], [-0.8, 0.6]])
    problem = mk.Problem(mk.Euclidean(2), lambda x: mk.atoms.l1(turn @ x * [1e4, 1]))
    check = check_stationarity(problem, turn[1])
    assert (check.stationary, check.measure) == (False, pytest.approx(1e-4))
    assert check.direction == pytest.approx(-turn[1], abs=1e-6)


@pytest.mark.parametrize("ratio", [1e4, 1e9, 1e15])
def test_the_check_sees_a_variable_however_weakly_it_acts(ratio):
    problem = mk.Problem(mk.Euclidean(2), lambda x: mk.atoms.l1(x * [ratio, 1]))
    assert not check_stationarity(problem, [0, 1])
    assert check_stationarity(problem, [0, 0])


@pytest.mark.parametrize("step", [None, mk.RSGM(), mk.RSGM(mk.Geometric(0.5, 0.97))])
@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_smooth_minima(step, scale):
    problem = mk.Problem(mk.Sphere(10), lambda x: scale * anp.sum(np.arange(1.0, 11) * x**2))
    assert mk.solve(problem, step, rng=0).cost == pytest.approx(scale)
    assert not check_stationarity(problem, problem.manifold.nearest(np.r_[1, 1e-5, np.zeros(8)]))


@pytest.mark.parametrize("step", [None, mk.RSGM()])
@pytest.mark.parametrize(
    "cost", [lambda x: mk.atoms.l1(x[1:]), lambda x: -(x[0] ** 2), lambda x: mk.atoms.hinge(-x[0])]
)
def test_a_start_at_a_solution_is_converged(step, cost):
    result = mk.solve(mk.Problem(mk.Sphere(3), cost), step, [1, 0, 0])
    assert result.converged
    assert result.point == pytest.approx([1, 0, 0], abs=1e-9)


def test_a_false_zero_derivative_on_a_kink_does_not_pass():
    def identity(x):
        return anp.sum(anp.where(x > 0, x, 0.0) + anp.where(x < 0, x, 0.0))

    problem = mk.Problem(mk.Euclidean(1), identity)
    assert not problem.subgradient(np.zeros(1)).any()
    assert mk.solve(problem, mk.RSGM(), [0], warn=False).status is mk.Status.STALLED
    assert mk.diagnostics.check_subgradient(problem, [0]).failures == ["on the kinks"]
