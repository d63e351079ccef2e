"""No effort leaves well-separated groups joined while another group has two centers."""

import numpy as np
import pytest

from ckmeans import KMeans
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
def test_hundreds_of_groups_end_as_low_as_from_their_own_centers(sizes, d, spread, metric, effort):
    X, _, centers = planted(sizes, d, spread)
    lowest = KMeans(len(sizes), metric=metric, init=centers).fit(X).inertia_
    for seed in range(2):
        assert KMeans(len(sizes), metric=metric, effort=effort, random_state=seed).fit(X).inertia_ < 1.002 * lowest


@pytest.mark.parametrize("effort", EFFORTS)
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


def test_the_result_is_exact_and_the_same_on_any_threads(simd, metric):
    X = planted(uneven_sizes(100, 150), 32, 4)[0]
    one, two = (KMeans(100, metric=metric, effort="fast", random_state=0, n_threads=n).fit(X) for n in (1, 2))
    assert bits(one) == bits(two)
    assert_consistent(one, X)
