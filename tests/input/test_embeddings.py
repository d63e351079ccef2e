"""Embeddings as they are stored: in int8, in bfloat16, or as a column of lists."""

import sys
import types

import numpy as np
import pytest

import ckmeans
from ckmeans import BalancedKMeans, KMeans, OnlineKMeans, choose_k
from ckmeans._input.arrays import as_rows
from tests.support import bits, blobs

pd, pl, pa, ml_dtypes = map(pytest.importorskip, ("pandas", "polars", "pyarrow", "ml_dtypes"))
NARROW = (np.int8, ml_dtypes.bfloat16)
ROWS = blobs(300, 6, 4, dtype=np.float32)


def narrow(dtype, n=3000, d=37):
    return np.clip(12 * blobs(n, d, 5), -128, 127).astype(dtype)


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, lambda X: X[::-2, ::3]])
def test_narrow_rows_are_read_in_place_and_fit_like_float32(simd, metric, dtype, layout):
    X = layout(narrow(dtype))
    assert np.shares_memory(as_rows(X)[0], X)
    model, expected = (KMeans(5, metric=metric, random_state=0).fit(rows) for rows in (X, X.astype(np.float32)))
    assert bits(model) == bits(expected)
    assert model.cluster_centers_.dtype == model.transform(X).dtype == np.float32
    np.testing.assert_array_equal(model.nearest(X, 2), expected.nearest(X.astype(np.float32), 2))


def test_every_value_is_read_exactly(simd):
    halves = np.arange(2**16, dtype=np.uint16).view(ml_dtypes.bfloat16)
    for values in (halves[np.isfinite(halves.astype(np.float32))], np.arange(-128, 128, dtype=np.int8)):
        distances = KMeans.from_centers([[0.0]], metric="manhattan").transform(values[:, None])
        np.testing.assert_array_equal(distances[:, 0], np.abs(values.astype(np.float32)))


def test_a_nan_in_bfloat16_is_named():
    X = narrow(ml_dtypes.bfloat16)
    X[7, 3] = np.nan
    with pytest.raises(ValueError, match=r"NaN at row 7, column 3"):
        KMeans(5).fit(X)


@pytest.mark.parametrize("dtype", NARROW)
def test_narrow_rows_serve_every_interface(dtype, tmp_path):
    X = narrow(dtype, 600, 8)
    wide = X.astype(np.float32)
    for model in (OnlineKMeans(5), BalancedKMeans(5), KMeans(5, standardize=True), KMeans(5, init=X[:5])):
        model.set_params(random_state=0)
        np.testing.assert_array_equal(model.fit(X).labels_, model.fit(wide).labels_)
    streams = (OnlineKMeans(5, random_state=0).partial_fit(rows[:3]).partial_fit(rows) for rows in (X, wide))
    np.testing.assert_array_equal(*(stream.cluster_centers_ for stream in streams))
    np.testing.assert_allclose(*(choose_k(rows, (2, 5), random_state=0).scores["silhouette"] for rows in (X, wide)))
    assert KMeans.from_centers(X[:5]).cluster_centers_.dtype == np.float32
    model.save(tmp_path / "model.npz")
    np.testing.assert_array_equal(ckmeans.load(tmp_path / "model.npz").predict(X), model.labels_)
    pytest.importorskip("matplotlib").use("agg")
    for draw in (ckmeans.plot.clusters, ckmeans.plot.profile):
        assert draw(model, X).has_data()


@pytest.mark.parametrize("dtype", NARROW)
def test_narrow_chunks_on_dask(dtype):
    array = pytest.importorskip("dask.array")
    X = narrow(dtype, 600, 8)
    start = X[:5].astype(np.float32)
    found, expected = (KMeans(5, init=start).fit(rows) for rows in (array.from_array(X, (200, 8)), X))
    np.testing.assert_array_equal(found.cluster_centers_, expected.cluster_centers_, strict=True)


def test_a_bfloat16_tensor_is_read_through_its_bits(monkeypatch):
    X, torch = narrow(ml_dtypes.bfloat16), types.SimpleNamespace(bfloat16=object(), int16=np.int16)
    monkeypatch.setitem(sys.modules, "torch", torch)
    rows = as_rows(types.SimpleNamespace(dtype=torch.bfloat16, view=X.view))[0]
    assert rows.dtype == X.dtype
    assert np.shares_memory(rows, X)


def fixed_lists(X):
    return pa.FixedSizeListArray.from_arrays(X.ravel(), X.shape[1])


def arrow_lists(X):
    return pa.ListArray.from_arrays(np.arange(0, X.size + 1, X.shape[1], dtype=np.int32), X.ravel())


BLOCKS = {
    "Arrow fixed": fixed_lists,
    "Arrow list": arrow_lists,
    "Arrow table": lambda X: pa.table({"vector": arrow_lists(X)}),
    "Polars array": lambda X: pl.Series(fixed_lists(X)),
    "Polars list": lambda X: pl.DataFrame({"vector": arrow_lists(X)}),
    "pandas on Arrow": lambda X: pa.table({"vector": arrow_lists(X)}).to_pandas(types_mapper=pd.ArrowDtype),
}
PIECES = {
    "pandas arrays": lambda X: pd.DataFrame({"vector": list(X)}, index=np.arange(len(X))[::-1]),
    "pandas series": lambda X: pd.Series(list(X)),
    "Arrow chunks": lambda X: pa.chunked_array([arrow_lists(X)[:100], arrow_lists(X)[100:100], arrow_lists(X)[100:]]),
    "Polars chunks": lambda X: pl.concat([pl.Series(arrow_lists(part)) for part in np.split(X, 2)], rechunk=False),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8])
@pytest.mark.parametrize("name", BLOCKS | PIECES)
def test_a_column_of_lists_gives_rows(name, dtype):
    X = (ROWS * 9).astype(dtype)
    column = (BLOCKS | PIECES)[name](X)
    model = KMeans(4, random_state=0).fit(column)
    assert bits(model) == bits(KMeans(4, random_state=0).fit(X))
    assert not hasattr(model, "feature_names_in_")
    np.testing.assert_array_equal(model.predict(column[10:50]), model.labels_[10:50])
    assert np.shares_memory(as_rows(column)[0], X) == (name in BLOCKS)


KINDS = [pd.Series, pa.array, lambda cells: pl.Series(cells, strict=False), lambda cells: pd.DataFrame({"v": cells})]


@pytest.mark.parametrize("make", KINDS)
@pytest.mark.parametrize(
    "cells, message",
    [
        ([[1.0], [1.0, 2.0], [3.0, 4.0]], "a list of 1 values at row 0, where most rows have 2"),
        ([None, [1.0, 2.0], [3.0, 4.0]], "no list at row 0"),
        ([[1.0, 2.0], [3.0, 4.0], None], "no list at row 2"),
        ([[1.0, 2.0], [3.0, None], [5.0, 6.0]], "NaN at row 1, column 1"),
        ([["a", "b"], ["c", "d"]], "'a' at row 0, column 0"),
        ([[[1.0], [2.0]], [[3.0], [4.0]]], "flat list|2-D|row 0"),
        ([[], []], "empty|holds"),
    ],
)
def test_bad_lists_are_named(make, cells, message):
    with pytest.raises((ValueError, TypeError), match=message):
        KMeans(2).fit(make(cells))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_lists_beside_other_columns_are_refused(make):
    with pytest.raises(ValueError, match='column "vector" of X holds lists; to take those as rows, pass that column'):
        KMeans(2).fit(make({"id": [1, 2], "vector": [[1.0, 2.0], [3.0, 4.0]]}))
