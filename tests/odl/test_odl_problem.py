import numpy as np
import pytest

import manifoldkit as mk
from manifoldkit.problems import odl
from manifoldkit.problems.odl.smooth import SmoothedODL
from manifoldkit.problems.odl.zeros import ZeroFit
from manifoldkit.problems.samples import unit_rows


@pytest.mark.parametrize("n_atoms", [1, 3, None])
def test_cost_and_subgradient_match_autograd(n_atoms):
    Y = np.random.default_rng(0).normal(size=(30_000, 6))
    problem = odl.ODL(Y, n_atoms)
    point = problem.initial_point(1)
    expected = mk.Problem(problem.manifold, lambda B: mk.atoms.l1(Y @ B)).evaluate(point)
    assert problem.evaluate(point)[0] == pytest.approx(expected[0])
    np.testing.assert_allclose(problem.evaluate(point)[1], expected[1], atol=1e-8)


def test_the_smoothed_gradient_matches_finite_differences():
    problem = SmoothedODL(np.random.default_rng(0).normal(size=(50, 4)), width=0.5)
    B = problem.initial_point(1)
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


@pytest.mark.parametrize("careful", [True, False])
@pytest.mark.parametrize("angle", [0, 0.5])
def test_the_zero_fits_verdict_is_that_of_the_general_check(careful, angle):
    planted = odl.random_instance(8, 500, rng=0)
    problem, B = odl.ODL(unit_rows(planted.Y)), planted.dictionary.copy()
    B[:, :2] = B[:, :2] @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    step = ZeroFit(problem.in_single_precision(), 1e-6, careful)
    result = mk.solve(problem, step, B, warn=False)
    assert result.converged == bool(mk.diagnostics.check_stationarity(problem, result.point))
    assert result.converged == (angle == 0)


def test_the_generator_follows_its_model():
    planted = odl.random_instance(rng=0)
    assert planted.Y.shape == (5857, 70)
    assert np.mean(planted.codes != 0) == pytest.approx(0.3, abs=0.005)
    np.testing.assert_allclose(planted.Y @ planted.dictionary, planted.codes, atol=1e-13)
