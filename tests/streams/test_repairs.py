"""Streams with the default parameters: right in any order, and after a drift."""

import copy
import pickle
import threading
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import ckmeans
from ckmeans import KMeans, MiniBatchKMeans, OnlineKMeans
from ckmeans._core.runtime import dispatch
from ckmeans._estimators import streaming
from ckmeans._streams import review
from tests.core.online.test_online import feed, state
from tests.support import METRICS, STARTS, assert_consistent, awkward, blobs

CORNERS = np.array([[20.0, 0], [0, 20], [-20, 0], [0, -20]])


def around(places, count, seed=0):
    """Rows from each of the places in random order, with unit noise."""
    rng = np.random.default_rng(seed)
    places = np.asarray(places, float)
    return places[rng.integers(len(places), size=count)] + rng.standard_normal((count, places.shape[1]))


@cache
def towns():
    """Groups of very different sizes and widths, like places on a map."""
    rng = np.random.default_rng(0)
    town = (60 ** rng.random(30_000)).astype(int)
    return rng.uniform(-50, 50, (60, 3))[town] + rng.standard_t(5, (30_000, 3)) * rng.uniform(0.5, 6, (60, 1))[town]


def ordered(X, order):
    from_middle = np.abs(X - X.mean(axis=0)).sum(axis=1)
    keys = {"random": np.zeros(len(X)), "column": X[:, 0], "outwards": from_middle, "inwards": -from_middle}
    return X[np.argsort(keys[order], kind="stable")]


def excess(model, X, weights=None):
    """The inertia of all rows, over that of a batch fit."""
    batch = KMeans(model.n_clusters, metric=model.metric, center="mean", random_state=0).fit(X, sample_weight=weights)
    return -model.score(X, sample_weight=weights) / batch.inertia_


def serves(model, places):
    """Whether each of the places has a center of its own, close by."""
    labels, distances = model.nearest(places)
    return len(set(labels[:, 0])) == len(places) and distances.max() < (0.001 if model.metric == "cosine" else 1)


@pytest.mark.parametrize("order", ["random", "column", "outwards", "inwards"])
@pytest.mark.parametrize("weighted", [False, True])
def test_one_pass_in_any_order_ends_near_a_batch_fit(metric, order, weighted):
    X = ordered(towns(), order)
    weights = np.random.default_rng(0).choice([0, 0.1, 1, 30], len(X)) if weighted else None
    model = feed(OnlineKMeans(24, metric=metric, random_state=0), X, 1000, weights)
    assert excess(model, X, weights) < 1.05
    assert model.cluster_weights_.sum() == pytest.approx(weights.sum() if weighted else len(X), rel=1e-12)


@pytest.mark.parametrize("size", [100, 1024, 30_000])
@pytest.mark.parametrize("form", [np.float32, sparse.csr_array])
def test_minibatch_repairs_unless_reassignment_is_off(size, form):
    X = ordered(towns(), "column")
    assert excess(feed(MiniBatchKMeans(24, random_state=0), form(X), size), X) < 1.05
    plain = feed(MiniBatchKMeans(24, random_state=0, reassignment_ratio=0), form(X), size)
    assert (excess(plain, X) > 2) == (size < len(X))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("batch_size", [1, 200])
def test_sparse_topics_one_after_another(metric, batch_size, tmp_path):
    rng, topics = np.random.default_rng(0), np.repeat(np.arange(6), 1000)
    words = 100 * topics[:, None] + rng.integers(12, size=(6000, 8))
    X = sparse.csr_array((np.ones(words.size), (np.repeat(np.arange(6000), 8), words.ravel())), (6000, 600))
    model = feed(OnlineKMeans(6, metric=metric, batch_size=batch_size, random_state=0), X[:4400], 400)
    model.save(tmp_path / "m.npz")
    loaded = feed(ckmeans.load(tmp_path / "m.npz"), X[4400:], 400)
    assert state(feed(model, X[4400:], 400)) == state(loaded)
    assert len(set(zip(topics, model.predict(X), strict=True))) == len(set(model.predict(X))) == 6


