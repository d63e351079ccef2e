"""Jobs made of small calls, where the cost of a call matters as much as its arithmetic."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from benchmarks.libraries import Prepare, Timed, float32

SET_ROWS = 500


def predict_ckmeans(X: np.ndarray, start: np.ndarray) -> Timed:
    from ckmeans import KMeans

    return partial(KMeans.from_centers(start).predict, X[:1])


def predict_faiss(X: np.ndarray, start: np.ndarray) -> Timed:
    import faiss

    faiss.omp_set_num_threads(1)  # faiss is fastest on one thread for a single row
    index = faiss.IndexFlatL2(X.shape[1])
    index.add(float32(start))
    return partial(index.search, float32(X[:1]), 1)


def fit_ckmeans(X: np.ndarray, start: np.ndarray) -> Timed:
    """Fits a new model in each call, until no label changes."""
    from ckmeans import KMeans

    return lambda: KMeans(len(start), init="k-means++").fit(X)


def fit_opencv(X: np.ndarray, start: np.ndarray) -> Timed:
    import cv2

    cv2.setNumThreads(1)  # OpenCV is fastest on one thread at this size
    until_still = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_MAX_ITER, 100, 0.0)  # OpenCV allows at most 100
    return partial(cv2.kmeans, float32(X), len(start), None, until_still, 1, cv2.KMEANS_PP_CENTERS)


def _sets(X: np.ndarray) -> list[np.ndarray]:
    return list(X.reshape(-1, SET_ROWS, X.shape[1]))


def in_a_loop(prepare: Prepare, X: np.ndarray, start: np.ndarray) -> Timed:
    fits = [prepare(rows, start) for rows in _sets(X)]
    return lambda: [fit() for fit in fits]


def from_two_threads(X: np.ndarray, start: np.ndarray) -> Timed:
    threads = ThreadPoolExecutor(2)
    halves = [in_a_loop(fit_ckmeans, half, start) for half in np.split(X, 2)]
    return lambda: [future.result() for future in [threads.submit(half) for half in halves]]


def through_fit_many(X: np.ndarray, start: np.ndarray) -> Timed:
    from ckmeans import KMeans, fit_many

    return partial(fit_many, KMeans(len(start), init="k-means++"), _sets(X))


def importing(package: str, X: np.ndarray, start: np.ndarray) -> Timed:
    return partial(subprocess.run, [sys.executable, "-c", f"import {package}"], check=True)
