"""The pieces of RGNMR, against dense linear algebra."""

import numpy as np
import pytest

import manifoldkit as mk
from manifoldkit.problems import rgnmr
from manifoldkit.problems.rgnmr.linearized import solve_linearized
from manifoldkit.problems.rgnmr.low_rank import LowRank
from manifoldkit.problems.rgnmr.pattern import Pattern
from manifoldkit.problems.rgnmr.weights import trim


def random_pattern(shape, density, rng):
    mask = rng.random(shape) < density
    return Pattern(*np.nonzero(mask), shape), mask


def jacobian(mask, U, V):
    """Of (A, B) -> A·Vᵀ + U·Bᵀ on the mask."""
    n1, n2 = mask.shape
    parts = np.einsum("ia,jr->ijar", np.eye(n1), V), np.einsum("jb,ir->ijbr", np.eye(n2), U)
    return np.hstack([part[mask].reshape(mask.sum(), -1) for part in parts])


@pytest.mark.parametrize("density", [0.002, 0.05, 0.5, 1])
@pytest.mark.parametrize("rank", [1, 3, 20])
def test_passes_over_the_entries_match_dense_products(density, rank):
    rng = np.random.default_rng(0)
    pattern, mask = random_pattern((900, 800), density, rng)
    U, V = rng.standard_normal((900, rank)), rng.standard_normal((800, rank))
    dense = mask * rng.standard_normal(mask.shape)
    np.testing.assert_allclose(pattern.sample(U, V), (U @ V.T)[mask], atol=1e-12)
    np.testing.assert_allclose(pattern.rows.multiply(dense[mask], V), dense @ V, atol=1e-11)
    np.testing.assert_allclose(pattern.cols.multiply(dense[mask], U), dense.T @ U, atol=1e-11)
    np.testing.assert_allclose(pattern.rows.sum(dense[mask]), dense.sum(axis=1), atol=1e-11)


@pytest.mark.parametrize("shape", [(30, 12), (12, 30)])
def test_inner_solve_is_weighted_least_squares(shape):
    rng = np.random.default_rng(1)
    pattern, mask = random_pattern(shape, 0.7, rng)
    at = LowRank.of(*(rng.standard_normal((n, 2)) for n in shape))
    weights = rng.uniform(0.1, 1, pattern.size).astype(np.float32)
    residual = rng.standard_normal(pattern.size).astype(np.float32)
    A, B, gain = solve_linearized(pattern, (at.left, at.right), weights, residual, accuracy=1e-5)
    J, root = jacobian(mask, at.left, at.right), np.sqrt(weights)
    expected = J @ np.linalg.lstsq(root[:, None] * J, root * residual, rcond=1e-10)[0]
    np.testing.assert_allclose((A @ at.right.T + at.left @ B.T)[mask], expected, atol=1e-3)
    assert gain == pytest.approx(weights @ expected**2, rel=1e-3)


def test_a_step_is_the_posters_minimum_norm_solution():
    instance = rgnmr.random_instance((40, 25), 2, oversampling=6, rng=0)
    problem = rgnmr.RobustCompletion(instance.observed, 2, instance.n_outliers)
    stream = mk.iterate(problem, rgnmr.RGNMR(), rng=0)
    before, after = next(stream).state, next(stream).state
    mask, trusted = ~np.isnan(instance.to_dense()), ~before.suspects
    J = jacobian(mask, before.U, before.V)
    target = problem.data.values + (before.U @ before.V.T)[mask]
    expected = np.linalg.lstsq(J[trusted], target[trusted], rcond=1e-10)[0]
    start, found = (np.append(state.U, state.V) for state in (before, after))
    assert np.linalg.norm(found - expected) < 0.01 * np.linalg.norm(start - expected)
    largest = np.argsort(-np.abs(J @ found - target))[: instance.n_outliers]
    assert set(largest) == set(np.flatnonzero(after.suspects))


def test_trimming_leaves_every_line_its_rank():
    pattern = Pattern(*np.nonzero(np.ones((6, 8))), (6, 8))
    residual = np.random.default_rng(0).random((6, 8))
    residual[2] += 10
    flagged = trim(pattern, residual.ravel(), 10, rank=3).reshape(6, 8)
    assert flagged.sum() == 10
    assert set(np.flatnonzero(~flagged[2])) == set(np.argsort(residual[2])[:3])


@pytest.mark.parametrize("n_outliers", [None, 9])
def test_cost_and_subgradient(n_outliers):
    rng = np.random.default_rng(2)
    X = rgnmr.random_instance((30, 20), 2, oversampling=4, rng=rng).to_dense()
    X *= np.geomspace(1, 1e4, 20)
    problem = rgnmr.RobustCompletion(X, 2, n_outliers)
    point, direction = (problem.manifold.random_point(rng) for _ in range(2))
    sizes = np.sort(np.abs(X - point[0] @ point[1].T)[~np.isnan(X)])
    cost, gradient = problem.cost_and_gradient(point)
    if n_outliers:
        assert cost == pytest.approx(np.linalg.norm(sizes[:-9]))
    ahead, behind = ([x + t * d for x, d in zip(point, direction)] for t in (1e-6, -1e-6))
    slope = sum(np.vdot(g, d) for g, d in zip(gradient, direction))
    assert (problem.cost(ahead) - problem.cost(behind)) / 2e-6 == pytest.approx(slope, rel=1e-4)


def test_without_a_count_the_cost_is_the_noise_level_and_rsgm_cannot_lower_it():
    instance = rgnmr.random_instance((80, 50), 2, outliers=0, noise=0.1, rng=0)
    problem = rgnmr.RobustCompletion(instance.observed, 2)
    result = mk.solve(problem, rng=0)
    assert result.converged
    assert result.cost == pytest.approx(0.1 * np.std(instance.U @ instance.V.T), rel=0.15)
    further = mk.solve(problem, mk.RSGM(), result.point, max_iter=300, warn=False)
    assert further.cost > result.cost * (1 - 1e-7)


@pytest.mark.parametrize("settings", [{}, {"oversampling": 1.5}, {"power_law": 0.8}])
def test_generator_follows_the_model(settings):
    instance = rgnmr.random_instance((150, 60), 3, condition=8, outliers=0.2, rng=0, **settings)
    truth, (rows, cols) = instance.U @ instance.V.T, instance.observed.coords
    np.testing.assert_allclose(np.linalg.svd(truth)[1][:4], [1, 0.5625, 0.125, 0], atol=1e-12)
    wrong = np.abs(instance.observed.data - truth[rows, cols]) > 1e-14
    np.testing.assert_array_equal(wrong, instance.corrupted)
    assert wrong.mean() == pytest.approx(0.2, abs=0.02)
    assert np.bincount(rows[~wrong], minlength=150).min() >= 3
    assert instance.error(2 * instance.U, instance.V) == pytest.approx(1)


def test_theorem_quantities_in_closed_form():
    U = np.array([[3.0, 0], [3, 0], [3, 0], [3, 0], [0, 1], [0, 0]])
    V = np.array([[1.0, 1], [1, -1], [1, 1], [1, -1]])
    X = U @ V.T
    X[0, 0] = np.nan
    outliers = np.zeros(X.shape, bool)
    outliers[0, 1] = True
    found = rgnmr.theorem_quantities(X, U, V, outliers)
    assert found.rank == 2
    assert found.incoherence == pytest.approx(3)
    assert found.condition_number == pytest.approx(6)
    assert found.oversampling == pytest.approx(23 / 16)
    assert found.corrupted_share == pytest.approx(1 / 3)
    assert found == rgnmr.theorem_quantities(X, U, V, outliers[~np.isnan(X)])
