"""Each cluster's state follows its center when a user reorders the centers."""

import copy
import pickle

import numpy as np
import pytest

import ckmeans
from ckmeans import BalancedKMeans, KMeans, MiniBatchKMeans, OnlineKMeans
from tests.support import MODELS, blobs

ORDER = [2, 0, 3, 1]  # not its own inverse


def assign(model, name="cluster_centers_"):
    setattr(model, name, np.asarray(getattr(model, name))[ORDER])


def in_place(model, name="cluster_centers_"):
    values = getattr(model, name)
    values[:] = [copy.copy(values[at]) for at in ORDER]


@pytest.fixture(params=[assign, in_place])
def reorder(request):
    return request.param


@pytest.fixture
def reopened(tmp_path):
    def save_and_load(model):
        model.save(tmp_path / "model.npz")
        return ckmeans.load(tmp_path / "model.npz")

    return save_and_load


def assert_reordered(found, original):
    for name in ("cluster_centers_", "cluster_weights_", "cluster_sizes_", "_lengths"):
        if name in vars(original):
            np.testing.assert_array_equal(vars(found)[name], vars(original)[name][ORDER])


@pytest.mark.parametrize("cls", [KMeans, OnlineKMeans, MiniBatchKMeans])
@pytest.mark.parametrize("columns, dtype", [(3, np.float64), (3, np.float32), (500, np.float32)])
def test_saving_and_to_online(reorder, reopened, cls, columns, dtype):
    fitted = cls(4, random_state=0).fit(blobs(200, columns, 4, dtype=dtype))
    given = cls.from_centers(np.eye(4, columns, dtype=dtype), weights=[1, 2, 3, 4])
    for model in (fitted, reopened(fitted), given):
        original = copy.deepcopy(model)
        reorder(model)
        for each in (model, model, pickle.loads(pickle.dumps(model)), pickle.loads(pickle.dumps(model, 0))):
            assert_reordered(reopened(each), original)
            assert_reordered(each.to_online(), original.to_online())
        np.testing.assert_array_equal(model.cluster_weights_, original.cluster_weights_)


@pytest.mark.parametrize("weights", [None, [2]])
def test_a_stream_goes_on_as_it_would_have(reorder, metric, weights):
    X = blobs(200, 3, 4)
    model, original = (OnlineKMeans(4, metric=metric, random_state=0).partial_fit(X[:150]) for _ in range(2))
    reorder(model)
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(X[:1] * np.nan)
    for row in X[150:]:
        assert_reordered(model.partial_fit(row[None], None, weights), original.partial_fit(row[None], None, weights))


@pytest.mark.parametrize("seeded", [False, True])
def test_centers_that_wait_for_a_row_take_no_other_center_s_place(reorder, reopened, seeded):
    first = np.array([[0.0], [10], [10]] * (30 if seeded else 1))
    model = OnlineKMeans(4, random_state=0).partial_fit(first)
    reorder(model)
    assert model.cluster_centers_.ravel().tolist() == [0, 0, 0, 10]
    count = len(first) // 3
    for each in (reopened(model), model.to_online(), model):
        assert [each.partial_fit(np.array([[row]])).labels_[0] for row in (20.0, 30.0, 10.0)] == [1, 2, 3]
        assert each.cluster_centers_.ravel().tolist() == [0, 20, 30, 10]
        assert each.cluster_weights_.tolist() == [count, 1, 1, 2 * count + 1]


@pytest.mark.parametrize("step", [1, -1])
def test_what_the_user_reorders_too_is_not_reordered_twice(reorder, reopened, step):
    model = BalancedKMeans(4, size_min=[1, 2, 3, 4], size_max=[10, 20, 30, 40]).fit(blobs(100, 2, 4))
    original = copy.deepcopy(model)
    for name in ("cluster_centers_", "cluster_weights_", "size_min")[::step]:
        reorder(model, name)
        reopened(model)
        model = pickle.loads(pickle.dumps(model))
    loaded = reopened(model)
    assert_reordered(loaded, original)
    assert (loaded.size_min, loaded.size_max) == ([3, 1, 4, 2], [30, 10, 40, 20])


def test_assigned_weights_and_edited_centers_stay_where_they_are(reorder):
    model = KMeans.from_centers(np.eye(4), weights=[1, 2, 3, 4])
    reorder(model)
    model.cluster_centers_[0, 0] = 9
    assert model.to_online().cluster_weights_.tolist() == [1, 2, 3, 4]
    assign(model)
    assert model.to_online().cluster_weights_.tolist() == [3, 1, 4, 2]
    model.cluster_weights_ = np.array([5, 6, 7, 8])
    assert model.to_online().cluster_weights_.tolist() == [5, 6, 7, 8]


def test_a_new_fit_starts_afresh(reorder):
    X = blobs(200, 3, 4)
    model = KMeans(4, random_state=0).fit(X)
    reorder(model)
    original = copy.deepcopy(model.fit(X + 1))
    reorder(model)
    assert_reordered(model.to_online(), original.to_online())


def test_a_pickle_of_release_0_1():
    model = pickle.loads((MODELS / "pickles-0.1" / "fitted.pkl").read_bytes())
    model.cluster_centers_ = model.cluster_centers_[::-1].tolist()
    assert model.to_online().cluster_weights_.tolist() == [2, 1]


def test_reading_changes_no_attribute_and_keeps_no_copy_of_large_centers():
    model = KMeans.from_centers(blobs(50, 400, 50))
    size = len(pickle.dumps(model))
    assert all(getattr(model, name) is value for name, value in vars(model).items())
    assert len(pickle.dumps(model)) < 1.01 * size
    del model.cluster_centers_
    assert not hasattr(model, "cluster_centers_")
