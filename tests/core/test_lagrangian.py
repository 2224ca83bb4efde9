"""The default step on costs with atoms, against closed forms and linear programming."""

import autograd.numpy as anp
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from pymanopt.manifolds import PoincareBall
from scipy.optimize import linprog

import manifoldkit as mk
from manifoldkit import atoms

seeds = st.integers(0, 2**32 - 1)
few = settings(max_examples=5)


def regression(seed, n=60, p=6):
    rng = np.random.default_rng(seed)
    A = rng.normal(size=(n, p))
    return A, A @ rng.normal(size=p) + 0.1 * rng.standard_t(2, n)


def median_fit(A, y):
    """From the dual programme, by HiGHS."""
    return -linprog(-y, A_eq=A.T, b_eq=np.zeros(A.shape[1]), bounds=(-1, 1)).eqlin.marginals


@few
@given(seed=seeds)
def test_median_regression_passes_through_as_many_points_as_it_has_unknowns(seed):
    A, y = regression(seed)
    result = mk.solve(mk.Problem(mk.Euclidean(6), lambda x: atoms.l1(A @ x - y)), rng=seed)
    assert result.point == pytest.approx(median_fit(A, y), abs=1e-7)
    assert np.array_equal(result.kinks[0], abs(A @ median_fit(A, y) - y) < 1e-9)


@pytest.mark.parametrize("outer", [anp.sqrt, anp.log, anp.square, lambda s: 1e9 + s])
def test_an_increasing_function_keeps_the_minimizer(outer):
    A, y = regression(1)
    result = mk.solve(mk.Problem(mk.Euclidean(6), lambda x: outer(atoms.l1(A @ x - y))), rng=0)
    assert result.point == pytest.approx(median_fit(A, y), abs=1e-6)


@pytest.mark.parametrize("loss", [lambda r: r / (r + 0.1), lambda r: anp.log(r + 0.01), anp.sqrt])
def test_a_concave_loss_of_each_norm_finds_the_exact_fit(loss):
    rng = np.random.default_rng(0)
    points = np.vstack([np.tile([1.0, 2.0], (30, 1)), 3 * rng.normal(size=(10, 2))])
    problem = mk.Problem(mk.Euclidean(2), lambda x: loss(atoms.norm(x - points, axis=1)).sum())
    assert mk.solve(problem, x0=points.mean(axis=0)).point == pytest.approx([1, 2], abs=1e-8)


@few
@given(seed=seeds, shift=st.sampled_from([0, 1e5]))
def test_each_variable_may_have_its_own_units(seed, shift):
    A, y = regression(seed)
    units = 10.0 ** np.random.default_rng(seed).uniform(-6, 6, 6)
    problem = mk.Problem(mk.Euclidean(6), lambda x: atoms.l1(A @ (x / units - shift) - y))
    found = mk.solve(problem, rng=seed).point / units - shift
    assert found == pytest.approx(median_fit(A, y), abs=1e-5)


@pytest.mark.parametrize("absolute", [atoms.l1, lambda r: anp.abs(r).sum()], ids=["atom", "abs"])
def test_a_median_trend_over_unix_time(absolute):
    rng = np.random.default_rng(3)
    years = rng.random(100)
    t, y = 1.7e9 + 3e7 * years, 3 + 5 * years + 0.1 * rng.normal(size=100)
    result = mk.solve(mk.Problem(mk.Euclidean(2), lambda w: absolute(w[0] + w[1] * t - y)), rng=0)
    assert 3e7 * result.point[1] == pytest.approx(median_fit(np.c_[t**0, years], y)[1], abs=1e-4)


def prox(atom, target):
    problem = mk.Problem(
        mk.Euclidean(*target.shape), lambda x: atom(x) + atoms.norm(x - target) ** 2 / 2
    )
    return mk.solve(problem, rng=0).point


@few
@given(seed=seeds)
def test_proximal_maps(seed):
    M = 2 * np.random.default_rng(seed).normal(size=(4, 3))
    left, values, right = np.linalg.svd(M, full_matrices=False)
    rows = np.linalg.norm(M, axis=1, keepdims=True)
    assert prox(atoms.l1, M) == pytest.approx(M - M.clip(-1, 1), abs=1e-8)
    assert prox(atoms.hinge, M) == pytest.approx(M - M.clip(0, 1), abs=1e-8)
    assert prox(atoms.l21, M) == pytest.approx(M * np.maximum(1 - 1 / rows, 0), abs=1e-8)
    assert prox(atoms.nuclear, M) == pytest.approx(left * (values - 1).clip(0) @ right, abs=1e-8)


def test_an_atom_of_atoms_gives_the_smallest_enclosing_circle():
    corners = np.array([[0, 0], [4, 0], [1, 3], [2, 1], [1, 1]])
    problem = mk.Problem(mk.Euclidean(2), lambda c: atoms.max(atoms.norm(c - corners, axis=1)))
    result = mk.solve(problem, rng=0)
    assert result.point == pytest.approx([2, 1], abs=1e-8)
    assert result.kinks[1].tolist() == [True, True, True, False, False]


