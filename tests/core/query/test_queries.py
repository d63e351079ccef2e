"""nearest, transform and queries of a few rows give the oracle's answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import reference
from tests.support import METRICS, RANKED_IN_INT16, awkward, blobs, with_centers


@given(awkward(), st.sampled_from(METRICS), st.integers(1, 12))
def test_nearest_and_transform_give_the_oracles_distances(simd, data, metric, n):
    X, centers = data[0].astype(np.float64), data[1]
    n = min(n, len(centers))
    model = with_centers(centers, metric=metric)
    order = np.argsort(reference.raw_distances(X, centers, metric), axis=1, kind="stable")[:, :n]
    expected = reference.distances(X, centers, metric)
    noise = 1e-30 if metric == "cosine" else 0
    labels, distances = model.nearest(X, n)
    np.testing.assert_array_equal(labels, order)
    np.testing.assert_allclose(distances, np.take_along_axis(expected, order, axis=1), rtol=0, atol=noise)
    np.testing.assert_allclose(model.transform(X), expected, rtol=1e-11, atol=noise)
    np.testing.assert_array_equal(model.transform(X).min(axis=1), distances[:, 0])


@given(awkward(), st.sampled_from(METRICS), st.integers(1, 4), st.sampled_from([1, 3, 10]), st.sampled_from("dfe"))
def test_a_few_rows_get_the_answers_that_they_get_among_many(simd, data, metric, n, count, dtype):
    X, centers = data[0][:count], data[1]
    if metric == "cosine" and dtype != "d":  # of length 1 as nearly as the type allows, as a fit leaves them
        centers = reference.unit(centers / np.abs(centers).max(axis=1, keepdims=True)).astype(dtype)
    model, n = with_centers(centers, metric=metric), min(n, len(centers))
    order = np.argsort(reference.raw_distances(X, centers, metric), axis=1, kind="stable")
    np.testing.assert_array_equal(model.predict(X), order[:, 0])
    np.testing.assert_array_equal(model.nearest(X, n)[0], order[:, :n])
    assert -model.score(X) == pytest.approx(reference.inertia(X, centers, metric), rel=1e-12, abs=1e-28)


@pytest.mark.parametrize("count", [1, 10, 100])
@pytest.mark.parametrize(
    "metric, value", [("euclidean", np.nan), ("euclidean", np.inf), ("cosine", np.nan), ("cosine", 0)]
)
def test_a_bad_center_is_named_however_far_it_is(count, metric, value):
    X, centers = blobs(count, 40, 3), reference.unit(blobs(300, 40, 3))
    centers[211] = value
    for ask in (with_centers(centers, metric=metric).predict, with_centers(centers, metric=metric).nearest):
        with pytest.raises(ValueError, match="center 211 "):
            ask(X)


@pytest.mark.parametrize("n", [300, 600])
def test_long_lists_of_nearest_centers(n):
    X = np.random.default_rng(0).integers(0, 9, (600, 3))
    expected = np.argsort(reference.raw_distances(X[:40], X), axis=1, kind="stable")[:, :n]
    np.testing.assert_array_equal(with_centers(X).nearest(X[:40], n)[0], expected)


@given(awkward(RANKED_IN_INT16), st.sampled_from(["euclidean", "cosine"]), st.integers(1, 12))
def test_the_nearest_centers_of_many_wide_rows(simd, data, metric, n):
    order = np.argsort(reference.raw_distances(*data, metric), axis=1, kind="stable")[:, :n]
    np.testing.assert_array_equal(with_centers(data[1], metric=metric).nearest(data[0], n)[0], order)
