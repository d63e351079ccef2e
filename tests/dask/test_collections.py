"""Dask collections give the fit that their rows give in memory."""

import os
import threading

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import ckmeans
from ckmeans import BalancedKMeans, KMeans, OnlineKMeans
from ckmeans._dask.remote_rows import RemoteRows
from tests import ugly
from tests.support import STARTS, blobs, posix

CHUNKS = (700, 0, 1, 1299, 0, *[100] * 10)


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def assert_same(found, expected, exactly=True):
    assert isinstance(found.labels_, da.Array)
    np.testing.assert_array_equal(found.labels_.compute(), expected.labels_)
    np.testing.assert_allclose(found.cluster_centers_, expected.cluster_centers_, rtol=0 if exactly else 1e-6)
    for name in ("cluster_sizes_", "cluster_weights_", "n_iter_", "converged_", "n_features_in_"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))
    assert found.cluster_centers_.dtype == expected.cluster_centers_.dtype
    assert found.inertia_ == pytest.approx(expected.inertia_, rel=1e-12)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "params",
    [{}, {"metric": "cosine"}, {"standardize": True}, {"standardize": "range", "max_iter": 2}, {"tol": 1e-3}],
    ids=str,
)
@pytest.mark.heavy
def test_from_the_same_centers_the_fit_in_memory(dtype, weighted, params):
    X = (blobs(3000, 5, 4) * [1, 10, 100, 1e3, 1e4]).astype(dtype)
    X[5] = 0
    weights = np.random.default_rng(0).choice([0, 0.1, 3], len(X)) if weighted else None
    start = np.vstack([X[:5], np.full((2, 5), 1e9)])  # the last two start empty
    found = KMeans(7, init=start, **params).fit(da.from_array(X, (CHUNKS, (2, 3))), sample_weight=weights)
    expected = KMeans(7, init=start, **params).fit(X, sample_weight=weights)
    assert_same(found, expected, exactly="standardize" not in params)
    if "standardize" in params:
        np.testing.assert_allclose(found.scale_, expected.scale_, rtol=1e-12)


def test_data_frames_and_unknown_sizes():
    table = pd.DataFrame(blobs(3000, 3, 4), columns=list("abc")).assign(w=np.arange(3000) % 3)
    frame, table = dd.from_pandas(table, npartitions=7), table[table["a"] > -2]
    frame, start = frame[frame["a"] > -2], table.to_numpy()[:4, :3]
    expected = KMeans(4, init=start).fit(table[list("abc")], sample_weight=table["w"])
    found = KMeans(4, init=start).fit(frame[list("abc")], sample_weight=frame["w"])
    assert_same(found, expected)
    assert found.feature_names_in_.tolist() == list("abc")
    np.testing.assert_array_equal(found.predict(frame[list("wcba")]).compute(), expected.labels_)
    np.testing.assert_array_equal(found.transform(frame).compute(), expected.transform(table))
    assert found.score(frame, sample_weight=frame["w"]) == pytest.approx(-expected.inertia_)
    rows = frame[list("abc")].to_dask_array()
    assert_same(KMeans(4, init=start).fit(rows, sample_weight=frame["w"].to_dask_array()), expected)


@pytest.fixture
def stored(tmp_path):
    """A table, and the same in 16 Parquet files of uneven sizes, which Dask joins differently for each selection."""
    table = pd.DataFrame(blobs(800, 8, 4), columns=list("abcdefgh")).assign(w=np.arange(800) % 7)
    for number, rows in enumerate(np.split(np.arange(800), 3 * np.arange(1, 16) ** 2)):
        table.iloc[rows].to_parquet(tmp_path / f"{number:02}.parquet")
    return table, dd.read_parquet(tmp_path)


FORMS = {
    "frame": lambda part: part,
    "values": lambda part: part.values,
    "sized": lambda part: part.to_dask_array().compute_chunk_sizes(),
    "persisted": lambda part: (part * 1).persist(),
}


