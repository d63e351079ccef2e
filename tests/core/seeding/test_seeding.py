"""The starts, empty clusters and rows without weight."""

import numpy as np
import pytest

from ckmeans import KMeans
from tests.support import STARTS, assert_consistent, bits, blobs, iris


def column(*values):
    return np.array(values, float)[:, None]


@pytest.mark.parametrize("init", STARTS)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_weightless_row_gets_a_label_and_nothing_else(metric, init):
    for seed in range(30):
        model = KMeans(2, metric=metric, init=init, random_state=seed)
        model.fit(column(0, 1, 10, 11, 900), sample_weight=[1, 1, 1, 1, 0])
        order = np.argsort(model.cluster_centers_[:, 0])
        assert model.cluster_centers_[order, 0].tolist() == [0.5, 10.5]
        assert (model.cluster_sizes_[order].tolist(), model.cluster_weights_.tolist()) == ([2, 3], [2, 2])


@pytest.mark.parametrize("d, k", [(2, 4), (90, 100)])
@pytest.mark.parametrize("far", [1e3, 1e30, 1e200])
def test_a_far_starting_center_is_moved(d, k, far):
    X = blobs(1000, d, 4)
    start = X[:k].copy()
    start[1] = far
    model = KMeans(k, init=start).fit(X)
    assert model.cluster_sizes_.min() > 0
    assert np.abs(model.cluster_centers_).max() <= np.abs(X).max()
    assert_consistent(model, X)


def test_an_empty_cluster_takes_the_farthest_row():
    model = KMeans(3, init=column(0, 10, 500), max_iter=1).fit(column(0, 1, 9, 10, 14))
    assert model.cluster_centers_[:, 0].tolist() == [0.5, 9.5, 14]


def test_the_last_labelling_leaves_no_cluster_empty():
    X = column(3, 4, 10, 11)
    model = KMeans(3, init=column(0, 7, 14), max_iter=1).fit(X)
    assert model.cluster_sizes_.min() == 1
    assert_consistent(model, X)


def test_many_empty_clusters_among_duplicates_are_filled_at_once():
    X = np.repeat(blobs(60, 2, 1), 50, axis=0)
    model = KMeans(60, init=np.zeros((60, 2))).fit(X)
    assert model.inertia_ == 0
    assert model.n_iter_ < 6


@pytest.mark.parametrize("init", STARTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fewer_distinct_rows_than_clusters(metric, init, dtype):
    X = np.array([[1, 2], [2, 4], [1, 0]] if metric == "cosine" else column(0.1, 0.1, 0.1, 0.7, 0.7, 0.7), dtype)
    with pytest.warns(UserWarning, match="fewer distinct rows") as caught:
        model = KMeans(3, metric=metric, init=init, random_state=0).fit(X)
    assert len(caught) == 1
    assert model.inertia_ <= (1e-14 if metric == "cosine" and dtype is np.float32 else 0)
    assert model.converged_
    assert_consistent(model, X)


@pytest.mark.parametrize("init", STARTS)
def test_one_cluster_one_row_and_as_many_clusters_as_rows(init):
    X = blobs(40, 3, 2)
    np.testing.assert_allclose(KMeans(1, init=init).fit(X).cluster_centers_[0], X.mean(axis=0), rtol=0, atol=1e-15)
    assert KMeans(40, init=init, random_state=0).fit(X).inertia_ == 0
    np.testing.assert_array_equal(KMeans(1, init=init).fit(X[:1]).cluster_centers_, X[:1])


def test_a_small_far_group_gets_a_center():
    rng = np.random.default_rng(0)
    X = 30 * np.eye(7)[rng.integers(7, size=1_000_000)] + rng.standard_normal((1_000_000, 7))
    X[500_000:500_020] += 10_000
    assert 20 in KMeans(8, random_state=0).fit(X).cluster_sizes_


def test_bounds_starts_inside_a_narrow_range():
    # Were the starts outside the range, one center would win every row and the other be repaired onto the last row.
    X = np.linspace(0, 0.01, 1001)[:, None]
    firsts = []
    for seed in range(40):
        model = KMeans(2, init="bounds", n_init=1, max_iter=1, random_state=seed).fit(X)
        firsts.append(model.cluster_centers_.min())
        assert 0 < model.inertia_ < 0.01
    assert len(set(firsts)) > 30
    assert np.mean(firsts) == pytest.approx(0.0025, abs=5e-4)


def test_random_draws_different_rows_by_weight():
    X = column(0, 1, 100)
    pairs = [
        KMeans(2, init="random", n_init=1, max_iter=1, random_state=seed).fit(X, sample_weight=[10, 10, 1e-3])
        for seed in range(200)
    ]
    assert sum(0 in model.cluster_centers_ for model in pairs) >= 198  # the start was the two heavy rows


def test_plusplus_is_as_good_as_scikit_learns():
    from sklearn.cluster import KMeans as Peer

    X = blobs(6000, 5, 20, spread=4)
    ours, theirs = (
        np.mean([cls(20, init="k-means++", max_iter=1, random_state=seed).fit(X).inertia_ for seed in range(40)])
        for cls in (KMeans, Peer)
    )
    assert ours == pytest.approx(theirs, rel=0.06)


def test_auto_numbers_clusters_by_sorted_center():
    X = np.random.default_rng(0).integers(0, 6, (500, 2))  # with ties, which must follow the final numbers
    for seed in range(20):
        model = KMeans(7, random_state=seed).fit(X)
        assert model.cluster_centers_.tolist() == sorted(model.cluster_centers_.tolist())
        assert_consistent(model, X)


def test_a_callable_start_is_asked_once_for_each_restart():
    X, calls = iris(), []

    def start(X, n_clusters, random_state):
        calls.append(random_state.choice(len(X), n_clusters, replace=False))
        return X[calls[-1]]

    model = KMeans(3, init=start, random_state=0).fit(X)
    assert len(calls) == 10
    assert model.inertia_ == min(KMeans(3, init=X[rows]).fit(X).inertia_ for rows in calls)


@pytest.mark.parametrize("make", [int, np.int64, np.random.RandomState, np.random.default_rng, np.random.seed])
def test_every_kind_of_random_state_repeats(make):
    X = blobs(300, 2, 1)
    first, again, other = (bits(KMeans(12, init="k-means++", random_state=make(seed)).fit(X)) for seed in (5, 5, 6))
    assert first == again != other
