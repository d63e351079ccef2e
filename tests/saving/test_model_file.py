"""Model files: whole round trips, old versions, and files that are not what they claim."""

import io
import json
import os
import pickle
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ckmeans
from ckmeans import KMeans, MiniBatchKMeans, OnlineKMeans
from tests.support import MODELS, bits, blobs, iris

VERSION_1 = MODELS / "v1"
TABLE = pd.DataFrame(iris(), columns=["größe", "b, c", "=d", "e\0"])


def reopened(model, folder):
    model.save(folder / "model")
    return ckmeans.load(folder / "model")


@pytest.mark.parametrize(
    "model",
    [
        KMeans(3, standardize="range", metric="manhattan", tol=np.float64(0.5), random_state=np.int64(1)),
        KMeans(2, init=iris()[:2], metric="cosine"),
        OnlineKMeans(3, standardize=True, half_life=float("inf"), batch_size=4),
        MiniBatchKMeans(3, max_no_improvement=None),
    ],
    ids=repr,
)
@pytest.mark.parametrize("X", [TABLE, np.float32(iris())], ids=["frame", "float32"])
def test_everything_but_the_labels_comes_back(tmp_path, model, X):
    loaded = reopened(model.fit(X), tmp_path)
    assert type(loaded) is type(model)
    np.testing.assert_equal(vars(loaded), {name: value for name, value in vars(model).items() if name != "labels_"})
    np.testing.assert_array_equal(loaded.predict(X), model.labels_)
    assert loaded.cluster_centers_.dtype == model.cluster_centers_.dtype
    assert loaded.cluster_centers_.flags.writeable
    assert os.listdir(tmp_path) == ["model"]
    with np.load(tmp_path / "model", allow_pickle=False) as file:
        assert file["format_version"] == 1


@pytest.mark.parametrize("stop", [1, 30, 200])
def test_a_saved_stream_goes_on_exactly(tmp_path, metric, stop):
    X = blobs(400, 3, 3, dtype=np.float32)
    model = OnlineKMeans(3, metric=metric, half_life=70, random_state=np.random.default_rng(0)).partial_fit(X[:stop])
    loaded = reopened(model, tmp_path)
    for start in range(stop, 400, 7):
        assert bits(loaded.partial_fit(X[start : start + 7])) == bits(model.partial_fit(X[start : start + 7]))


def test_edited_centers_are_what_is_saved(tmp_path):
    model = KMeans(3, init=lambda X, k, random_state: X[:k]).fit(iris())
    model.cluster_centers_ = [[1, 2, 3, 4]]
    assert reopened(model, tmp_path).cluster_centers_.tolist() == [[1, 2, 3, 4]]


def test_version_1_opens():
    batch = ckmeans.load(VERSION_1 / "KMeans.npz")
    assert repr(batch) == "KMeans(n_clusters=2, metric='manhattan', standardize='range', random_state=0)"
    assert batch.cluster_centers_.tolist() == [[1, 10], [9, 90]]
    assert (batch.scale_.tolist(), batch.feature_names_in_.tolist()) == ([10, 100], ["x", "y"])
    assert (batch.cluster_sizes_.tolist(), batch.cluster_weights_.tolist()) == ([2, 2], [2, 2])
    assert (batch.inertia_, batch.n_iter_, batch.converged_) == (pytest.approx(0.8), 2, True)
    assert batch.predict(pd.DataFrame({"y": [80], "x": [3]})).tolist() == [1]

    # Saved while provisional, after the rows (3, 4) and (0, 2); with 18 more it is seeded from all twenty.
    online = ckmeans.load(VERSION_1 / "OnlineKMeans.npz")
    assert repr(online) == "OnlineKMeans(n_clusters=1, metric='cosine', random_state=0)"
    for more, total in [(1, [1.6, 1.8]), (17, [18.6, 1.8])]:
        online.partial_fit([[1, 0]] * more)
        np.testing.assert_allclose(online.cluster_centers_[0], total / np.linalg.norm(total), rtol=1e-14)
    assert online.cluster_weights_.tolist() == [20]

    balanced = ckmeans.load(VERSION_1 / "BalancedKMeans.npz")
    assert repr(balanced) == "BalancedKMeans(n_clusters=2, size_min=[1, 3], size_max=3, random_state=0)"
    assert (balanced.cluster_centers_.tolist(), balanced.fill_.tolist()) == ([[0], [9]], [6.75])

    mini = ckmeans.load(VERSION_1 / "MiniBatchKMeans.npz")
    assert (type(mini), mini.init.tolist(), mini.cluster_centers_.dtype) == (MiniBatchKMeans, [[0], [10]], np.float32)
    assert mini.partial_fit([[4]]).cluster_centers_.tolist() == [[2], [9]]


