"""Python threads that share the pool, and sometimes a model. `make tsan` runs these under ThreadSanitizer."""

import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ckmeans import KMeans, OnlineKMeans
from stress.calls import digest, every_call
from tests.support import bits, blobs, run_python

pytestmark = pytest.mark.process
FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))


def test_eight_threads_fit_and_predict_as_if_alone(metric):
    sets = [blobs(20_000, 8, 5, seed) for seed in range(8)]

    def fit(X):
        return KMeans(12, metric=metric, random_state=0, max_iter=10).fit(X)

    alone = [fit(X) for X in sets]
    with ThreadPoolExecutor(8) as threads:
        assert [bits(model) for model in threads.map(fit, sets)] == [bits(model) for model in alone]
        for X, labels in zip(sets, threads.map(alone[0].predict, sets), strict=True):
            np.testing.assert_array_equal(labels, alone[0].predict(X))


def test_predictions_during_refits_come_from_one_model_or_the_other():
    sets = [blobs(500, 4, 5, seed) * scale for seed, scale in enumerate(([1, 1, 1, 9], [9, 1, 1, 1]))]
    model = KMeans(5, standardize=True, random_state=0)
    allowed = {model.fit(X).predict(sets[0]).tobytes() for X in sets}
    done = threading.Event()

    def watch():
        seen = {model.predict(sets[0]).tobytes()}
        while not done.is_set():
            seen.add(model.predict(sets[0]).tobytes())
        return seen

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(3) as threads:
        watchers = [threads.submit(watch) for _ in range(3)]
        try:
            for turn in range(200):
                model.fit(sets[turn % 2])
        finally:
            done.set()
            sys.setswitchinterval(interval)
        assert set().union(*(watcher.result() for watcher in watchers)) <= allowed


@pytest.mark.filterwarnings("ignore:X has fewer distinct rows")
@pytest.mark.parametrize("shape", [(24_000, 3, 20), (4000, 72, 130), (4000, 12, 9)])
@pytest.mark.heavy
def test_every_call_beside_the_others_gives_its_own_bits(shape):
    calls = list(every_call(*shape, iterations=3).values())
    alone = [digest(call()) for call in calls]
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(lambda call: digest(call()), calls)) == alone


def test_sums_too_large_for_a_copy_a_thread_are_shared():
    X = blobs(3000, 600, 5)
    fits = [KMeans(200, init=X[:200], max_iter=3, n_threads=threads).fit(X) for threads in (1, 4)]
    assert bits(fits[0]) == bits(fits[1])


def test_a_stream_that_is_refitted_while_it_learns_stays_whole():
    X, model = blobs(300, 3, 4), OnlineKMeans(4, random_state=0, max_iter=2)
    model.fit(X)
    calls = [model.fit, model.partial_fit, model.predict, model.partial_fit] * 200
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda call: call(X), calls))
    np.testing.assert_array_equal(model.labels_, model.predict(X))
    assert model.cluster_weights_.sum() % len(X) == 0


@pytest.mark.skipif(not FREE_THREADED, reason="needs free-threaded Python")
def test_importing_leaves_the_gil_off():
    code = """
        import sys, ckmeans
        from ckmeans._core.api import chunk_worker, dispersion, testing  # the modules that are imported late
        print(sys._is_gil_enabled())
    """
    assert run_python(code) == "False"


@pytest.mark.skipif(FREE_THREADED, reason="there is no GIL to give up")
def test_other_threads_run_during_a_fit():
    # With switching all but off, the other thread gets the GIL only if the fit gives it up.
    code = """
        import sys, threading
        import numpy as np, ckmeans
        X, model = np.random.rand(300_000, 8), ckmeans.KMeans(50, random_state=0, max_iter=20)
        go, seen = threading.Event(), []
        thread = threading.Thread(target=lambda: (go.wait(), seen.append(hasattr(model, "labels_"))))
        thread.start()
        sys.setswitchinterval(1000)
        go.set()
        model.fit(X)
        thread.join()
        print(seen)
    """
    assert run_python(code) == "[False]"
