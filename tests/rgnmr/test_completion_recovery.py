"""Planted matrices come back, under everything that the poster claims."""

import numpy as np
import pytest

import manifoldkit as mk
from manifoldkit.problems import rgnmr


def planted(seed=0, shape=(500, 160), rank=4, **settings):
    return rgnmr.random_instance(shape, rank, rng=seed, **settings)


HARD = {
    "poster": {},
    "35% outliers": {"outliers": 0.35},
    "no outliers": {"outliers": 0},
    "oversampling 5": {"oversampling": 5},
    "ill-conditioned": {"condition": 1e4},
    "power law": {"power_law": 0.6},
    "wide": {"shape": (160, 500)},
    "thin": {"shape": (3000, 30), "rank": 2},
    "fully observed": {"oversampling": 1e3},
    "rank 12": {"rank": 12},
}


@pytest.mark.parametrize("name", HARD)
@pytest.mark.parametrize("extra", [0, 5, None])
def test_default_finds_matrix_rank_and_outliers(name, extra):
    instance = planted(**HARD[name])
    rank = instance.U.shape[1]
    fit = rgnmr.complete(instance.observed, None if extra is None else rank + extra)
    assert fit.result.converged
    assert instance.error(fit.U, fit.V) < 1e-9
    assert (fit.rank, fit.noise) == (rank, 0)
    np.testing.assert_array_equal(fit.outliers[instance.observed.coords], instance.corrupted)


@pytest.mark.parametrize(("condition", "rank"), [(2, 4), (1e4, 4), (2, 7)])
@pytest.mark.parametrize("knows_k", [True, False])
def test_problem_and_step(condition, rank, knows_k):
    instance = planted(condition=condition)
    k = instance.n_outliers if knows_k else None
    problem = rgnmr.RobustCompletion(instance.observed, rank, k)
    result = mk.solve(problem, problem.default_step(), problem.initial_point(0))
    assert result.converged
    assert instance.error(*result.point) < 1e-9
    assert result.cost == pytest.approx(problem.cost(result.point), rel=1e-6, abs=1e-10)


@pytest.mark.parametrize("factor", [1, 1.2, 3])
def test_a_given_count_spares_rows_with_few_entries(factor):
    instance = planted(oversampling=6, power_law=0.4)
    k = int(factor * instance.n_outliers)
    fit = rgnmr.complete(instance.observed, 4, n_outliers=k)
    assert fit.n_outliers == k
    assert instance.error(fit.U, fit.V) < 1e-9


@pytest.mark.parametrize("rank", [4, 9, None])
def test_noise_costs_little_more_than_knowing_the_outliers(rank):
    instance = planted(noise=0.01)
    clean = instance.to_dense()
    clean[tuple(index[instance.corrupted] for index in instance.observed.coords)] = np.nan
    oracle = mk.solve(rgnmr.RobustCompletion(clean, 4, n_outliers=0), rng=0).point
    fit = rgnmr.complete(instance.observed, rank)
    assert fit.result.converged
    assert fit.rank == 4
    assert instance.error(fit.U, fit.V) < 1.3 * instance.error(*oracle)
    assert fit.noise == pytest.approx(0.01 * np.std(instance.U @ instance.V.T), rel=0.2)
    assert fit.n_outliers == pytest.approx(instance.n_outliers, rel=0.03)


@pytest.mark.parametrize("corrupt", [lambda x: 0 * x, lambda x: x + 1e12, lambda x: -x])
def test_other_kinds_of_outlier(corrupt):
    rng = np.random.default_rng(0)
    truth = rng.random((200, 3)) @ rng.random((3, 80))
    X = np.where(rng.random(truth.shape) < 0.15, corrupt(truth), truth)
    X[rng.random(X.shape) < 0.5] = np.nan
    np.testing.assert_allclose(rgnmr.complete(X, 3).to_dense(), truth, atol=1e-8)


def test_columns_in_different_units():
    instance, units = planted(), np.geomspace(1e-6, 1e6, 160)
    fit = rgnmr.complete(instance.to_dense() * units)
    assert instance.error(fit.U, fit.V / units[:, None]) < 1e-9