def test_version_2_opens():
    labels = [2020, 0.5, None, "a", ("b", 1), pd.Timestamp("2020-01-31"), pd.Period("2020Q1"), pd.Interval(0, 1.5)]
    labels += [pd.Timedelta(days=1), pd.Timestamp("2020-01-31 09:00+01:00")]
    table = pd.DataFrame([range(10), range(9, -1, -1)], columns=pd.Index(labels, dtype=object))
    model = ckmeans.load(MODELS / "v2" / "KMeans.npz")
    assert model.cluster_centers_.tolist() == table.to_numpy().tolist()
    assert model.transform(table.iloc[:, ::-1]).diagonal().tolist() == [0, 0]


@pytest.mark.parametrize("name", ["KMeans", "BalancedKMeans", "OnlineKMeans", "MiniBatchKMeans"])
def test_the_pickles_of_release_0_1_open(tmp_path, name):
    # Each is the model of the version 1 file of its name, as that release loaded and then pickled it.
    model = pickle.loads((MODELS / "pickles-0.1" / f"{name}.pkl").read_bytes())
    expected = ckmeans.load(VERSION_1 / f"{name}.npz")
    np.testing.assert_equal(vars(model), vars(expected))
    np.testing.assert_equal(vars(reopened(model, tmp_path)), vars(expected))
    X = blobs(30, model.n_features_in_, 2)
    assert bits(model.to_online().partial_fit(X)) == bits(expected.to_online().partial_fit(X))


def test_a_fit_that_release_0_1_pickled_goes_on():
    # A model without names takes tables by position, and that release kept no names but text.
    model = pickle.loads((MODELS / "pickles-0.1" / "fitted.pkl").read_bytes())
    assert (model.labels_.tolist(), model.cluster_sizes_.tolist()) == ([0, 1, 1], [1, 2])
    assert model.predict(pd.DataFrame({2021: [0], 2020: [9]})).tolist() == [0]


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    model = KMeans(2).fit(iris())
    model.save(tmp_path / "model.npz")
    before = (tmp_path / "model.npz").read_bytes()

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space.*model\.npz"):
        patch.setattr(os, "fsync", full_disk)
        KMeans(5).fit(iris()).save(tmp_path / "model.npz")
    model.cluster_centers_[0, 0] = np.nan
    with pytest.raises(ValueError, match="cannot be saved"):
        model.save(tmp_path / "model.npz")
    with pytest.raises(ValueError, match="not fitted"):
        KMeans().save(tmp_path / "model.npz")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def assert_refused(path, message="is not a ckmeans model"):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message) as caught:
            ckmeans.load(path)
        assert tracemalloc.get_traced_memory()[1] < 3_000_000 + 4 * path.stat().st_size
    finally:
        tracemalloc.stop()
    assert "\n" not in str(caught.value)
    assert path.name in str(caught.value)


def members():
    with np.load(VERSION_1 / "KMeans.npz") as file:
        return dict(file)


def described(**changes):
    return {"about": json.dumps(json.loads(members()["about"].item()) | changes)}


class Trap:
    def __reduce__(self):
        return pytest.fail, ("code from the file was run",)


@pytest.mark.parametrize(
    "changes",
    [
        {"format_version": "1"},
        {"centers": np.array([Trap()])},
        {"centers": np.full((2, 2), np.nan)},
        {"centers": np.ones(2)},
        {"scale": np.zeros(2)},
        {"scale": np.ones(3)},
        {"weights": -np.ones(2)},
        {"about": "[" * 100_000},
        {"about": np.arange(3)},
        described(**{"class": "os.system"}),
        described(params={"self": 1}),
        described(columns=["x"]),
        described(columns=None, labels=[1]),
        described(columns=None, labels="ab"),
        described(columns=None, labels=[1, {"kind": "timestamp", "text": []}]),
        described(columns=None, labels=[1, float("nan")]),
        described(columns=None, labels=[1, json.loads("[" * 99 + "]" * 99)]),
        described(unfounded=3),
        described(seed=1),
    ],
)
def test_an_altered_model_is_refused(tmp_path, changes):
    np.savez(tmp_path / "bad.npz", **members() | changes)
    assert_refused(tmp_path / "bad.npz")


