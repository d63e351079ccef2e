"""Measures how close the core comes to the hardware's limits: ``python -m benchmarks.limits``.

It prints each screen's share of the peak multiply-add rate, the memory bandwidth, and the serial share of a fit.
"""

import itertools
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

import ckmeans
from benchmarks.libraries import lloyd_estimator
from benchmarks.worker import best_time
from benchmarks.workloads import WORKLOADS, load, starting_centers
from ckmeans._core.runtime import dispatch


def predict_rate(workload: str, **params: object) -> float:
    X, k = load(workload)
    model = ckmeans.KMeans(k, init=starting_centers(X, k), max_iter=5, **params).fit(X)
    return X.size * k / best_time(partial(model.predict, X))


def sweep_rate(workload: str) -> float:
    """Returns the multiply-adds a second in the first sweep of a fit, where no filter can skip work.

    The time includes making the quantised copy and summing all rows.
    """
    X, k = load(workload)
    model = ckmeans.KMeans(k, init=starting_centers(X, k), max_iter=1, n_threads=1)
    spans = []
    for _ in range(20):
        start = time.perf_counter()
        model.fit(X, callback=lambda _, start=start: spans.append(time.perf_counter() - start))
    return X.size * k / min(spans)


def screens() -> None:
    import pyximport

    pyximport.install(build_dir=tempfile.mkdtemp())
    from benchmarks.peak import multiply_add

    print("| kernel | on | G multiply-adds a second, one core | limit | share |\n|---|---|--:|--:|--:|")
    for kind, about, rate in [
        ("float32", "predict, 200000x16k900", predict_rate("200000x16k900", n_threads=1)),
        ("float32", "predict, noise", predict_rate("noise", n_threads=1)),
        ("int16", "first sweep, 100000x20k1400", sweep_rate("100000x20k1400")),
        ("int8", "predict, descriptors", predict_rate("descriptors", n_threads=1)),
        ("int8", "predict, embeddings", predict_rate("embeddings", n_threads=1)),
    ]:
        loop = partial(multiply_add, kind, ckmeans.info()["simd"] == "avx512vnni", 10**6)
        limit = loop() / best_time(loop)
        print(f"| {kind} | {about} | {rate / 1e9:.0f} | {limit / 1e9:.0f} | {rate / limit:.0%} |", flush=True)


def bandwidth() -> None:
    threads = ckmeans.info()["threads"]
    parts = [np.ones(50_000_000, np.int64) for _ in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        seconds = best_time(lambda: list(pool.map(np.max, parts)))
    print(f"\nMemory is read at {threads * parts[0].nbytes / seconds / 1e9:.0f} GB/s on {threads} threads.")


def serial_shares() -> None:
    """Prints the time that a threaded fit spends outside its parallel phases, as a share of a fit on one thread."""
    print("\n| workload | serial share |\n|---|--:|")
    for workload in WORKLOADS:
        X, k = load(workload)
        fit, marks = lloyd_estimator("ckmeans", X, starting_centers(X, k)), []
        for _ in range(6):
            marks.append(time.perf_counter() - dispatch.time_in_parallel())
            fit()
        serial = min(later - earlier for earlier, later in itertools.pairwise(marks))
        alone = best_time(lloyd_estimator("ckmeans", X, starting_centers(X, k), n_threads=1))
        print(f"| {workload} | {serial / alone:.2%} |", flush=True)


if __name__ == "__main__":
    if ckmeans.info()["simd"] in ("avx2", "avx512vnni"):
        screens()
    else:
        print("The multiply-add limits are measured only with AVX2 or AVX-512 VNNI.")
    bandwidth()
    serial_shares()
