"""The mini-batch search: exact results, the same bits everywhere, and a low inertia on clean and dirty rows."""

import numpy as np
import pytest

from ckmeans import BalancedKMeans, KMeans, fit_many
from tests import reference, ugly
from tests.support import bits, blobs

METRICS = ("euclidean", "cosine")
K = 160  # with 80 columns, just enough for this search


def vectors(n=21_000, d=80, seed=0):
    rng = np.random.default_rng(seed)
    return (ugly.few_axes(rng, n, d, K) + 0.03 * rng.standard_normal((n, d)) + 0.02).astype(np.float32)


def assert_exact(model, X, weights=None):
    """Like ``assert_consistent``, but it ranks all centers for only some rows."""
    some = slice(None, None, len(X) // 500)
    how = model.cluster_centers_, model.metric, model.scale_
    np.testing.assert_array_equal(model.labels_[some], reference.labels(X[some], *how))
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    np.testing.assert_array_equal(model.cluster_sizes_, np.bincount(model.labels_, minlength=model.n_clusters))
    costs = reference.own_costs(X, model.labels_, *how)
    assert model.inertia_ == pytest.approx(costs.sum() if weights is None else costs @ weights, rel=1e-9)
    assert model.cluster_weights_.min() > 0 or model.inertia_ == 0


def rival(model, X, weights=None, seed=0):
    """The inertia of greedy k-means++ and Lloyd's algorithm."""
    same = {name: getattr(model, name) for name in ("n_clusters", "metric", "standardize")}
    return KMeans(init="k-means++", max_iter=50, random_state=seed, **same).fit(X, sample_weight=weights).inertia_


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("d", [33, 80, 191])
def test_the_same_bits_on_any_threads_instruction_set_and_layout(each_simd, metric, d):
    X, results = vectors(6000, d), set()
    weights = np.random.default_rng(0).integers(0, 4, len(X)) / 3 if d == 80 else None
    for turn, _ in enumerate(each_simd):
        model = KMeans(12_800 // d, metric=metric, max_iter=2, random_state=1, n_threads=(1, 3, 2, 7)[turn % 4])
        results.add(bits(model.fit(np.asfortranarray(X) if turn % 2 else X, sample_weight=weights)))
    assert results == {bits(fit_many(model, [X], sample_weights=[weights])[0])}
    assert_exact(model, X, weights)


@pytest.mark.parametrize("metric", METRICS)
def test_each_effort_ends_lower_than_the_last(metric):
    X = vectors()
    models = [KMeans(K, metric=metric, effort=each, random_state=0).fit(X) for each in ("fast", "balanced", "best")]
    assert models[2].inertia_ < models[1].inertia_ < min(models[0].inertia_, rival(models[1], X))


@pytest.mark.parametrize("effort", ["fast", "balanced"])
def test_a_large_codebook_needs_one_exact_labelling(effort):
    X = vectors(21_000, 128)
    model = KMeans(1000, effort=effort, random_state=0).fit(X)
    assert (model.n_iter_, model.converged_) == (1, True)
    assert_exact(model, X)
    assert model.inertia_ < 1.01 * KMeans(1000, init=model.cluster_centers_, tol=0).fit(X).inertia_


def test_a_numeric_tol_keeps_its_meaning():
    X = vectors().astype(np.float64)
    model = KMeans(K, tol=0, effort="fast", random_state=0).fit(X)
    means = [X[rows].mean(axis=0) for rows in model.clusters()]
    np.testing.assert_allclose(model.cluster_centers_, means, rtol=0, atol=1e-13)


@pytest.mark.filterwarnings("ignore:X has fewer distinct rows")
@pytest.mark.parametrize("k", [K, 1600], ids=["with iterations", "one labelling"])
@pytest.mark.parametrize("flaw", ugly.FLAWS)
@pytest.mark.heavy
def test_dirty_rows_end_exact_and_as_low_as_from_k_means_plus_plus(flaw, k):
    X = vectors().astype(np.float64)
    flaw(np.random.default_rng(2), X)
    model = KMeans(k, random_state=0).fit(X)
    assert_exact(model, X)
    if k == K:
        assert model.inertia_ <= 1.01 * np.median([rival(model, X, seed=seed) for seed in range(3)])
        assert reference.excess_over_cheapest_merger(X, model) <= 1e-3 * model.inertia_


@pytest.mark.parametrize("k", [K, 1600])
@pytest.mark.parametrize("effort", ["fast", "balanced"])
def test_spikes_get_centers_of_their_own(effort, k):
    X, spikes = vectors(), np.arange(20) * 371
    X[spikes, np.arange(20)] = 10.0 ** np.linspace(2, 9, 20)
    model = KMeans(k, effort=effort, random_state=0).fit(X)
    assert model.cluster_sizes_[model.labels_[spikes]].tolist() == [1] * 20


def test_a_far_group_outside_the_sample_gets_a_center():
    X = np.random.default_rng(0).standard_normal((150_000, 384), np.float32)
    X[70_000] = 1000
    for seed in range(3):
        model = KMeans(32, effort="fast", random_state=seed).fit(X)
        assert model.cluster_sizes_[model.labels_[70_000]] == 1


@pytest.mark.parametrize("metric", METRICS)
def test_weights_count_and_rows_without_any_do_not(metric):
    rng = np.random.default_rng(0)
    X, weights = vectors(), rng.lognormal(0, 1.5, 21_000) * (rng.random(21_000) < 0.7)
    X[weights == 0] += 50
    X[::50] = 0
    model = KMeans(K, metric=metric, random_state=0).fit(X, sample_weight=weights)
    assert_exact(model, X, weights)
    assert model.inertia_ < rival(model, X, weights)


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float64])
def test_other_types_from_a_memory_map_and_standardized(tmp_path, dtype):
    np.save(tmp_path / "rows.npy", np.clip(128 + 20 * vectors() * np.arange(1, 81) ** 0.5, 0, 255).astype(dtype))
    X = np.load(tmp_path / "rows.npy", mmap_mode="r")
    model = KMeans(K, standardize=True, random_state=0).fit(X)
    assert bits(model) == bits(KMeans(K, standardize=True, random_state=0).fit(np.array(X)))
    assert_exact(model, X)
    assert model.inertia_ < rival(model, X)


