"""What every fitted model does."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

import ckmeans
from ckmeans import KMeans, MiniBatchKMeans, OnlineKMeans
from tests import reference
from tests.support import assert_consistent, bits, blobs, iris


@pytest.fixture(params=[KMeans, OnlineKMeans, MiniBatchKMeans])
def cls(request):
    return request.param


def test_scores_distances_and_clusters(metric):
    X, other, weights = iris(), blobs(40, 4, 2), np.arange(40.0)
    model = KMeans(3, metric=metric, standardize=metric != "cosine", random_state=0)
    np.testing.assert_array_equal(model.fit_predict(X), model.labels_)
    how = (model.cluster_centers_, metric, model.scale_)
    np.testing.assert_allclose(model.fit_transform(X), reference.distances(X, *how), rtol=1e-14)
    assert model.score(X) == -model.inertia_
    assert model.score(other, sample_weight=weights) == pytest.approx(-reference.inertia(other, *how, weights))
    for rows, labels in [(None, model.labels_), (other[:2], model.predict(other[:2]))]:
        assert [each.tolist() for each in model.clusters(rows)] == [
            np.flatnonzero(labels == c).tolist() for c in range(3)
        ]
    assert model.transform(np.float32(X)).dtype == model.nearest(np.float32(X))[1].dtype == np.float32
    for n in (0, 4, 1.5):
        with pytest.raises(ValueError, match=r"^n\b"):
            model.nearest(X, n)


@pytest.mark.parametrize("rows", [1, 150])
def test_the_next_call_uses_edited_centers(cls, rows):
    X = iris()[:rows]
    model = cls(3, random_state=0).fit(iris())
    model.predict(X)
    model.cluster_centers_[:] = model.cluster_centers_[::-1].copy()
    np.testing.assert_array_equal(model.predict(X), 2 - model.labels_[:rows])
    model.cluster_centers_.sort(axis=0)
    np.testing.assert_array_equal(model.predict(X), reference.labels(X, model.cluster_centers_))
    for target in (model, cls()):
        target.cluster_centers_ = iris()[::-30].tolist()
        np.testing.assert_array_equal(target.predict(X), reference.labels(X, iris()[::-30]))
        assert target.transform(X).shape == (rows, 5)


def test_a_changed_parameter_waits_for_the_next_fit():
    model = KMeans(3, random_state=0).fit(iris())
    distances = model.transform(iris())
    np.testing.assert_array_equal(model.set_params(metric="cosine", n_clusters=9).transform(iris()), distances)


def test_from_centers(cls):
    centers = np.array([[0.0, 0], [5, 5]])
    model = cls.from_centers(centers, weights=[3, 4])
    centers[:] = 0
    assert (type(model), model.n_clusters, model.n_features_in_) == (cls, 2, 2)
    assert model.predict([[4, 4], [1, 0]]).tolist() == [1, 0]
    assert model.to_online().partial_fit([[4, 0]]).cluster_centers_.tolist() == [[1, 0], [5, 5]]
    with pytest.raises(ValueError, match="no labels_"):
        model.clusters()
    for bad, message in [
        ({"centers": [[np.nan]]}, "NaN"),
        ({"weights": [1]}, "shape"),
        ({"n_clusters": 3}, "n_clusters"),
    ]:
        with pytest.raises(ValueError, match=message):
            cls.from_centers(**{"centers": centers} | bad)


@pytest.mark.parametrize("kind", [KMeans, ckmeans.BalancedKMeans, OnlineKMeans])
def test_from_centers_with_a_scale(kind, tmp_path):
    centers, scale = [[0, 0], [4, 300]], np.array([1.0, 100])
    model = kind.from_centers(centers, scale=scale)
    scale[:] = 1
    model.save(tmp_path / "model.npz")
    for each in (model, model.to_online(), ckmeans.load(tmp_path / "model.npz")):
        assert (each.standardize, each.transform([[4, 0]]).tolist()) == (True, [[4, 3]])
    assert model.to_online().partial_fit([[4, 0]]).cluster_centers_.tolist() == [[0, 0], [4, 150]]
    assert model.to_online(standardize=False).scale_ is None
    table = pd.DataFrame(centers, columns=["a", "b"])
    assert kind.from_centers(table, scale=pd.Series({"b": 100, "a": 1})).scale_.tolist() == [1, 100]
    for bad, message in [
        ({"standardize": True}, "needs a scale"),
        ({"standardize": "range"}, "needs a scale"),
        ({"standardize": False, "scale": [1, 2]}, "standardize=False"),
        ({"scale": [1, 2, 3]}, "shape"),
        ({"scale": ["a", "b"]}, "scale has 'a'"),
        *(({"scale": [1, value]}, "for column 1") for value in (0, -1, np.nan, np.inf, 1e-320)),
    ]:
        with pytest.raises(ValueError, match=message):
            kind.from_centers(centers, **bad)
    with pytest.raises(ValueError, match="cosine"):
        kind.from_centers([[1, 1]], scale=[1, 2], metric="cosine")
    with pytest.raises(TypeError, match="takes no scale"):
        ckmeans.MiniBatchKMeans.from_centers(centers, scale=[1, 2])


def test_to_online_goes_by_the_fitted_scale():
    plain, scaled = KMeans(3).fit(iris()), KMeans(3, standardize="range").fit(iris())
    with pytest.raises(ValueError, match="needs a scale"):
        plain.to_online(standardize=True)
    assert plain.to_online(scale=[1, 2, 3, 4]).scale_.tolist() == [1, 2, 3, 4]
    assert plain.set_params(standardize=True).to_online().partial_fit(iris()).scale_ is None
    assert scaled.to_online().standardize == "range"
    np.testing.assert_array_equal(scaled.set_params(standardize=False).to_online().scale_, scaled.scale_)


def test_pickling(cls):
    model = cls(3, random_state=0).fit(iris())
    twin = pickle.loads(pickle.dumps(model))
    assert (bits(twin), twin.get_params()) == (bits(model), model.get_params())
    assert_consistent(twin, iris())


def test_a_callback_follows_the_fit(metric):
    X, seen = blobs(2000, 3, 2), []
    model = KMeans(6, metric=metric, init="k-means++", random_state=0).fit(X, callback=seen.append)
    assert bits(model) == bits(KMeans(6, metric=metric, init="k-means++", random_state=0).fit(X))
    assert [(each.phase, each.iteration) for each in seen] == [("lloyd", i + 1) for i in range(model.n_iter_)]
    assert all(later.inertia <= earlier.inertia for earlier, later in itertools.pairwise(seen))
    assert (seen[0].moved, seen[-1].moved, seen[-1].inertia) == (len(X), 0, model.inertia_)
    np.testing.assert_array_equal(seen[-1].centers, model.cluster_centers_)


def test_a_callback_can_end_the_fit_or_fail_it(cls):
    X, seen = blobs(2000, 3, 2), []
    model = cls(6, init="random", random_state=0).fit(X, callback=lambda progress: seen.append(progress) or True)
    assert (len(seen), model.n_iter_, model.converged_) == (1, 1, False)
    assert_consistent(model, X)
    before = bits(model)
    with pytest.raises(ZeroDivisionError):
        model.fit(X[:100], callback=lambda progress: 1 / 0)
    assert bits(model) == before
    with pytest.raises(TypeError, match="callback"):
        model.fit(X, callback=3)


def test_verbose_writes_only_to_stderr(cls, capsys):
    for verbose in (0, 1, 2):
        cls(3, random_state=0, verbose=verbose).fit(iris())
        out, err = capsys.readouterr()
        assert (out, "inertia" in err, "centers" in err) == ("", verbose > 0, verbose > 1)
