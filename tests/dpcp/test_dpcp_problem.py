import numpy as np
import pytest
from scipy.optimize import linprog

import manifoldkit as mk
from manifoldkit.problems import dpcp


@pytest.mark.parametrize("size", [{"codim": 1}, {"codim": 3}, {"dim": 2}])
def test_cost_and_subgradient_match_autograd(size):
    X = np.random.default_rng(0).normal(size=(40, 6))
    problem = dpcp.DPCP(X, **size)

    def cost(B):
        return mk.atoms.l21(X - X @ B @ B.T if "dim" in size else X @ B)

    point = problem.manifold.random_point(1)
    expected = mk.Problem(problem.manifold, cost).evaluate(point)
    assert problem.evaluate(point)[0] == pytest.approx(expected[0])
    np.testing.assert_allclose(problem.evaluate(point)[1], expected[1], atol=1e-11)


def test_blocks_add_up():
    X = np.random.default_rng(0).normal(size=(12_000, 30))
    B = mk.Grassmann(30, 2).random_point(1)
    distances = np.linalg.norm(X @ B, axis=1)
    cost, gradient = dpcp.DPCP(X, 2).cost_and_gradient(B)
    assert cost == pytest.approx(distances.sum())
    np.testing.assert_allclose(gradient, X.T @ (X @ B / distances[:, None]), atol=1e-9)


def test_samples_on_the_subspace_have_subgradient_zero():
    X = np.array([[1.0, 0, 0], [0, 0, 0], [0, 3, 4]])
    cost, gradient = dpcp.DPCP(X, 2).cost_and_gradient(np.eye(3)[:, 1:])
    assert cost == 5
    np.testing.assert_allclose(gradient, np.outer([0, 3, 4], [0.6, 0.8]))


@pytest.mark.parametrize("codim", [1, 5])
@pytest.mark.parametrize("step", [None, dpcp.IRLS(), mk.RSGM(), mk.SpaceDilation()])
def test_steps_recover_the_planted_subspace(codim, step):
    planted = dpcp.random_instance(codim=codim, rng=codim)
    result = mk.solve(dpcp.DPCP(planted.X, codim), step, rng=0)
    assert result.converged
    assert planted.error(result.point) < 1e-9


@pytest.mark.parametrize("codim", [1, 5])
def test_geometric_steps_give_a_straight_line(codim):
    planted = dpcp.random_instance(codim=codim, rng=0)
    step = mk.RSGM(mk.Geometric(0.01, 0.9), normalize=False)
    result = mk.solve(dpcp.DPCP(planted.X, codim), step, record={"error": planted.error})
    logs = np.log(result.history["error"][30:200])
    assert np.polyfit(np.arange(len(logs)), logs, 1)[0] == pytest.approx(np.log(0.9), rel=0.05)
    assert planted.error(result.point) < 1e-9


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("codim", "noise"), [(1, 0), (3, 0), (1, 0.01), (2, 0.01), (3, 0.01), (7, 1e-7)]
)
def test_the_default_steps_verdict_is_confirmed_independently(seed, codim, noise):
    planted = dpcp.random_instance(8, codim, 60, 0.5, noise=noise, rng=seed)
    problem = dpcp.DPCP(planted.X, codim)
    result = mk.solve(problem, problem.default_step(), problem.initial_point())
    assert result.converged
    assert mk.diagnostics.check_stationarity(problem, result.point)
    assert result.cost <= problem.cost(planted.normals) * (1 + 1e-12)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("width", [2, 5, 20])
def test_the_simplex_step_ends_where_a_linear_program_does(seed, width):
    X = dpcp.random_instance(width, 1, 100, 0.5, noise=0.05, rng=seed).X
    result = mk.solve(dpcp.DPCP(X), dpcp.Simplex())
    assert result.converged
    assert (np.diff(result.history["cost"]) <= 1e-12).all()
    # By duality, the least ‖Xb‖₁ with ⟨b, point⟩ = 1 is the largest t with Xᵀs = t·point, |s| ≤ 1.
    bounds = [(-1, 1)] * len(X) + [(None, None)]
    objective, equations = -np.eye(len(X) + 1)[-1], np.c_[X.T, -result.point]
    dual = linprog(objective, A_eq=equations, b_eq=np.zeros(width), bounds=bounds)
    assert result.cost == pytest.approx(-dual.fun, rel=1e-8)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("unit", [1, 1e-20, 1e150])