@pytest.mark.parametrize("noise", [0, 0.003])
def test_a_band_of_entries_is_joined_up(noise):
    rng = np.random.default_rng(3)
    truth = rng.standard_normal((160, 2)) @ rng.standard_normal((2, 160))
    rows, cols = np.indices(truth.shape)
    X = np.where(abs(rows - cols) < 16, truth + noise * rng.standard_normal(truth.shape), np.nan)
    error = np.linalg.norm(rgnmr.complete(X, 2).to_dense() - truth) / np.linalg.norm(truth)
    assert error < 1e-9 + 2 * noise


def test_a_real_table_beats_its_neighbours():
    datasets = pytest.importorskip("statsmodels.api").datasets
    KNNImputer = pytest.importorskip("sklearn.impute").KNNImputer
    table = datasets.fertility.load_pandas().data.iloc[:, 4:].to_numpy(float)
    table = table[np.isfinite(table).sum(axis=1) > 40][:, :-2]
    rng = np.random.default_rng(0)
    held = (rng.random(table.shape) < 0.2) & np.isfinite(table)
    errors = (rng.random(table.shape) < 0.05) * rng.uniform(-9, 9, table.shape)
    X = np.where(held, np.nan, table + errors)
    fit = rgnmr.complete(X)
    ours, theirs = (
        (a - table)[held].std() for a in (fit.to_dense(), KNNImputer().fit_transform(X))
    )
    assert fit.result.converged
    assert ours < theirs / 3


@pytest.mark.parametrize("outliers", [0, 0.05, 0.3])
def test_bisection_is_a_tight_upper_bound(outliers):
    instance = planted(outliers=outliers)
    search = rgnmr.bisect_n_outliers(instance.observed, 4)
    assert instance.n_outliers <= search.n_outliers <= 1.01 * instance.n_outliers
    for trial in search.trace:
        assert trial.too_many == (trial.k > instance.n_outliers)
        if abs(trial.k - instance.n_outliers) > 100:  # the poster's observation
            assert (trial.churn > 0) == trial.too_many


@pytest.mark.parametrize("noise", [1e-4, 1e-2])
def test_bisection_under_noise(noise):
    instance = planted(noise=noise)
    found = rgnmr.estimate_n_outliers(instance.observed, 6, rng=0)
    assert type(found) is int
    assert found == pytest.approx(instance.n_outliers, rel=0.002 + 2 * noise)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_new_rows(noise):
    instance = planted(noise=noise, outliers=0.2)
    X, truth = instance.to_dense(), instance.U @ instance.V.T
    fit = rgnmr.complete(X[:400], 4)
    completed = fit.complete_rows(X[400:])
    assert np.linalg.norm(completed - truth[400:]) < (1e-8 + noise) * np.linalg.norm(truth[400:])
    np.testing.assert_allclose(fit.complete_rows(X[[450]]), completed[[50]], atol=1e-12)
    larger = fit.complete_rows(1000 * X[400:]) / 1000
    assert np.linalg.norm(larger - truth[400:]) < (1e-8 + 2 * noise) * np.linalg.norm(truth[400:])


def test_new_rows_with_too_few_entries():
    truth = np.outer(np.linspace(1, 3, 30), np.linspace(1, 2, 12)) + np.arange(12) % 3
    truth += np.outer(np.cos(np.arange(30)), np.sin(np.arange(12)))
    fit, new = rgnmr.complete(truth), np.full((3, 12), np.nan)
    new[1, 0], new[2, :2] = truth[0, 0], truth[0, :2]
    completed = fit.complete_rows(new)
    assert np.isnan(completed[:2]).all()
    np.testing.assert_allclose(completed[2], truth[0])
    np.testing.assert_allclose(fit.complete_rows(new, guess=True)[0], truth.mean(axis=0))
    with pytest.raises(ValueError, match="5 columns, but the fit has 12"):
        fit.complete_rows(new[:, :5])
