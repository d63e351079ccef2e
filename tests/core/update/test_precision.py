"""Inputs on which rounding gives other libraries the wrong answer."""

import numpy as np
import pytest

from ckmeans import KMeans
from tests import reference
from tests.support import assert_consistent, blobs

STEPS = np.array([0.0, 1, 4, 5])


@pytest.fixture(params=[1, 2], ids=["alone", "beside zeros"])
def column(request):
    def build(values, dtype=np.float64):
        X = np.zeros((len(values), request.param), dtype)
        X[:, 0] = values
        return X

    return build


@pytest.fixture(params=["auto", "k-means++", "random"])
def init(request):
    return request.param


def first_column(model):
    return np.sort(model.cluster_centers_[:, 0])


def test_timestamps(simd, column, init):
    X = column(1.8e9 + STEPS)
    model = KMeans(2, init=init, random_state=0).fit(X)
    assert first_column(model).tolist() == [1.8e9 + 0.5, 1.8e9 + 4.5]
    assert_consistent(model, X)


def test_float32_far_from_the_origin_on_both_sides(simd, column):
    X = column(np.append(1e5 + STEPS, -1e5 - STEPS), np.float32)
    assert KMeans(4, init=X[::2]).fit(X).inertia_ == 2


def test_small_numbers_beside_timestamps(simd, column):
    assert KMeans(4, random_state=0).fit(column(np.append(STEPS, 1.8e9 + STEPS))).inertia_ == 2


def test_float32_coordinates_in_one_city(simd):
    X = ([48.85, 2.35] + 0.03 * np.random.default_rng(0).standard_normal((3000, 2))).astype(np.float32)
    model = KMeans(50, random_state=0).fit(X)
    assert_consistent(model, X)
    assert [model.predict(row[None])[0] for row in X] == model.labels_.tolist()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("weighted", [False, True])
def test_identical_rows_give_exactly_that_row(column, dtype, weighted):
    X = column(np.repeat([0.1, 200.7], 500_000), dtype)
    model = KMeans(2, random_state=0).fit(
        X, sample_weight=np.random.default_rng(0).random(len(X)) if weighted else None
    )
    assert first_column(model).tolist() == np.array([0.1, 200.7], dtype).tolist()
    assert model.inertia_ == 0


def test_float32_inertia_of_a_million_rows(column):
    assert KMeans(1).fit(column(np.repeat([0.3, -0.3], 500_000), np.float32)).inertia_ == pytest.approx(
        90_000, rel=5e-7
    )


@pytest.mark.parametrize(
    "dtype, factor",
    [(np.float32, 1e20), (np.float32, 1e-25), (np.float32, 3e37), (np.float64, 1e150), (np.float64, 1e-150)],
)
def test_values_whose_squares_leave_float32(simd, column, init, dtype, factor):
    model = KMeans(2, init=init, random_state=0).fit(column(np.array([1, 2, 8, 9]) * factor, dtype))
    np.testing.assert_array_max_ulp(first_column(model), (np.array([1.5, 8.5]) * factor).astype(dtype), maxulp=1)


@pytest.mark.parametrize("huge", [1e18, 1e60, 1e150])
def test_a_huge_value_passing_through_a_cluster_leaves_no_trace(simd, column, huge):
    model = KMeans(2, init=column([0, 2.4 * huge])).fit(column([0, 1, 2, huge, 1.5 * huge]))
    assert first_column(model).tolist() == [1, reference.exact_mean([huge, 1.5 * huge])]


def test_a_constant_column_near_the_top_of_float64():
    X = np.column_stack([np.full(4, 1.7e308), STEPS])
    assert KMeans(2, random_state=0).fit(X).cluster_centers_.tolist() == [[1.7e308, 0.5], [1.7e308, 4.5]]


@pytest.mark.parametrize("standardize", [False, True, "range"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_wide_and_constant_columns(simd, metric, standardize):
    X = np.column_stack([blobs(600, 3, 4) * [1e6, 1, 1], np.full(600, 0.1), np.tile([0.3, 0.1 + 0.2], 300)])
    scale = {False: None, True: X.std(axis=0), "range": np.ptp(X, axis=0)}[standardize]
    model = KMeans(4, metric=metric, init=X[:4], standardize=standardize).fit(X)
    if standardize:
        scale[3:] = 1
        np.testing.assert_allclose(model.scale_, scale, rtol=1e-14)
    centers, labels, _ = reference.lloyd(X, X[:4], metric=metric, scale=scale)
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_allclose(model.cluster_centers_, centers, rtol=1e-12)
    assert_consistent(model, X)


@pytest.mark.parametrize("factor", [1e-200, 1, 1e200])
def test_the_scale_is_weighted_and_ignores_weightless_rows(factor):
    X, weights = blobs(100_000, 3, 4) + 1e6, np.random.default_rng(0).integers(0, 4, 100_000)
    X[weights == 0] *= 50
    repeated = np.repeat(X, weights, axis=0) - 1e6
    for standardize, expected in [(True, repeated.std(axis=0)), ("range", np.ptp(repeated, axis=0))]:
        model = KMeans(2, standardize=standardize, max_iter=1).fit(X * factor, sample_weight=weights)
        np.testing.assert_allclose(model.scale_, expected * factor, rtol=1e-9)


def test_uint8_is_its_float64_copy(simd, metric):
    X = np.random.default_rng(0).integers(0, 256, (5000, 3), dtype=np.uint8)
    narrow, wide = (KMeans(16, metric=metric, random_state=0).fit(rows) for rows in (X, X.astype(np.float64)))
    np.testing.assert_array_equal(narrow.labels_, wide.labels_)
    np.testing.assert_array_equal(narrow.cluster_centers_, wide.cluster_centers_)


def test_weights_of_very_different_sizes():
    model = KMeans(2, init=[[0], [10]]).fit([[0], [1], [10], [11]], sample_weight=[1e-300, 3e-300, 1e10, 1e10])
    np.testing.assert_allclose(model.cluster_centers_, [[0.75], [10.5]], rtol=1e-15)
    np.testing.assert_allclose(model.cluster_weights_, [4e-300, 2e10], rtol=1e-15)
