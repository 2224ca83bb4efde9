"""Tables and ratings: offsets, units, noise of each column's own, bounds and guesses."""

import pickle
import tracemalloc
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import datasets

from manifoldkit.estimators import RobustImputer
from manifoldkit.problems import rgnmr


def factors_and_noise(shape, rank, noise, seed=0, hidden=0.2):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(shape[0], rank)) @ rng.normal(size=(rank, shape[1])) / rank**0.5
    X = truth + noise * rng.normal(size=shape)
    return np.where(rng.random(shape) < hidden, np.nan, X), truth


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@given(st.integers(0, 10**6), st.sampled_from([0, 0.01, 0.5]))
def test_shifting_or_scaling_columns_shifts_or_scales_the_answer(seed, noise):
    X, _ = factors_and_noise((90, 16), 2, noise, seed)
    rng = np.random.default_rng(seed + 1)
    X += (rng.random(X.shape) < 0.02) * rng.uniform(-8, 8, X.shape)
    scales = rng.choice([-1, 1], 16) * 10 ** rng.uniform(-6, 6, 16)
    shifts = rng.normal(0, 1000, 16) * scales
    fit, moved = (rgnmr.complete(table, warn=False) for table in (X, X * scales + shifts))
    assert (moved.rank, moved.result.status) == (fit.rank, fit.result.status)
    restored = (moved.to_dense() - shifts) / scales
    np.testing.assert_allclose(restored, fit.to_dense(), atol=1e-6 + noise / 100)


@pytest.mark.parametrize("noise", [0.05, 0.5])
@pytest.mark.parametrize("shape", [(300, 40), (150, 150), (40, 300)])
def test_planted_rank_and_each_columns_noise(shape, noise):
    levels = noise * np.geomspace(0.5, 1.5, shape[1])
    X, truth = factors_and_noise(shape, 3, levels)
    fit = rgnmr.complete(X + 2000)
    assert fit.rank == 3
    assert np.median(np.abs(fit.column_noise / levels - 1)) < 0.15
    assert rms(fit.U @ fit.V.T - 2000 - truth) < 0.5 * noise


@pytest.mark.parametrize("noise", [0.05, 0.5])
@pytest.mark.parametrize("width", [10, 20])
def test_a_long_table_keeps_its_planted_rank(width, noise):
    assert rgnmr.complete(factors_and_noise((10_000, width), 3, noise)[0], warn=False).rank == 3


def test_yes_no_columns_that_sum_to_one_fill_each_other():
    rng = np.random.default_rng(0)
    table = np.c_[np.eye(3)[rng.integers(3, size=400)], rng.normal(size=(400, 3))]
    X, rows, cols = table.copy(), np.arange(120), np.arange(120) % 3
    X[rows, cols] = np.nan
    assert rms((RobustImputer().fit_transform(X) - table)[rows, cols]) < 0.05


@pytest.mark.parametrize("seed", range(3))
def test_exact_columns_do_not_magnify_a_gross_error(seed):
    rng = np.random.default_rng(seed)
    prices = rng.normal(size=603).cumsum()
    lags = np.c_[prices[3:], prices[2:-1], prices[1:-2]]
    table = np.c_[lags, -np.diff(lags), rng.normal(size=(600, 2))]
    held, spread = rng.random(table.shape) < 0.2, table.std(axis=0)
    errors = (rng.random(table.shape) < 0.05) * rng.uniform(-8, 8, table.shape) * spread
    imputer = RobustImputer()
    with warnings.catch_warnings(action="ignore"):  # some short rows cannot be checked
        filled = imputer.fit_transform(np.where(held, np.nan, table + errors))
    assert rms(((filled - table) / spread)[held]) < 1


def test_new_rows_use_a_column_that_repeats_another():
    table = factors_and_noise((300, 8), 2, 1.0, hidden=0)[0]
    table[:, 1] = 3 * table[:, 0]
    X = table.copy()
    X[::5, 1] = np.nan
    assert rms(rgnmr.complete(X[:200]).complete_rows(X[200:])[:, 1] - table[200:, 1]) < 0.05


