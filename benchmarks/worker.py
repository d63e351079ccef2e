"""Times one library on one job and workload, in a process of its own, and prints the result as JSON."""

import json
import os
import statistics
import sys
import time
import timeit
from functools import partial
from typing import Any

import numpy as np

from benchmarks.jobs import JOBS
from benchmarks.libraries import Timed
from benchmarks.workloads import load, starting_centers

BUDGET = float(os.environ.get("BENCHMARK_SECONDS", "2"))  # seconds of repeats after the warm-up
SEEDS = 10  # a slow library gets fewer seeds, because it stops after ten times the budget


def best_time(call: Timed) -> float:
    """Returns the best time of a call, in seconds. Short calls are timed in runs of about 20 ms."""
    once = timeit.timeit(call, number=1)
    number = max(1, int(0.02 / once))
    times = [once] if number == 1 else []
    end = time.perf_counter() + BUDGET
    while len(times) < (1 if once > BUDGET else 2) or time.perf_counter() < end:
        times.append(timeit.timeit(call, number=number) / number)
    return min(times)


def inertia(X: np.ndarray, centers: np.ndarray, labels: np.ndarray | None = None) -> float:
    """Computes the Euclidean inertia in float64, so that it does not depend on what a library reports."""
    centers = centers.astype(np.float64)
    if labels is not None:
        return ((X - centers[labels]) ** 2).sum()
    if not isinstance(X, np.ndarray):
        return X.power(2).sum() + ((centers**2).sum(axis=1) - 2 * (X @ centers.T)).min(axis=1).sum()
    # With thousands of centers, finding the nearest in float64 would take longer than the fits.
    total, points = 0.0, centers.astype(X.dtype) if len(centers) > 1024 and X.dtype == np.float32 else centers
    for start in range(0, len(X), 4096):
        rows = X[start : start + 4096].astype(points.dtype)
        scores = rows @ (-2 * points.T)
        scores += (points**2).sum(axis=1)
        nearest = scores.argmin(axis=1)
        total += ((rows - centers[nearest]) ** 2).sum()
    return total


def inertia_of(X: np.ndarray, result: Any) -> float:
    """A result is some centers, a pair of centers and labels, or a function that gives each row's stand-in."""
    if callable(result):
        return ((X - result().astype(np.float64)) ** 2).sum()
    return inertia(X, *result) if isinstance(result, tuple) else inertia(X, result)


def over_seeds(X: np.ndarray, call: Timed) -> dict[str, float]:
    """Returns the mean time and inertia over seeds. A fit of under a second counts with its best of three runs."""
    times, results = [], []
    while len(times) < SEEDS and sum(times) < 10 * BUDGET:
        fit, start = partial(call, len(times)), time.perf_counter()
        results.append(fit())
        once = time.perf_counter() - start
        times.append(min(once, *timeit.repeat(fit, number=1, repeat=2)) if once < 1 else once)
    inertias = [inertia_of(X, result) for result in results]
    return {"seconds": statistics.mean(times), "inertia": statistics.mean(inertias), "seeds": len(times)}


def main(job_name: str, library: str, workload: str) -> None:
    job = JOBS[job_name]
    X, k = load(workload)
    call = job.libraries[library](X, starting_centers(X, k))
    if job.seeded:
        job.libraries[library](X[:1000], X[:2])(0)  # a warm-up, which loads or compiles the library's code
        result = over_seeds(X, call)
    else:
        warm_up = call()
        result = {"seconds": best_time(call)} | ({"inertia": inertia(X, warm_up)} if job.returns_centers else {})
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