@pytest.mark.parametrize("size", [1, 50, 2000])
def test_four_blobs_one_after_another(metric, size):
    X = np.vstack([around([place], 2000) for place in CORNERS])
    model = OnlineKMeans(4, metric=metric, batch_size=size, random_state=0)
    first = feed(model, X[:6000], size).predict(CORNERS[:3])
    assert serves(feed(model, X[6000:], size), CORNERS)
    assert model.cluster_weights_ == pytest.approx(np.full(4, 2000), rel=0.2)
    assert np.count_nonzero(model.predict(CORNERS[:3]) == first) >= 2  # one of the three had two centers


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("batch_size", [1, 100])
def test_all_blobs_move(metric, batch_size, seed):
    moved = CORNERS @ [[0.7, 0.7], [-0.7, 0.7]] if metric == "cosine" else CORNERS + 100
    model = OnlineKMeans(4, metric=metric, half_life=500, batch_size=batch_size, random_state=seed)
    assert serves(feed(model, around(CORNERS, 20_000, seed), 100), CORNERS)
    assert serves(feed(model, around(moved, 6000, seed), 100), moved)
    assert model.cluster_weights_.min() > 100


@pytest.mark.parametrize("pause", [0, 1500, 20_000])
@pytest.mark.parametrize("batch_size", [1, 100])
@pytest.mark.parametrize("half_life", [300, 3000])
def test_a_source_stops_and_another_starts(metric, half_life, batch_size, pause):
    near, old, new = [[100, 0], [100, 14], [100, -16]], [[0, 100]], [[-20, -100]]
    model = OnlineKMeans(4, metric=metric, half_life=half_life, batch_size=batch_size, random_state=0)
    before = feed(model, around(near + old, 10_000), 100).predict(near + old)
    feed(model, around(near, pause, 1), 100)
    assert serves(feed(model, around(near + new, 14 * half_life, 2), 100), near + new)
    if pause < 10 * half_life:  # after that the spare center has split one of the others, and either half may stay
        assert model.predict(near + new).tolist() == before.tolist()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("form, batch_size", [(np.asarray, 1), (sparse.csr_array, 1), (sparse.csr_array, 100)])
def test_drift_with_weights_and_sparse_rows(metric, form, batch_size):
    near, old, new = [[100, 0], [100, 14], [100, -16]], [[0, 100]], [[-20, -100]]
    weights = np.random.default_rng(9).choice([0, 0.5, 1, 3], 8000)  # the rows have other seeds
    model = OnlineKMeans(4, metric=metric, half_life=300, batch_size=batch_size, random_state=0)
    before = feed(model, form(around(near + old, 8000)), 500, weights).predict(near + old)
    assert serves(feed(model, form(around(near + new, 8000, 1)), 500, weights), near + new)
    assert model.predict(near + new).tolist() == before.tolist()
    assert serves(feed(model, form(around(10 * CORNERS, 8000, 2)), 500, weights), 10 * CORNERS)


def test_a_rare_cluster_keeps_its_center_however_long_it_is_absent(metric):
    rare = [[-300.0, -300]]
    model = feed(OnlineKMeans(4, metric=metric, random_state=0), around([*CORNERS[:3], *rare], 2000), 10)
    number = model.predict(rare)[0]
    center = model.cluster_centers_[number].copy()
    feed(model, around(CORNERS[:3], 200_000), 5000)
    np.testing.assert_array_equal(model.cluster_centers_[number], center)


@pytest.mark.parametrize("half_life", [None, 20, 1000])
def test_a_stream_that_is_well_served_is_a_plain_running_mean(metric, half_life):
    X, options = around(CORNERS, 150_000), {"metric": metric, "half_life": half_life, "random_state": 0}
    watched, plain = (OnlineKMeans.from_centers(CORNERS, init=init, **options) for init in ("auto", "random"))
    assert state(feed(watched, X, 5000)) == state(feed(plain, X, 5000))


