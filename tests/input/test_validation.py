"""Bad input gets a plain error that names the cause, and changes nothing."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from ckmeans import KMeans
from tests.support import bits, blobs, with_centers


@pytest.mark.parametrize("value, word", [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
@pytest.mark.parametrize("n, d, k", [(4, 3, 2), (3000, 3, 5), (3000, 90, 100)])
def test_the_first_bad_value_is_named(simd, metric, value, word, dtype, n, d, k):
    X = blobs(n, d, 3, dtype=dtype)
    model = KMeans(k, metric=metric, init=X[:k].copy(), max_iter=2).fit(X)
    before = bits(model)
    X[n // 2, 2] = X[-1, 0] = value
    for call in (model.fit, model.predict, model.transform, model.score, model.nearest):
        with pytest.raises(ValueError, match=f"X has {word} at row {n // 2}, column 2"):
            call(X)
    assert bits(model) == before


@pytest.mark.parametrize(
    "X, error, message",
    [
        ([[1, 2], [None, 3]], ValueError, "NaN at row 1, column 0"),
        ([[1, 2], [3, pd.NA]], ValueError, "NaN at row 1, column 1"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 2), ValueError, "masked value at row 0, column 1"),
        ([[1, 2], [3, "four"]], ValueError, "'four' at row 1, column 1"),
        (np.array([["1", "2"]]), ValueError, "holds text"),
        (np.array([["2020-01-01"]], "datetime64[D]"), ValueError, "holds dates"),
        (np.ones((3, 2), complex), ValueError, "Complex"),
        ([[1, {}]], TypeError, "row 0, column 1"),
        ([[1, 10**400]], ValueError, "row 0, column 1"),
        ([[1, 2], [3]], ValueError, "same number of values"),
        ([1, 2, 3], ValueError, r"reshape\(-1, 1\)"),
        (np.ones((2, 2, 2)), ValueError, "must be 2-D"),
        (np.ones((0, 2)), ValueError, "empty"),
        (np.ones((2, 0)), ValueError, "empty"),
        (None, ValueError, "must be 2-D"),
        ("iris.csv", ValueError, "holds text"),
    ],
)
def test_bad_rows(X, error, message):
    with pytest.raises(error, match=message):
        KMeans(1).fit(X)


@pytest.mark.parametrize(
    "weights, message",
    [
        ([1, -2, 1], "negative value, -2.0, at row 1"),
        ([1, 1, np.nan], "NaN at row 2"),
        ([np.inf, 1, 1], "infinity at row 0"),
        ([0, 0, 0], "zero"),
        ([1, 1], r"shape \(3,\)"),
        ([[1, 1, 1]], r"shape \(3,\)"),
        ([1e308] * 3, "overflows"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        KMeans(2).fit([[0], [1], [2]], sample_weight=weights)


@pytest.mark.parametrize(
    "name, values",
    {
        "n_clusters": [0, 2.0, "3", None, True, 4, 10**30],
        "metric": ["l2", None],
        "center": ["median"],
        "standardize": ["yes", 2, None],
        "init": ["kmeans++", np.ones((3, 1)), np.ones((2, 2)), None, lambda X, k, random_state: X],
        "effort": ["high"],
        "n_init": [0, "many", 1.5],
        "max_iter": [0, None],
        "tol": [-1, np.nan, "0"],
        "algorithm": ["full"],
        "copy_x": [None],
        "random_state": [-1, 0.5, "seed"],
        "n_threads": [0, -1, 1.5],
        "verbose": [-1, "yes"],
    }.items(),
)
def test_bad_parameters_are_named(name, values):
    for value in values:
        with pytest.raises(ValueError, match=name):
            KMeans(**{"n_clusters": 2, name: value}).fit([[0], [1], [2]])


@pytest.mark.parametrize("init", ["auto", "random", "bounds"])
def test_distances_that_overflow(init):
    X = np.array([[1e200], [-1e200], [3e200], [0]])
    with pytest.raises(ValueError, match="overflow"):
        KMeans(2, init=init).fit(X)


@pytest.mark.parametrize("n", [1, 50])
def test_queries_that_overflow_or_meet_bad_centers(n):
    for centers, X, message in [([[0.0], [1.0]], 1e200, "overflow"), ([[0.0], [np.nan]], 0.0, "center 1 has NaN")]:
        model = with_centers(np.array(centers))
        for call in (model.predict, model.transform, model.score, model.nearest):
            with pytest.raises(ValueError, match=message):
                call(np.full((n, 1), X))


def test_other_forms_of_the_same_numbers():
    X = np.random.default_rng(0).integers(0, 50, (200, 3))
    expected = bits(KMeans(4, random_state=0).fit(X.astype(float)))
    decimals = [[Decimal(value) for value in row] for row in X.tolist()]
    for form in (X, X.tolist(), X.astype("i2"), X.astype(np.longdouble), X.astype(object), np.ma.array(X), decimals):
        assert bits(KMeans(4, random_state=0).fit(form)) == expected


def test_fitting_and_predicting_in_different_types(metric):
    X = np.random.default_rng(0).integers(0, 50, (200, 3))
    types = (np.float32, np.float64, np.int64, np.uint8, np.float16)
    for fitted_on in types:
        model = KMeans(4, metric=metric, random_state=0).fit(X.astype(fitted_on))
        for asked_in in types:
            np.testing.assert_array_equal(model.predict(X.astype(asked_in)), model.labels_)


def test_an_unfitted_model_and_the_wrong_columns():
    with pytest.raises(ValueError, match="not fitted"):
        KMeans().predict([[1]])
    with pytest.raises(ValueError, match="X has 1 features, but KMeans is expecting 2"):
        KMeans(1).fit([[1, 2]]).predict(np.ones((1, 1)))
