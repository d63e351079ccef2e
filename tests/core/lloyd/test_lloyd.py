"""Whole fits against the oracle, and the promise of the same bits."""

import functools
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ckmeans import KMeans
from ckmeans._core.runtime import dispatch
from tests import reference
from tests.support import METRICS, STARTS, assert_consistent, awkward, bits, blobs, iris

SHAPES = [(9000, 3, 37), (3001, 17, 9), (2500, 90, 100)]  # the last takes the int8 screen


@functools.cache
def oracle_fit(n, d, k, metric, dtype):
    X = blobs(n, d, 6, spread=1, dtype=dtype)
    return X, reference.lloyd(X, X[:k], 12, metric)


@pytest.mark.parametrize("threads", [1, 2, 3])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("n, d, k", SHAPES)
@pytest.mark.heavy
def test_from_the_same_centers_as_the_oracle(simd, metric, n, d, k, dtype, threads):
    X, (centers, labels, iterations) = oracle_fit(n, d, k, metric, dtype)
    model = KMeans(k, metric=metric, init=X[:k], max_iter=12, tol=0, n_threads=threads).fit(X)
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_allclose(model.cluster_centers_, centers, rtol=8 * np.finfo(dtype).eps, atol=1e-14)
    assert (model.n_iter_, model.cluster_centers_.dtype, model.labels_.dtype) == (iterations, dtype, np.int32)


@given(
    awkward(), st.sampled_from(METRICS), st.sampled_from([*STARTS, "given"]), st.sampled_from([1, 3, 300]), st.data()
)
def test_any_fit_ends_consistent(simd, data, metric, init, max_iter, more):
    X = np.vstack(data)
    k = len(data[1])
    weights = more.draw(st.sampled_from([None, np.random.default_rng(k).choice([0, 0.1, 1, 7], len(X))]))
    if weights is not None:
        weights[-1] = 1
    standardize = metric != "cosine" and more.draw(st.sampled_from([False, False, True, "range"]))
    model = KMeans(k, metric=metric, init=data[1] if init == "given" else init, n_init=1, max_iter=max_iter)
    model.set_params(standardize=standardize, random_state=0, n_threads=more.draw(st.integers(1, 3)))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X, sample_weight=weights)
    assert_consistent(model, X, weights)
    filled = np.count_nonzero(model.cluster_weights_)
    assert len(caught) == (filled < k)
    if metric != "cosine":
        assert filled == min(k, len(np.unique((X if weights is None else X[weights > 0]) + 0, axis=0)))


@given(awkward(), st.booleans())
def test_converged_centers_are_exact_means(simd, data, weighted):
    X = np.vstack(data)[:60, :3]
    k = min(4, len(np.unique(X + 0, axis=0)))
    weights = 10 ** np.random.default_rng(0).uniform(-8, 8, len(X)) if weighted else np.ones(len(X))
    model = KMeans(k, tol=0, random_state=0).fit(X, sample_weight=weights if weighted else None)
    assert model.converged_
    for c, center in enumerate(model.cluster_centers_):
        rows = model.labels_ == c
        exact = np.array([reference.exact_mean(column, weights[rows]) for column in X[rows].T], X.dtype)
        np.testing.assert_array_max_ulp(center, exact, maxulp=1)


@pytest.mark.process
@pytest.mark.parametrize("n, d, k", [*SHAPES, (3000, 600, 140)])  # the last shares its sums between threads
@pytest.mark.parametrize("params", [{}, {"init": "random", "n_init": 2, "tol": 1e-3}, {"init": "bounds", "n_init": 1}])
@pytest.mark.heavy
def test_same_bits_on_any_threads_and_instruction_set(metric, n, d, k, params):
    X = blobs(n, d, 6, spread=1, dtype=np.float32)
    weights = np.random.default_rng(0).random(n) if params else None
    model = KMeans(
        k, metric=metric, standardize=bool(params) and metric != "cosine", random_state=1, max_iter=6, **params
    )
    results = {bits(model.set_params(n_threads=threads).fit(X, sample_weight=weights)) for threads in (1, 2, 3, 7)}
    try:
        for name in dispatch.available_simd():
            dispatch.set_simd(name)
            results.add(bits(model.fit(X, sample_weight=weights)))
    finally:
        dispatch.set_simd(dispatch.available_simd()[-1])
    assert len(results) == 1


@pytest.mark.process
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, np.uint8])
@pytest.mark.parametrize("d, k", [(1, 4), (3, 5), (90, 100)])
@pytest.mark.heavy
def test_same_bits_in_any_layout(tmp_path, metric, dtype, d, k):
    X = (blobs(700, d, 5) * 8 + 128).clip(1, 255).astype(dtype)
    if metric == "cosine" and d == 1:
        k = 1
    np.save(tmp_path / "X.npy", X)
    misaligned = np.zeros(X.nbytes + 1, np.uint8)[1:].view(dtype).reshape(X.shape)
    misaligned[:] = X
    layouts = [
        np.asfortranarray(X),
        X[::-1, ::-1].copy()[::-1, ::-1],
        X[::-1].copy()[::-1],
        np.repeat(X, 2, axis=1)[:, ::2],
        np.hstack([X, X])[:, :d],
        X.astype(X.dtype.newbyteorder()),
        misaligned,
        np.load(tmp_path / "X.npy", mmap_mode="r"),
    ]
    model = KMeans(k, metric=metric, random_state=0)
    expected = bits(model.fit(X))
    for layout in layouts:
        assert bits(model.fit(layout)) == expected
        np.testing.assert_array_equal(model.predict(layout), model.labels_)
        np.testing.assert_array_equal(layout, X)