def test_a_negative_weight_trims_the_largest_residuals():
    A, y = regression(2)[0], np.r_[np.full(5, 50.0), np.zeros(55)]

    def cost(x):
        residuals = A @ (x - 1) - y
        return atoms.l1(residuals) - atoms.sum_largest(abs(residuals), 5)

    result = mk.solve(mk.Problem(mk.Euclidean(6), cost), rng=0)
    assert result.point == pytest.approx(np.ones(6), abs=1e-8)


def test_a_users_atom_finds_a_quantile():
    pinball = atoms.Atom(
        lambda z: np.maximum(-0.1 * z, 0.9 * z).sum(), lambda v: v.clip(-0.1, 0.9), axis=()
    )
    y = np.random.default_rng(0).normal(size=105)
    result = mk.solve(mk.Problem(mk.Euclidean(1), lambda q: pinball(y - q)), rng=0)
    assert result.point == pytest.approx(np.sort(y)[94])


@pytest.mark.parametrize(("atom", "penalty"), [(atoms.l1, mk.L1), (atoms.l21, mk.L21)])
@pytest.mark.parametrize("weight", [0.05, 2.0])
def test_a_penalty_in_a_plain_cost_agrees_with_the_composite_problem(atom, penalty, weight):
    A = np.random.default_rng(0).normal(size=(8, 20)) * np.geomspace(2, 0.2, 20)

    def smooth(X):
        return -anp.sum((A @ X) ** 2)

    stiefel = mk.Stiefel(20, 2)
    plain = mk.solve(mk.Problem(stiefel, lambda X: smooth(X) + weight * atom(X)), rng=0)
    again = mk.solve(mk.CompositeProblem(stiefel, smooth, penalty(weight)), x0=plain.point)
    assert again.cost == pytest.approx(plain.cost, rel=1e-9)
    zeros = again.point == 0
    assert np.array_equal(plain.kinks[0], zeros if penalty is mk.L1 else zeros.all(axis=1))


def test_a_penalty_whose_weight_depends_on_the_point():
    problem = mk.Problem(mk.Sphere(3), lambda x: (2 - x[0]) * atoms.l1(x))
    assert mk.solve(problem, x0=[0.8, 0.48, 0.36]).point == pytest.approx([1, 0, 0], abs=1e-9)


@pytest.mark.parametrize("n", [600, 12_000], ids=["sparse Newton", "L-BFGS"])
def test_total_variation_shrinks_each_plateau_by_its_closed_form(n):
    signal = np.tile([0.0, 0, 0, 1, 1, 1], n // 6)

    def cost(x):
        return anp.sum((x - signal) ** 2) / 2 + 0.3 * atoms.l1(x[1:] - x[:-1])

    point = mk.solve(mk.Problem(mk.Euclidean(n), cost), rng=0).point
    assert point[3:-3] == pytest.approx(0.2 + 0.6 * signal[3:-3], abs=1e-6)


def test_lbfgs_uses_the_preconditioner():
    n = 400
    H = scipy.sparse.diags_array([-1, 2.0, -1], offsets=[-1, 0, 1], shape=(n, n)).tocsc()
    solve = scipy.sparse.linalg.factorized(H)

    def cost(x):
        return x @ atoms.matmul(H, x) / 2 - x.sum()

    problem = mk.Problem(mk.Euclidean(n), cost, preconditioner=lambda x, v: 7 * solve(v))
    result = mk.solve(problem, mk.LBFGS(), rng=0, max_iter=10)
    assert result.point == pytest.approx(solve(np.ones(n)), rel=1e-8)


def test_iterate_shows_every_inner_step_with_its_true_cost():
    A, y = regression(0)
    problem = mk.Problem(mk.Euclidean(6), lambda x: atoms.l1(A @ x - y))
    costs = mk.solve(problem, rng=0).history["cost"][:30]
    for cost, current in zip(costs, mk.iterate(problem, rng=0)):
        assert cost == current.cost == problem.cost(current.point)
    assert len(costs) == 30


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_a_cost_of_the_entries_of_a_covariance_in_other_units(unit):
    rng, spd = np.random.default_rng(0), mk.SPD(3)
    truth, A = spd.random_point(rng), rng.normal(size=(40, 9))
    problem = mk.Problem(spd, lambda X: atoms.l1(A @ (X / unit - truth).ravel()))
    assert mk.solve(problem, rng=1).point / unit == pytest.approx(truth, abs=1e-8)


def test_a_median_that_is_a_data_point_where_only_log_is_known():
    rng, ball = np.random.default_rng(0), mk.manifolds.as_manifold(PoincareBall(2))
    points = np.vstack([np.tile([0.3, 0.1], (4, 1)), rng.uniform(-0.6, -0.1, size=(3, 2))])
    result = mk.solve(mk.Problem(ball, lambda x: ball.dist(x, points).sum()), rng=0, max_iter=60)
    assert result.point == pytest.approx([0.3, 0.1], abs=1e-9)
