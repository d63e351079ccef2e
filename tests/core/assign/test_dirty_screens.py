"""Sentinels, spikes and zero rows: the screens stay exact, and still decide most rows."""

import numpy as np
import pytest
from scipy import sparse

from ckmeans import BalancedKMeans, KMeans, OnlineKMeans
from ckmeans._core.api import testing
from tests import reference, ugly
from tests.core.assign.test_assign import check_bounds, wander
from tests.support import assert_consistent, with_centers

SHAPES = [(6000, 2, 60), (3000, 16, 30), (2500, 130, 64)]  # for the k-d tree screen, int16 and int8
FLAWS = [ugly.sentinel_rows, ugly.sentinel_column, ugly.sentinel_cells, ugly.spikes, ugly.zero_rows, ugly.far_groups]


@pytest.mark.parametrize("n, d, k", SHAPES)
@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.heavy
def test_bounds_and_labels_hold(simd, metric, n, d, k, flaw):
    rng = np.random.default_rng(d)
    X = ugly.blobs(rng, n, d, k)
    flaw(rng, X)
    X = X.astype(np.float32 if metric == "euclidean" else np.float64)
    order = np.abs(X).max(axis=1).argsort()
    centers = X[[*order[-5:], *rng.choice(order[n // 20 :], k - 5)]] + 0.1 * rng.standard_normal((k, d))
    check_bounds(X, wander(centers, rng, 3), metric)
    np.testing.assert_array_equal(with_centers(centers, metric=metric).predict(X), reference.labels(X, centers, metric))


@pytest.mark.parametrize("share", [0.15, 0.3, 0.5, 0.9])
@pytest.mark.parametrize("code", [-9999, 1e15])
@pytest.mark.parametrize("columns", [slice(None), slice(1)], ids=["rows", "one column"])
def test_sentinels_leave_few_rows_to_the_referee(simd, share, code, columns):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((8000, 8))
    X[rng.random(len(X)) < share, columns] = code
    distinct = np.unique(X, axis=0)
    step = testing.trace_sweeps(X, [distinct[np.linspace(0, len(distinct) - 1, 40).astype(int)]], "euclidean")[0]
    assert (step["upper"] <= step["lower"]).mean() > 0.95


def test_centers_on_spikes_leave_the_other_rows_to_int8(simd):
    rng = np.random.default_rng(0)
    X = ugly.blobs(rng, 3000, 130, 64)
    clean = testing.trace_sweeps(X, [X[:64]] * 3, "euclidean")[-1]
    X[np.arange(0, 64, 4), np.arange(16)] = 10 ** np.linspace(3, 9, 16)
    dirty = testing.trace_sweeps(X, [X[:64]] * 3, "euclidean")[-1]
    assert np.isfinite(dirty["own"]).mean() >= np.isfinite(clean["own"]).mean() - 0.01


@pytest.mark.parametrize("seed", [1, 2])
def test_bounds_that_wear_down_change_no_label(simd, seed):
    """Each renewal rounds a bound down a little, until it is only just below the row's upper bound."""
    rng = np.random.default_rng(seed)
    X = rng.lognormal(0, 1, (1500, 150))
    centers = KMeans(64, init=X[:64], max_iter=5).fit(X).cluster_centers_
    expected = reference.labels(X, centers)
    for step in testing.trace_sweeps(
        X, [centers + 1e-9 * rng.standard_normal(centers.shape) for _ in range(120)], "euclidean"
    ):
        np.testing.assert_array_equal(step["labels"], expected)


@pytest.mark.parametrize("n, d, k", [(20_000, 130, 100), (900, 130, 70), (12_000, 12, 9), (9000, 4, 12)])
def test_zero_rows_have_label_0_after_the_renumbering(simd, n, d, k):
    X = (np.random.default_rng(0).random((n, d)) < 2.6 / d) * 1.0
    zero = ~X.any(axis=1)
    for given in (X, np.asfortranarray(X, np.float32), sparse.csr_array(X)):
        model = KMeans(k, metric="cosine", effort="fast", random_state=0).fit(given)
        assert not model.labels_[zero].any()
        np.testing.assert_array_equal(model.predict(given), model.labels_)
    assert not OnlineKMeans(k, metric="cosine", batch_size=n, max_iter=2, random_state=0).fit(X).labels_[zero].any()


@pytest.mark.parametrize("n, d, k", [(600, 3, 14), (9000, 2, 20), (5000, 6, 20), (1500, 120, 70)])
@pytest.mark.parametrize("seed", range(3))
def test_exact_ties_go_to_the_lowest_number_after_the_renumbering(simd, metric, n, d, k, seed):
    rng = np.random.default_rng(seed)
    X, weights = rng.integers(-2 - (d < 4), 3, (n, d)) * 1.0, (rng.random(n) < 0.1) * 1.0
    X[weights == 0] *= rng.random(((weights == 0).sum(), d)) < 2 / d
    assert_consistent(KMeans(k, metric=metric, random_state=seed).fit(X, sample_weight=weights), X, weights)
    if n < 1000:
        loose = BalancedKMeans(k, size_max=n, metric=metric, random_state=seed).fit(X)
        np.testing.assert_array_equal(loose.labels_, reference.labels(X, loose.cluster_centers_, metric))


@pytest.mark.parametrize("spread", [0, 5, 1e4, 3e10])
@pytest.mark.parametrize("share", [1, 0.4])
def test_sparse_timestamps(simd, spread, share):
    rng = np.random.default_rng(0)
    X = (rng.random((3000, 40)) < 0.1) * rng.random((3000, 40))
    X[:, 7] = (1.7e12 + rng.uniform(0, spread, len(X))) * (rng.random(len(X)) < share)
    given, centers = sparse.csr_array(X), X[:20] + 0.01 * rng.random((20, 40))
    step, raw = testing.trace_sweeps(given, [centers], "euclidean")[0], reference.raw_distances(X, centers)
    # The sparse referee loses 1e-14 of a center's length.
    assert (raw[np.arange(len(X)), step["labels"]] <= raw.min(axis=1) * (1 + 1e-12) + 1e-4).all()
    assert (step["upper"] <= step["lower"]).mean() > 0.9
    np.testing.assert_array_equal(with_centers(centers).nearest(given, 20)[0][:, 0], step["labels"])
    model = KMeans(12, random_state=0).fit(given)
    np.testing.assert_array_equal(model.nearest(given, 12)[0][:, 0], model.labels_)
