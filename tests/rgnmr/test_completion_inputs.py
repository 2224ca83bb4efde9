"""Every form of the same data gives the same answer, and bad input a clear error."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse

import manifoldkit as mk
from manifoldkit.problems import rgnmr

seeds = st.integers(0, 10**6)


def small_integers():
    """Rank 2, with zeros among the observations."""
    rng = np.random.default_rng(0)
    truth = (rng.integers(0, 9, (40, 2)) @ rng.integers(0, 9, (2, 30))).astype(float)
    truth[3] = 0
    X = np.where(rng.random(truth.shape) < 0.04, 250, truth)
    return np.where(rng.random(X.shape) < 0.3, np.nan, X), truth


def stored(X):
    seen = ~np.isnan(X)
    return sparse.coo_array((X[seen], np.nonzero(seen)), X.shape)


def read_only(X):
    X.flags.writeable = False
    return X


FORMS = {
    "float32": lambda X: X.astype(np.float32),
    "list": lambda X: X.tolist(),
    "read-only": read_only,
    "strided": lambda X: np.asfortranarray(X.repeat(2, axis=0))[::2],
    "masked uint8": lambda X: np.ma.array(np.nan_to_num(X).astype(np.uint8), mask=np.isnan(X)),
    "nullable": lambda X: pd.DataFrame(X).astype("Int64"),
    "sparse matrix": lambda X: sparse.csr_matrix(stored(X)),
    **{f: lambda X, f=f: stored(X).asformat(f) for f in ("coo", "csr", "csc", "lil", "dok")},
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_table(form):
    X, truth = small_integers()
    expected, fit = rgnmr.complete(X, 2), rgnmr.complete(FORMS[form](X.copy()), 2)
    np.testing.assert_allclose(expected.to_dense(), truth, atol=1e-7)
    np.testing.assert_array_equal(fit.to_dense(), expected.to_dense())
    assert fit.outliers.shape == X.shape
    assert fit.n_outliers == np.sum(X == 250)


def test_labels_come_back():
    X, truth = small_integers()
    frame = pd.DataFrame(X, [f"r{i}" for i in range(40)], [f"c{j}" for j in range(30)])
    fit = rgnmr.complete(frame)
    expected = pd.DataFrame(truth, frame.index, frame.columns)
    pd.testing.assert_frame_equal(fit.to_dense(), expected, atol=1e-7)
    pd.testing.assert_frame_equal(fit.outliers, frame == 250)
    pd.testing.assert_frame_equal(fit.complete_rows(frame[5:9]), expected[5:9], atol=1e-6)
    reordered = fit.complete_rows(frame.iloc[:, ::-1])
    pd.testing.assert_frame_equal(reordered[frame.columns], expected, atol=1e-6)
    with pytest.raises(ValueError, match="column labels"):
        fit.complete_rows(frame.rename(columns={"c29": "other"}))


def test_video_in_bytes_and_in_fractions():
    rng = np.random.default_rng(0)
    video = rng.uniform(20, 200, (900, 1)) + rng.normal(0, 2, (900, 60))
    moving = abs(np.arange(900)[:, None] - 15 * np.arange(60)) < 25
    video = np.where(moving, 250, video).astype(np.uint8)
    hidden = rng.random(video.shape) < 0.7
    fits = [rgnmr.complete(np.ma.array(v, mask=hidden), 1) for v in (video, video / 255)]
    np.testing.assert_allclose(fits[0].to_dense(), 255 * fits[1].to_dense(), atol=1e-3)
    np.testing.assert_array_equal(fits[0].outliers, fits[1].outliers)
    assert np.mean(fits[0].outliers != (moving & ~hidden)) < 1e-3


@pytest.mark.parametrize("value", [0.0, 7.0, -1e-200])
@pytest.mark.parametrize(("rank", "k"), [(1, None), (3, None), (None, None), (2, 5)])
def test_constant_data_gives_the_constant(value, rank, k):
    X = np.where(np.random.default_rng(0).random((30, 20)) < 0.4, np.nan, value)
    X[3, 4] = 5 * (value or 1)
    fit = rgnmr.complete(X, rank, k)
    np.testing.assert_allclose(fit.to_dense(), value, rtol=1e-9)
    assert fit.rank == (value != 0)


@pytest.mark.parametrize("shape", [(1, 1), (9, 1), (1, 9)])
def test_a_single_line_without_outliers_is_its_own_completion(shape):
    X = np.random.default_rng(0).standard_normal(shape)
    np.testing.assert_allclose(rgnmr.complete(X, 1, 0, warn=False).to_dense(), X, atol=1e-9)


@pytest.mark.parametrize("form", ["bsr", "dia"])
def test_formats_that_pad_with_zeros_are_refused(form):
    X = stored(small_integers()[0][:20, :20] + 1)
    with pytest.raises(ValueError, match="pads with zeros"):
        rgnmr.complete(X.tobsr((2, 2)) if form == "bsr" else X.todia())


def test_a_huge_matrix_stays_sparse():
    instance = rgnmr.random_instance((100, 80), 2, rng=0)
    rows, cols = instance.observed.coords
    X = sparse.coo_array((instance.observed.data, (9000 * rows, 7000 * cols)), (10**6, 10**6))
    with pytest.warns(rgnmr.UndeterminedWarning):
        fit = rgnmr.complete(X, 2)
    assert fit.predict(9000, 14000) == pytest.approx(instance.U[1] @ instance.V[2])
    assert fit.outliers.nnz == instance.n_outliers
    with pytest.raises(MemoryError, match="1000000 × 1000000 completion needs 7,450"):
        fit.to_dense()


def test_seeds_and_side_effects():
    X = rgnmr.random_instance((100, 60), 3, noise=0.05, rng=0).to_dense()
    copy, state = X.copy(), np.random.get_state()[1].copy()  # noqa: NPY002
    first, second = (rgnmr.complete(X, rng=5).to_dense() for _ in range(2))
    np.testing.assert_array_equal(first, second)
    np.testing.assert_array_equal(X, copy)
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


@pytest.mark.parametrize(
    ("X", "arguments", "error", "cause"),
    [
        (np.ones(5), (1,), ValueError, "2-D"),
        ([[1, np.inf], [1, 1]], (1,), ValueError, "infinite"),
        (np.full((3, 3), np.nan), (1,), ValueError, "no observed entries"),
        (np.ones((4, 3)), (4,), ValueError, "rank must be between 1 and 3, got 4"),
        (np.ones((4, 3)), (0,), ValueError, "rank"),
        (np.ones((4, 3)), ("2",), TypeError, "rank"),
        (np.ones((4, 3)), (1, 12), ValueError, "n_outliers must be between 0 and 11"),
        (np.ones((4, 3)), (1, 0.05), ValueError, "n_outliers must be a whole number"),
        (pd.DataFrame({"a": [1, 2], "name": ["x", "y"]}), (1,), ValueError, "'name'"),
        (sparse.coo_array(([1, 2], ([0, 0], [1, 1]))), (1,), ValueError, "repeated"),
    ],
)
def test_bad_input(X, arguments, error, cause):
    with pytest.raises(error, match=cause):
        rgnmr.complete(X, *arguments)


def test_bad_use_of_a_fit_or_a_step():
    fit = rgnmr.complete(np.ones((4, 3)))
    with pytest.raises(IndexError, match="cols holds 3"):
        fit.predict([0], [3])
    with pytest.raises(TypeError, match="whole-number"):
        fit.predict([0.5], [1])
    with pytest.raises(ValueError, match="n_outliers=k"):
        mk.solve(rgnmr.RobustCompletion(np.ones((4, 3)), 1), rgnmr.RGNMR())


@given(seeds, st.integers(-150, 150), st.booleans(), st.sampled_from([0, 0.01]))
def test_follows_permutation_transposition_and_scale(seed, exponent, transpose, noise):
    rng, factor = np.random.default_rng(seed), -(10.0**exponent)
    X = rgnmr.random_instance((70, 50), 2, noise=noise, rng=rng).to_dense()
    rows, cols = rng.permutation(70), rng.permutation(50)

    def changed(matrix):
        return matrix[rows][:, cols].T if transpose else matrix[rows][:, cols]

    expected = changed(rgnmr.complete(X, 3).to_dense())
    found = rgnmr.complete(factor * changed(X), 3).to_dense() / factor
    assert np.linalg.norm(found - expected) < (1e-9 + noise / 3) * np.linalg.norm(expected)


@given(seeds)
def test_follows_rotation(seed):
    rng = np.random.default_rng(seed)
    truth = rng.standard_normal((12, 3)) @ rng.standard_normal((3, 9))
    rotated = truth @ mk.Stiefel(9, 9).random_point(rng)
    np.testing.assert_allclose(rgnmr.complete(rotated, 4).to_dense(), rotated, atol=1e-8)


awkward = st.sampled_from([np.nan, 0.0, 1.0, -1.0, 1e-100, 1e100]) | st.floats(-10, 10)


@given(arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=awkward), st.data())
def test_no_input_gives_a_silent_nan_or_a_raw_error(X, data):
    X[0, 0] = np.nan_to_num(X[0, 0])
    rank = data.draw(st.none() | st.integers(1, min(X.shape)))
    k = data.draw(st.none() | st.integers(0, np.isfinite(X).sum() - 1))
    fit = rgnmr.complete(X, rank, k, warn=False)
    dense = fit.to_dense()
    known = (fit.row_blocks[:, None] == fit.col_blocks) & (fit.col_blocks >= 0)
    np.testing.assert_array_equal(np.isfinite(dense), known)
    assert known.all() or "NaN" in fit.result.message
    assert not np.isinf(fit.complete_rows(X, guess=True)).any()
