"""No effort leaves well-separated groups joined while another group has two centers."""

import numpy as np
import pytest
from scipy import sparse

from ckmeans import KMeans
from tests import ugly
from tests.support import assert_consistent, bits

EFFORTS = ("fast", "balanced", "best")


def planted(sizes, d, spread):
    """Returns rows in unit normal groups of these sizes, the group of each row, and the groups' centers."""
    rng = np.random.default_rng(0)
    centers, groups = spread * rng.standard_normal((len(sizes), d)), np.repeat(np.arange(len(sizes)), sizes)
    return (centers[groups] + rng.standard_normal((len(groups), d))).astype(np.float32), groups, centers


def uneven_sizes(k, typical):
    return 10 + (typical * np.random.default_rng(1).lognormal(0, 1, k)).astype(int)


@pytest.mark.parametrize("effort", EFFORTS[:2])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    "sizes, d, spread",
    [
        pytest.param(uneven_sizes(300, 200), 32, 4, id="on a sample"),
        pytest.param(uneven_sizes(300, 50), 32, 4, id="too few rows for a sample"),
        pytest.param([100] * 250, 128, 1, id="even and wide"),
    ],
)
@pytest.mark.heavy
def test_hundreds_of_groups_end_as_low_as_from_their_own_centers(sizes, d, spread, metric, effort):
    X, _, centers = planted(sizes, d, spread)
    lowest = KMeans(len(sizes), metric=metric, init=centers).fit(X).inertia_
    for seed in range(2):
        assert KMeans(len(sizes), metric=metric, effort=effort, random_state=seed).fit(X).inertia_ < 1.002 * lowest


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.heavy
def test_seventeen_small_groups_are_found_beside_three_huge_ones(effort):
    X, groups, _ = planted([100_000] * 3 + [50] * 17, 32, 10)
    for seed in range(4):
        labels = KMeans(20, effort=effort, random_state=seed).fit(X).labels_
        assert len(np.unique(20 * groups + labels)) == 20


def test_weights_decide_which_groups_need_a_center():
    X, groups, centers = planted(uneven_sizes(150, 100), 32, 4)
    weights = np.random.default_rng(2).uniform(0.5, 2, len(X)) * (groups < 120)
    lowest = KMeans(120, init=centers[:120]).fit(X, sample_weight=weights).inertia_
    assert KMeans(120, effort="fast", random_state=0).fit(X, sample_weight=weights).inertia_ < 1.002 * lowest


@pytest.mark.heavy
def test_the_result_is_exact_and_the_same_on_any_threads(simd, metric):
    X = planted(uneven_sizes(100, 150), 32, 4)[0]
    one, two = (KMeans(100, metric=metric, effort="fast", random_state=0, n_threads=n).fit(X) for n in (1, 2))
    assert bits(one) == bits(two)
    assert_consistent(one, X)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.heavy
def test_groups_in_hundreds_of_columns(metric):
    X, groups, _ = planted([200] * 100, 768, 0.5)
    for seed in range(6):
        labels = KMeans(100, metric=metric, effort="fast", random_state=seed).fit(X).labels_
        assert len(np.unique(100 * groups + labels)) == 100


@pytest.mark.parametrize("n, d", [(20_000, 64), (40_000, 32)])
@pytest.mark.heavy
def test_scattered_sentinels_make_more_groups_than_centers(n, d):
    peer = pytest.importorskip("sklearn.cluster").KMeans
    X = planted([n // 32] * 32, d, 10)[0].astype(np.float64)
    ugly.sentinel_cells(np.random.default_rng(1), X)
    best_of_ten = peer(32, n_init=10, random_state=0).fit(X).inertia_
    models = [KMeans(32, random_state=seed).fit(X) for seed in range(20)]
    assert max(model.inertia_ for model in models) <= 1.01 * best_of_ten
    assert KMeans(32, effort="best", random_state=0).fit(X).inertia_ <= 1.002 * models[0].inertia_
    assert_consistent(models[0], X)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.heavy
def test_the_topics_of_short_texts_are_found(metric, weighted):
    rng, n, words = np.random.default_rng(0), 20_000, 3000
    topics, columns = rng.integers(10, size=n), rng.integers(words, size=(n, 8))
    columns[:, :4] = topics[:, None] * (words // 10) + columns[:, :4] // 10
    X = sparse.csr_array((np.full(8 * n, 8**-0.5), (np.repeat(np.arange(n), 8), columns.ravel())))
    weights = rng.choice([0, 1, 2], n, p=[0.1, 0.6, 0.3]) if weighted else None
    means = np.vstack([X[topics == topic].mean(axis=0) for topic in range(10)])
    lowest = KMeans(10, metric=metric, init=means).fit(X, sample_weight=weights).inertia_
    for seed in range(5):
        model = KMeans(10, metric=metric, random_state=seed).fit(X, sample_weight=weights)
        assert model.inertia_ < 1.002 * lowest
        assert np.bincount(10 * topics + model.labels_, minlength=100).reshape(10, 10).max(axis=0).sum() > 0.95 * n