@pytest.mark.parametrize("noise", [0, 0.01, 0.2])
@pytest.mark.parametrize("rank", [None, 6])
def test_a_missing_block_gets_the_lowest_rank(rank, noise):
    X, truth = factors_and_noise((160, 160), 4, noise, hidden=0)
    X[80:, 80:] = np.nan
    fit = rgnmr.complete(X, rank)
    assert fit.rank == 4
    assert rms((fit.to_dense() - truth)[80:, 80:]) < 1e-8 + 0.5 * noise


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("gaps", ["diagonal blocks", "triangle"])
def test_other_shapes_of_gaps_get_the_lowest_rank(gaps, seed):
    X, truth = factors_and_noise((90, 90), 4, 0, seed, hidden=0)
    i, j = np.indices(X.shape)
    X[i // 30 == j // 30 if gaps == "diagonal blocks" else i + j > 110] = np.nan
    fit = rgnmr.complete(X)
    assert fit.rank == 4
    np.testing.assert_allclose(fit.to_dense(), truth, atol=1e-7)


def test_a_few_noisy_columns_among_exact_ones():
    X, truth = factors_and_noise((200, 30), 3, 1.0 * (np.arange(30) < 3))
    errors = rgnmr.complete(X).to_dense() - truth
    assert rms(errors[:, 3:]) < 1e-4
    assert rms(errors[:, :3]) < 0.3


@pytest.mark.parametrize("dry", [0.3, 0.7])
def test_rows_that_are_noisier_than_the_rest_are_kept(dry):
    rng = np.random.default_rng(2)
    days = rng.gamma(1, 8, (400, 1)) * (rng.random((400, 1)) > dry)
    rain = np.round(days * rng.lognormal(0, 0.2, (400, 12)), 1)
    gaps = rng.random(rain.shape) < 0.2
    fit = rgnmr.complete(np.where(gaps, np.nan, rain))
    assert rms((fit.to_dense() - rain)[gaps]) < 0.35 * rain.std()
    assert fit.n_outliers < 0.05 * rain.size


@pytest.mark.parametrize("gross", [0, 0.05])
@pytest.mark.parametrize(
    ("name", "limit"), [("wine", 0.8), ("breast_cancer", 0.55), ("iris", 0.65)]
)
def test_raw_real_tables_beat_the_column_means_whatever_the_loose_bound(name, limit, gross):
    table, rng = getattr(datasets, f"load_{name}")().data, np.random.default_rng(0)
    held, spread = rng.random(table.shape) < 0.2, table.std(axis=0)
    errors = (rng.random(table.shape) < gross) * rng.uniform(-8, 8, table.shape) * spread
    X = np.where(held, np.nan, table + errors)
    imputer = RobustImputer()
    filled = imputer.fit_transform(X)
    assert rms(((filled - table) / spread)[held]) < limit
    np.testing.assert_allclose(RobustImputer(table.shape[1]).fit_transform(X), filled)


@pytest.mark.parametrize(
    ("value", "share"), [(1e300, 0.05), (1e15, 0.05), (-9999, 0.1), (99, 0.2), (30, 0.25)]
)
def test_a_fill_value_in_a_noisy_table_is_a_gross_error(value, share):
    X, truth = factors_and_noise((300, 20), 3, 0.4)
    X[(np.random.default_rng(1).random(X.shape) < share) & ~np.isnan(X)] = value
    assert rms(rgnmr.complete(X, warn=False).to_dense() - truth) < 0.3


@pytest.mark.parametrize("value", [1e15, 1e300])
def test_huge_errors_in_loosely_related_columns_are_rejected(value):
    X, truth = factors_and_noise((100, 30), 2, 1.5)
    X[(np.random.default_rng(1).random(X.shape) < 0.05) & ~np.isnan(X)] = value
    assert rms(rgnmr.complete(X, warn=False).to_dense() - truth) < 0.8


def test_exponential_growth_is_no_gross_error():
    rng, years = np.random.default_rng(0), np.arange(200.0)
    growth = np.exp(np.outer(years / 20, [1, 1.1, 0.9, 1.05]) + rng.normal(0, 0.05, (200, 4)))
    table = np.c_[years, growth]
    held = rng.random(table.shape) < 0.2
    fit = rgnmr.complete(np.where(held, np.nan, table), warn=False)
    assert fit.n_outliers < 20
    assert (
        rms(((fit.predict(*np.indices(table.shape), guess=True) - table) / table.std(0))[held])
        < 0.6
    )


def test_a_few_rare_columns_leave_the_others_their_own_units():
    X = factors_and_noise((100, 20), 2, 0.3)[0]
    X[5:, :4] = np.nan
    scales = np.geomspace(1, 4, 20)
    fit, scaled = (rgnmr.complete(table, warn=False) for table in (X, X * scales))
    np.testing.assert_allclose(scaled.to_dense() / scales, fit.to_dense(), atol=1e-2)


@pytest.mark.parametrize("rarity", [2, 5, 10])
def test_counts_that_are_mostly_zero_are_no_outliers(rarity):
    rng = np.random.default_rng(1)
    rate = rng.gamma(0.5, 2, (300, 2)) @ rng.gamma(0.5, 2, (2, 50)) / rarity
    X = np.where(rng.random(rate.shape) < 0.2, np.nan, rng.poisson(rate))
    fit = rgnmr.complete(X, bounds=(0, None))
    estimate = fit.to_dense()
    assert fit.n_outliers < 0.003 * X.size
    assert estimate.min() == 0
    assert rms(estimate - rate) < 0.8 * rms(np.nanmean(X, axis=0) - rate)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [(2000, 10), (400, 60)])
def test_rare_large_counts_are_filled_as_well_as_by_the_column_means(shape, seed):
    rng = np.random.default_rng(seed)
    chance = (rng.gamma(0.5, 2, (shape[0], 3)) @ rng.gamma(0.5, 2, (3, shape[1])) / 60).clip(0, 1)
    counts = rng.poisson(6, shape) * (rng.random(shape) < chance)
    X = np.where(rng.random(shape) < 0.2, np.nan, counts)
    X[0, 0] = 9999
    fit, gaps = rgnmr.complete(X, warn=False), np.isnan(X)
    assert np.argwhere(fit.outliers).tolist() == [[0, 0]]
    errors = (fit.to_dense() - 6 * chance, np.nanmean(X[1:], axis=0) - 6 * chance)
    assert rms(errors[0][gaps]) < 1.01 * rms(errors[1][gaps])