@pytest.mark.parametrize("exponent", [-400, 400])
def test_the_units_make_no_difference(exponent):
    X = vectors(6000).astype(np.float64)
    plain, scaled = (KMeans(K, max_iter=2, random_state=0).fit(rows) for rows in (X, np.ldexp(X, exponent)))
    np.testing.assert_array_equal(scaled.labels_, plain.labels_)


def test_detail_that_the_codes_cannot_hold_is_still_found():
    rng = np.random.default_rng(0)
    centers = np.repeat(rng.standard_normal((40, 80)), 4, axis=0) + 1e-4 * rng.standard_normal((K, 80))
    groups = rng.integers(K, size=8000)
    labels = KMeans(K, random_state=0).fit(centers[groups] + 1e-6 * rng.standard_normal((8000, 80))).labels_
    assert len(np.unique(K * groups + labels)) == K


def test_fewer_distinct_rows_than_centers():
    X = vectors(100)[np.random.default_rng(0).integers(100, size=8000)]
    with pytest.warns(UserWarning, match="only 100 of the clusters"):
        assert KMeans(K, random_state=0).fit(X).inertia_ == 0


@pytest.mark.parametrize("effort", ["fast", "balanced"])
@pytest.mark.parametrize("size, d, k, spread", [(20, 384, 400, 0.5), (30, 128, 1000, 0.8), (80, 512, 300, 0.34)])
@pytest.mark.heavy
def test_small_groups_that_short_lists_cannot_follow(effort, size, d, k, spread):
    rng = np.random.default_rng(0)
    centers = spread * rng.standard_normal((k, d))
    X = (np.repeat(centers, size, axis=0) + rng.standard_normal((size * k, d))).astype(np.float32)
    assert KMeans(k, effort=effort, random_state=0).fit(X).inertia_ < 1.002 * KMeans(k, init=centers).fit(X).inertia_


def test_a_callback_hears_each_pass_changes_nothing_and_can_end_the_search():
    X, seen = vectors(), []
    model = KMeans(K, random_state=0).fit(X, callback=seen.append)
    assert bits(model) == bits(KMeans(K, random_state=0).fit(X))
    assert [(each.phase, each.iteration) for each in seen[:9]] == [("search", done) for done in range(1, 10)]
    assert seen[8].inertia == pytest.approx(model.inertia_, rel=0.05)
    assert reference.inertia(X[::20], seen[8].centers) < 1.02 * reference.inertia(X[::20], model.cluster_centers_)
    model.fit(X, callback=lambda progress: progress.iteration == 2)
    assert (model.n_iter_, model.converged_) == (0, False)
    assert_exact(model, X)


def test_restarts_keep_the_best_and_size_limits_follow():
    X = blobs(21_000, 128, 1, dtype=np.float32)
    once, thrice = (KMeans(520, effort="fast", n_init=n, random_state=0).fit(X) for n in (1, 3))
    assert thrice.inertia_ <= once.inertia_
    assert_exact(thrice, X)
    balanced = BalancedKMeans(100, effort="fast", max_iter=2, random_state=0).fit(X[:4000])
    assert balanced.cluster_sizes_.tolist() == [40] * 100


def test_dask_ends_as_low_as_in_memory():
    array = pytest.importorskip("dask.array")
    X = vectors(40_000)
    model = KMeans(K, random_state=0).fit(array.from_array(X, chunks=(9000, -1)))
    np.testing.assert_array_equal(model.labels_.compute(), model.predict(X))
    assert model.inertia_ < 1.005 * KMeans(K, random_state=0).fit(X).inertia_
