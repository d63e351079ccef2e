"""Sparse rows give what their dense copy gives."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import ckmeans
from ckmeans import BalancedKMeans, KMeans, MiniBatchKMeans, OnlineKMeans
from tests import reference
from tests.support import STARTS, awkward, bits, with_centers

both_metrics = pytest.mark.parametrize("metric", ["euclidean", "cosine"])


def topics(n=600, d=80, k=5, seed=0, dtype=np.float64):
    """Each row has a few of its topic's columns, and a few others. Some have none."""
    rng = np.random.default_rng(seed)
    chances = np.where(rng.random((k, d)) < 0.15, 0.5, 0.02)[rng.integers(k, size=n)]
    X = (rng.random((n, d)) < chances) * rng.lognormal(size=(n, d))
    X[::97] = 0
    return X.astype(dtype)


def assert_alike(found, expected):
    np.testing.assert_array_equal(found.labels_, expected.labels_)
    np.testing.assert_allclose(found.cluster_centers_, expected.cluster_centers_, rtol=1e-6, atol=1e-14)
    assert found.cluster_centers_.dtype == expected.cluster_centers_.dtype
    assert found.inertia_ == pytest.approx(expected.inertia_, rel=1e-7)


@both_metrics
@given(awkward(), st.integers(1, 5))
def test_every_question_has_the_dense_answer(simd, metric, data, n):
    X, centers = data[0] * (np.random.default_rng(0).random(data[0].shape) < 0.7), data[1]
    X, n, rows = X.astype(np.float64), min(n, len(centers)), np.arange(len(X))
    model, expected = with_centers(centers, metric=metric), reference.distances(X, centers, metric)
    noise = 1e-12 * np.abs(centers, dtype=np.float64).max() if metric == "euclidean" else 1e-24
    close = {"rtol": 1e-10, "atol": noise}
    np.testing.assert_allclose(model.transform(sparse.csr_array(X)), expected, **close)
    labels, distances = model.nearest(sparse.csr_array(X), n)
    np.testing.assert_allclose(distances, np.sort(expected)[:, :n], **close)
    np.testing.assert_allclose(expected[rows, labels[:, 0]], expected.min(axis=1), **close)
    np.testing.assert_array_equal(model.predict(sparse.csr_array(X)), labels[:, 0])


@both_metrics
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("params", [{}, {"standardize": True, "tol": 1e-3}, {"standardize": "range", "max_iter": 2}])
@pytest.mark.parametrize("k", [4, 40])
def test_from_the_same_centers_the_dense_fit(simd, metric, dtype, params, k):
    X = topics(dtype=dtype)
    weights = np.random.default_rng(0).choice([0, 0.5, 3], len(X)) if params else None
    params = params | {"standardize": False} if metric == "cosine" else params
    found, expected = (
        KMeans(k, metric=metric, init=X[1 : k + 1] + 0.01, **params).fit(form(X), sample_weight=weights)
        for form in (sparse.csr_array, np.asarray)
    )
    assert_alike(found, expected)
    assert found.n_iter_ == expected.n_iter_
    assert found.score(sparse.csr_array(X), sample_weight=weights) == pytest.approx(-found.inertia_)


@both_metrics
@pytest.mark.parametrize("init", STARTS)
def test_every_start_and_the_same_bits_on_any_threads(simd, metric, init):
    X = topics(3000, 300)
    first, again = (
        KMeans(5, metric=metric, init=init, random_state=0, n_threads=n).fit(sparse.csr_array(X)) for n in (1, 3)
    )
    assert bits(first) == bits(again)
    np.testing.assert_array_equal(first.labels_, first.predict(X))
    assert first.inertia_ == pytest.approx(
        KMeans(5, metric=metric, init=init, random_state=0).fit(X).inertia_, rel=0.03
    )


@pytest.mark.parametrize("effort", ["fast", "balanced"])
def test_the_search_finds_topics_among_very_many_columns(effort):
    rng = np.random.default_rng(0)
    words = (5000 ** rng.random((4000, 60))).astype(int) - 1
    words[:, :20] = (words[:, :20] + 100 * rng.integers(40, size=(4000, 1))) % 5000
    X = sparse.csr_array((np.log(2 + words.ravel()), words.ravel(), np.arange(0, words.size + 1, 60)), (4000, 5000))
    found, textbook = (
        np.mean([KMeans(10, init=init, effort=effort, random_state=seed).fit(X).inertia_ for seed in range(3)])
        for init in ("auto", "k-means++")
    )
    assert found < 1.002 * textbook


