"""Data and assertions that several test files use."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st

import ckmeans
from tests import reference

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals or limits as POSIX has them")

ROOT = Path(__file__).parent.parent
MODELS = ROOT / "tests" / "models"
METRICS = ("euclidean", "manhattan", "cosine")
STARTS = ("auto", "k-means++", "random", "bounds")
# Each shape has ranges for the rows, columns and centers. The first is small, the second reaches the int16 screen, and
# the last reaches the int8 screen. That one is listed twice so that it is drawn more often.
SHAPES = (((1, 200), (1, 40), (1, 40)), ((900, 1100), (12, 35), (2, 20)), *[((64, 300), (66, 140), (120, 290))] * 2)
# From this shape on, the lists of a row's nearest or cheapest centers are made in int16.
RANKED_IN_INT16 = ((512, 600), (24, 70), (48, 130))
KINDS = ("normal", "grid", "clumps", "duplicates", "columns", "outliers", "near ties")
# The points are shifted by an offset and then scaled by a factor, which goes to the limits of their dtype.
OFFSETS = (0, 0, 1, 1e3, 1e6, -1.8e9)
FACTORS = {np.float64: (1, 1, 1e-3, 1e-25, 1e15, 1e-120, 1e120), np.float32: (1, 1, 1e-3, 1e-25, 1e15, 1e-38)}


def blobs(n, d, k, seed=0, spread=3.0, dtype=np.float64):
    rng = np.random.default_rng(seed)
    return (spread * rng.standard_normal((k, d))[rng.integers(k, size=n)] + rng.standard_normal((n, d))).astype(dtype)


def iris():
    return np.loadtxt(ROOT / "examples" / "iris.csv", delimiter=",", skiprows=1, usecols=range(4))


@st.composite
def awkward(draw, shapes=None):
    """Draws rows and centers that are hard for the kernels.

    Their shapes need not be multiples of a tile's size, and their values have offsets, extreme scales, ties, duplicates
    or outliers.
    """
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, d, k = (draw(st.integers(*each)) for each in shapes or draw(st.sampled_from(SHAPES)))
    dtype = draw(st.sampled_from([np.float64, np.float32]))
    kind, offset = draw(st.sampled_from(KINDS)), draw(st.sampled_from(OFFSETS))
    return awkward_points(rng, n, d, k, dtype, kind, offset, draw(st.sampled_from(FACTORS[dtype])))


def awkward_points(rng, n, d, k, dtype, kind, offset, factor):
    points = rng.standard_normal((n + k, d))
    if kind == "grid":
        points = rng.integers(-2, 3, points.shape).astype(float)
    elif kind == "clumps":
        points += 10.0 ** rng.integers(1, 6) * rng.standard_normal((3, d))[rng.integers(3, size=n + k)]
    elif kind == "duplicates":
        points = points[rng.integers(max(2, k // 2), size=n + k)]
    elif kind == "columns":
        points *= 10.0 ** rng.integers(-4, 5, d)
    elif kind == "outliers":
        points[rng.integers(n + k, size=3)] *= 10.0 ** rng.integers(3, 18, (3, 1))
    elif kind == "near ties":
        points[:n] = (points[n + rng.integers(k, size=n)] + points[n + rng.integers(k, size=n)]) / 2
        points[:n] *= 1 + 10.0 ** rng.integers(-16, -2, (n, 1)) * rng.standard_normal((n, d))
    points = ((points + offset) * factor).astype(dtype)
    points[n:][~points[n:].any(axis=1), 0] = 1  # cosine refuses a zero center
    return points[:n], points[n:]


def with_centers(centers, **params):
    """Returns a model whose centers are assigned as they are, without the checks of ``from_centers``."""
    model = ckmeans.KMeans(len(centers), **params)
    model.cluster_centers_ = centers
    return model


def assert_consistent(model, X, weights=None):
    """Asserts that the labels, sizes and inertia are those that the oracle finds for ``cluster_centers_``."""
    how = (X, model.cluster_centers_, model.metric, model.scale_)
    np.testing.assert_array_equal(model.labels_, reference.labels(*how))
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    np.testing.assert_array_equal(model.cluster_sizes_, np.bincount(model.labels_, minlength=model.n_clusters))
    noise = 1e-29 * len(X) if model.metric == "cosine" else 0
    assert model.inertia_ == pytest.approx(reference.inertia(*how, weights), rel=1e-12, abs=noise)


def bits(model):
    """Returns a fit's results in a form that is equal only if they are the same bit for bit."""
    arrays = (model.cluster_centers_, model.labels_, model.cluster_weights_)
    return *(array.tobytes() for array in arrays), model.inertia_, getattr(model, "n_iter_", None)


def run_python(code, **environment):
    """Runs code in a new interpreter, and returns what it printed."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("CKMEANS_", "OMP_"))}
    command = [sys.executable, "-c", textwrap.dedent(code)]
    home = Path(ckmeans.__file__).parent.parent
    done = subprocess.run(command, env=env | environment, cwd=home, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
