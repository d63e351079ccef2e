"""Given the centers, every label is the referee's, whichever screen and filter found it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from ckmeans import KMeans
from ckmeans._core.api import testing
from tests import reference
from tests.support import KINDS, METRICS, awkward, awkward_points, blobs, with_centers


@settings(max_examples=20)
@given(awkward(((2048, 2100), (24, 40), (48, 70))), st.sampled_from(["euclidean", "cosine"]))
def test_one_sweep_in_int16_gives_the_oracles_labels(simd, data, metric):
    np.testing.assert_array_equal(
        with_centers(data[1], metric=metric).predict(data[0]), reference.labels(*data, metric)
    )


@given(awkward(), st.sampled_from(METRICS))
def test_predict_gives_the_oracles_labels(simd, data, metric):
    X, centers = data
    model = with_centers(centers, metric=metric)
    expected = reference.labels(X, centers, metric)
    np.testing.assert_array_equal(model.predict(X), expected)
    np.testing.assert_array_equal([model.predict(row[None])[0] for row in X[:5]], expected[:5])


def wander(centers, rng, steps=11):
    """Centers on the move: some creep, some stay, and now and then one jumps onto another."""
    path = [centers.astype(np.float64)]
    for step in range(steps):
        towards = path[-1][rng.integers(len(centers), size=len(centers))] - path[-1]
        share = rng.choice([0, 1e-9, 1e-3, 0.02, 1 if step == 2 else 0], (len(centers), 1))
        moved = path[-1] + share * towards
        path.append(np.where(moved.any(axis=1, keepdims=True), moved, path[-1]))
    return path


@given(awkward(shapes=((4000, 5000), (1, 4), (32, 270))), st.sampled_from(["euclidean", "cosine"]), st.booleans())
@settings(max_examples=25)
def test_cells_give_the_oracles_labels_as_the_centers_move(simd, data, metric, scaled):
    X, centers = data
    scale = np.array([3, 1e-3, 1, 50][: X.shape[1]]) if scaled and metric != "cosine" else None
    for step in testing.trace_sweeps(X, wander(centers, np.random.default_rng(0), 3), metric, scale):
        np.testing.assert_array_equal(step["labels"], reference.labels(X, step["centers"], metric, scale))
    np.testing.assert_array_equal(with_centers(centers, metric=metric).predict(X), reference.labels(X, centers, metric))


def test_cells_with_rows_that_no_cut_can_balance(simd):
    X = np.tile(1.05 ** np.arange(-2000, 2000), (2, 1)).T * [1, -3]
    centers = X[::40]
    np.testing.assert_array_equal(with_centers(centers).predict(X), reference.labels(X, centers))
    X[1234, 1] = np.nan
    with pytest.raises(ValueError, match="row 1234, column 1"):
        with_centers(centers).predict(X)


def check_bounds(X, path, metric, scale=None, copies=1):
    """Returns how many rows each kind of bound decided, so that a caller can tell that they were not vacuous.

    The core gets each row ``copies`` times, since some screens want more rows than the oracle can measure quickly.
    """
    distinct, X = X, X.repeat(copies, axis=0)
    decided = {"float32": 0, "hamerly": 0, "groups": 0}
    rows = np.arange(len(X))
    for step in testing.trace_sweeps(X, path, metric, scale):
        raw = reference.raw_distances(distinct, step["centers"], metric, scale).repeat(copies, axis=0)
        true = raw if metric == "manhattan" else np.sqrt(raw)
        np.testing.assert_array_equal(step["labels"], raw.argmin(axis=1))

        def own_and_next(labels, true=true):
            others = true.copy()
            others[rows, labels] = np.inf
            return true[rows, labels], others.min(axis=1)

        directed = X.any(axis=1) | (metric != "cosine")  # cosine's zero rows are set apart, at right angles to all
        own, following = own_and_next(step["seen"])
        assert np.all((step["upper"] >= own) & (step["lower"] <= following) | ~directed)
        assert np.all(~(step["upper"] < step["lower"]) | directed | np.isinf(following))
        own, following = own_and_next(step["labels"])
        assert not np.any(step["margin"] > following - own)
        assert not np.any((step["own"] < own) & directed)
        assert not np.any((step["others"] > true) & directed[:, None])
        decided["float32"] += np.sum(step["lower"] > step["upper"])
        decided["hamerly"] += np.sum(step["margin"] > 0)
        decided["groups"] += np.sum(np.fmin.reduce(step["others"], axis=1) >= step["own"])
    return decided


@given(awkward(), st.sampled_from(METRICS), st.booleans())
def test_the_bounds_hold_the_true_distances(simd, data, metric, scaled):
    X, centers = data
    rng = np.random.default_rng(len(X))
    scale = 10 ** rng.uniform(-2, 2, X.shape[1]) if scaled and metric != "cosine" else None
    check_bounds(X, wander(centers, rng), metric, scale)


WIDE_KINDS = (*KINDS, "one sign", "rounded one way", "one large column")


def wide_points(kind, n, d, k, turn):
    """Rows and centers. The kinds beyond the usual ones make errors add up along a row, where noise would cancel."""
    rng = np.random.default_rng(d)
    dtype, offset, factor = [(np.float32, 0, 1), (np.float64, 1e6, 1e-25), (np.float32, 1e3, 1e15)][turn % 3]
    if kind in KINDS:
        return awkward_points(rng, n, d, k, dtype, kind, offset, factor)
    points = rng.choice([-1, 1], (n + k, 1)) * rng.uniform(1, 2, (n + k, 1)) * np.ones(d)  # every code is the largest
    if kind == "rounded one way":
        points[:, 1:] *= (rng.integers(1, 60, (n + k, 1)) + 0.499) / 127
    elif kind == "one large column":  # each later product is about half a unit in the last place of a float32 sum
        points[:, 1:] *= 2.0**-12
    points = (points * factor).astype(dtype)
    return points[:n], points[n:]


@pytest.mark.parametrize("kind", WIDE_KINDS)
@pytest.mark.parametrize("d, k", [(257, 120), (520, 3), (1031, 40), (4099, 5), (4099, 33)])
def test_the_bounds_hold_on_long_rows(simd, kind, d, k):
    turn = WIDE_KINDS.index(kind)
    X, centers = wide_points(kind, 16, d, k, turn + d)
    path = wander(centers, np.random.default_rng(0), steps=2)
    check_bounds(X, path, "euclidean", copies=4)
    check_bounds(X, path[:2], ("cosine", "manhattan")[(turn + k) % 2], copies=4)


@pytest.mark.parametrize("kind", ["near ties", *WIDE_KINDS[-3:]])
@pytest.mark.parametrize("k", [3, 32], ids=["int16", "int8"])
def test_the_bounds_hold_on_the_longest_screened_rows(simd, kind, k):
    X, centers = wide_points(kind, 4, 65_536, k, 0)
    decided = check_bounds(X, wander(centers, np.random.default_rng(0), steps=1), "euclidean", copies=16)
    if (kind, k) == ("one sign", 3):  # these centers are far enough apart for even so wide a bound
        assert decided["float32"] > 0


@pytest.mark.parametrize("d, k", [(3, 20), (100, 130)])
def test_the_bounds_are_tight_enough_to_decide_most_rows(simd, d, k):
    X = blobs(600, d, k, dtype=np.float32) + np.float32(1000)
    path = wander(X[:k], np.random.default_rng(0), steps=2)
    decided = check_bounds(X, path, "euclidean")
    assert decided["float32"] > 0.9 * len(X) * len(path)
    assert decided["groups" if d == 100 and simd not in ("portable", "neon") else "hamerly"] > 0.5 * len(X) * len(path)


@pytest.mark.parametrize("period", [1, 2, 8])
def test_the_largest_codes_do_not_overflow_their_sums(simd, period):
    rng = np.random.default_rng(period)
    X = np.resize(np.repeat([1.0, -1.0], period), 104) * rng.choice([-1, 1], (400, 1)) * rng.uniform(1, 2, (400, 1))
    X *= rng.choice([1, 1, 1, 0.99, 0], X.shape) if period > 1 else 1
    assert check_bounds(X, wander(X[:130], rng, steps=2), "euclidean")["float32"] > 0


@pytest.mark.parametrize("rows", [1, 100])
def test_ties_go_to_the_lowest_index(simd, rows):
    assert set(with_centers(np.array([[2.0], [0.0]])).predict(np.ones((rows, 1)))) == {0}
    assert set(with_centers(np.array([[9.0], [1.0], [1.0]])).predict(np.full((rows, 1), 1.25))) == {1}
    assert set(with_centers(np.ones((200, 64))).predict(np.zeros((rows, 64)))) == {0}


def test_more_centers_than_an_estimate_can_number(simd):
    X = blobs(3000, 2, 5)
    np.testing.assert_array_equal(with_centers(X[:1500]).predict(X), reference.labels(X, X[:1500]))


def test_rows_too_long_to_screen():
    X = blobs(9, 66_000, 3, dtype=np.float32)
    np.testing.assert_array_equal(
        with_centers(X[:3]).predict(X), ((X[:, None] - X[:3]) ** 2).sum(axis=2).argmin(axis=1)
    )


def test_every_float16_is_read_exactly(simd):
    X = np.arange(2**16, dtype=np.uint16).view(np.float16)
    X = X[np.isfinite(X)].reshape(-1, 1)
    distances = with_centers(np.zeros((1, 1)), metric="manhattan").transform(X)
    np.testing.assert_array_equal(distances, np.abs(X))


def test_sparse_rows_notice_a_far_center_that_comes_back():
    """Near 2^49 times the rows' scale, a center stops being packed. Its stand-in must not seem farther than it is."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 8)) * (rng.random((300, 8)) < 0.5)
    for exponent in np.arange(47, 53, 0.25):
        init = np.zeros((2, 8))
        init[1, 0] = 2**exponent
        model = KMeans(2, init=init, tol=0).fit(sparse.csr_array(X))
        np.testing.assert_array_equal(model.labels_, reference.labels(X, model.cluster_centers_, "euclidean"))