def test_any_format_any_indices_and_the_input_is_left_alone():
    X = np.round(topics() * 4)
    expected, tidy = KMeans(5, init=X[1:6]).fit(X), sparse.coo_array(X)
    order = np.random.default_rng(0).permutation(2 * tidy.nnz)
    order = order[np.argsort(np.tile(tidy.row, 2)[order], kind="stable")]
    starts = 2 * sparse.csr_array(X).indptr.astype(np.int64)
    untidy = sparse.csr_array(
        (np.tile(tidy.data / 2, 2)[order], np.tile(tidy.col, 2)[order].astype(np.int64), starts), X.shape
    )
    before = untidy.indices.copy()
    for form in (untidy, tidy, sparse.csc_matrix(X), sparse.lil_array(X), sparse.csr_matrix(X.astype(np.int32))):
        assert_alike(KMeans(5, init=X[1:6]).fit(form), expected)
    np.testing.assert_array_equal(untidy.indices, before)


def test_a_huge_column_does_not_drown_the_others():
    X = np.c_[np.full(400, 1.8e9), np.eye(4)[np.arange(400) % 4]]
    X[::4, 0] += 0.25
    for init in ("auto", X[:4]):
        model = KMeans(4, init=init, random_state=0).fit(sparse.csr_array(X))
        assert (model.inertia_, model.cluster_sizes_.tolist()) == (0, [100] * 4)


@both_metrics
@pytest.mark.parametrize(
    "cls, params",
    [(OnlineKMeans, {}), (OnlineKMeans, {"batch_size": 100}), (MiniBatchKMeans, {"reassignment_ratio": 0})],
)
def test_streams(metric, cls, params):
    X, params = topics(), params | ({"metric": metric} if cls is OnlineKMeans else {})
    found, expected = (cls(4, init=X[1:5] + 0.01, random_state=0, **params) for _ in range(2))
    for rows in np.split(X, [1, 3, 300]):
        assert_alike(found.partial_fit(sparse.csr_array(rows)), expected.partial_fit(rows))
    assert_alike(found.fit(sparse.csr_array(X)), expected.fit(X))


@both_metrics
def test_batches_with_weights_forget_as_dense_ones_do(metric):
    X, weights = topics(d=83), np.arange(600) % 4 / 2
    found, expected = (
        OnlineKMeans(4, metric=metric, init=X[1:5] + 0.01, batch_size=128, half_life=90) for _ in range(2)
    )
    assert_alike(found.partial_fit(sparse.csr_array(X), None, weights), expected.partial_fit(X, None, weights))
    np.testing.assert_allclose(found.cluster_weights_, expected.cluster_weights_, rtol=1e-12)


@both_metrics
def test_a_stream_seeds_itself_from_sparse_rows(tmp_path, metric):
    X, model = sparse.csr_array(topics()), OnlineKMeans(5, metric=metric, random_state=0)
    model.partial_fit(X[:30]).save(tmp_path / "model")
    for each in (model, ckmeans.load(tmp_path / "model")):
        for start in range(30, 600, 30):
            each.partial_fit(X[start : start + 30])
        assert -each.score(X) < 1.1 * KMeans(5, metric=metric, random_state=0).fit(X).inertia_


def test_the_repair_of_empty_clusters_ends_among_duplicates():
    rng = np.random.default_rng(0)
    X = (rng.standard_normal((12, 20))[rng.integers(12, size=40)] + 1e6).astype(np.float32)
    model = KMeans(30, metric="cosine", init="random", n_init=1, max_iter=3, random_state=0)
    with pytest.warns(UserWarning, match="fewer distinct rows"):
        model.fit(sparse.csr_array(X))
    np.testing.assert_array_equal(model.labels_, model.predict(sparse.csr_array(X)))


def test_size_limits():
    X = topics(200, 200)
    X = X[X.any(axis=1)]
    assert_alike(*(BalancedKMeans(4, init=X[:4] + 0.01).fit(form(X)) for form in (sparse.csr_array, np.asarray)))


def test_it_is_never_made_dense():
    X = sparse.random_array((20_000, 300_000), density=2e-5, rng=0, format="csr")  # 48 GB if it were
    tracemalloc.start()
    model = KMeans(2, metric="cosine", effort="fast", random_state=0).fit(X)
    np.testing.assert_array_equal(model.transform(X).argmin(axis=1), model.labels_)
    assert tracemalloc.get_traced_memory()[1] < 50e6
    tracemalloc.stop()


@pytest.mark.filterwarnings("ignore:X has fewer distinct rows")
def test_no_stored_values_at_all():
    assert KMeans(2).fit(sparse.csr_array((5, 3))).inertia_ == 0


@both_metrics
def test_errors(metric):
    X = sparse.csr_array(topics())
    model = KMeans(3, metric=metric).fit(X)
    X.data[X.indptr[7] + 1] = np.nan
    for call in (model.fit, model.predict, model.transform, model.to_online().partial_fit):
        with pytest.raises(ValueError, match=f"NaN at row 7, column {X.indices[X.indptr[7] + 1]};"):
            call(X)
    with pytest.raises(ValueError, match="needs dense input"):
        KMeans(3, metric="manhattan").fit(X)
    with pytest.raises(TypeError, match="choose_k needs dense input"):
        ckmeans.choose_k(X)
    X.indices[5] = 80
    with pytest.raises(ValueError, match="not a valid sparse matrix"):
        model.predict(X)
