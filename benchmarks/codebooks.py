"""Jobs that quantise rows by many small codebooks. A run returns a function that decodes the rows, untimed."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.libraries import float32

Quantised = Callable[[int], Callable[[], np.ndarray]]


def ckmeans(parts: int | None, X: np.ndarray, start: np.ndarray) -> Quantised:
    """Cuts the rows into this many parts, or with None into single columns."""
    from ckmeans import KMeans, fit_many

    sets = np.split(X, parts, axis=1) if parts else list(np.ascontiguousarray(X.T)[:, :, None])

    def run(seed: int) -> Callable[[], np.ndarray]:
        models = fit_many(KMeans(len(start), effort="fast", random_state=seed), sets)
        return lambda: np.hstack([model.cluster_centers_[model.labels_] for model in models])

    return run


def faiss(parts: int, X: np.ndarray, start: np.ndarray) -> Quantised:
    from faiss import ProductQuantizer

    X = float32(X)

    def run(seed: int) -> Callable[[], np.ndarray]:
        quantiser = ProductQuantizer(X.shape[1], parts, len(start).bit_length() - 1)
        quantiser.cp.seed = seed
        quantiser.train(X)
        return partial(quantiser.decode, quantiser.compute_codes(X))

    return run


def flash1dkmeans(X: np.ndarray, start: np.ndarray) -> Quantised:
    from flash1dkmeans import kmeans_1d

    columns = np.ascontiguousarray(X.T)

    def run(seed: int) -> Callable[[], np.ndarray]:
        fits = [kmeans_1d(column, len(start), random_state=seed) for column in columns]
        return lambda: np.stack([centers[labels] for centers, labels in fits], axis=1)

    return run
