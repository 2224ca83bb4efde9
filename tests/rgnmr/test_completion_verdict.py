"""What cannot be known is NaN, and a fit that failed says so, once."""

import numpy as np
import pytest

import manifoldkit as mk
from benchmarks.completion_stress import KINDS, draw, outcome
from manifoldkit.problems import rgnmr


def complete_with_one_warning(X, *arguments, category=mk.ConvergenceWarning, **options):
    with pytest.warns(category) as caught:
        fit = rgnmr.complete(X, *arguments, **options)
    assert [warning.filename for warning in caught] == [__file__]
    return fit


def planted(**settings):
    instance = rgnmr.random_instance((200, 100), 3, rng=0, **settings)
    return instance.to_dense(), instance.U @ instance.V.T


def two_blocks(noise=0.0):
    X, truth = planted(oversampling=20, outliers=0.03, noise=noise)
    X[:120, 50:] = X[120:, :50] = np.nan
    return X, truth


def assert_right_or_nan(fit, truth, tolerance=1e-8):
    for estimate in fit.to_dense(), fit.U @ fit.V.T, fit.predict(*np.indices(truth.shape)):
        assert np.nanmax(np.abs(estimate - truth)) < tolerance * np.abs(truth).max()


@pytest.mark.parametrize(("rank", "k"), [(3, None), (8, None), (3, 600)])
def test_lines_with_too_few_entries_are_nan(rank, k):
    X, truth = planted()
    X[:2], X[:, 7] = np.nan, np.nan
    X[1, :2], X[2], X[2, :3] = truth[1, :2], np.nan, truth[2, :3]
    fit = complete_with_one_warning(X, rank, k, category=rgnmr.UndeterminedWarning)
    assert fit.result.converged
    assert (list(fit.undetermined_rows), list(fit.undetermined_cols)) == ([0, 1], [7])
    assert list(fit.unchecked_rows) == [2]
    assert np.isnan(fit.to_dense()).sum() == 2 * 100 + 198
    assert_right_or_nan(fit, truth)


def test_a_row_that_sees_only_copies_of_one_column_is_nan():
    truth = planted()[1]
    truth[:, :6] = truth[:, [0]]
    X = truth.copy()
    X[5, 6:] = np.nan
    assert list(complete_with_one_warning(X, 3).undetermined_rows) == [5]


def test_a_row_of_junk_is_nan():
    X, truth = planted()
    X[4] = truth.std() * np.random.default_rng(0).standard_normal(100)
    fit = complete_with_one_warning(X, 3)
    assert not fit.result.converged
    assert list(fit.undetermined_rows) == [4]
    assert_right_or_nan(fit, truth)


@pytest.mark.parametrize("k", [None, 400])
def test_disconnected_blocks_are_known_only_inside(k):
    X, truth = two_blocks()
    fit = complete_with_one_warning(X, 3, k, category=rgnmr.UndeterminedWarning)
    between = (np.arange(200) < 120)[:, None] != (np.arange(100) < 50)
    np.testing.assert_array_equal(np.isnan(fit.to_dense()), between)
    assert_right_or_nan(fit, truth)


@pytest.mark.parametrize("noise", [0, 0.003])
@pytest.mark.parametrize("n_ties", [2, 45])
def test_blocks_need_rank_squared_ties(n_ties, noise):
    X, truth = two_blocks(noise)
    ties = np.arange(n_ties), 50 + np.arange(n_ties)
    X[ties] = truth[ties]
    fit = rgnmr.complete(X, 3, warn=False)
    assert np.isnan(fit.to_dense()).any() == (n_ties < 9)
    assert_right_or_nan(fit, truth, 1e-8 + 3 * noise)


