from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest

from manifoldkit._utils.inputs import Labels
from manifoldkit.problems import robust
from manifoldkit.problems.sketch import leading_directions


@pytest.mark.parametrize("level", [0.3, 0.5])
def test_the_scale_is_the_standard_deviation_whatever_the_tail(level):
    noise = 3 * np.random.default_rng(0).normal(size=50_000)
    noise[np.abs(noise) > 3] *= 1e9
    assert robust.robust_scale(noise, level) == pytest.approx(3, rel=0.02)


def test_subsets_are_uniform_and_have_no_repeats():
    subsets = robust.random_subsets(np.array([5, 3]), np.random.default_rng(0).random((20_000, 3)))
    of_five, of_three = (Counter(map(frozenset, each.tolist())) for each in subsets)
    assert list(of_three) == [{0, 1, 2}]
    assert list(of_five.values()) == pytest.approx([2000] * 10, rel=0.1)


def test_the_subsets_needed_are_those_of_the_ransac_table():
    assert [np.ceil(robust.subsets_needed(0.5, size)) for size in (2, 3, 8)] == [17, 35, 1177]


def test_the_sketch_finds_the_range():
    rng = np.random.default_rng(0)
    A = rng.normal(size=(50, 3)) @ rng.normal(size=(3, 40))
    V = leading_directions(lambda V: A.T @ (A @ V), rng.normal(size=(40, 3)), passes=2)
    np.testing.assert_allclose(A @ V @ V.T, A, atol=1e-10)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_columns_are_aligned_by_label(frame):
    fitted = Labels.of(frame({"a": [1], "b": [2]}))
    assert fitted.align(frame({"b": [4], "a": [3]})).to_numpy().tolist() == [[3, 4]]
    assert fitted.align([[4, 3]]) == [[4, 3]]
    with pytest.raises(ValueError, match=r"other column labels.*'c'"):
        fitted.align(frame({"a": [3], "c": [4]}))
