"""The running mean, in passes and from a stream."""

import copy
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ckmeans import KMeans, MiniBatchKMeans, OnlineKMeans
from ckmeans._core.runtime import dispatch
from tests import reference
from tests.support import METRICS, STARTS, assert_consistent, awkward, bits, blobs, iris


def feed(model, X, size, weights=None):
    for start in range(0, X.shape[0], size):
        model.partial_fit(
            X[start : start + size], sample_weight=None if weights is None else weights[start : start + size]
        )
    return model


def state(model):
    return model.cluster_centers_.tobytes(), model.cluster_weights_.tobytes()


@pytest.mark.parametrize("batch_size", [1, 7, 50, 200])
@pytest.mark.parametrize("half_life", [None, 50])
@pytest.mark.parametrize("d, k", [(3, 5), (90, 100)])
def test_a_stream_matches_the_oracle(simd, metric, batch_size, half_life, d, k):
    X, weights = blobs(450, d, 4), np.random.default_rng(0).choice([0, 0.3, 1, 2], 450)
    X[20] = 0
    start = blobs(k, d, 4)
    means, counts, _ = reference.sequential(X, start, None, weights, metric, batch_size, half_life)
    model = OnlineKMeans(k, metric=metric, init=start, batch_size=batch_size, half_life=half_life)
    model.partial_fit(X, sample_weight=weights)
    np.testing.assert_array_equal(model.cluster_weights_, counts)
    if metric == "cosine":
        np.testing.assert_allclose(model.cluster_centers_, reference.unit(means), rtol=0, atol=1e-13)
    else:
        np.testing.assert_array_equal(model.cluster_centers_, means)
    assert_consistent(model, X, weights)


@pytest.mark.parametrize("half_life", [None, 30])
@pytest.mark.parametrize("d, k", [(3, 5), (90, 100)])
@pytest.mark.heavy
def test_how_the_stream_is_cut_changes_nothing(metric, half_life, d, k):
    X, weights = blobs(2000, d, 4, dtype=np.float32), np.random.default_rng(0).integers(0, 3, 2000)
    models = (OnlineKMeans(k, metric=metric, init=X[:k], half_life=half_life) for _ in range(4))
    assert (
        len({state(feed(model, X, size, weights)) for model, size in zip(models, (1, 3, 77, 2000), strict=True)}) == 1
    )


def test_passes_match_the_oracle_and_counts_carry_on(metric):
    X = blobs(300, 3, 4, spread=1.5)
    means, counts, before, passes = X[:4], None, None, 0
    while True:
        means, counts, given = reference.sequential(X, means, counts, metric=metric)
        passes += 1
        if given == before:
            break
        before = given
    model = OnlineKMeans(4, metric=metric, init=X[:4], shuffle=False).fit(X)
    assert (model.n_iter_, model.converged_) == (passes, True)
    np.testing.assert_array_equal(model.cluster_weights_, counts)
    means, counts, _ = reference.sequential(X[:50], means, counts, metric=metric)
    model.partial_fit(X[:50])
    np.testing.assert_allclose(
        model.cluster_centers_, reference.unit(means) if metric == "cosine" else means, rtol=0, atol=1e-13
    )


@given(awkward(), st.sampled_from(METRICS), st.sampled_from([*STARTS, "given"]), st.sampled_from([1, 5, 64]), st.data())
def test_any_fit_ends_consistent(simd, data, metric, init, batch_size, more):
    X, k = np.vstack(data), len(data[1])
    model = OnlineKMeans(k, metric=metric, init=data[1] if init == "given" else init, batch_size=batch_size)
    model.set_params(max_iter=more.draw(st.sampled_from([1, 4])), random_state=0)
    model.set_params(standardize=metric != "cosine" and more.draw(st.booleans()))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X)
    assert_consistent(model, X)
    if metric != "cosine":
        assert np.count_nonzero(model.cluster_sizes_) == min(k, len(np.unique(X + 0, axis=0)))
        assert len(caught) == (model.cluster_sizes_.min() == 0)


@pytest.mark.process
@pytest.mark.parametrize("batch_size", [1, 500])
@pytest.mark.heavy
def test_same_bits_on_any_threads_layout_and_instruction_set(metric, batch_size):
    X = blobs(3000, 90, 6, spread=1, dtype=np.float32)
    model = OnlineKMeans(100, metric=metric, batch_size=batch_size, max_iter=3, random_state=0)
    results = {bits(model.set_params(n_threads=threads).fit(X)) for threads in (1, 2, 3, 7)}
    results |= {bits(model.fit(layout)) for layout in (np.asfortranarray(X), X[::-1].copy()[::-1])}
    try:
        for name in dispatch.available_simd():
            dispatch.set_simd(name)
            results.add(bits(model.fit(X)))
    finally:
        dispatch.set_simd(dispatch.available_simd()[-1])
    assert len(results) == 1


def test_shuffling_changes_the_visits_but_not_the_order_of_the_labels():
    X = np.sort(blobs(500, 1, 1), axis=0)
    shuffled, ordered = (
        OnlineKMeans(4, init=X[:4], shuffle=way, max_iter=1, random_state=0).fit(X) for way in (True, False)
    )
    assert shuffled.inertia_ < ordered.inertia_
    assert_consistent(shuffled, X)