def test_integer_weights_are_repeated_rows(metric):
    X, weights = blobs(400, 5, 4), np.random.default_rng(0).integers(0, 5, 400)
    model = KMeans(4, metric=metric, init=X[:4], tol=0)
    repeated = model.fit(np.repeat(X, weights, axis=0))
    centers, inertia, sizes = repeated.cluster_centers_, repeated.inertia_, repeated.cluster_sizes_
    model.fit(X, sample_weight=weights)
    np.testing.assert_array_equal(model.cluster_centers_, centers)
    np.testing.assert_array_equal(model.cluster_weights_, sizes)
    assert model.inertia_ == pytest.approx(inertia, rel=1e-13)


def test_weighted_fit_matches_the_oracle(metric):
    X, weights = blobs(500, 4, 5, spread=1), np.random.default_rng(0).random(500)
    centers, labels, _ = reference.lloyd(X, X[:5], metric=metric, weights=weights)
    model = KMeans(5, metric=metric, init=X[:5], tol=0).fit(X, sample_weight=weights)
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_allclose(model.cluster_centers_, centers, rtol=0, atol=1e-14)
    np.testing.assert_allclose(model.cluster_weights_, np.bincount(labels, weights), rtol=1e-14)


@pytest.mark.parametrize("ending", [{"max_iter": 1}, {"tol": 0.05}, {}])
def test_however_a_fit_ends_the_labels_belong_to_the_centers(metric, ending):
    X = blobs(2000, 4, 3, spread=1, dtype=np.float32)
    callback = None if ending else lambda progress: progress.iteration == 2
    model = KMeans(9, metric=metric, init="k-means++", random_state=0, **ending).fit(X, callback=callback)
    assert model.n_iter_ < KMeans(9, metric=metric, init="k-means++", random_state=0, tol=0).fit(X).n_iter_
    assert model.converged_ == ("tol" in ending)
    assert_consistent(model, X)


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
def test_a_numeric_tol_stops_where_scikit_learn_does(tol):
    from sklearn.cluster import KMeans as Peer

    X = blobs(5000, 6, 4, spread=1) * [1, 2, 3, 4, 5, 6]
    ours, theirs = (cls(10, init=X[:10], n_init=1, tol=tol).fit(X) for cls in (KMeans, Peer))
    assert ours.n_iter_ == theirs.n_iter_
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)


def test_auto_tol_stops_early_on_large_inputs_but_not_for_an_outlier():
    X = blobs(60_000, 2, 1)
    exact = KMeans(30, init=X[:30], tol=0, max_iter=1000).fit(X)
    early = KMeans(30, init=X[:30]).fit(X)
    assert early.n_iter_ < exact.n_iter_
    assert early.inertia_ < 1.01 * exact.inertia_
    # Too light to pull a center away, yet it is nearly all of the inertia.
    spoiled = KMeans(30, init=X[:30]).fit(np.vstack([X, [[1e12, 0]]]), sample_weight=np.append(np.ones(len(X)), 1e-13))
    assert spoiled.inertia_ > 1e6 * exact.inertia_
    assert -spoiled.score(X) < 1.01 * exact.inertia_


def test_auto_tol_runs_small_inputs_until_no_label_changes():
    X = blobs(5000, 2, 1)
    assert bits(KMeans(20, random_state=0).fit(X)) == bits(KMeans(20, random_state=0, tol=0).fit(X))


def test_restarts_keep_the_best():
    X = iris()
    once = [KMeans(6, init="random", n_init=1, random_state=seed).fit(X).inertia_ for seed in range(20)]
    often = [KMeans(6, init="random", random_state=seed).fit(X) for seed in range(20)]
    assert all(model.inertia_ <= first for model, first in zip(often, once, strict=True))
    assert np.mean([model.inertia_ for model in often]) < 0.95 * np.mean(once)
    assert_consistent(often[0], X)
    assert KMeans(3, n_init=20, random_state=0).fit(X).inertia_ == pytest.approx(78.851441, abs=1e-6)


@pytest.mark.process
def test_more_than_two_billion_values():
    rows = np.arange(2**16 + 1, dtype=np.uint32)[:, None] % 2 * 200
    X = np.broadcast_to(rows.astype(np.uint8), (len(rows), 2**15))
    model = KMeans(2, init=X[:2], max_iter=1).fit(X)
    assert X.size > 2**31
    np.testing.assert_array_equal(model.labels_, rows[:, 0] // 200)
    assert model.inertia_ == 0
