"""Results do not depend on the floating-point mode that another library has left behind."""

import contextlib
import ctypes
import ctypes.util
import platform

import numpy as np
import pytest

import ckmeans
from ckmeans import BalancedKMeans, KMeans, OnlineKMeans, choose_k, fit_many
from stress.calls import digest
from tests.support import ROOT, blobs, run_python

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or platform.libc_ver()[0] != "glibc", reason="knows only this layout of fenv_t"
)

# The bits of MXCSR, and those of the x87 control word.
MODES = {"flush to zero": (0x8040, 0), "upward": (0x4000, 0x800), "toward zero": (0x6000, 0xC00)}
CONTROLS = 0xFFC0


def environment():
    words = (ctypes.c_uint32 * 8)()
    ctypes.CDLL(ctypes.util.find_library("m")).fegetenv(words)
    return words


def present_mode():
    words = environment()
    return words[7] & CONTROLS, words[0] & 0xFFFF


def set_mode(name):
    words = environment()
    words[7] |= MODES[name][0]
    words[0] |= MODES[name][1]
    ctypes.CDLL(ctypes.util.find_library("m")).fesetenv(words)


@contextlib.contextmanager
def mode_restored():
    before = environment()
    try:
        yield
    finally:
        ctypes.CDLL(ctypes.util.find_library("m")).fesetenv(before)


def tiny_rows():
    """Float32 rows whose differences, and some of whose values, are subnormal."""
    return (blobs(12_000, 6, 9) * 1e-38).astype(np.float32)


@pytest.mark.parametrize("mode", MODES)
def test_every_call_gives_its_usual_bits_and_leaves_the_mode(simd, mode, tmp_path):
    X, wide, weights = tiny_rows(), blobs(500, 3, 4).astype(np.longdouble) / 3, np.full(12_000, 1e-40, np.float32)
    model = KMeans(9, random_state=0).fit(X)

    def stream():
        online = OnlineKMeans(5, half_life=77, random_state=0).partial_fit(X[:200])
        return online.partial_fit(X[200:300]).partial_fit(X[300:301])

    def saved():
        model.to_online().save(tmp_path / "model.npz")
        return ckmeans.load(tmp_path / "model.npz").cluster_centers_

    calls = [
        lambda: KMeans(9, random_state=0).fit(X, sample_weight=weights),
        lambda: KMeans(4, metric="cosine", random_state=0).fit(wide),
        lambda: BalancedKMeans(4, standardize=True, random_state=0).fit(X[:300]),
        lambda: fit_many(KMeans(3, random_state=0), np.array_split(X, 8)),
        lambda: choose_k(X[:400], (2, 3), random_state=0).scores["silhouette"],
        lambda: [model.predict(X), model.predict(X[:1]), model.transform(X), model.nearest(X, 2), model.score(X)],
        stream,
        saved,
    ]
    expected = [digest(call()) for call in calls]
    with mode_restored():
        set_mode(mode)
        before = present_mode()
        found = [digest(call()) for call in calls]
        with pytest.raises(ValueError, match="NaN"):
            model.predict(X * np.nan)
        assert present_mode() == before
    assert found == expected


def test_a_callback_that_changes_the_mode_changes_no_result():
    X = tiny_rows()
    expected = digest(KMeans(9, init=X[:9]).fit(X))
    with mode_restored():
        found = KMeans(9, init=X[:9]).fit(X, callback=lambda _: set_mode("flush to zero"))
    assert digest(found) == expected


def test_dask_tasks_in_threads_with_another_mode():
    da = pytest.importorskip("dask.array")
    from concurrent.futures import ThreadPoolExecutor

    import dask

    X = tiny_rows()
    chunked = da.from_array(X, (3000, 6))
    expected = KMeans(9, init=X[:9], max_iter=5).fit(X)
    with ThreadPoolExecutor(2, initializer=set_mode, initargs=("flush to zero",)) as pool, dask.config.set(pool=pool):
        found = KMeans(9, init=X[:9], max_iter=5).fit(chunked)
        np.testing.assert_array_equal(found.labels_.compute(), expected.labels_)
    np.testing.assert_array_equal(found.cluster_centers_, expected.cluster_centers_)


def test_pool_threads_do_not_inherit_the_mode_of_their_first_caller():
    code = """
        import sys
        sys.path.insert(0, {root!r})
        from tests.core.runtime.test_float_mode import *
        ckmeans._core.runtime.dispatch.set_threads(3)
        X = tiny_rows().repeat(8, axis=0)
        model = KMeans.from_centers(X[::999])
        with mode_restored():
            set_mode("flush to zero")
            model.predict(X)
        print((model.predict(X) == model.set_params(n_threads=1).predict(X)).all())
    """
    assert run_python(code.format(root=str(ROOT))) == "True"