@pytest.mark.parametrize("init", STARTS)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_weightless_row_and_a_far_center(metric, init):
    X = np.array([[0], [1], [10], [11], [900]])
    for seed in range(20):
        model = OnlineKMeans(2, metric=metric, init=init, random_state=seed).fit(X, sample_weight=[1, 1, 1, 1, 0])
        assert model.cluster_centers_.max() <= 11
        assert model.labels_[0] == model.labels_[1] != model.labels_[2] == model.labels_[3] == model.labels_[4]
    assert OnlineKMeans(2, metric=metric, init=[[0], [1e9]]).fit(X[:4]).cluster_sizes_.tolist() == [2, 2]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_identical_rows_timestamps_and_extremes(dtype):
    model = OnlineKMeans(2, random_state=0).fit(np.repeat([[0.1], [200.7]], 500_000, axis=0).astype(dtype))
    assert sorted(model.cluster_centers_[:, 0]) == np.array([0.1, 200.7], dtype).tolist()
    assert model.inertia_ == 0
    for values in (
        1.8e9 + np.array([0, 1, 4, 5]),
        (np.array([1, 2, 8, 9]) * 1e20).astype(dtype),
        dtype([1, 2, 8, 9]) * 1e-25,
    ):
        model = OnlineKMeans(2, init=values[::2, None]).fit(values[:, None])
        np.testing.assert_allclose(
            model.cluster_centers_[:, 0], values.astype(float).reshape(2, 2).mean(axis=1), rtol=3e-16
        )


def test_counts_keep_counting():
    model = OnlineKMeans(1, init=[[0]]).partial_fit(np.float32([[0]]), sample_weight=[2.0**26])
    model.partial_fit(np.ones((3, 1), np.float32))
    assert model.cluster_weights_[0] == 2**26 + 3
    assert model.cluster_centers_[0, 0] == pytest.approx(3 / (2**26 + 3), rel=1e-14)


@pytest.mark.parametrize("make", [*({"metric": name} for name in METRICS), {"half_life": 400}, MiniBatchKMeans])
def test_eight_blobs_are_found_one_row_at_a_time(make):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        truth = rng.integers(8, size=400)
        X = 30 * np.eye(8)[truth] + rng.standard_normal((400, 8))
        model = feed(
            OnlineKMeans(**make, random_state=seed) if isinstance(make, dict) else make(random_state=seed), X, 1
        )
        assert len(set(zip(truth, model.predict(X), strict=True))) == len(set(model.predict(X))) == 8


def test_provisional_centers_predict_and_are_seeded_once(metric):
    X = blobs(100, 2, 3, spread=9)
    model = OnlineKMeans(3, metric=metric, random_state=0)
    for row in range(100):
        before = getattr(model, "cluster_centers_", None)
        assert_consistent(model.partial_fit(X[row : row + 1]), X[row : row + 1])
        assert model.cluster_weights_.sum() == row + 1
        if row > 2:
            assert np.any(model.cluster_centers_ != before, axis=1).sum() == 1 or row == 59
        if row == 59:
            means = [reference.middle(X[rows], np.ones(len(rows)), metric, "mean") for rows in model.clusters(X[:60])]
            np.testing.assert_allclose(model.cluster_centers_, means, rtol=1e-14)


def test_a_stream_that_opens_with_copies_of_one_row(metric):
    model = feed(OnlineKMeans(3, metric=metric, random_state=0), np.ones((100, 2)), 7)
    model.partial_fit([[-9, 1], [1, -9], [1, 1]])
    assert model.labels_.tolist() == [1, 2, 0]
    assert model.cluster_weights_.tolist() == [101, 1, 1]


def test_a_plain_running_mean_never_moves_an_idle_center(metric):
    model = OnlineKMeans.from_centers([[1, 0], [0, 50]], metric=metric, init="random", batch_size=64, half_life=10)
    rare = model.cluster_centers_[1].copy()
    feed(model, np.array([1, 0]) + 0.1 * blobs(20_000, 2, 1, spread=0), 64)
    np.testing.assert_array_equal(model.cluster_centers_[1], rare)


def test_a_half_life_halves_a_weight_and_follows_drift():
    model = OnlineKMeans.from_centers([[0], [100]], weights=[8, 0], half_life=25).partial_fit(np.full((50, 1), 100))
    assert model.cluster_weights_[0] == pytest.approx(2)
    X = np.linspace(0, 100, 2000)[:, None]
    assert feed(OnlineKMeans(1, half_life=20), X, 10).cluster_centers_[0, 0] > 98
    assert feed(OnlineKMeans(1), X, 10).cluster_centers_[0, 0] == pytest.approx(50)