def test_the_kinks_of_two_noisy_normals_take_few_evaluations(seed, unit):
    problem = dpcp.DPCP(unit * dpcp.random_instance(30, 2, noise=0.01, rng=seed).X, 2)
    result = mk.solve(problem)
    assert result.converged
    assert result.n_evals < 80


def test_a_smooth_minimum_is_certified_and_its_neighbour_is_not():
    problem = dpcp.DPCP(dpcp.random_instance(12, 6, 200, 0.5, noise=0.02, rng=0).X, 6)
    point = mk.solve(problem).point
    move = 1e-4 * problem.manifold.random_tangent_vector(point, np.random.default_rng(0))
    assert problem.certify(point).converged
    assert problem.certify(problem.manifold.retraction(point, move)) is None


def test_an_exact_fit_that_the_outliers_outweigh_is_not_certified():
    rng = np.random.default_rng(0)
    inliers = np.c_[rng.normal(size=(20, 2)), np.zeros(20)]
    normal = np.eye(3)[:, 2:]
    for n_outliers, expected in [(5, True), (100, False)]:
        X = np.r_[inliers, np.tile([1.0, 0, 1], (n_outliers, 1))]
        assert (dpcp.DPCP(X).certify(normal) is not None) is expected


@pytest.mark.parametrize("step", [None, dpcp.IRLS()])
@pytest.mark.parametrize("unit", [1e-150, 1e-25, 1e150])
def test_units_do_not_matter(step, unit):
    planted = dpcp.random_instance(10, 2, 100, 0.5, rng=0)
    result = mk.solve(dpcp.DPCP(planted.X * unit, 2), step)
    assert planted.error(result.point) < 1e-9
    assert result.cost / unit == pytest.approx(dpcp.DPCP(planted.X, 2).cost(planted.normals))


@pytest.mark.parametrize("step", [None, dpcp.IRLS()])
def test_a_small_subspace_is_found_by_its_basis(step):
    planted = dpcp.random_instance(300, 297, 60, 0.5, rng=0)
    problem = dpcp.DPCP(planted.X, dim=3)
    result = mk.solve(problem, step)
    assert result.converged
    assert problem.distance(result.point, planted.basis) < 1e-9


@pytest.mark.parametrize("X", [np.zeros((5, 3)), np.ones((5, 3)), np.eye(3)[:2], np.ones((4, 1))])
@pytest.mark.parametrize("step", [None, dpcp.IRLS()])
def test_degenerate_samples_reach_the_least_cost(X, step):
    result = mk.solve(dpcp.DPCP(X), step)
    assert result.converged
    assert result.cost == pytest.approx(4 if X.shape[1] == 1 else 0, abs=1e-9)


@pytest.mark.parametrize("step", [dpcp.IRLS(), dpcp.Simplex()])
def test_the_steps_refuse_other_problems(step):
    with pytest.raises(TypeError, match="step for DPCP"):
        mk.solve(mk.Problem(mk.Sphere(3), mk.atoms.l1), step)


def test_the_simplex_step_refuses_several_normals():
    with pytest.raises(TypeError, match="one normal"):
        mk.solve(dpcp.DPCP(np.eye(4), 2), dpcp.Simplex())


def test_the_generator_follows_its_model():
    planted = dpcp.random_instance(7, 2, 30, 0.7, rng=3)
    assert (planted.X.shape, planted.inliers.sum()) == ((100, 7), 30)
    np.testing.assert_allclose(np.linalg.norm(planted.X, axis=1), 1)
    np.testing.assert_allclose(planted.X[planted.inliers] @ planted.normals, 0, atol=1e-14)
    np.testing.assert_array_equal(planted.X, dpcp.random_instance(7, 2, 30, 0.7, rng=3).X)
