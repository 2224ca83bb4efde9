import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import manifoldkit as mk
from manifoldkit.problems import dpcp

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


def whole_numbers():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 100, (80, 3))
    X[:50, 2] = X[:50, 0] + X[:50, 1] + 7
    return X


@pytest.mark.parametrize(
    "form",
    [
        lambda X: X.astype(np.uint8),
        lambda X: X.astype(np.float32),
        lambda X: X.tolist(),
        lambda X: np.broadcast_to(X.astype(float), X.shape),
        lambda X: np.repeat(X.astype(float), 2, axis=1)[:, ::2],
        np.asfortranarray,
        np.ma.masked_array,
        sp.csr_array,
        lambda X: pd.DataFrame(X).convert_dtypes(),
    ],
)
def test_every_form_of_input_gives_one_answer(form):
    X = whole_numbers()
    fit, clean = (dpcp.fit_subspace(data, affine=True, rng=0) for data in (form(X), X * 1.0))
    np.testing.assert_array_equal(fit.distances, clean.distances)
    np.testing.assert_allclose(fit.normals[:, 0], np.array([1, 1, -1]) / 3**0.5)


def test_labels_come_back():
    frame = pd.DataFrame(whole_numbers(), np.arange(80) * 3, ["east", "north", "up"])
    fit = pickle.loads(pickle.dumps(dpcp.fit_subspace(frame, affine=True, rng=0)))
    for answer in (fit.inliers, fit.distances, fit.is_inlier(frame), fit.transform(frame)):
        assert answer.index.equals(frame.index)
    assert list(fit.project(frame)) == ["east", "north", "up"]
    assert "2 in 3" in repr(fit)


def test_new_samples_go_by_their_column_labels():
    frame = pd.DataFrame(whole_numbers(), columns=["east", "north", "up"])
    fit, other = dpcp.fit_subspace(frame, affine=True, rng=0), frame[["up", "east", "north"]]
    for method in (fit.distance, fit.margin, fit.is_inlier, fit.transform):
        assert method(other).equals(method(frame))
    assert fit.project(other).equals(fit.project(frame)[list(other)])
    with pytest.raises(ValueError, match="other column labels"):
        fit.distance(frame.rename(columns={"up": "down"}))


@pytest.mark.parametrize(("width", "dim"), [(3, 2), (3, 1), (30, 29), (200, 2), (4, 4)])
@pytest.mark.parametrize("affine", [True, False])
def test_as_few_points_as_define_the_subspace(width, dim, affine):
    X = np.random.default_rng(0).normal(size=(dim + affine, width))
    fit = dpcp.fit_subspace(X, dim=dim, affine=affine, rng=0)
    assert fit.result.converged
    assert fit.inliers.all()
    assert fit.distances.max() < 1e-12
    assert (fit.basis.shape, fit.normals.shape) == ((width, dim), (width, width - dim))
    if dim < width:
        assert dpcp.fit_subspace(X, affine=affine, rng=0).dim == dim


@pytest.mark.parametrize("n", [1, 20])
def test_constant_data_gives_the_constant(n):
    X = np.tile([3.0, 0, 4], (n, 1))
    point, line = dpcp.fit_subspace(X, affine=True), dpcp.fit_subspace(X)
    np.testing.assert_array_equal(point.project(X + 1), X)
    np.testing.assert_allclose(line.basis[:, 0], [0.6, 0, 0.8], atol=1e-15)
    nothing = dpcp.fit_subspace(0 * X)
    assert (point.dim, line.dim, nothing.dim) == (0, 1, 0)
    assert all(fit.inliers.all() and fit.result.converged for fit in (point, line, nothing))


def test_one_column_gives_a_robust_location():
    values = np.r_[np.full(30, 2.5), np.linspace(10, 99, 20)][:, None]
    for codim in (1, None):
        fit = dpcp.fit_subspace(values, codim, affine=True, rng=0)
        assert fit.offset == pytest.approx([2.5])
        assert fit.inliers.sum() == 30


