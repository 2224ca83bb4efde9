"""A polars frame gives the same numbers as an array, and nothing else is read as a number."""

from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest

from manifoldkit._utils.inputs import as_matrix
from manifoldkit.estimators import RobustSubspace


def test_numbers_of_any_type_and_nulls():
    frame = pl.DataFrame({"a": [1, None], "b": [None, True], "c": [0.5, 2]})
    frame = frame.with_columns(d=pl.col("c").cast(pl.Decimal(5, 1)), e=None)
    expected = [[1, np.nan, 0.5, 0.5, np.nan], [np.nan, 1, 2, 2, np.nan]]
    np.testing.assert_array_equal(as_matrix(frame, allow_nan=True), expected)


@pytest.mark.parametrize("read", [as_matrix, RobustSubspace().fit])
@pytest.mark.parametrize(
    "column",
    [
        pl.Series([date(2020, 1, 1)] * 2),
        pl.Series([datetime(2020, 1, 1)] * 2),
        pl.Series([timedelta(1)] * 2),
        pl.Series([time(1)] * 2),
        pl.Series(["1", "2"]),
        pl.Series(["1", "2"], dtype=pl.Categorical),
        pl.Series(["1", "2"], dtype=pl.Enum(["1", "2"])),
    ],
    ids=lambda column: str(column.dtype.base_type()),
)
def test_other_columns_are_refused_by_name(read, column):
    with pytest.raises(ValueError, match=r"Column 'when' of X holds .*not numbers"):
        read(pl.DataFrame({"size": [1.0, 2.0], "when": column}))


@pytest.mark.parametrize("item", [np.datetime64(1, "ns"), np.timedelta64(1, "ns")])
def test_times_among_objects_are_refused(item):
    with pytest.raises(ValueError, match="not numbers"):
        as_matrix(np.array([[item, 1.0]], dtype=object))
