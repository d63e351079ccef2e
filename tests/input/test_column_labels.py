"""Columns are matched by their labels, whatever type those have."""

import datetime
import pickle
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure

import ckmeans
from ckmeans import BalancedKMeans, KMeans, MiniBatchKMeans, OnlineKMeans
from ckmeans._cli import main
from tests.support import bits, blobs, iris

X = iris()[:, :3]
LABELS = {
    "years": [2020, 2021, 2022],
    "jumbled positions": [2, 1, 0],
    "mixed": ["1", 1, 1.5],
    "missing": pd.Index([None, "a", 3], dtype=object),
    "floats": [0.5, np.nan, np.inf],
    "levels": pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]),
    "tuples": pd.Index([(1, (2, 3)), (1,), ()], tupleize_cols=False),
    "timestamps": pd.date_range("2020", periods=3, freq="12h"),
    "zoned": pd.date_range("2020", periods=3, tz="Asia/Tokyo"),
    "durations": pd.to_timedelta([1, 2, 3], "s"),
    "periods": pd.period_range("2020", periods=3, freq="M"),
    "intervals": pd.interval_range(0, 3),
    "others": [b"a", Decimal("0.1"), frozenset("ab")],
    "NumPy's": pd.Index([np.int8(5), np.bool_(True), np.datetime64("2020-01-01")], dtype=object),
}


@pytest.fixture(params=LABELS)
def table(request):
    return pd.DataFrame(X, columns=LABELS[request.param])


@pytest.mark.parametrize("cls", [KMeans, BalancedKMeans, OnlineKMeans, MiniBatchKMeans])
def test_every_form_of_a_model_matches_by_label(tmp_path, table, cls):
    model, backwards = cls(3, random_state=0).fit(table), table.iloc[:, ::-1]
    model.save(tmp_path / "model.npz")
    given = cls.from_centers(pd.DataFrame(model.cluster_centers_, columns=table.columns))
    for each in (model, ckmeans.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model)), given):
        assert not hasattr(each, "feature_names_in_")
        np.testing.assert_array_equal(each.predict(backwards), model.predict(X))
        np.testing.assert_array_equal(each.transform(backwards), model.transform(X))
        assert each.score(backwards) == model.score(X)
        assert bits(each.to_online().partial_fit(backwards)) == bits(each.to_online().partial_fit(X))
    with pytest.raises(ValueError, match="missing columns"):
        model.predict(table.iloc[:, :2])
    np.testing.assert_array_equal(model.fit(X).predict(backwards), model.predict(X[:, ::-1]))


def test_every_way_to_fit_keeps_the_labels(table):
    backwards, start = table.iloc[:, ::-1], table.iloc[::50, ::-1]
    assert bits(KMeans(3, init=start).fit(table)) == bits(KMeans(3, init=X[::50]).fit(X))
    for model in (
        OnlineKMeans(3, init=start).partial_fit(table),
        ckmeans.fit_many(KMeans(3), [table])[0],
        ckmeans.choose_k(table, [3]).model,
    ):
        np.testing.assert_array_equal(model.predict(backwards), model.labels_)


@pytest.mark.parametrize("kind", ["years", "levels", "timestamps"])
def test_dask_frames(kind):
    table = pd.DataFrame(X, columns=LABELS[kind])
    model = KMeans(3, init=table.iloc[::50, ::-1]).fit(dd.from_pandas(table, npartitions=2))
    expected = KMeans(3, init=X[::50]).fit(X).labels_
    np.testing.assert_array_equal(model.predict(table.iloc[:, ::-1]), expected)
    np.testing.assert_array_equal(model.predict(dd.from_pandas(table.iloc[:, ::-1], npartitions=3)).compute(), expected)


def test_pictures_name_the_columns():
    table = pd.DataFrame(X[:, :2], columns=[2020, pd.Timestamp("2021-03-04")])
    model = KMeans(3).fit(table)
    axes = ckmeans.plot.clusters(model, table.iloc[:, ::-1], ax=Figure().add_subplot())
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("2020", "2021-03-04")
    axes = ckmeans.plot.profile(model, table.iloc[:, ::-1], ax=Figure().add_subplot())
    assert [label.get_text() for label in axes.get_yticklabels()] == ["2020", "2021-03-04"]


@pytest.mark.parametrize(
    "fitted, given",
    [
        ([2020, 2021, 2022], [2020.0, 2021.0, 2022.0]),
        ([2020, 2021, 2022], ["2020", "2021", "2022"]),
        (["2020", "2021", "2022"], [2020, 2021, 2022]),
        (LABELS["zoned"], LABELS["zoned"].tz_convert("UTC").as_unit("s")),
        (pd.date_range("2020", periods=3), [datetime.date(2020, 1, day) for day in (1, 2, 3)]),
        (LABELS["intervals"], pd.interval_range(0.0, 3.0)),
    ],
)
def test_a_label_is_found_in_another_type(fitted, given):
    model = KMeans(3).fit(pd.DataFrame(X, columns=fitted))
    np.testing.assert_array_equal(model.predict(pd.DataFrame(X, columns=given).iloc[:, ::-1]), model.labels_)


def test_default_labels_are_positions():
    numbered = pd.DataFrame(X)
    model = KMeans(3).fit(numbered)
    np.testing.assert_array_equal(model.predict(numbered[[2, 1, 0]]), model.predict(X[:, ::-1]))
    for labels in (["2", "1", "0"], [2020, 2021, 2022], [1, 2, 3]):
        np.testing.assert_array_equal(model.fit(pd.DataFrame(X, columns=labels)).predict(numbered), model.labels_)
    np.testing.assert_array_equal(model.fit(numbered[[2, 1]]).predict(numbered), model.labels_)


def test_other_labels_are_refused():
    model = KMeans(3).fit(pd.DataFrame(X, columns=[2020, 2021, 2022]))
    for other in (pd.DataFrame(X, columns=[2021, 2022, 2023]), pl.DataFrame(X)):
        with pytest.raises(ValueError, match=r'missing columns .* "2020"'):
            model.predict(other)
    with pytest.raises(ValueError, match='NaN at row 0, column "2021"'):
        model.predict(pd.DataFrame({2021: [np.nan], 2020: [1], 2022: [1]}))
    with pytest.raises(ValueError, match='more than one column is called "1"'):
        model.fit(pd.DataFrame(X, columns=LABELS["mixed"])).predict(pd.DataFrame(X, columns=["1", 1.5, "b"]))


def test_the_command_finds_the_labels_in_a_header(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(blobs(50, 3, 3), columns=[2022, 2021, 2020])
    model = KMeans(3).fit(table)
    model.save("model.npz")
    table.iloc[:, ::-1].to_csv("rows.csv", index=False)
    assert main(["predict", "model.npz", "rows.csv", "-o", "out.csv"]) == 0
    np.testing.assert_array_equal(pd.read_csv("out.csv")["cluster"], model.labels_)
