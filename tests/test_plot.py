"""Pictures."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import ckmeans
from ckmeans import BalancedKMeans, KMeans
from tests.support import blobs


@pytest.fixture(autouse=True)
def closed():
    yield
    plt.close("all")


def legend_of(ax):
    ax.figure.savefig(io.BytesIO())
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("d, label", [(1, "column 0"), (2, "column 0"), (5, "component 1 (")])
def test_axes_are_named_and_the_legend_has_the_sizes(metric, d, label):
    X = blobs(300, d, 2) - blobs(300, d, 2).mean()
    model = KMeans(2, metric=metric, random_state=0).fit(X)
    ax = ckmeans.plot.clusters(model, X)
    assert ax.get_xlabel().startswith(label)
    assert legend_of(ax) == [f"{cluster} ({size})" for cluster, size in enumerate(model.cluster_sizes_)]


def test_many_rows_are_sampled_and_many_clusters_differ():
    X = blobs(200_000, 2, 50, spread=50)
    X[:3] = 5000
    ax = ckmeans.plot.clusters(KMeans(50, random_state=0).fit(X), X, ax=plt.subplots()[1])
    points = np.vstack([each.get_offsets() for each in ax.collections[:-1]])
    assert len(points) < 21_000
    assert np.sum(points[:, 0] == 5000) == 3
    assert len({(line.get_color(), line.get_marker()) for line in ax.get_legend().get_lines()}) == 50


def test_size_limits_show_their_own_labels():
    X = np.c_[[0, 1, 2, 50], [0, 0, 0, 0]]
    assert legend_of(ckmeans.plot.clusters(BalancedKMeans(2).fit(X), X)) == ["0 (2)", "1 (2)"]


def test_the_profile_and_names_that_look_like_formulas():
    X = pd.DataFrame({r"$\oops{$": [0.0, 0, 4, 4], "flat": 7.0})
    model = KMeans(2).fit(X)
    ax = ckmeans.plot.profile(model, X[X.columns[::-1]])
    ax.figure.savefig(io.BytesIO())
    assert ax.images[0].get_array().tolist() == [[-1, 1], [0, 0]]
    assert ax.get_yticklabels()[1].get_text() == "flat"
    assert len(legend_of(ckmeans.plot.clusters(model, X))) == 2
