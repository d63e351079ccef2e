"""Routing new rows by the prices that a fit with size limits has learned."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import ckmeans
from ckmeans import BalancedKMeans
from tests import reference
from tests.support import METRICS, MODELS, RANKED_IN_INT16, awkward, blobs

X, NEW = np.split(np.random.default_rng(0).lognormal(size=(40_000, 3)), 2)


@pytest.fixture
def model():
    return BalancedKMeans(8, effort="fast", random_state=0).fit(X)


@pytest.mark.parametrize("weight", [None, 1e-9, 7])
def test_new_rows_spread_as_the_fitted_ones_did(metric, weight):
    sizes = [1000, 2000, 3000, 4000, 10_000]
    model = BalancedKMeans(5, size_min=sizes, size_max=sizes, metric=metric, standardize=metric != "cosine", max_iter=9)
    model.set_params(random_state=0, effort="fast").fit(X, sample_weight=weight and np.full(len(X), weight))
    assert (model.route(X) != model.labels_).sum() < 5  # only rows on a border tie
    np.testing.assert_allclose(np.bincount(model.route(NEW)), sizes, rtol=0.15)


@given(
    awkward() | awkward(RANKED_IN_INT16), st.sampled_from(METRICS), st.sampled_from([0, 1e-9, 1, 1e9]), st.booleans()
)
def test_a_row_goes_where_its_cost_plus_the_price_is_lowest(simd, points, metric, size, one_is_huge):
    rows, centers = points
    raw = reference.raw_distances(rows, centers, metric)
    prices = size * np.median(raw) * np.random.default_rng(0).standard_normal(len(centers))
    prices[0] *= 1e15 if one_is_huge else 1
    model = BalancedKMeans(len(centers), metric=metric)
    model.cluster_centers_, model._prices = centers, prices
    np.testing.assert_array_equal(model.route(rows), (raw + prices).argmin(axis=1))


def test_limits_that_do_not_bind_route_to_the_nearest_center():
    rows = blobs(3000, 4, 6)
    model = BalancedKMeans(6, size_max=2000, random_state=0).fit(rows)
    np.testing.assert_array_equal(model.route(rows[::-1] + 1), model.predict(rows[::-1] + 1))


def test_every_kind_of_input_gets_the_same_routes():
    model = BalancedKMeans(8, effort="fast", random_state=0).fit(pd.DataFrame(X, columns=list("abc")))
    routes = model.route(NEW)
    np.testing.assert_array_equal(model.route(pd.DataFrame(NEW[:, ::-1], columns=list("cba"))), routes)
    np.testing.assert_array_equal(model.route(sparse.csr_array(NEW)), routes)
    np.testing.assert_array_equal(model.route(da.from_array(NEW, (3000, 3))).compute(), routes)
    np.testing.assert_array_equal([model.route(row[None])[0] for row in NEW[:50]], routes[:50])


def test_prices_are_saved_and_follow_their_centers(model, tmp_path):
    routes = model.route(NEW)
    model.cluster_centers_ = model.cluster_centers_[::-1]
    model.save(tmp_path / "model.npz")
    for copy in (model, ckmeans.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.route(NEW), 7 - routes)


def test_a_file_of_version_2_routes():
    assert ckmeans.load(MODELS / "v2" / "BalancedKMeans.npz").route([[1], [5]]).tolist() == [0, 1]


def test_a_model_without_prices_says_so(model):
    model.cluster_centers_ = model.cluster_centers_[:3]
    for without in (model, BalancedKMeans.from_centers(X[:2]), ckmeans.load(MODELS / "v1" / "BalancedKMeans.npz")):
        with pytest.raises(ValueError, match=r"route needs the prices.*fit it again"):
            without.route(NEW)
    with pytest.raises(ValueError, match="not fitted"):
        BalancedKMeans(2).route(NEW)


@pytest.mark.parametrize("k", [1, 8])
def test_a_value_that_is_not_finite_is_named(k):
    rows = NEW.copy()
    rows[17_000, 2] = np.nan
    with pytest.raises(ValueError, match=r"row 17000.*column 2"):
        BalancedKMeans(k, max_iter=1, effort="fast").fit(X).route(rows)