def test_one_coincidence_of_rare_counts_is_no_factor():
    rng = np.random.default_rng(0)
    X = 1.0 * (rng.random((300, 20)) < 0.04)
    X[0, :3] = 8
    assert rgnmr.complete(X, warn=False).rank == 0


@pytest.mark.parametrize("rank", [2, 3, 5])
def test_a_tight_bound_does_not_magnify_what_it_leaves_out_into_a_gap(rank):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(200, 50)).cumsum(axis=1).cumsum(axis=1) / 20
    truth += rng.normal(size=(200, 50)).cumsum(axis=1) / 10 + rng.normal(size=(200, 1))
    X = truth + 0.01 * rng.normal(size=truth.shape)
    X[:40, :30] = np.nan
    fit, free = rgnmr.complete(X, rank, warn=False), rgnmr.complete(X, warn=False)
    assert fit.rank == rank == fit.U.shape[1] - 1 < free.rank
    assert rms((fit.to_dense() - truth)[:40, :30]) < 1.2 * rms((free.to_dense() - truth)[:40, :30])
    assert rms(fit.complete_rows(X) - fit.to_dense()) < 0.05
    assert rms(fit.column_noise) == pytest.approx(rms((fit.to_dense() - X)[40:]), rel=0.25)


def test_a_noisy_fit_to_a_full_table_takes_under_170_bytes_an_entry():
    X = factors_and_noise((5000, 100), 1, 0.05, hidden=0)[0]
    rgnmr.complete(X[:100], 1)  # imports
    tracemalloc.start()
    try:
        assert rgnmr.complete(X, 1).result.converged
        assert tracemalloc.get_traced_memory()[1] < 170 * X.size
    finally:
        tracemalloc.stop()


def test_ratings_stay_in_bounds_and_every_one_has_a_guess():
    rng = np.random.default_rng(0)
    taste = 3.5 + rng.normal(0, 0.5, (300, 1)) + rng.normal(0, 0.5, 900)
    ratings = (taste + rng.normal(0, 0.6, taste.shape)).round().clip(1, 5)
    seen = rng.random(taste.shape) < 3 / np.arange(3, 903) ** 0.9
    X = sparse.coo_array((ratings[seen], seen.nonzero()), seen.shape)
    with pytest.warns(rgnmr.UndeterminedWarning):
        fit = rgnmr.complete(X, bounds=(1, 5))
    places = np.nonzero(~seen)
    known, guesses = fit.predict(*places), fit.predict(*places, guess=True)
    assert np.isnan(known).any()
    assert np.all((guesses >= 1) & (guesses <= 5))
    np.testing.assert_array_equal(guesses[~np.isnan(known)], known[~np.isnan(known)])
    assert rms(guesses - ratings[places]) < 0.92 * ratings.std()


def test_the_imputer_gives_an_open_column_its_median_or_zero():
    X = factors_and_noise((60, 20), 3, 0)[0] + 50
    X[:, :2] = np.nan
    X[:2, 1] = 7, 9
    with pytest.warns(rgnmr.UndeterminedWarning):
        filled = RobustImputer().fit_transform(X)
    np.testing.assert_array_equal(filled[2:, :2], [[0, 8]] * 58)


def test_bounds_for_each_column():
    X, truth = factors_and_noise((60, 20), 2, 0)
    highest = np.linspace(0, 2, 20)
    fit, expected = rgnmr.complete(X, bounds=(-1, highest)), truth.clip(-1, highest)
    for estimate in fit.to_dense(), fit.predict(*np.indices(X.shape)), fit.complete_rows(X):
        np.testing.assert_allclose(estimate, expected, atol=1e-7)
    filled = RobustImputer(bounds=(-1, highest)).fit_transform(X)
    np.testing.assert_allclose(filled, np.where(np.isnan(X), expected, X), atol=1e-7)


@pytest.mark.parametrize("bounds", [5, (1, 2, 3), (5, 1), ([0, 1], 5), ("low", "high")])
def test_bad_bounds(bounds):
    with pytest.raises((TypeError, ValueError), match="bounds"):
        rgnmr.complete(np.ones((4, 3)), bounds=bounds)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_fitted_imputer_does_not_grow_with_the_rows(noise):
    X, _ = factors_and_noise((3000, 20), 2, noise)
    assert len(pickle.dumps(RobustImputer().fit(X))) < X.nbytes / 20


@pytest.mark.parametrize("noise", [0.02, 0.5])
def test_no_sweep_raises_the_free_energy(noise):
    result = rgnmr.complete(factors_and_noise((200, 20), 3, noise)[0]).result
    posterior = result.last.state
    assert result.cost == posterior.cost
    for _ in range(10):
        assert posterior.next.cost <= posterior.cost + 1e-2
        posterior = posterior.next