@pytest.mark.parametrize("make", [KMeans, OnlineKMeans, MiniBatchKMeans])
def test_a_fitted_model_finds_a_new_group(make):
    model = make(4, random_state=0).fit(around(CORNERS[:3], 3000))
    model = model.to_online() if make is KMeans else model
    assert serves(feed(model, around(CORNERS[3:], 1000), 50), CORNERS)


@pytest.mark.parametrize("init", ["auto", "k-means++"])
@pytest.mark.parametrize("half_life", [None, 200])
@pytest.mark.heavy
def test_the_cut_changes_nothing_from_the_first_row_on(metric, half_life, init):
    X, weights = ordered(towns(), "column")[::6], np.random.default_rng(0).integers(0, 3, 5000)
    options = {"metric": metric, "half_life": half_life, "init": init, "standardize": metric != "cosine"}
    assert (
        len({state(feed(OnlineKMeans(5, random_state=0, **options), X, size, weights)) for size in (3, 77, 5000)}) == 1
    )
    assert len({state(feed(OnlineKMeans(5, random_state=0, **options), X, size)) for size in (1, 500)}) == 1


@pytest.mark.process
@pytest.mark.parametrize("batch_size", [1, 20, 500])
@pytest.mark.heavy
def test_same_bits_on_any_threads_and_instruction_set(metric, batch_size):
    X = ordered(blobs(8000, 21, 30, dtype=np.float32), "column")
    options = {"metric": metric, "batch_size": batch_size, "random_state": 0}
    results = {state(OnlineKMeans(20, n_threads=threads, **options).partial_fit(X)) for threads in (1, 3)}
    try:
        for name in dispatch.available_simd()[:-1]:
            dispatch.set_simd(name)
            results.add(state(OnlineKMeans(20, **options).partial_fit(X)))
    finally:
        dispatch.set_simd(dispatch.available_simd()[-1])
    assert len(results) == 1


@pytest.mark.parametrize("half_life", [None, 100])
@pytest.mark.parametrize("stop", [7, 2000, 5500])
def test_a_saved_or_copied_stream_goes_on_exactly(metric, half_life, stop, tmp_path):
    X = np.vstack([around(CORNERS, 5000), around(CORNERS[:2] * 3 + 30, 2000)])
    model = feed(OnlineKMeans(4, metric=metric, half_life=half_life, random_state=0), X[:stop], 1)
    model.save(tmp_path / "m.npz")
    twins = [copy.copy(model), pickle.loads(pickle.dumps(model)), ckmeans.load(tmp_path / "m.npz")]
    twins += [] if metric == "cosine" else [model.to_online()]  # that one scales the centers to length 1 again
    assert len({state(feed(each, X[stop:], 50)) for each in (model, *twins)}) == 1


def test_memory_does_not_grow_with_the_stream():
    model, sizes = MiniBatchKMeans(8, random_state=0), []
    for part in range(300):
        sizes.append(len(pickle.dumps(model.partial_fit(around(CORNERS * 1.02**part, 1000, part)))))
    assert max(sizes) < (512 + 2048) * 6 * 8 + 20_000  # each point has two columns and four notes