@pytest.mark.parametrize("rows_as, columns", [*((form, "abcdefgh") for form in FORMS), ("values", "ab")])
@pytest.mark.parametrize("weights_as", FORMS)
@pytest.mark.heavy
def test_rows_and_weights_from_parquet(stored, columns, rows_as, weights_as):
    (table, frame), columns = stored, list(columns)
    X, weights = FORMS[rows_as](frame[columns]), FORMS[weights_as](frame.w)
    params = {"init": table[columns].to_numpy()[:4], "max_iter": 2}
    expected = KMeans(4, **params).fit(table[columns], sample_weight=table.w)
    assert_same(KMeans(4, **params).fit(X, sample_weight=weights), expected)
    assert expected.score(X, sample_weight=weights) == pytest.approx(-expected.inertia_, rel=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
def test_lazy_answers_have_the_partitions_of_the_frame(stored, weighted):
    (table, frame), columns = stored, list("ab")
    model = KMeans(4, max_iter=2, random_state=0).fit(frame[columns], sample_weight=frame.w if weighted else None)
    sizes = [len(part) for part in dask.compute(*frame.to_delayed())]
    for answer in (model.labels_, model.predict(frame[columns]), model.transform(frame[columns])):
        assert [len(part) for part in dask.compute(*answer.to_delayed().ravel())] == sizes
    np.testing.assert_array_equal(frame.assign(label=model.labels_).compute()["label"], model.predict(table))


def test_weights_stay_with_their_rows_through_a_shuffle(stored):
    table, frame = stored
    frame, model = frame.shuffle("h", shuffle_method="disk"), KMeans.from_centers([[0, 0]])
    with dask.config.set(scheduler="threads"):
        found = model.score(frame[list("ab")], sample_weight=frame.w)
    assert found == pytest.approx(model.score(table[list("ab")], sample_weight=table.w), rel=1e-12)


def test_weights_in_other_chunks():
    X, weights = blobs(3000, 2, 2), np.arange(3000) % 5
    model, rows = KMeans.from_centers(X[:2]), da.from_array(X, (CHUNKS, 2))
    for chunks in (CHUNKS[::-1], (0, 3000, 0), (700, 2300)):
        found = model.score(rows, sample_weight=da.from_array(weights, (chunks,)))
        assert found == pytest.approx(model.score(X, sample_weight=weights), rel=1e-12)
    with pytest.raises(ValueError, match="2999 entries for the 3000 rows"):
        model.score(rows, sample_weight=da.ones(2999))
    with pytest.raises(ValueError, match="must be 1-D"):
        model.score(rows, sample_weight=rows)


@pytest.mark.parametrize("declared, real", ["Bd", "Bf", "Bq", "ef", "fd", "?d", ("B", "Bd")])
@pytest.mark.parametrize("as_frame", [False, True])
def test_chunks_keep_their_values_whatever_type_is_declared(declared, real, as_frame):
    parts = np.split(np.abs(blobs(600, 3, 4)) * (1000 if real == "q" else 0.3), 2)
    parts = [part.astype(dtype) for part, dtype in zip(parts, real * 2, strict=False)]
    X = np.vstack(parts)
    if as_frame:
        meta = pd.DataFrame(np.empty((0, 3), declared))
        rows = dd.from_map(lambda at: pd.DataFrame(parts[at]), range(2), meta=meta, enforce_metadata=False)
    else:
        rows = da.concatenate([da.from_delayed(dask.delayed(part), part.shape, declared) for part in parts])
    start = np.vstack([X[-3:], np.full(3, 1e9)])  # the last starts empty, and takes a row
    expected = KMeans(4, init=start).fit(X)
    assert_same(KMeans(4, init=start).fit(rows), expected)
    np.testing.assert_array_equal(expected.predict(rows).compute(), expected.labels_)
    np.testing.assert_array_equal(expected.transform(rows).compute(), expected.transform(X))
    assert expected.score(rows) == pytest.approx(expected.score(X), rel=1e-12)
    assert KMeans(4, random_state=0).fit(rows).inertia_ < 1.01 * KMeans(4, random_state=0).fit(X).inertia_


def test_questions_are_lazy_and_keep_the_centers_of_their_time():
    X, calls = blobs(3000, 3, 4, dtype=np.float32), []
    model = KMeans(4, random_state=0).fit(X)
    rows = da.from_array(X, (CHUNKS, 3)).map_blocks(lambda block: calls.append(1) or block, meta=X[:0])
    labels, distances, expected = model.predict(rows), model.transform(rows), model.transform(X)
    model.cluster_centers_[:] = 0
    assert (calls, labels.shape, labels.dtype, distances.shape) == ([], (3000,), np.int32, (3000, 4))
    np.testing.assert_array_equal(labels.compute(), model.labels_)
    np.testing.assert_array_equal(distances.compute(), expected)


@pytest.mark.parametrize("init", STARTS)
@pytest.mark.parametrize("params", [{}, {"metric": "cosine"}, {"standardize": True}], ids=str)
def test_every_start_is_as_good_as_in_memory_and_repeats(init, params):
    X = blobs(150_000, 4, 3, spread=8)
    X = X[np.argsort(X[:, 0])]
    found, again = (KMeans(3, init=init, random_state=0, **params).fit(da.from_array(X, (40_000, 4))) for _ in range(2))
    np.testing.assert_array_equal(found.cluster_centers_, again.cluster_centers_)
    assert found.inertia_ == pytest.approx(KMeans(3, random_state=0, **params).fit(X).inertia_, rel=1e-3)
    assert found.inertia_ == pytest.approx(-found.score(X))


def test_a_small_far_group_gets_a_center():
    X = blobs(2_000_000, 2, 7, spread=30, dtype=np.float32)
    X[777_000:777_003] += 10_000
    model = KMeans(8, random_state=0).fit(da.from_array(X, (300_000, 2)))
    assert model.cluster_sizes_[-1] == 3


@pytest.mark.parametrize("params", [{}, {"standardize": True}, {"effort": "fast"}, {"n_init": 2}])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("heavy", [False, True])
@pytest.mark.heavy
def test_far_rows_that_the_sample_missed_are_rescued(monkeypatch, params, dtype, heavy):
    """A row is far by its place, or counts as far by its weight. The sample is made blind to three such rows."""
    X, weights = np.random.default_rng(0).normal(size=(150_000, 3)).astype(dtype), np.ones(150_000)
    far = [5, 70_000, 149_999]
    X[far], weights[far] = np.diag([1, -1, 1]) * (60 if heavy else 400), 25
    draw = RemoteRows._draw

    def blind(*arguments):
        rows, shares = draw(*arguments)
        near = np.abs(rows).max(axis=1) < 19
        return rows[near], shares[near]

    monkeypatch.setattr(RemoteRows, "_draw", blind)
    weights = weights if heavy else None
    model = KMeans(8, random_state=0, **params).fit(da.from_array(X, (40_000, 3)), sample_weight=weights)
    labels = model.labels_.compute()
    assert model.cluster_sizes_[labels[far]].tolist() == [1, 1, 1]
    np.testing.assert_array_equal(np.bincount(labels), model.cluster_sizes_)
    np.testing.assert_allclose(np.bincount(labels, weights), model.cluster_weights_)
    assert model.inertia_ == pytest.approx(-model.score(X, sample_weight=weights))
    assert model.inertia_ <= 1.03 * KMeans(8, random_state=0, **params).fit(X, sample_weight=weights).inertia_
    # A textbook start gets no rescue, which shows that the iterations alone do not find these rows.
    textbook = KMeans(8, init="k-means++", random_state=0, **params)
    assert textbook.fit(da.from_array(X, (40_000, 3)), sample_weight=weights).cluster_sizes_.min() > 3


@pytest.mark.parametrize("form", [ugly.cauchy, ugly.lognormal])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.heavy
def test_heavy_tails_end_as_low_as_in_memory(form, weighted):
    rng = np.random.default_rng(0)
    X = form(rng, 400_000, 6, 8)
    X, weights = X[np.abs(X).max(axis=1).argsort()], rng.random(len(X)) if weighted else None
    expected = KMeans(8, effort="best", random_state=0).fit(X, sample_weight=weights).inertia_
    for seed in range(2):
        found = KMeans(8, random_state=seed).fit(da.from_array(X, (30_000, 6)), sample_weight=weights)
        assert found.inertia_ <= 1.01 * expected


def test_an_inertia_that_overflows_only_when_the_chunks_are_added_is_refused():
    X = np.tile([[6e153], [-6e153]], (4, 1))
    with pytest.raises(ValueError, match="overflow float64"):
        KMeans(1, init=np.zeros((1, 1))).fit(da.from_array(X, (2, 1)))


def test_too_few_distinct_rows():
    with pytest.warns(UserWarning, match="only 2 of the clusters"):
        model = KMeans(4).fit(da.from_array(np.array([[1.0, 2], [3, 4]] * 50), (30, 2)))
    assert model.inertia_ == 0


def test_what_is_refused_by_name():
    X = blobs(100, 2, 2)
    rows, model = da.from_array(X, (30, 2)), KMeans(2).fit(da.from_array(X, (30, 2)))
    for call, message in [
        (lambda: KMeans(2, metric="manhattan").fit(rows), "manhattan"),
        (lambda: KMeans(2).fit(rows, callback=print), "a callback"),
        (lambda: BalancedKMeans(2).fit(rows), "BalancedKMeans cannot fit"),
        (lambda: OnlineKMeans(2).fit(rows), "OnlineKMeans cannot fit"),
        (lambda: OnlineKMeans(2).partial_fit(rows), "is a Dask collection"),
        (lambda: KMeans(2).fit(X, sample_weight=rows[:, 0]), "sample_weight is a Dask collection"),
        (lambda: ckmeans.choose_k(rows), "is a Dask collection"),
        (lambda: model.nearest(rows), "is a Dask collection"),
        (model.clusters, "would gather"),
        (lambda: model.predict(rows[:, :1]), "X has 1 features"),
        (lambda: KMeans(2).fit(rows[:, 0]), "must be 2-D"),
        (lambda: KMeans(200).fit(rows), "more than the rows"),
        (lambda: KMeans(2).fit(da.where(rows == X[34, 1], np.nan, rows)), "chunk 1: X has NaN at row 4, column 1"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            call()


@pytest.mark.filterwarnings("ignore")
@posix
def test_on_a_cluster_that_loses_a_worker(monkeypatch):
    from distributed import Client, LocalCluster

    X = da.random.default_rng(0).normal(size=(20_000, 4), chunks=(2500, 4))
    rows = X.compute()
    expected = KMeans(5, init=rows[:5], max_iter=6).fit(rows)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client, dask.config.set(scheduler=client):
        X = X.persist()
        assert_same(KMeans(5, init=rows[:5], max_iter=6).fit(X), expected)

        sweep, sweeps, before = RemoteRows.sweep, [], set(client.run(os.getpid).values())

        def fatal(*arguments):
            sweeps.append(1)
            if len(sweeps) == 3:
                threading.Timer(0.01, os.kill, (min(before), 9)).start()
            return sweep(*arguments)

        monkeypatch.setattr(RemoteRows, "sweep", fatal)
        assert_same(KMeans(5, init=rows[:5], max_iter=6).fit(X), expected)
        assert min(before) not in client.run(os.getpid).values()
