"""Every form of the same numbers leaves the input layer as the same array."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import manifoldkit as mk
from manifoldkit._utils.inputs import Labels, as_entries, as_matrix

X = np.array([[200.0, 0, 3], [4, 5, 0]])
GAPPY = np.where([[1, 1, 0], [0, 1, 1]], X, np.nan)
FORMATS = ["coo", "csr", "csc", "bsr", "lil", "dok", "dia"]


@pytest.mark.parametrize(
    "form",
    [
        X.astype(np.uint8),
        X.astype(np.float32),
        X.astype(">f8"),
        X.astype(object),
        X.tolist(),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        np.broadcast_to(X, X.shape),
        np.ma.masked_array(X),
        sp.csr_matrix(X).todense(),
        pd.DataFrame(X).astype("Int64"),
        *(sp.coo_array(X).asformat(name) for name in FORMATS),
    ],
)
def test_complete_tables(form):
    matrix = as_matrix(form)
    assert (type(matrix), matrix.dtype, matrix.flags.c_contiguous) == (np.ndarray, float, True)
    assert np.array_equal(matrix, X)


def stored(name, kind=sp.coo_array):
    if name == "dia":
        return sp.dia_array(([[200, 5, 9], [9, 0, 0]], [0, 1]), shape=(2, 3))
    return kind(([0, 5, 0, 200], ([1, 1, 0, 0], [2, 1, 1, 0]))).asformat(name)


@pytest.mark.parametrize(
    "form",
    [
        GAPPY,
        [[200, 0, None], [pd.NA, 5, 0]],
        np.ma.masked_array(np.where(np.isnan(GAPPY), np.inf, X), np.isnan(GAPPY)),
        list(np.ma.masked_array(X.astype(int), np.isnan(GAPPY))),
        pd.DataFrame(GAPPY),
        pd.DataFrame(GAPPY).astype({0: "UInt8", 1: "Float32", 2: "boolean"}),
        sp.coo_array((GAPPY.ravel(), np.divmod(np.arange(6), 3))),
        *(
            stored(name, kind)
            for name in FORMATS
            for kind in (sp.coo_array, sp.coo_matrix)
            if name != "dia"
        ),  # refused with zeros
    ],
)
def test_gaps_and_stored_zeros(form):
    rows, cols, values, shape = as_entries(form)
    assert np.array_equal([rows, cols, values], [[0, 0, 1, 1], [0, 1, 1, 2], [200, 0, 5, 0]])
    assert shape == (2, 3)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (np.ones(3), "2-D"),
        (np.ones((0, 3)), "empty"),
        ([[1, 2], [3]], "ragged"),
        ([[1, np.inf]], r"infinite values, the first at index \(0, 1\)"),
        (sp.coo_array([[0, 0], [0, np.inf]]), r"infinite values, the first at index \(1, 1\)"),
        ([[1j]], "complex"),
        ([["1"]], "text"),
        (pd.DataFrame({"age": [1], "town": ["Ely"]}), "Column 'town' of X holds text"),
        (pd.DataFrame({"day": pd.to_datetime(["2020-01-01"])}), "Column 'day'"),
        (sp.coo_array(([1, 2], ([0, 0], [1, 1]))), r"repeated coordinates, such as \(0, 1\)"),
        (sp.csr_array(([1, 2], [1, 1], [0, 2])), "repeated coordinates"),
    ],
)
@pytest.mark.parametrize("take", [as_matrix, as_entries])
def test_bad_input_is_named(take, bad, cause):
    with pytest.raises(ValueError, match=cause):
        take(bad)


def test_missing_values_are_refused_where_they_have_no_meaning():
    with pytest.raises(ValueError, match=r"NaN \(missing\)"):
        as_matrix(np.ma.masked_equal(X, 3))


def test_labels_come_back():
    frame = pd.DataFrame(X, ["a", "b"], ["x", "y", "z"])
    pd.testing.assert_frame_equal(Labels.of(frame).table(X), frame)
    assert Labels.of(frame).per_row(X[:, 0])["b"] == 4
    assert Labels.of(X).table(X) is X


def test_huge_requests_are_refused_with_their_size():
    with pytest.raises(MemoryError, match=r"1000000 × 1000000\) needs 7,450"):
        as_matrix(sp.coo_array((10**6, 10**6)))
    with pytest.raises(MemoryError, match="7,450"):
        mk.Stiefel(10**6, 10**6).random_point()
