"""Size limits on large and dirty inputs, where linear programming is too slow to be the oracle."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from ckmeans import BalancedKMeans, KMeans
from tests import reference, ugly
from tests.support import METRICS, RANKED_IN_INT16, awkward, bits, blobs

pytestmark = pytest.mark.filterwarnings("ignore:X has fewer distinct rows")


def assert_cheapest(model, X, weights=None, least=None, most=None):
    n, k = len(X), model.n_clusters
    least, most = (n // k, -(-n // k)) if least is None else (least, most)
    weights = np.ones(n) if weights is None else weights
    weights = weights * X.any(axis=1) if model.metric == "cosine" else weights
    costs = reference.raw_distances(X, model.cluster_centers_, model.metric, model.scale_) * weights[:, None]
    sizes, prices = np.bincount(model.labels_, minlength=k), model._prices * weights[weights > 0].mean()
    np.testing.assert_array_equal(model.cluster_sizes_, sizes)
    assert np.all((least <= sizes) & (sizes <= most))
    total = costs[np.arange(n), model.labels_].sum()
    rounding = 1e-12 * total + 1e-13 * np.abs(prices[model.labels_]).sum() + 1e-30
    assert reference.excess_within_limits(costs, model.labels_, prices, least, most) <= rounding


@given(awkward() | awkward(RANKED_IN_INT16), st.sampled_from(METRICS), st.booleans())
def test_awkward_values_on_every_instruction_set(simd, points, metric, weighted):
    X, centers = points
    centers = centers[: len(X)]
    X[0] = centers[0]  # under cosine, some row must have a direction
    weights = 10.0 ** np.random.default_rng(0).integers(-12, 1, len(X)) if weighted else None
    model = BalancedKMeans(len(centers), init=centers, metric=metric, max_iter=1).fit(X, sample_weight=weights)
    assert_cheapest(model, X, weights)


@pytest.mark.parametrize("flaw", ugly.FLAWS)
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.heavy
def test_dirty_rows(flaw, seed):
    rng = np.random.default_rng([seed, ugly.FLAWS.index(flaw)])
    n, d, k = [(6000, 3, 60), (5000, 20, 13), (4200, 200, 64)][seed]
    X = ugly.FORMS[rng.integers(len(ugly.FORMS))](rng, n, d, k)
    flaw(rng, X)
    weights = rng.choice([0, 0.5, 3], n) if rng.random() < 0.3 else None
    least, most = [(n // k, -(-n // k)), (n // k // 2, n), (0, n // k + 9), (n // k - 5, n // k + 20)][rng.integers(4)]
    model = BalancedKMeans(k, size_min=least, size_max=most, metric=rng.choice(METRICS), effort="fast", max_iter=4)
    assert_cheapest(model.set_params(random_state=0).fit(X, sample_weight=weights), X, weights, least, most)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_short_sparse_texts(simd, metric):
    X = ugly.short_texts(np.random.default_rng(0), 3000, 400, 10)
    model = BalancedKMeans(25, metric=metric, effort="fast", max_iter=5, random_state=0)
    assert_cheapest(model.fit(sparse.csr_array(X)), X)


@pytest.mark.parametrize("seed", [23, 58])
def test_a_cluster_that_is_full_of_rows_without_weight_can_take_a_member(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(4, size=(600, 2)) * 100.0 + rng.random((600, 2)) * (rng.random((600, 1)) < 0.1)
    weights = rng.choice([0, 0, 1.0], 600)
    model = BalancedKMeans(40, size_max=16, init="random", n_init=1, max_iter=10, random_state=seed)
    assert_cheapest(model.fit(X, sample_weight=weights), X, weights, 0, 16)


def test_a_few_huge_rows_do_not_keep_a_fit_from_converging():
    X = np.random.default_rng(0).standard_normal((20_000, 8))
    X[:5] *= 1e9
    model = BalancedKMeans(16, random_state=0).fit(X)
    assert model.converged_
    assert_cheapest(model, X)


def test_the_descent_on_a_sample_ends_on_all_rows(metric):
    X, weights = blobs(150_000, 2, 5), np.random.default_rng(0).integers(3, size=150_000)
    assert_cheapest(BalancedKMeans(6, metric=metric, random_state=0).fit(X, sample_weight=weights), X, weights)


def test_more_clusters_than_a_table_of_all_pairs_could_hold():
    X = np.random.default_rng(0).random((60_000, 2))
    model = BalancedKMeans(20_000, init=X[::3], max_iter=1, size_max=5).fit(X)
    assert model.cluster_sizes_.max() == 5


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.heavy
def test_prices_from_mini_batches_end_as_low_as_exact_iterations(metric):
    X = ugly.few_axes(np.random.default_rng(5), 24_000, 128, 0).astype(np.float32)
    X += np.random.default_rng(0).standard_normal(X.shape, np.float32) / 6
    model = BalancedKMeans(120, metric=metric, random_state=0).fit(X)
    start = KMeans(120, metric=metric, random_state=0).fit(X).cluster_centers_
    assert model.inertia_ < 1.002 * BalancedKMeans(120, metric=metric, init=start, max_iter=30).fit(X).inertia_
    assert_cheapest(model, X)


@pytest.mark.parametrize("n, d, k", [(3000, 6, 40), (4000, 192, 64)])
def test_the_same_bits_on_every_instruction_set(each_simd, n, d, k):
    X = blobs(n, d, 3, spread=0.3, dtype=np.float32)
    X[::4] = X[1]
    results = []
    for threads, _ in enumerate(each_simd, 1):
        model = BalancedKMeans(k, effort="fast", max_iter=3, random_state=0, n_threads=threads).fit(X)
        results.append((*bits(model), model._prices.tobytes(), model.route(X).tobytes()))
    assert len(set(results)) == 1
