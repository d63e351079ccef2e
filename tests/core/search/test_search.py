"""What init="auto" finds."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ckmeans import KMeans, fit_many
from tests import reference
from tests.support import METRICS, assert_consistent, awkward, bits, blobs, iris

EFFORTS = ("fast", "balanced", "best")
IRIS_OPTIMA = (152.347952, 78.851441, 57.228473, 46.446182, 39.039987, 34.298230, 29.988944, 27.786092, 25.834055)


@pytest.mark.parametrize("k, optimum", list(enumerate(IRIS_OPTIMA, 2)))
def test_the_known_optima_of_iris(k, optimum):
    X = iris()
    for effort in ("best", "balanced")[: 1 + (k <= 5)]:
        found = [KMeans(k, effort=effort, random_state=seed).fit(X).inertia_ for seed in range(100)]
        np.testing.assert_allclose(found, optimum, atol=1e-6, rtol=0)


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("n", [600, 60_000])
def test_every_plain_cluster_is_found(metric, effort, n):
    rng = np.random.default_rng(0)
    truth = np.sort(rng.choice(30, n, p=np.arange(5, 35) / 585))
    X = 100 * rng.standard_normal((30, 6))[truth] + rng.standard_normal((n, 6))
    for seed in range(3):
        labels = KMeans(30, metric=metric, effort=effort, random_state=seed).fit(X).labels_
        assert len(set(zip(labels, truth, strict=True))) == len(set(labels)) == 30


@pytest.mark.parametrize("effort", EFFORTS[:2])
@pytest.mark.parametrize("metric", METRICS[:2])
@pytest.mark.parametrize("spread", [30, 30_000])
def test_a_small_far_group_gets_a_center(metric, effort, spread):
    X = blobs(1_000_000, 2, 7, spread=spread, dtype=np.float32)
    X[500_000:500_020] = X[0] + np.random.default_rng(1).standard_normal((20, 2)) + 10_000
    for seed in range(3):
        model = KMeans(8, metric=metric, effort=effort, random_state=seed).fit(X)
        assert model.cluster_sizes_[model.labels_[500_000]] == 20


@pytest.mark.parametrize("effort", EFFORTS[:2])
@pytest.mark.heavy
def test_means_under_manhattan_go_on_after_far_rows_are_found(effort):
    for seed in range(40):
        X = blobs(12_000, 20, 6, seed)
        X[seed::2500] *= 1e9
        assert_consistent(
            KMeans(12, metric="manhattan", center="mean", standardize=True, effort=effort, random_state=seed).fit(X), X
        )


def test_several_far_groups_each_get_a_center():
    X = blobs(300_000, 3, 4, spread=20)
    X[:30] += np.repeat(20_000 * np.random.default_rng(2).standard_normal((10, 3)), 3, axis=0)
    assert sorted(KMeans(14, random_state=0).fit(X).cluster_sizes_)[:10] == [3] * 10


@pytest.mark.parametrize("effort", EFFORTS)
def test_rare_rows_among_duplicates_are_found(metric, effort):
    X = np.ones((100_000, 2))
    X[::20_000, 0] = [2, 3, 4, 5, 6]
    assert KMeans(6, metric=metric, effort=effort, random_state=0).fit(X).inertia_ == 0
    with pytest.warns(UserWarning, match="only 6 of the clusters"):
        assert KMeans(9, metric=metric, effort=effort, random_state=0).fit(X).inertia_ == 0


@pytest.mark.parametrize("n, d, k", [(400, 3, 12), (8000, 2, 40), (60_000, 2, 30), (6000, 40, 50)])
@pytest.mark.heavy
def test_more_effort_and_any_order_beat_k_means_plus_plus(metric, n, d, k):
    d += metric == "cosine"
    X = blobs(n, d, 3 * k, spread=5) * np.random.default_rng(0).lognormal(0, 0.3, (n, 1))

    seeds = 4 if n > 10_000 else 12  # enough for the means to differ by more than their noise

    def mean_inertia(X, **params):
        return np.mean([KMeans(k, metric=metric, random_state=seed, **params).fit(X).inertia_ for seed in range(seeds)])

    textbook, balanced = mean_inertia(X, init="k-means++", tol=0), mean_inertia(X)
    assert mean_inertia(X, effort="best") <= balanced < textbook
    assert mean_inertia(X[np.argsort(X[:, 0])]) < textbook


def test_the_sample_follows_the_weights():
    X = blobs(80_000, 2, 12, spread=60)
    weights = np.where(np.arange(len(X)) % 400 == 0, 3.5, 0)
    X[weights == 0] = np.random.default_rng(0).uniform(-1e4, 1e4, (np.sum(weights == 0), 2))
    model = KMeans(12, random_state=0).fit(X, sample_weight=weights)
    assert model.inertia_ == pytest.approx(3.5 * KMeans(12, effort="best", random_state=0).fit(X[::400]).inertia_)


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("n, d, k", [(300, 5, 7), (25_000, 7, 6), (2500, 70, 130)])
@pytest.mark.heavy
def test_the_same_bits_everywhere(metric, effort, n, d, k):
    from ckmeans._core.runtime import dispatch

    X = blobs(n, d, 4, dtype=np.float32)
    weights = np.random.default_rng(0).integers(0, 4, n) / 3 if effort == "balanced" else None
    results, before = set(), dispatch.get_simd()
    try:
        for turn, simd in enumerate(dispatch.available_simd()):
            dispatch.set_simd(simd)
            model = KMeans(k, metric=metric, effort=effort, random_state=1, n_threads=(1, 3, 2, 7)[turn % 4])
            results.add(bits(model.fit(np.asfortranarray(X) if turn % 2 else X, sample_weight=weights)))
    finally:
        dispatch.set_simd(before)
    assert results == {bits(fit_many(model, [X], sample_weights=[weights])[0])}
    assert_consistent(model, X, weights)


@pytest.mark.filterwarnings("ignore:X has fewer distinct rows")
@given(awkward(), st.sampled_from(METRICS), st.sampled_from(EFFORTS[:2]), st.booleans())
def test_awkward_rows_end_on_true_centers(data, metric, effort, weighted):
    X = np.vstack(data).astype(np.float64)
    weights = np.random.default_rng(0).choice([0, 1e-3, 1, 7], len(X)) + (np.arange(len(X)) == len(X) - 1)
    weights = weights if weighted else None
    model = KMeans(len(data[1]), metric=metric, effort=effort, random_state=0).fit(X, sample_weight=weights)
    assert_consistent(model, X, weights)
    assert model.converged_
    assert sorted(model.cluster_centers_.tolist()) == model.cluster_centers_.tolist()
    again = KMeans(len(data[1]), metric=metric, init=model.cluster_centers_, tol=0).fit(X, sample_weight=weights)
    assert again.inertia_ == pytest.approx(model.inertia_, rel=1e-6, abs=1e-28 * (metric == "cosine"))


def test_no_single_row_can_move_with_gain():
    X = blobs(200, 10, 1)
    model = KMeans(8, random_state=0).fit(X)
    raw, sizes, rows = reference.raw_distances(X, model.cluster_centers_), model.cluster_sizes_, np.arange(len(X))
    own = raw[rows, model.labels_] * (sizes / np.maximum(sizes - 1, 1))[model.labels_]
    raw[rows, model.labels_] = np.inf
    assert np.all((raw * sizes / (sizes + 1)).min(axis=1) > own * (1 - 1e-8))


def test_a_callback_hears_the_search_of_a_large_input_and_can_end_it():
    X, seen = blobs(50_000, 3, 40), []
    model = KMeans(20, random_state=0).fit(X, callback=seen.append)
    assert bits(model) == bits(KMeans(20, random_state=0).fit(X))
    phases = [each.phase for each in seen]
    assert phases == ["search"] * phases.count("search") + ["lloyd"] * model.n_iter_
    assert seen[0].inertia == pytest.approx(model.inertia_, rel=0.2)
    model.fit(X, callback=lambda _: True)
    assert (model.n_iter_, model.converged_) == (0, False)
    assert_consistent(model, X)


def test_max_iter_and_tol_rule_the_iterations_on_all_rows():
    X = blobs(50_000, 8, 1)
    assert KMeans(20, max_iter=2, random_state=0).fit(X).n_iter_ == 2
    model = KMeans(20, tol=0, random_state=0).fit(X)
    assert model.converged_
    means = [[math.fsum(column) / len(rows) for column in X[rows].T] for rows in model.clusters()]
    np.testing.assert_array_max_ulp(model.cluster_centers_, np.array(means), maxulp=2)
