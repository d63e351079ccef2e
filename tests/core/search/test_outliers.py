"""A row or a group that costs more than the cheapest merger gets a center, with or without a sample."""

import numpy as np
import pytest
from scipy import sparse

from ckmeans import BalancedKMeans, KMeans, MiniBatchKMeans, choose_k
from tests import reference, ugly
from tests.support import assert_consistent, bits, blobs


def spiked(rng, n=50_000, d=10, count=30):
    X = rng.standard_normal((n, d))
    ugly.spikes(rng, X, count)
    return X


def one_far_row(rng, value=-3750):
    X = np.column_stack([rng.uniform(0, 100, 50_000), rng.standard_normal(50_000)])
    X[31_000, 0] = value
    return X


HEAVY = {
    "spikes": (spiked, 8),
    "spikes, no sample": (lambda rng: spiked(rng, 4000), 8),
    "fewer spikes than centers": (lambda rng: spiked(rng, 30_000, 4, 10), 16),
    "cauchy": (lambda rng: rng.standard_cauchy((50_000, 64)), 8),
    "cauchy, no sample": (lambda rng: rng.standard_cauchy((3000, 16)), 16),
    "pareto": (lambda rng: rng.pareto(1.5, (50_000, 8)), 10),
    "lognormal": (lambda rng: rng.lognormal(0, 2, (50_000, 10)), 16),
    "one far row": (one_far_row, 3),
    "a row that pays once the others have moved": (lambda rng: one_far_row(rng, -2700), 3),
    "a row that does not pay": (lambda rng: one_far_row(rng, -2000), 3),
}


@pytest.mark.parametrize("name", HEAVY)
@pytest.mark.heavy
def test_every_seed_matches_the_best_of_ten_starts(name):
    peer = pytest.importorskip("sklearn.cluster").KMeans
    make, k = HEAVY[name]
    X = make(np.random.default_rng(0))
    best_of_ten = peer(k, n_init=10, random_state=0).fit(X).inertia_
    default = np.array([KMeans(k, random_state=seed).fit(X).inertia_ for seed in range(20)])
    best = np.array([KMeans(k, effort="best", random_state=seed).fit(X).inertia_ for seed in range(6)])
    assert max(default.max(), best.max()) <= 1.01 * best_of_ten
    assert (best <= 1.002 * default[: len(best)]).all()


@pytest.mark.parametrize("effort", ["fast", "balanced", "best"])
@pytest.mark.parametrize("n, k", [(900, 12), (5000, 60), (25_000, 300), (40_000, 12)])
@pytest.mark.parametrize("form", [ugly.cauchy, ugly.pareto])
@pytest.mark.heavy
def test_no_row_costs_more_than_the_cheapest_merger(effort, n, k, form):
    rng = np.random.default_rng(1)
    X, weights = form(rng, n, 5, k), rng.lognormal(0, 2, n) if k == 12 else None
    model = KMeans(k, effort=effort, random_state=0).fit(X, sample_weight=weights)
    assert reference.excess_over_cheapest_merger(X, model, weights) <= 0
    assert_consistent(model, X, weights)


@pytest.mark.parametrize("n", [3000, 30_000])
@pytest.mark.parametrize(
    "model",
    [
        KMeans(9),
        KMeans(9, effort="fast"),
        KMeans(9, n_init=2),
        KMeans(9, metric="manhattan"),
        KMeans(9, metric="manhattan", effort="fast"),
        MiniBatchKMeans(9),
        BalancedKMeans(9, size_max=30_000, effort="fast"),
    ],
    ids=repr,
)
def test_eight_spikes_get_eight_centers(n, model):
    X, spikes = blobs(n, 8, 1, dtype=np.float32), np.arange(8) * 371
    X[spikes, np.arange(8)] = 10.0 ** np.linspace(5, 9, 8)
    for seed in range(3):
        model.set_params(random_state=seed).fit(X)
        assert model.cluster_sizes_[model.labels_[spikes]].tolist() == [1] * 8


@pytest.mark.parametrize("n", [3000, 30_000])
def test_lone_directions_get_centers_under_cosine(n):
    X = 1 + 1e-4 * np.random.default_rng(0).standard_normal((n, 8))
    X[np.arange(6) * 371] = -np.eye(8)[:6]
    X[5::7] = 0
    for seed in range(3):
        model = KMeans(7, metric="cosine", random_state=seed).fit(X)
        assert sorted(model.cluster_weights_)[:6] == [1] * 6


def test_spikes_in_sparse_rows_and_while_choosing_k():
    X = spiked(np.random.default_rng(0), 20_000, 12) * (np.random.default_rng(1).random((20_000, 12)) < 0.6)
    expected = KMeans(8, effort="best", random_state=0).fit(X).inertia_
    assert KMeans(8, random_state=1).fit(sparse.csr_array(X)).inertia_ <= 1.01 * expected
    assert choose_k(X, (2, 8), random_state=1).scores["inertia"][-1] <= 1.01 * expected


def test_a_heavy_row_counts_like_a_far_one():
    X, weights = blobs(60_000, 3, 1), np.ones(60_000)
    X[777], weights[777] = X.mean(axis=0) + 30, 200
    for seed in range(5):
        model = KMeans(4, random_state=seed).fit(X, sample_weight=weights)
        assert model.cluster_sizes_[model.labels_[777]] == 1


@pytest.mark.parametrize("exponent", [-400, 400])
def test_the_units_make_no_difference(exponent):
    X = np.random.default_rng(0).lognormal(0, 1.2, (30_000, 5))
    plain, scaled = (KMeans(8, random_state=0).fit(rows) for rows in (X, np.ldexp(X, exponent)))
    np.testing.assert_array_equal(scaled.labels_, plain.labels_)


def test_the_same_bits_on_any_threads_and_instruction_set(simd, metric):
    X = np.random.default_rng(0).standard_cauchy((24_000, 7))
    model = KMeans(9, metric=metric, random_state=0, n_threads=1)
    assert bits(model.fit(X)) == bits(model.set_params(n_threads=3).fit(np.asfortranarray(X)))


def test_a_callback_can_end_the_search_on_the_second_sample():
    X, seen = spiked(np.random.default_rng(0)), []
    KMeans(8, random_state=0).fit(X, callback=seen.append)
    for last in range(len(seen)):
        heard = []
        model = KMeans(8, random_state=0)
        model.fit(X, callback=lambda progress, heard=heard, last=last: heard.append(progress) or len(heard) > last)
        assert len(heard) == last + 1
        assert_consistent(model, X)