@pytest.mark.parametrize("seen", [0, 10, 200])
@pytest.mark.parametrize("size", [3, 500])
def test_a_rejected_batch_changes_nothing(metric, seen, size):
    X = blobs(900, 3, 3)
    model, untouched = (feed(OnlineKMeans(3, metric=metric, random_state=0), X[:seen], 5) for _ in range(2))
    spoiled = X[:size].copy()
    spoiled[-1, 1] = np.nan
    with pytest.raises(ValueError, match=f"NaN at row {size - 1}, column 1"):
        model.partial_fit(spoiled)
    with pytest.raises(ValueError, match="negative"):
        model.partial_fit(X[:2], sample_weight=[1, -1])
    if seen:
        with pytest.raises(ValueError, match="expecting 3 features"):
            model.partial_fit(X[:, :2])
    if seen and metric == "euclidean":
        with pytest.raises(ValueError, match="overflow"):
            model.partial_fit(np.vstack([X[:size], [[1e200, 0, 0]]]))
    assert pickle.dumps(model) == pickle.dumps(untouched)
    assert state(feed(model, X, 9)) == state(feed(untouched, X, 9))


@pytest.mark.parametrize("stop", [1, 30, 200])
def test_a_copied_or_pickled_stream_goes_on_exactly(metric, stop):
    X = blobs(400, 3, 3)
    model = feed(OnlineKMeans(3, metric=metric, half_life=90), X[:stop], 1)
    twins = [
        copy.copy(model),
        copy.deepcopy(model),
        *(pickle.loads(pickle.dumps(model, protocol)) for protocol in (0, 5)),
    ]
    assert len({state(feed(each, X[stop:], 4)) for each in (model, *twins)}) == 1


def test_a_stream_keeps_no_view_of_the_callers_buffer():
    X, buffer, weight = blobs(100, 2, 3), np.empty((1, 2)), np.empty(1)
    model = OnlineKMeans(3, random_state=0)
    for row in X:
        buffer[:], weight[:] = row, 1
        model.partial_fit(buffer, sample_weight=weight)
        weight[:] = 5
    assert state(model) == state(feed(OnlineKMeans(3, random_state=0), X, 1))


def test_learning_makes_new_arrays_and_uses_edits():
    model = OnlineKMeans.from_centers([[0.0], [10.0]])
    centers, counts = model.cluster_centers_, model.cluster_weights_
    centers[1] = 20
    model.partial_fit([[22]])
    assert (centers.tolist(), counts.tolist()) == ([[0], [20]], [1, 1])
    assert model.cluster_centers_.tolist() == [[0], [21]]
    model.cluster_centers_ = [[0], [5], [9]]
    assert model.partial_fit([[7.5]]).cluster_centers_.tolist() == [[0], [5], [8.25]]


def test_given_centers_need_a_scale_first():
    X = iris()
    with pytest.raises(ValueError, match="standardize needs a scale"):
        OnlineKMeans(3, standardize=True, init=X[:3]).partial_fit(X)
    model = OnlineKMeans(3, standardize=True, random_state=0).fit(X).partial_fit(X[::3])
    np.testing.assert_allclose(model.scale_, X.std(axis=0), rtol=1e-14)
    assert_consistent(model, X[::3])


def test_to_online_goes_on_from_a_batch_fit(metric):
    X = iris()
    batch = KMeans(3, metric=metric, standardize=metric != "cosine", random_state=0).fit(X)
    before = bits(batch)
    online = batch.to_online(half_life=1e300)
    np.testing.assert_array_equal(online.predict(X), batch.labels_)
    online.partial_fit(X[:1])
    assert online.cluster_weights_.tolist() == (batch.cluster_sizes_ + np.eye(3)[batch.labels_[0]]).tolist()
    assert (online.metric, online.half_life, bits(batch)) == (metric, 1e300, before)


@pytest.mark.process
def test_threads_lose_no_row_and_see_whole_models():
    model = OnlineKMeans.from_centers([[0.0], [100.0]], weights=[0, 0])
    X = np.tile([[1.0], [99.0]], (3000, 1))

    def work(_):
        for _ in range(20):
            assert model.partial_fit(X).predict(X[:2]).tolist() == [0, 1]

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
    assert model.cluster_weights_.tolist() == [240_000, 240_000]


def test_minibatch_is_a_fast_fit_and_a_batch_a_call():
    import inspect

    from sklearn.cluster import MiniBatchKMeans as Peer

    assert MiniBatchKMeans().get_params() == Peer().get_params()
    assert list(inspect.signature(MiniBatchKMeans).parameters) == list(inspect.signature(Peer).parameters)
    X = blobs(30_000, 3, 2)
    model = MiniBatchKMeans(9, random_state=0, batch_size=10, reassignment_ratio=0).fit(X)
    assert bits(model) == bits(KMeans(9, effort="fast", random_state=0).fit(X))
    means, _, _ = reference.sequential(X[:900], model.cluster_centers_, model.cluster_weights_, batch_size=300)
    np.testing.assert_array_equal(feed(model, X[:900], 300).cluster_centers_, means)


@pytest.mark.parametrize(
    "name, value", [("batch_size", 0), ("half_life", 0), ("half_life", "1"), ("init", "x"), ("metric", 1)]
)
def test_bad_parameters_are_named(name, value):
    for method in ("fit", "partial_fit"):
        with pytest.raises(ValueError, match=name):
            getattr(OnlineKMeans(2, **{name: value}), method)(iris())
