"""The bounds from a few principal axes never rule out a row's nearest center."""

import numpy as np
import pytest

from ckmeans import KMeans
from ckmeans._core.api import testing
from tests import reference, ugly
from tests.support import with_centers

ROWS = 16_400  # just enough for the int8 screen to look for axes


@pytest.fixture(autouse=True)
def needs_images(simd):
    if not simd.startswith("avx"):
        pytest.skip("only x86 has the int16 products that images need")


def rows_and_centers(rng, d, k, dtype=np.float32):
    points = ugly.few_axes(rng, ROWS + k, d, k).astype(dtype)
    return points[:ROWS], points[ROWS:]


def check(X, centers, metric="euclidean", scale=None):
    """Checks the labels and bounds of some rows, among them the extreme ones. Returns the width of the images."""
    step = testing.trace_sweeps(X, [centers], metric, scale)[0]
    sizes = np.abs(X).max(axis=1).argsort()
    some = np.unique([*sizes[:30], *sizes[-30:], *range(0, len(X), 40), *range(len(X) - 20, len(X))])
    raw = reference.raw_distances(X[some], step["centers"], metric, scale)
    np.testing.assert_array_equal(step["labels"][some], raw.argmin(axis=1))
    assert not (step["others"][some] > np.sqrt(raw)).any()
    if scale is None:  # a few rows at a time get no images
        model = with_centers(step["centers"], metric=metric)
        np.testing.assert_array_equal(model.predict(X), step["labels"])
        np.testing.assert_array_equal(np.concatenate([*map(model.predict, np.array_split(X, 2))]), step["labels"])
    return step["image_width"]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("d, k", [(64, 256), (67, 301), (130, 1000), (203, 320)])
@pytest.mark.heavy
def test_clean_rows_get_images(metric, d, k):
    X, centers = rows_and_centers(np.random.default_rng(1), d, k)
    assert check(X + 0.05, centers + 0.05, metric) > 0


def test_noise_gets_none():
    rng = np.random.default_rng(0)
    assert check(rng.standard_normal((ROWS, 64)), rng.standard_normal((256, 64))) == 0


@pytest.mark.parametrize("flaw", ugly.FLAWS)
def test_dirty_rows_and_centers(flaw):
    rng = np.random.default_rng(1)
    X = rows_and_centers(rng, 72, 300, np.float64)[0]
    flaw(rng, X)
    order = np.abs(X).max(axis=1).argsort()
    check(X, X[[*order[-5:], *rng.choice(order, 295)]] + 0.01 * rng.standard_normal((300, 72)))


@pytest.mark.parametrize("rank", [1, 3, 12])
@pytest.mark.parametrize("factor", [1, 1e-25, 1e15])
def test_near_ties_where_the_images_lose_nothing(rank, factor):
    """With so few axes the bounds are as tight as they can be, and only their margins keep them true."""
    rng = np.random.default_rng(rank)
    centers = (rng.standard_normal((256, rank)) / np.arange(1, rank + 1)) @ rng.standard_normal((rank, 96))
    first = rng.integers(256, size=ROWS)
    nearest = (reference.raw_distances(centers, centers) + np.diag([np.inf] * 256)).argmin(axis=1)
    share = 0.5 + 10.0 ** rng.integers(-9, 0, (ROWS, 1)) * rng.standard_normal((ROWS, 1))
    X = centers[first] * share + centers[nearest[first]] * (1 - share)
    assert check((X * factor).astype(np.float32), (centers * factor).astype(np.float32)) > 0


def test_points_beyond_the_ball_and_beyond_float64():
    rng = np.random.default_rng(1)
    X, centers = rows_and_centers(rng, 64, 400, np.float64)
    X[::40] *= 10 ** rng.uniform(0, 3, (len(X[::40]), 1))
    centers[::10] *= 10 ** rng.uniform(0, 3, (40, 1))
    centers[1] = 1e150
    assert check(X * 1e-10, centers * np.where(np.arange(400) == 1, 1, 1e-10)[:, None]) > 0


def test_scaled_columns():
    rng = np.random.default_rng(1)
    X, centers = rows_and_centers(rng, 64, 256, np.float64)
    scale = 10 ** rng.uniform(-6, 6, 64)
    assert check(X * scale, centers * scale, scale=scale) > 0


def test_lloyd_goes_on_from_the_bounds_of_images():
    X, centers = rows_and_centers(np.random.default_rng(1), 64, 200, np.float64)
    model = KMeans(200, init=centers, max_iter=6, tol=0).fit(X)
    halves = np.concatenate([*map(model.predict, np.array_split(X, 2))])
    np.testing.assert_array_equal(model.labels_, halves)
    np.testing.assert_array_equal(halves[::20], reference.labels(X[::20], model.cluster_centers_))