LINE = np.outer(np.arange(9.0), [1, 2, 3]) / 7


@pytest.mark.parametrize(
    ("X", "options", "words"),
    [
        (LINE + 5e6, {"codim": 1, "affine": True}, "all lie on one line"),
        (LINE, {"codim": 1}, "all lie on one line"),
        (np.eye(3)[:2], {"codim": 1, "affine": True}, "2 distinct"),
        (np.ones((9, 3)), {"codim": 1, "affine": True}, "all the same"),
        (np.zeros((9, 3)), {"codim": 1}, "all zero"),
        (np.eye(200)[:3], {"dim": 5}, "only 3 dimensions"),
        (LINE, {"codim": 4}, "between 0 and 3"),
        (LINE, {"codim": 1, "dim": 1}, "do not add up"),
        (LINE, {"threshold": -1}, "threshold"),
        (LINE * np.nan, {}, "NaN"),
        (LINE[0], {}, "2-D"),
        (pd.DataFrame({"x": [1, 2], "name": ["a", "b"]}), {}, "'name'"),
    ],
)
def test_refusals_give_the_reason(X, options, words):
    with pytest.raises(ValueError, match=words):
        dpcp.fit_subspace(X, **options)


def test_a_size_past_the_limit_is_refused():
    with pytest.raises(MemoryError, match="GiB"):
        dpcp.fit_subspace(np.broadcast_to(1.0, (10**6, 10**6)))


def test_seeds_repeat_and_nothing_else_changes():
    X = dpcp.random_instance(3, 1, 4000, 0.5, noise=0.01, rng=0).X
    before, state = X.copy(), pickle.dumps(np.random.get_state())  # noqa: NPY002
    first, second = (dpcp.fit_subspace(X, rng=5) for _ in range(2))
    np.testing.assert_array_equal(first.distances, second.distances)
    np.testing.assert_array_equal(X, before)
    assert state == pickle.dumps(np.random.get_state())  # noqa: NPY002


@quick
@given(st.integers(0, 999), st.integers(-150, 150), st.booleans(), st.sampled_from([0, 1e-3]))
def test_the_fit_follows_rotation_permutation_and_scaling(seed, exponent, affine, noise):
    rng, unit = np.random.default_rng(seed), 10.0**exponent
    X = dpcp.random_instance(6, 2, 80, 0.4, noise=noise, rng=rng).X + affine * rng.normal(size=6)
    turn, order = mk.Stiefel(6, 6).random_point(rng), rng.permutation(len(X))
    fit = dpcp.fit_subspace(X, affine=affine, rng=0)
    moved = dpcp.fit_subspace(X[order] @ turn.T * unit, affine=affine, rng=1)
    assert mk.Grassmann(6, 2).dist(moved.normals, turn @ fit.normals) < 1e-7
    np.testing.assert_allclose(moved.distances / unit, fit.distances[order], atol=1e-7)
    np.testing.assert_array_equal(moved.inliers, fit.inliers[order])


@settings(quick, max_examples=200)
@given(
    arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, max_side=12),
        elements=st.sampled_from([0, 1, -1, 1e-150, 1e150]) | st.floats(-9, 9),
    ),
    st.none() | st.integers(0, 2),
    st.booleans(),
)
def test_any_table_gives_a_finite_fit_or_a_reason(X, codim, affine):
    codim = codim and min(codim, X.shape[1])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mk.ConvergenceWarning)
        try:
            fit = dpcp.fit_subspace(X, codim, affine, rng=0)
        except ValueError as error:
            if "degenerate" in str(error) or "all zero" in str(error):
                return
            raise
    frame = np.c_[fit.basis, fit.normals]
    np.testing.assert_allclose(frame.T @ frame, np.eye(X.shape[1]), atol=1e-10)
    assert np.isfinite([*fit.distances, *fit.offset, fit.threshold]).all()
