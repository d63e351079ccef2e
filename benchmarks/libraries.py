"""How each library does each job. Every function prepares a job and returns the call to time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

ITERATIONS = 20
Timed = Callable[..., Any]
Prepare = Callable[[np.ndarray, np.ndarray], Timed]  # takes the rows and the starting centers


def estimator_class(library: str) -> Any:
    """The scikit-learn style ``KMeans`` of a library."""
    if library == "ckmeans":
        from ckmeans import KMeans
    elif library == "oneDAL":
        from sklearnex.cluster import KMeans
    elif library == "MiniBatchKMeans":
        from sklearn.cluster import MiniBatchKMeans as KMeans
    else:
        from sklearn.cluster import KMeans
    return KMeans


def float32(X: np.ndarray) -> np.ndarray:
    """Converts to the only form that faiss and SuperKMeans take. The conversion is not timed."""
    return np.ascontiguousarray(X, dtype=np.float32)


def lloyd_estimator(library: str, X: np.ndarray, start: np.ndarray, **params: Any) -> Timed:
    model = estimator_class(library)(len(start), init=start, n_init=1, max_iter=ITERATIONS, tol=0, **params)
    return lambda: model.fit(X).cluster_centers_


def lloyd_faiss(X: np.ndarray, start: np.ndarray, spherical: bool = False) -> Timed:
    import faiss

    X, start = float32(X), float32(start)

    def run() -> np.ndarray:
        model = faiss.Kmeans(
            X.shape[1],
            len(start),
            niter=ITERATIONS,
            spherical=spherical,
            min_points_per_centroid=1,
            max_points_per_centroid=len(X),
        )
        model.train(X, init_centroids=start)
        model.index.search(X, 1)
        return model.centroids

    return run


def lloyd_superkmeans(quantizer: str, X: np.ndarray, start: np.ndarray) -> Timed:
    from superkmeans import SuperKMeans

    X = float32(X)

    def run() -> np.ndarray:
        model = SuperKMeans(
            len(start),
            X.shape[1],
            hierarchical=False,
            quantizer=quantizer,
            iters=ITERATIONS,
            sampling_fraction=1.0,
            max_points_per_cluster=len(X),
            early_termination=False,
        )
        centers = model.train(X)
        model.assign_training_points(X, centers)
        return centers

    return run


def fitted(library: str, X: np.ndarray, start: np.ndarray) -> Any:
    """Returns a model after two iterations, so that its centers are no longer rows of X."""
    return estimator_class(library)(len(start), init=start, n_init=1, max_iter=2).fit(X)


def predict_estimator(library: str, X: np.ndarray, start: np.ndarray) -> Timed:
    return partial(fitted(library, X, start).predict, X)


def search_faiss(n: int, X: np.ndarray, start: np.ndarray) -> Timed:
    import faiss

    X = float32(X)
    model = faiss.Kmeans(X.shape[1], len(start), niter=2, min_points_per_centroid=1, max_points_per_centroid=len(X))
    model.train(X, init_centroids=float32(start))
    return partial(model.index.search, X, n)


def weighted_estimator(library: str, X: np.ndarray, start: np.ndarray) -> Timed:
    model = estimator_class(library)(len(start), init=start, n_init=1, max_iter=ITERATIONS, tol=0)
    return partial(model.fit, X, sample_weight=np.random.default_rng(0).random(len(X)))


def transform_estimator(library: str, X: np.ndarray, start: np.ndarray) -> Timed:
    X = X.astype(np.float64)
    return partial(fitted(library, X, start.astype(np.float64)).transform, X)


def nearest_ckmeans(n: int, X: np.ndarray, start: np.ndarray) -> Timed:
    return partial(fitted("ckmeans", X, start).nearest, X, min(n, len(start)))


def on_unit_rows(prepare: Prepare) -> Prepare:
    def unit(rows: np.ndarray) -> np.ndarray:
        return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)

    return lambda X, start: prepare(unit(X), unit(start))


def on_a_frame(prepare: Prepare) -> Prepare:
    def with_frame(X: np.ndarray, start: np.ndarray) -> Timed:
        import pandas

        return prepare(pandas.DataFrame(X).add_prefix("column "), start)

    return with_frame


def kmedians_pyclustering(X: np.ndarray, start: np.ndarray) -> Timed:
    from pyclustering.cluster.kmedians import kmedians
    from pyclustering.utils.metric import distance_metric, type_metric

    rows, centers, metric = X.tolist(), start.tolist(), distance_metric(type_metric.MANHATTAN)
    return lambda: kmedians(rows, centers, tolerance=1e-30, itermax=ITERATIONS, metric=metric).process()
