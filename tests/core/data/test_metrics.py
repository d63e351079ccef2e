"""What is particular to Manhattan distance and cosine."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ckmeans import KMeans, OnlineKMeans
from tests import reference
from tests.support import assert_consistent, blobs

both = pytest.mark.parametrize("cls", [KMeans, OnlineKMeans])


@given(
    st.lists(st.tuples(st.integers(-4, 4), st.integers(1, 4)), min_size=1, max_size=40), st.sampled_from([1, 0.1, 1e-9])
)
def test_a_weighted_median_is_that_of_the_repeated_rows(pairs, unit):
    values, counts = np.array(pairs).T
    expected = np.median(np.repeat(values, counts))
    model = KMeans(1, metric="manhattan", random_state=0)
    assert model.fit(values[:, None], sample_weight=counts * unit).cluster_centers_[0, 0] == expected
    assert model.fit(np.repeat(values, counts)[:, None]).cluster_centers_[0, 0] == expected


@pytest.mark.parametrize("order", ["C", "F"])
def test_medians_of_many_sorted_and_repeated_values(order):
    X = np.array(np.column_stack([np.arange(300_000), np.zeros(300_000), blobs(300_000, 30, 1).round()]), order=order)
    np.testing.assert_array_equal(KMeans(1, metric="manhattan").fit(X).cluster_centers_[0], np.median(X, axis=0))


def test_means_under_manhattan_stop_when_the_labels_repeat():
    # Two heavy rows hold the centers, and five light ones midway between them chase each other round.
    light = np.array([[-1, 1, 1, -1], [-1, -9, 1, -1], [1, -1, -1, 1], [1, 1, -1, -9], [-1, -1, -9, -1]]) * [
        1e-6,
        1,
        1,
        1,
    ]
    X, weights, seen = np.vstack([[[-0.01, 0, 0, 0], [0.01, 0, 0, 0]], light]), [1000, 1000, 1, 1, 1, 1, 1], []
    model = KMeans(2, metric="manhattan", center="mean", init=X[:2], max_iter=10**9)
    model.fit(X, sample_weight=weights, callback=lambda progress: seen.append(progress.centers.tobytes()))
    assert not model.converged_
    assert seen[-1] in seen[:-2]
    assert len(set(seen)) == len(seen) - 1
    assert_consistent(model, X, weights)


@both
def test_cosine_ignores_the_length_of_rows(simd, cls):
    X = blobs(300, 5, 4)
    stretched = X * 2.0 ** np.random.default_rng(0).integers(-900, 900, (300, 1))
    plain, other = (cls(4, metric="cosine", random_state=0).fit(rows) for rows in (X, stretched))
    np.testing.assert_array_equal(other.labels_, plain.labels_)
    np.testing.assert_allclose(other.cluster_centers_, plain.cluster_centers_, rtol=0, atol=1e-14)
    np.testing.assert_allclose(np.linalg.norm(plain.cluster_centers_, axis=1), 1, rtol=0, atol=1e-15)
    np.testing.assert_allclose(
        other.transform(stretched), 1 - reference.unit(X) @ plain.cluster_centers_.T, rtol=0, atol=1e-14
    )


@pytest.mark.parametrize("d, k", [(8, 4), (90, 100)])
@pytest.mark.parametrize("factor", [1e-42, 3e37])
def test_cosine_at_the_ends_of_float32(simd, d, k, factor):
    X = blobs(300, d, 4, spread=1)
    X[::7] *= factor
    X = X.astype(np.float32)
    assert_consistent(KMeans(k, metric="cosine", random_state=0).fit(X), X)


@both
def test_opposite_rows_keep_a_direction(cls):
    model = cls(1, metric="cosine", random_state=0).fit([[1, 0], [-1, 0]])
    assert np.abs(model.cluster_centers_).tolist() == [[1, 0]]
    assert model.inertia_ == 2


@both
def test_a_zero_row_weighs_nothing_and_is_at_distance_one(simd, cls):
    X = np.array([[0, 0], [1, 0], [2, 0.1], [0, 3], [0, 0]])
    model = cls(2, metric="cosine", init=[[0, 5], [1, 0]], random_state=0).fit(X)
    assert model.labels_.tolist() == [0, 1, 1, 0, 0]
    assert model.cluster_centers_[0].tolist() == [0, 1]
    assert model.transform(X[:1]).tolist() == [[1, 1]]
    assert [each.tolist() for each in model.nearest(X[:1], 2)] == [[[0, 1]], [[1, 1]]]
    assert model.score(X) == model.score(X[1:4]) == -model.inertia_


@both
@pytest.mark.parametrize(
    "X, params, message",
    [
        ([[0, 0], [0, 0]], {}, "only zero rows"),
        ([[1, 0], [0, 1]], {"init": [[0, 0]]}, "center 0 is zero"),
        ([[1, 0], [0, 1]], {"standardize": True}, "standardize cannot"),
        ([[1, 0], [5e-324, 0]], {}, "row 1 of X is too short"),
    ],
)
def test_what_cosine_refuses(cls, X, params, message):
    for seed in range(8):
        with pytest.raises(ValueError, match=message):
            cls(1, metric="cosine", random_state=seed, **params).fit(X)
