import numpy as np
import pytest

import manifoldkit as mk
from manifoldkit.problems import odl
from manifoldkit.problems.odl.problem import ShiftedODL
from manifoldkit.problems.odl.smoothed import Smoothed
from manifoldkit.problems.samples import unit_rows


@pytest.mark.parametrize("n_atoms", [1, 3, None])
def test_cost_and_subgradient_match_autograd(n_atoms):
    Y = np.random.default_rng(0).normal(size=(30_000, 6))
    problem = odl.ODL(Y, n_atoms)
    point = problem.initial_point(1)
    expected = mk.Problem(problem.manifold, lambda B: mk.atoms.l1(Y @ B)).evaluate(point)
    assert problem.evaluate(point)[0] == pytest.approx(expected[0])
    np.testing.assert_allclose(problem.evaluate(point)[1], expected[1], atol=1e-8)


@pytest.mark.parametrize("smoothed", [True, False])
@pytest.mark.parametrize("orthogonal", [True, False])
def test_gradients_with_an_offset_match_finite_differences(orthogonal, smoothed):
    problem = ShiftedODL(3 * np.random.default_rng(0).normal(size=(50, 5)), orthogonal)
    if smoothed:
        problem = Smoothed(problem, np.array([0.2, 0.5, 0.5, 1]))
    B = problem.manifold.random_point(1)
    V = problem.manifold.random_tangent_vector(B, 2)
    ahead, behind = (problem.cost(problem.manifold.retraction(B, h * V)) for h in (1e-6, -1e-6))
    assert np.vdot(problem.subgradient(B), V) == pytest.approx((ahead - behind) / 2e-6, rel=1e-6)


@pytest.mark.parametrize(("size", "n_atoms"), [(70, 1), (20, 4), (20, None)])
@pytest.mark.parametrize("seed", range(3))
def test_the_default_pair_recovers_atoms_from_a_random_start(size, n_atoms, seed):
    planted = odl.random_instance(size, rng=seed)
    problem = odl.ODL(planted.Y, n_atoms)
    start = problem.initial_point(seed)
    result = mk.solve(problem, problem.default_step(), start)
    assert result.converged
    assert planted.error(start) > 0.5 > 1e-9 > planted.error(result.point)


def test_distance_ignores_order_and_signs():
    planted = odl.random_instance(5, rng=0)
    A = planted.dictionary
    assert odl.ODL(planted.Y).distance(A, A[:, ::-1] * [1, -1, 1, 1, -1]) < 1e-15
    assert odl.ODL(planted.Y, 1).distance(A[:, 0], -A[:, 0]) < 1e-15


@pytest.mark.parametrize("unit", [1e-150, 1, 1e150])
def test_solve_takes_the_fast_route(unit):
    """Plain subgradient steps need over 300 evaluations here."""
    planted = odl.random_instance(40, rng=0)
    result = mk.solve(odl.ODL(unit * planted.Y), rng=1)
    assert result.converged
    assert result.n_evals < 50
    assert planted.error(result.point) < 1e-9
    assert result.cost == pytest.approx(unit * abs(planted.codes).sum())


def test_solve_reaches_the_l1_minimum_of_noisy_samples():
    problem = odl.ODL(odl.random_instance(4, 200, noise=0.05, rng=0).Y)
    result = mk.solve(problem, rng=1)
    assert result.converged
    assert mk.diagnostics.check_stationarity(problem, result.point)


@pytest.mark.parametrize("n_samples", [500, 20_000])
@pytest.mark.parametrize("angle", [0, 1e-4, 0.5])
def test_the_certificate_agrees_with_the_general_check(angle, n_samples):
    planted = odl.random_instance(8, n_samples, rng=0)
    problem, B = odl.ODL(unit_rows(planted.Y)), planted.dictionary.copy()
    B[:, :2] = B[:, :2] @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    assert bool(problem.certify(B)) == bool(mk.diagnostics.check_stationarity(problem, B))
    assert bool(problem.certify(B)) == (angle == 0)


def test_the_generator_follows_its_model():
    planted = odl.random_instance(rng=0)
    assert planted.Y.shape == (5857, 70)
    assert np.mean(planted.codes != 0) == pytest.approx(0.3, abs=0.005)
    np.testing.assert_allclose(planted.Y @ planted.dictionary, planted.codes, atol=1e-13)
