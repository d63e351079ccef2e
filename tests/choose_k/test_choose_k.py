"""choose_k and its scores."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from ckmeans import choose_k
from tests.support import assert_consistent, blobs, iris


@pytest.mark.parametrize("n, slack", [(900, 1e-9), (5000, 0.02)])
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.heavy
def test_the_scores_are_scikit_learns(metric, n, slack, standardize):
    X = blobs(n, 30 if standardize else 3, 4) * np.resize([1, 5, 0.2], 30 if standardize else 3)
    X[0] = 300  # a cluster of one row
    choice = choose_k(X, [7, 2, 4, 4], metric=metric, standardize=standardize and metric != "cosine", random_state=0)
    assert choice.scores["k"].tolist() == [model.n_clusters for model in choice.models] == [2, 4, 7]
    for row, model in enumerate(choice.models):
        seen = X / np.linalg.norm(X, axis=1, keepdims=True) if metric == "cosine" else X
        seen = seen if model.scale_ is None else seen / model.scale_
        scores = {name: column[row] for name, column in choice.scores.items()}
        assert_consistent(model, X)
        assert scores["inertia"] == model.inertia_
        assert abs(scores["silhouette"] - metrics.silhouette_score(seen, model.labels_, metric=metric)) < slack
        assert scores["calinski_harabasz"] == pytest.approx(metrics.calinski_harabasz_score(seen, model.labels_))
        assert scores["davies_bouldin"] == pytest.approx(metrics.davies_bouldin_score(seen, model.labels_), 1e-4)


@pytest.mark.parametrize("k", [2, 3, 5, 11, 24, 50])
@pytest.mark.parametrize("d", [2, 10])
def test_it_finds_well_separated_clusters_of_uneven_size(k, d):
    rng = np.random.default_rng(k)
    places = np.c_[np.divmod(rng.permutation(64)[:k], 8)] if d == 2 else rng.standard_normal((k, d))
    X = np.repeat(30.0 * places, np.geomspace(15, 1500, k).astype(int), axis=0)
    choice = choose_k(X + rng.standard_normal(X.shape), range(2, k + 6), random_state=0)
    assert (choice.k, choice.model.n_clusters, choice.has_structure) == (k, k, True)


@pytest.mark.parametrize("n", [300, 8000])
@pytest.mark.parametrize("d", [1, 2, 5, 20])
@pytest.mark.parametrize("cloud", ["uniform", "normal"])
def test_one_cloud_has_no_structure(n, d, cloud):
    rng = np.random.default_rng(d)
    X = getattr(rng, cloud)(size=(n, d))
    assert not choose_k(X, random_state=0).has_structure
    assert not choose_k(X @ rng.standard_normal((d, d)) + 1e6, random_state=0).has_structure


@pytest.mark.parametrize("params", [{}, {"effort": "fast"}, {"init": "random", "n_init": 1, "max_iter": 1}])
def test_the_inertia_never_rises(metric, params):
    choice = choose_k(blobs(21_000, 3, 5), range(1, 26), metric=metric, random_state=0, **params)
    assert np.all(np.diff(choice.scores["inertia"]) <= 0)
    assert np.isnan(choice.scores["silhouette"][0])


def test_the_table_the_picture_and_the_column_names():
    choice = choose_k(pd.DataFrame(iris(), columns=list("abcd")), range(2, 5), random_state=0)
    assert str(choice).splitlines()[:3] == [
        "k  inertia  silhouette  calinski_harabasz  davies_bouldin",
        "2  152.348       0.681              513.9           0.404  <- best",
        "3  78.8514       0.553              561.6           0.662",
    ]
    assert choice.has_structure
    assert choice.model.feature_names_in_.tolist() == list("abcd")
    assert choice.plot().axes[0].lines[0].get_ydata().tolist() == choice.scores["silhouette"].tolist()


@pytest.mark.filterwarnings("ignore:X has fewer distinct rows")
def test_few_distinct_rows(metric):
    assert not choose_k(np.ones((30, 2)), metric=metric).has_structure
    assert choose_k(np.repeat([[1, 0], [0, 1], [-1, 0]], 20, axis=0), metric=metric).k == 3


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"ks": 5}, "ks must list"),
        ({"ks": [1]}, "needs a value of 2 or more"),
        ({"ks": range(2, 10**12)}, "ks has 21, which is more than the rows"),
        ({"ks": [2.5]}, "each of ks must be a whole number"),
        ({"n_clusters": 3}, "sets n_clusters itself"),
        ({"init": np.eye(2)}, "init cannot be an array"),
    ],
)
def test_what_it_refuses(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        choose_k(blobs(20, 2, 2), **arguments)
