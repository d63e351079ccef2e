"""Size limits."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

import ckmeans
from ckmeans import BalancedKMeans, KMeans, fit_many
from tests import reference
from tests.support import METRICS, STARTS, bits, blobs


def costs_of(model, X, weights):
    raw = reference.raw_distances(X, model.cluster_centers_, model.metric, model.scale_)
    return raw * (0.5 if model.metric == "cosine" else 1) * (1 if weights is None else weights[:, None])


def cheapest(costs, least, most):
    n, k = costs.shape
    sizes = sparse.kron(np.ones((1, n)), sparse.eye(k))
    limits = sparse.vstack([sizes, -sizes]), np.r_[np.broadcast_to(most, k), -np.broadcast_to(least, k)]
    return linprog(costs.ravel(), *limits, sparse.kron(sparse.eye(n), np.ones((1, k))), np.ones(n)).fun


@pytest.mark.filterwarnings("ignore:X has fewer distinct rows")
@pytest.mark.parametrize("metric", METRICS)
@given(st.integers(0, 2**32), st.integers(1, 7), st.sampled_from(STARTS), st.sampled_from([1, 2, 300]))
def test_the_labels_are_the_cheapest_within_the_limits(metric, seed, k, init, max_iter):
    rng = np.random.default_rng(seed)
    n = rng.integers(k, 90)
    X = blobs(n, rng.integers(1, 5), 3, seed, dtype=rng.choice([np.float32, np.float64]))
    X = np.floor(X) + 0.5 if rng.random() < 0.3 else X
    weights = rng.choice([0, 0.3, 1, 5], n) + (np.arange(n) == 0) if rng.random() < 0.4 else None
    sizes = 1 + rng.multinomial(n - k, np.ones(k) / k)
    least, most = [
        (None, None),
        (n // k, None),
        (None, n // k + 1),
        (sizes, sizes),
        (np.maximum(sizes - rng.integers(0, 9, k), 0), sizes + rng.integers(0, 4, k)),
    ][rng.integers(5)]
    params = {"metric": metric, "init": init, "max_iter": max_iter, "standardize": metric != "cosine" and seed % 2 == 0}
    model = BalancedKMeans(k, size_min=least, size_max=most, random_state=0, **params).fit(X, sample_weight=weights)

    if least is None and most is None:
        least, most = n // k, -(-n // k)
    least, most, costs = 0 if least is None else least, n if most is None else most, costs_of(model, X, weights)
    np.testing.assert_array_equal(model.cluster_sizes_, np.bincount(model.labels_, minlength=k))
    assert np.all((least <= model.cluster_sizes_) & (model.cluster_sizes_ <= most))
    assert model.inertia_ == pytest.approx(costs[np.arange(n), model.labels_].sum(), rel=1e-12, abs=1e-20)
    assert model.inertia_ <= cheapest(costs, least, most) * (1 + 1e-9) + 1e-6
    np.testing.assert_array_equal(model.predict(X), reference.labels(X, model.cluster_centers_, metric, model.scale_))


@pytest.mark.parametrize("least, most", [(150, 150), (100, 170)])
def test_a_larger_fit_ends_on_means_and_the_cheapest_labels(least, most):
    X = blobs(1800, 3, 4)
    model = BalancedKMeans(12, size_min=least, size_max=most, random_state=0).fit(X)
    assert model.converged_
    np.testing.assert_allclose(
        model.cluster_centers_, [X[rows].mean(axis=0) for rows in model.clusters()], rtol=0, atol=1e-13
    )
    assert model.inertia_ == pytest.approx(cheapest(costs_of(model, X, None), least, most), rel=1e-10)


@pytest.mark.parametrize(
    "case",
    [("cosine", 221, 4, "k-means++", 300), ("euclidean", 2454, 5, "bounds", 300), ("cosine", 2627, 4, "auto", 2)],
)
def test_a_price_off_by_rounding_does_not_fill_a_cluster_without_a_ceiling(case):
    test_the_labels_are_the_cheapest_within_the_limits.hypothesis.inner_test(*case)


def test_limits_that_do_not_bind_change_nothing():
    X = blobs(3000, 4, 6, spread=8)
    np.testing.assert_array_equal(BalancedKMeans(6, size_min=1).fit(X).labels_, KMeans(6).fit(X).labels_)


@pytest.mark.parametrize("sizes", [[10, 100, 40], [100, 40, 10], [40, 10, 100]])
def test_each_cluster_gets_the_group_that_fits_its_limits(sizes):
    X = np.repeat([[0.0, 0], [9, 0], [0, 9]], [10, 40, 100], axis=0)
    model = BalancedKMeans(3, size_min=sizes, size_max=sizes, random_state=0).fit(X)
    assert (model.cluster_sizes_.tolist(), model.inertia_) == (sizes, 0)


def test_identical_rows_are_shared_out():
    assert BalancedKMeans(7).fit(np.ones((7000, 2))).cluster_sizes_.tolist() == [1000] * 7


def test_far_groups_keep_their_digits():
    X = np.c_[np.r_[[0, 1, 2, 9], 1e13 + np.array([0, 7, 8, 9])], np.zeros(8)]
    assert BalancedKMeans(4, init=X[[0, 1, 2, 4]]).fit(X).inertia_ == 50


def test_a_center_far_from_all_rows_is_moved():
    X = blobs(100, 2, 1)
    assert BalancedKMeans(3, size_max=90, init=[[0, 0], [1, 1], [1e6, 0]]).fit(X).cluster_sizes_.min() > 0


def test_the_same_bits_everywhere(simd):
    X = blobs(6000, 5, 3)
    models = [BalancedKMeans(9, random_state=0, n_threads=threads) for threads in (1, 3)]
    assert bits(models[0].fit(X)) == bits(models[1].fit(X[::-1].copy()[::-1])) == bits(fit_many(models[1], [X])[0])


def test_saving_keeps_the_limits(tmp_path):
    BalancedKMeans(2, size_min=np.array([3, 5]), size_max=9).fit(blobs(12, 2, 2)).save(tmp_path / "model.npz")
    assert repr(ckmeans.load(tmp_path / "model.npz")) == "BalancedKMeans(n_clusters=2, size_min=[3, 5], size_max=9)"


@pytest.mark.parametrize(
    "limits, message",
    [
        ({"size_min": 4}, "size_min needs 3 x 4 = 12 rows, but X has only 10"),
        ({"size_max": [1, 2, 6]}, r"size_max leaves room for 1 \+ 2 \+ 6 = 9 rows, but X has 10"),
        ({"size_min": [1, 5, 1], "size_max": 4}, "size_min=5 is above size_max=4 for cluster 1"),
        ({"size_min": [1, 2]}, "size_min has 2 entries for n_clusters=3"),
        ({"size_min": 0.5}, "size_min must be None, a list"),
        ({"size_max": [9, 9, 0]}, r"size_max\[2\] must be a whole number, 1 or more"),
    ],
)
def test_limits_that_cannot_be_met(limits, message):
    with pytest.raises(ValueError, match=message):
        BalancedKMeans(3, **limits).fit(blobs(10, 2, 2))