@pytest.mark.parametrize("name", ["dense-stream", "sparse-stream"])
def test_a_stream_of_version_2_remembers_its_rows(name):
    # Both of its centers lie in one group, of 300 rows around (10, 0, 0).
    model = ckmeans.load(MODELS / "v2" / f"{name}.npz").partial_fit(np.tile([0.0, 0, 50], (100, 1)))
    assert sorted(model.cluster_centers_.round().tolist()) == [[0, 0, 50], [10, 0, 0]]
    assert model.cluster_weights_.sum() == pytest.approx(400)


@pytest.mark.parametrize(
    "name, change",
    [
        ("gauges", lambda values: values[:-1]),
        ("gauges", lambda values: values * np.nan),
        ("sample_notes", lambda values: values + 2),
        ("sample_notes", lambda values: values[0, 0]),
        ("sample_columns", lambda values: values + 3),
        ("sample_starts", lambda values: values[::-1]),
        ("summary_owners", lambda values: values + 2),
        ("summary_weights", lambda values: -values),
        ("summary_values", lambda values: values[1:]),
        ("homes", lambda values: values[1:]),
        ("searched", lambda values: values[1:]),
    ],
)
def test_an_altered_stream_is_refused(tmp_path, name, change):
    with np.load(MODELS / "v2" / "sparse-stream.npz") as file:
        np.savez(tmp_path / "bad.npz", **dict(file) | {name: change(file[name])})
    with pytest.raises(ValueError, match="is not a ckmeans model"):
        ckmeans.load(tmp_path / "bad.npz")


def test_a_provisional_stream_of_version_1_goes_on_through_reviews():
    model = ckmeans.load(VERSION_1 / "OnlineKMeans.npz").partial_fit(np.tile([1.0, 0], (5000, 1)))
    assert model.cluster_weights_.tolist() == [5002]
    np.testing.assert_allclose(model.cluster_centers_[0] * np.hypot(5000.6, 1.8), [5000.6, 1.8], rtol=1e-9)


def test_newer_foreign_and_cut_off_files(tmp_path):
    path = tmp_path / "bad.npz"
    np.savez(path, **members() | {"format_version": 3})
    assert_refused(path, "newer format version 3; upgrade")
    np.savez(path, X=iris())
    assert_refused(path)
    whole = (VERSION_1 / "KMeans.npz").read_bytes()
    for content in [b"a,b\n1,2\n", *(whole[:size] for size in range(0, len(whole), 97))]:
        path.write_bytes(content)
        assert_refused(path)
    with pytest.raises(FileNotFoundError):
        ckmeans.load(tmp_path / "absent.npz")


def test_a_file_cannot_ask_for_more_memory_than_it_holds(tmp_path):
    path = tmp_path / "bad.npz"
    np.savez_compressed(path, **members() | {"centers": np.zeros((5_000_000, 2))})
    assert_refused(path)
    for descr, shape in [("<f8", (10**9, 2)), ("<U0", (10**12,)), ("<f8", (-1, -1))]:
        header = io.BytesIO()
        np.lib.format.write_array_header_1_0(header, {"descr": descr, "fortran_order": False, "shape": shape})
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("centers.npy", header.getvalue() + bytes(8))
        assert_refused(path)


@settings(max_examples=400)
@given(st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), min_size=1, max_size=4))
def test_damage_is_noticed_or_harmless(tmp_path, damage):
    content = bytearray((VERSION_1 / "KMeans.npz").read_bytes())
    for place, byte in damage:
        content[int(place * len(content))] = byte
    (tmp_path / "damaged.npz").write_bytes(content)
    try:
        model = ckmeans.load(tmp_path / "damaged.npz")
    except ValueError as error:
        assert "\n" not in str(error)
    else:
        np.testing.assert_equal(vars(model), vars(ckmeans.load(VERSION_1 / "KMeans.npz")))


@pytest.mark.parametrize("name", ["m.onnx", "m.JSON", "m.Pkl", "m.joblib", "m.npy", "m.csv", "m.npz.gz", ".json"])
@pytest.mark.parametrize("form", [str, os.fsencode, Path])
def test_the_ending_of_another_format_is_refused(tmp_path, name, form):
    with pytest.raises(ValueError, match=r"ending of another format.*\.npz"):
        KMeans.from_centers([[1]]).save(form(tmp_path / name))
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("name", ["json", "m.NPZ", "m.json.npz", "m.model", "m.bin", "m.zip", "m.v1.2", "a.json/m"])
def test_any_other_name_is_used_as_given(tmp_path, name):
    (tmp_path / "a.json").mkdir()
    KMeans.from_centers([[1]]).save(tmp_path / name)
    assert ckmeans.load(tmp_path / name).cluster_centers_.tolist() == [[1]]