def test_a_bad_row_after_many_reviews_changes_nothing(metric):
    X = ordered(towns(), "column")
    model = OnlineKMeans(8, metric=metric, random_state=0).partial_fit(X[:1000])
    before, spoiled = pickle.dumps(model), X[1000:].copy()
    spoiled[25_000, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 25000, column 2"):
        model.partial_fit(spoiled)
    assert pickle.dumps(model) == before


def test_predict_answers_from_the_old_centers_during_a_repair(monkeypatch):
    model, answers, repair = (
        feed(OnlineKMeans(2, random_state=0), around(CORNERS[:1], 100), 100),
        [],
        review.repair_centers,
    )
    before = model.predict(CORNERS).tolist()

    def repair_beside_a_reader(*args):
        result = repair(*args)
        reader = threading.Thread(target=lambda: answers.append(model.predict(CORNERS).tolist()))
        reader.start()
        reader.join(30)
        assert not reader.is_alive()
        return result

    monkeypatch.setattr(review, "repair_centers", repair_beside_a_reader)
    assert serves(model.partial_fit(around(CORNERS[1:2], 200)), CORNERS[:2])
    assert answers
    assert all(answer == before for answer in answers)


@pytest.mark.parametrize("way", [True, "range"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_rows_for_seeding_give_the_scale(way, form):
    X = around(CORNERS, 3000) * [1, 1e6]
    model = feed(OnlineKMeans(4, standardize=way, random_state=0), form(X), 33)
    np.testing.assert_allclose(model.scale_, X[:80].std(axis=0) if way is True else np.ptp(X[:80], axis=0), rtol=1e-12)
    assert serves(model, CORNERS * [1, 1e6])


def test_the_summary_follows_reordered_centers_and_not_edited_ones():
    model = feed(OnlineKMeans(4, random_state=0), around(CORNERS[:3], 3000), 100)
    reordered, shifted, later = copy.deepcopy(model), copy.deepcopy(model), around(CORNERS[3:], 2000)
    reordered.cluster_centers_ = reordered.cluster_centers_[::-1]
    assert serves(feed(reordered, later, 100), CORNERS)
    assert reordered.cluster_weights_[reordered.predict(CORNERS)] == pytest.approx([1000, 1000, 1000, 2000], rel=0.15)
    shifted.cluster_centers_ += 1000
    assert serves(feed(shifted, later + 1000, 100), CORNERS + 1000)


@pytest.mark.parametrize("seen", [30, 500])
def test_other_centers_and_counts_can_be_assigned(seen):
    model = feed(OnlineKMeans(2, random_state=0), around(CORNERS[:2], seen), 10)
    model.cluster_centers_, model.cluster_weights_ = np.tile(CORNERS, (15, 1)), np.zeros(60)
    assert serves(feed(model, around(CORNERS, 3000), 10), CORNERS)
    assert model.cluster_weights_.sum() == pytest.approx(3000)


@pytest.mark.parametrize("init", STARTS)
def test_seeding_from_rows_that_have_nearly_all_aged_away(init):
    model = feed(OnlineKMeans(4, init=init, half_life=1e-4, random_state=0), X := around(CORNERS, 200), 100)
    np.testing.assert_array_equal(model.cluster_centers_[model.labels_[-1]], X[-1])


def test_a_sparse_stream_is_saved_while_its_summary_rests(tmp_path):
    X = sparse.csr_array(around(CORNERS, 3000))
    model = feed(OnlineKMeans(4, half_life=50, random_state=0), X, 500)
    assert not len(model._summary["weights"])
    model.save(tmp_path / "m.npz")
    later = sparse.csr_array(around(CORNERS + 100, 2000))
    assert state(feed(ckmeans.load(tmp_path / "m.npz"), later, 500)) == state(feed(model, later, 500))
    assert serves(model, CORNERS + 100)


@pytest.mark.parametrize("half_life", [None, 3, 300])
def test_reviews_stay_rare_on_repeated_rows(metric, half_life, monkeypatch):
    reviews = []
    monkeypatch.setattr(streaming, "review", lambda *args: reviews.append(review.review(*args)))
    X = blobs(5, 7, 5)[np.random.default_rng(0).integers(5, size=100_000)]
    assert serves(
        feed(OnlineKMeans(5, metric=metric, half_life=half_life, random_state=0), X, 5000), np.unique(X, axis=0)
    )
    assert 0 < len(reviews) < 1000


@given(awkward(), st.sampled_from(METRICS), st.sampled_from([1, 5, 64]), st.sampled_from([None, 0.01, 30]), st.data())
def test_any_stream_stays_consistent(data, metric, batch_size, half_life, more):
    rows, k = np.vstack(data), min(len(data[1]), 5)
    rng = np.random.default_rng(more.draw(st.integers(0, 99)))
    X = rows[np.sort(rng.integers(len(rows), size=400))]
    weights = rng.choice([0, 1e-9, 1, 1e9], 400) if more.draw(st.booleans()) else None
    model = OnlineKMeans(k, metric=metric, batch_size=batch_size, half_life=half_life, random_state=0)
    feed(model, X, 200, weights)
    assert_consistent(model, X[200:], None if weights is None else weights[200:])
