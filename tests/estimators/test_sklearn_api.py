"""scikit-learn's own checks, and its tools at work."""

import functools
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone, is_clusterer
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks as checks

from ckmeans import BalancedKMeans, KMeans, MiniBatchKMeans, OnlineKMeans
from tests.support import METRICS, bits, iris

MODELS = [
    *(cls(metric=metric) for cls in (KMeans, OnlineKMeans) for metric in METRICS),
    MiniBatchKMeans(),
    BalancedKMeans(size_min=1),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=repr)


@every_model
def test_check_estimator(model):
    # A random start on weighted rows is not the one on repeated rows. scikit-learn's KMeans fails these two as well.
    excused = {f"check_sample_weight_equivalence_on_{kind}_data": "random start" for kind in ("dense", "sparse")}
    with warnings.catch_warnings(action="ignore"):
        results = checks.check_estimator(model, expected_failed_checks=excused)
    assert sum(result["status"] == "passed" for result in results) > 40


@every_model
@pytest.mark.parametrize(
    "check",
    [
        checks.check_clustering,
        functools.partial(checks.check_clustering, readonly_memmap=True),
        checks.check_clusterer_compute_labels_predict,
        checks.check_non_transformer_estimators_n_iter,
        checks.check_estimators_partial_fit_n_features,
        checks.check_get_feature_names_out_error,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_global_output_transform_pandas,
        checks.check_set_output_transform_polars,
    ],
)
def test_checks_that_need_to_be_called_by_name(model, check):
    assert is_clusterer(model)
    check(type(model).__name__, clone(model))


@pytest.mark.parametrize("cls", [KMeans, OnlineKMeans, MiniBatchKMeans])
def test_pipelines_and_searches(cls):
    X, weights = iris(), np.arange(150.0)
    expected = bits(cls(3, random_state=0).fit(StandardScaler().fit_transform(X), sample_weight=weights))
    step = cls.__name__.lower()
    pipeline = make_pipeline(StandardScaler(), cls(3, random_state=0))
    assert bits(pipeline.fit(X, **{f"{step}__sample_weight": weights})[-1]) == expected
    search = GridSearchCV(pipeline, {f"{step}__n_clusters": [2, 6]}, cv=3, error_score="raise").fit(X)
    assert search.best_estimator_[-1].cluster_centers_.shape == (6, 4)

    with sklearn.config_context(enable_metadata_routing=True):
        model = cls(3, random_state=0).set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        routed = clone(make_pipeline(StandardScaler().set_fit_request(sample_weight=False), model))
        for fit in (routed.fit, routed.fit_predict, routed.fit_transform):
            fit(X, sample_weight=weights)
            assert bits(routed[-1]) == expected
        assert routed.score(X, sample_weight=weights) == -routed[-1].inertia_
        with pytest.raises(ValueError, match="sample_weight"):
            make_pipeline(cls(3)).fit(X, sample_weight=weights)


def test_set_output_survives_cloning():
    table = pd.DataFrame(iris(), columns=list("abcd"), index=range(1000, 1150))
    pipeline = make_pipeline(StandardScaler(), KMeans(2))
    distances = clone(pipeline.set_output(transform="pandas")).fit_transform(table)
    assert (list(distances), distances.index[0]) == (["kmeans0", "kmeans1"], 1000)
    assert isinstance(pipeline.set_output(transform="polars").fit_transform(table), pl.DataFrame)


def test_scikit_learns_errors_are_the_ones_raised():
    with pytest.raises(NotFittedError):
        KMeans().predict([[1]])
    with pytest.warns(ConvergenceWarning):
        KMeans(2).fit([[1], [1]])


def test_repr_shows_what_was_changed():
    assert repr(KMeans()) == "KMeans()"
    assert repr(OnlineKMeans(3, half_life=5.0, shuffle=True)) == "OnlineKMeans(n_clusters=3, half_life=5.0)"
    assert len(repr(KMeans(500, init=np.zeros((500, 500))))) < 300
    with pytest.raises(ValueError, match="Invalid parameter 'k'"):
        KMeans().set_params(k=3)
