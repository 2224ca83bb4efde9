import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.linalg import hadamard

import manifoldkit as mk
from manifoldkit.problems import odl

quick = settings(max_examples=20, deadline=None, derandomize=True, database=None)
WHOLE = (10 * odl.random_instance(4, 200, rng=0).codes).astype(int) @ hadamard(4)


@pytest.mark.parametrize(
    "form",
    [
        lambda Y: Y.astype(np.int8),
        lambda Y: Y.astype(np.float32),
        lambda Y: Y.tolist(),
        lambda Y: np.broadcast_to(Y.astype(float), Y.shape),
        lambda Y: np.repeat(Y.astype(float), 2, axis=0)[::2],
        np.ma.masked_array,
        sp.coo_array,
        lambda Y: pd.DataFrame(Y).convert_dtypes(),
    ],
)
def test_every_form_of_input_gives_one_answer(form):
    fit, clean = (odl.learn_dictionary(Y, rng=0) for Y in (form(WHOLE), WHOLE * 1.0))
    np.testing.assert_array_equal(fit.codes, clean.codes)
    np.testing.assert_allclose(abs(fit.dictionary), 0.5)


def test_labels_come_back():
    frame = pd.DataFrame(WHOLE, np.arange(200) * 3, list("abcd"))
    fit = pickle.loads(pickle.dumps(odl.learn_dictionary(frame, rng=0)))
    assert fit.codes.index.equals(frame.index)
    assert fit.encode(frame[5:]).index.equals(frame.index[5:])
    pd.testing.assert_frame_equal(fit.decode(fit.codes), frame * 1.0, atol=1e-7)
    pd.testing.assert_frame_equal(fit.decode(fit.codes[[2, 0, 3, 1]]), fit.decode(fit.codes))
    assert "converged" in repr(fit)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_new_columns_go_by_their_labels(table):
    frame = table(dict(zip("abcd", WHOLE.T)))
    fit = odl.learn_dictionary(frame, rng=0)
    np.testing.assert_array_equal(fit.encode(frame[list("cdba")]), fit.encode(WHOLE))
    with pytest.raises(ValueError, match="other column labels"):
        fit.encode(table(dict(zip("abcx", WHOLE.T))))


@pytest.mark.parametrize("whiten", [True, False])
@pytest.mark.parametrize("n", [1, 9])
def test_constant_data_gives_the_constant(n, whiten):
    fit = odl.learn_dictionary(np.tile([3, 0, 4], (n, 1)), rng=0, whiten=whiten)
    assert fit.result.converged
    np.testing.assert_allclose(fit.dictionary[:, 0], [0.6, 0, 0.8], atol=1e-14)
    np.testing.assert_allclose(fit.codes, np.tile([5, 0, 0], (n, 1)))


@pytest.mark.parametrize("Y", [np.zeros((4, 3)), np.arange(5.0)[:, None], np.eye(2, 6) + 1])
def test_smallest_sizes(Y):
    fit = odl.learn_dictionary(Y, rng=0)
    assert fit.result.converged
    np.testing.assert_allclose(fit.decode(fit.codes), Y, atol=1e-9)


def test_refusals_give_the_reason():
    with pytest.raises(ValueError, match="infinite"):
        odl.learn_dictionary([[1, np.inf]])
    with pytest.raises(ValueError, match="n_nonzero must be between 1 and 4"):
        odl.learn_dictionary(WHOLE, n_nonzero=5)
    with pytest.raises(MemoryError, match="100000 atoms"):
        odl.learn_dictionary(np.ones((2, 100_000)))


def test_nothing_else_changes():
    Y = odl.random_instance(5, noise=0.1, rng=0).Y
    before, state = Y.copy(), pickle.dumps(np.random.get_state())  # noqa: NPY002
    odl.learn_dictionary(Y, whiten=True)
    np.testing.assert_array_equal(Y, before)
    assert state == pickle.dumps(np.random.get_state())  # noqa: NPY002


@quick
@given(st.integers(0, 999), st.integers(-150, 150), st.sampled_from([0, 0.01]))
def test_the_fit_follows_rotation_permutation_and_scaling(seed, exponent, noise):
    rng, unit = np.random.default_rng(seed), 10.0**exponent
    Y = odl.random_instance(6, 300, noise=noise, rng=rng).Y
    turn, order = mk.Stiefel(6, 6).random_point(rng), rng.permutation(300)
    fit, moved = odl.learn_dictionary(Y, rng=0), odl.learn_dictionary(Y[order] @ turn.T * unit, 1)
    tolerance = 1e-8 + 0.02 * noise
    assert odl.ODL(Y).distance(moved.dictionary, turn @ fit.dictionary) < tolerance
    np.testing.assert_allclose(abs(moved.codes) / unit, abs(fit.codes[order]), atol=5 * tolerance)


@settings(quick, max_examples=120)
@given(
    arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, max_side=8),
        elements=st.sampled_from([0, 1, -1, 1e-150, 1e150]) | st.floats(-9, 9),
    ),
    st.booleans(),
)
def test_any_table_is_reproduced_by_its_codes(Y, whiten):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mk.ConvergenceWarning)
        fit = odl.learn_dictionary(Y, rng=0, whiten=whiten)
    np.testing.assert_allclose(fit.decode(fit.codes), Y, atol=1e-5 * abs(Y).max() + 1e-300)
