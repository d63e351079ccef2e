"""pandas, Polars and Arrow tables, by column name."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ckmeans import KMeans, OnlineKMeans
from tests.support import bits, iris

X = iris()
COLUMNS = dict(zip("abcd", X.T.tolist(), strict=True))
MAKERS = {
    "pandas": pd.DataFrame,
    "pandas nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas on arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "arrow in chunks": lambda columns: pa.concat_tables([pa.table(columns)[:1], pa.table(columns)[1:]]),
    "arrow batch": pa.record_batch,
}


@pytest.fixture(params=MAKERS)
def frame(request):
    return MAKERS[request.param]


@pytest.mark.parametrize("cls", [KMeans, OnlineKMeans])
def test_columns_are_matched_by_name(frame, cls):
    model = cls(3, random_state=0).fit(frame(COLUMNS))
    assert model.feature_names_in_.tolist() == list("abcd")
    jumbled = frame({"note": ["x"] * 150} | dict(reversed(COLUMNS.items())))
    np.testing.assert_array_equal(model.predict(jumbled), model.labels_)
    np.testing.assert_array_equal(model.transform(jumbled), model.transform(X))
    assert bits(model.to_online().partial_fit(jumbled)) == bits(model.to_online().partial_fit(X))
    with pytest.raises(ValueError, match=r'missing columns .* "b", "d"'):
        model.predict(frame({name: COLUMNS[name] for name in "ac"}))
    assert bits(model) == bits(model.fit(X))
    assert not hasattr(model, "feature_names_in_")


@pytest.mark.parametrize("cell", ["1.5", datetime.datetime(2020, 1, 1), datetime.timedelta(1)])
def test_a_column_that_is_not_numeric_is_named(frame, cell):
    with pytest.raises(ValueError, match='column "odd"'):
        KMeans(2).fit(frame(COLUMNS | {"odd": [cell] * 150}))


@pytest.mark.parametrize("cells", [[1.5, None, 2.5], [1, None, 2], [True, None, False]])
def test_a_missing_cell_is_named(frame, cells):
    with pytest.raises(ValueError, match='NaN at row 1, column "age"'):
        KMeans(1).fit(frame({"size": [1.0, 2.0, 3.0], "age": cells}))


def test_mixed_numeric_columns(frame):
    columns = {"a": [1, 2, 2**40 + 1], "b": [True, False, True], "c": [0.5, 1.5, 2.5], "d": [Decimal("0.25")] * 3}
    assert KMeans(3).fit(frame(columns)).cluster_centers_.tolist()[2] == [2**40 + 1, 1, 2.5, 0.25]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_float32_stays_float32(make):
    assert (
        KMeans(2).fit(make({name: np.float32(cells) for name, cells in COLUMNS.items()})).cluster_centers_.dtype == "f4"
    )


def test_pandas_particulars():
    table = pd.DataFrame(COLUMNS)
    model = KMeans(3, init=table[::50][list("dcba")]).fit(table)
    assert bits(model) == bits(KMeans(3, init=X[::50]).fit(X))
    np.testing.assert_array_equal(model.predict(pd.DataFrame(X)), model.labels_)  # no names: by position
    assert KMeans.from_centers(table[:3]).predict(table[:3][list("dcba")]).tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match='more than one column is called "a"'):
        model.predict(pd.concat([table, table.a], axis=1))
    with pytest.raises(ValueError, match='column "kind"'):
        model.fit(table.assign(kind=pd.Categorical([1, 2, 3] * 50)))
    with pytest.raises(ValueError, match=r"column \"a\" of X has 'n/a' at row 1"):
        KMeans(1).fit(pd.DataFrame({"a": [1.0, "n/a"]}))
    with pytest.raises(ValueError, match="1-D"):
        model.fit(table.a)
    with pytest.raises(ValueError, match="empty"):
        model.fit(table[:0])
