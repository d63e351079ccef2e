"""One column has an exact answer."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ckmeans import KMeans
from tests.support import assert_consistent, bits


def exact_cost(values, weights, metric):
    pairs = [(Fraction(value), Fraction(weight)) for value, weight in zip(values, weights, strict=True) if weight]
    if metric == "manhattan":
        return min((sum(w * abs(x - center) for x, w in pairs) for center, _ in pairs), default=0)
    mean = sum(w * x for x, w in pairs) / (sum(w for _, w in pairs) or 1)
    return sum(w * (x - mean) ** 2 for x, w in pairs)


def plain_optimum(values, weights, k, metric):
    """The whole table, with each segment's cost taken from its last value."""
    order = np.argsort(values)
    values, weights, n = values[order], weights[order], len(values)
    table = np.full((k + 1, n + 1), np.inf)
    table[:, 0] = 0
    for end in range(1, n + 1):
        x, w = values[end - 1] - values[:end][::-1], weights[:end][::-1]
        total, first = np.cumsum(w), np.cumsum(w * x)
        if metric == "manhattan":
            at = np.searchsorted(total, total / 2)
            costs = x[at] * (2 * total[at] - total) + first - 2 * first[at]
        else:
            costs = np.cumsum(w * x * x) - first**2 / total
        table[1:, end] = (table[:-1, :end] + costs[::-1]).min(axis=1)
    return table[k, n]


@pytest.mark.filterwarnings("ignore:X has fewer distinct rows")
@given(st.integers(0, 2**32), st.integers(1, 9), st.integers(1, 5), st.sampled_from(["euclidean", "manhattan"]))
def test_no_cut_is_better_in_exact_arithmetic(seed, n, k, metric):
    rng = np.random.default_rng(seed)
    values = np.sort(rng.choice([0, 0, 1.8e9, -1e13, -1e30], n) + rng.integers(0, 30, n) * rng.choice([1, 0.25]))
    weights = rng.choice([1, 1, 1, 0, 3, 1e-9, 1e9], n) + (np.arange(n) == 0)
    k = min(k, n)
    model = KMeans(k, metric=metric).fit(values[:, None], sample_weight=weights)
    found = sum(exact_cost(values[rows], weights[rows], metric) for rows in model.clusters())
    best = min(
        sum(exact_cost(values[a:b], weights[a:b], metric) for a, b in itertools.pairwise((0, *cuts, n)))
        for cuts in itertools.combinations(range(1, n), k - 1)
    )
    assert found <= best * Fraction(1 + 1e-12)


KINDS = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "even": lambda rng, n: np.arange(float(n)),
    "heavy tail": lambda rng, n: rng.lognormal(0, 4, n) * rng.choice([-1, 1], n),
    "duplicates": lambda rng, n: rng.poisson(300, n).astype(float),
    "far groups": lambda rng, n: 1.8e9 * rng.integers(-1, 2, n) + rng.random(n),
    "clumps": lambda rng, n: rng.random(40)[rng.integers(40, size=n)] + 1e-3 * rng.standard_normal(n),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("k, weighted", [(4, False), (7, True), (23, False), (60, True)])
@pytest.mark.heavy
def test_the_coarse_tables_lose_nothing(kind, metric, k, weighted):
    rng = np.random.default_rng(k)
    values = KINDS[kind](rng, 2500)
    weights = rng.lognormal(0, 2, len(values)) if weighted else np.ones(len(values))
    model = KMeans(k, metric=metric).fit(values[:, None], sample_weight=weights if weighted else None)
    assert model.inertia_ == pytest.approx(plain_optimum(values, weights, k, metric), rel=1e-7)
    assert np.all(np.diff(model.cluster_centers_[:, 0]) > 0)
    assert_consistent(model, values[:, None], weights)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, np.uint8])
def test_the_answer_needs_no_seed(simd, dtype):
    X = np.random.default_rng(0).gamma(5, 10, (50_000, 1)).astype(dtype)
    assert len({bits(KMeans(9, random_state=seed, n_threads=seed).fit(X)) for seed in (1, 2, 3)}) == 1


@pytest.mark.parametrize("factor", [1e-140, 1e140])
def test_extreme_scales(factor):
    X = np.random.default_rng(0).standard_normal((500, 1))
    np.testing.assert_array_equal(KMeans(6).fit(X * factor).labels_, KMeans(6).fit(X).labels_)


def test_the_search_takes_over_where_the_table_would_be_too_large():
    X = np.random.default_rng(0).random((40_000, 1))
    first, second = (KMeans(3000, effort=effort, random_state=0).fit(X) for effort in ("fast", "balanced"))
    assert second.inertia_ < first.inertia_ < len(X) / 12 / 3000**2
    assert np.all(np.diff(first.cluster_centers_[:, 0]) > 0)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("draw", ["standard_normal", "standard_cauchy", "lognormal"])
def test_the_fast_effort_ends_near_the_optimum(metric, draw):
    X = getattr(np.random.default_rng(0), draw)(size=(3000, 1))
    fast, exact = (KMeans(16, metric=metric, effort=effort).fit(X) for effort in ("fast", "balanced"))
    assert exact.inertia_ * (1 - 1e-12) <= fast.inertia_ < 1.03 * exact.inertia_


@pytest.mark.parametrize("k", [3, 20, 150])
def test_the_fast_effort_finds_every_separate_group(k):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(k), rng.integers(5, 400, k))
    X = (30 * groups + rng.standard_normal(len(groups)))[:, None]
    np.testing.assert_array_equal(KMeans(k, effort="fast").fit(X).labels_, groups)