@pytest.mark.parametrize(
    ("settings", "rank", "k"),
    [
        ({"outliers": 0.55}, 3, None),
        ({"outliers": 0.8}, None, None),
        ({"oversampling": 1.1, "outliers": 0.2}, 3, None),
        ({}, 1, None),
        ({}, 2, None),
        ({}, 3, 200),
    ],
)
def test_a_failed_fit_does_not_say_converged(settings, rank, k):
    fit = complete_with_one_warning(planted(**settings)[0], rank, k)
    assert fit.result.status is mk.Status.DOUBTFUL


def test_noise_alone_gives_a_finite_answer_and_no_claim():
    fit = complete_with_one_warning(np.random.default_rng(0).standard_normal((80, 60)))
    assert "not low-rank" in fit.result.message
    assert np.isfinite(fit.to_dense()).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("factor", [0.8, 1])
def test_a_count_that_is_too_small_is_stationary_but_doubted(seed, factor):
    instance = rgnmr.random_instance((200, 100), 3, oversampling=8, rng=seed)
    k = int(factor * instance.n_outliers)
    result = mk.solve(rgnmr.RobustCompletion(instance.observed, 3, k), rng=0)
    assert result.converged
    assert (instance.error(*result.point) < 1e-6) == (factor == 1)
    assert rgnmr.complete(instance.observed, 3, k, warn=False).result.converged == (factor == 1)


@pytest.mark.parametrize("shape", [(9, 7), (14, 6), (60, 50)])
def test_near_the_information_limit_a_fit_is_right_or_in_doubt(shape):
    outcomes = set()
    for seed in range(15):
        instance = rgnmr.random_instance(shape, 2, oversampling=2.5, outliers=0.04, rng=seed)
        fit = rgnmr.complete(instance.observed, warn=False)
        errors = np.nan_to_num(fit.to_dense() - instance.U @ instance.V.T)
        outcomes.add((fit.result.converged, bool(np.abs(errors).max() < 1e-7)))
    assert (True, True) in outcomes
    assert (True, False) not in outcomes


@pytest.mark.parametrize("kind", KINDS)
def test_a_hard_case_is_right_or_in_doubt(kind):
    assert all(outcome(draw(kind, seed))[0] != "wrong, no doubt" for seed in range(12))


@pytest.mark.parametrize(
    ("kind", "seed"),
    [
        ("near the limit", 20195),  # under noise, one row hides its errors in a factor of its own
        ("ill-conditioned", 5454),  # two rows do so in an exact fit
        ("ill-conditioned", 273),  # a tiny component mops up a fit that has not come to rest
        ("ill-conditioned", 1726),  # a few entries stay all but matched for ever
    ],
)
def test_spare_components_do_not_survive(kind, seed):
    case = draw(kind, seed)
    verdict, fit = outcome(case)
    assert (verdict, fit.rank) == ("right, no doubt", case.U.shape[1])


def test_budgets():
    X = planted()[0]
    short = complete_with_one_warning(X, 3, max_iter=2).result
    assert (short.status, short.n_iter) == (mk.Status.MAX_ITER, 2)
    assert complete_with_one_warning(X, 3, max_time=0).result.status is mk.Status.MAX_TIME
    assert rgnmr.complete(X, 3, 500, callback=lambda _: True).result.status is mk.Status.STOPPED


@pytest.mark.parametrize(("noise", "k"), [(0, None), (0, 600), (0.01, None)])
def test_ctrl_c_in_the_first_stage_or_the_last_returns_the_fit_so_far(noise, k):
    X, truth = planted(noise=noise)
    seen = []
    rgnmr.complete(X, 3, k, callback=seen.append, warn=False)
    for steps, tolerance in (1, 0.3), (len(seen), 1e-8 + noise):
        presses = iter(range(steps - 1, -1, -1))

        def press(_, presses=presses):
            if not next(presses):
                raise KeyboardInterrupt

        fit = complete_with_one_warning(X, 3, k, callback=press)
        assert fit.result.status is mk.Status.INTERRUPTED
        assert_right_or_nan(fit, truth, tolerance)
