"""Jobs in which each library picks its own start. Each function returns a call that maps a seed to centers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.libraries import estimator_class, float32

Seeded = Callable[[int], Any]
KS = range(2, 21)
SILHOUETTE_ROWS = 2000


def estimator(library: str, X: np.ndarray, start: np.ndarray, **params: Any) -> Seeded:
    cls = estimator_class(library)
    return lambda seed: cls(len(start), random_state=seed, **params).fit(X).cluster_centers_


def faiss_default(X: np.ndarray, start: np.ndarray) -> Seeded:
    import faiss

    X = float32(X)

    def run(seed: int) -> np.ndarray:
        model = faiss.Kmeans(X.shape[1], len(start), seed=seed)
        model.train(X)
        model.index.search(X, 1)
        return model.centroids

    return run


def superkmeans_default(X: np.ndarray, start: np.ndarray) -> Seeded:
    from superkmeans import SuperKMeans

    X = float32(X)

    def run(seed: int) -> np.ndarray:
        model = SuperKMeans(len(start), X.shape[1], seed=seed)
        centers = model.train(X)
        model.assign(X, centers)
        return centers

    return run


def superkmeans_tree(labeller: str, X: np.ndarray, start: np.ndarray) -> Seeded:
    """``labeller`` names one of its two methods that label rows."""
    from superkmeans import SuperKMeans

    X = float32(X)

    def run(seed: int) -> np.ndarray:
        model = SuperKMeans(len(start), X.shape[1], hierarchical=True, seed=seed)
        centers = model.train(X)
        getattr(model, labeller)(X, centers)
        return centers

    return run


def e_means(X: np.ndarray, start: np.ndarray, **params: Any) -> Seeded:
    """Its labels are those of its last pass, so they may not be the nearest centers."""
    from faiss.contrib.e_means import NumpyEmeans

    X = float32(X)
    return lambda seed: NumpyEmeans(X.shape[1], len(start), seed=seed, **params).train(X)[0]


def breathing(X: np.ndarray, start: np.ndarray) -> Seeded:
    from bkmeans import BKMeans

    return lambda seed: BKMeans(n_clusters=len(start), random_state=seed).fit(X).cluster_centers_


def _means(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return (np.bincount(labels, X[:, 0]) / np.bincount(labels))[:, None]


def exact_ckmeans_1d_dp(X: np.ndarray, start: np.ndarray) -> Seeded:
    from ckmeans_1d_dp import ckmeans

    column = X[:, 0].astype(np.float64)
    return lambda _: ckmeans(column, len(start)).centers[:, None]


def exact_fast1dkmeans(X: np.ndarray, start: np.ndarray) -> Seeded:
    from fast1dkmeans import cluster

    return lambda _: _means(X, cluster(X[:, 0], len(start)))


def balanced(library: str, X: np.ndarray, start: np.ndarray) -> Seeded:
    """Fits clusters of equal size from one start. It returns the labels too, as they are not the nearest centers."""
    if library == "ckmeans":
        from ckmeans import BalancedKMeans as cls
    else:
        from k_means_constrained import KMeansConstrained as cls
    k = len(start)

    def run(seed: int) -> tuple[np.ndarray, np.ndarray]:
        model = cls(k, size_min=len(X) // k, size_max=-(-len(X) // k), n_init=1, random_state=seed).fit(X)
        return model.cluster_centers_, model.labels_

    return run


def balanced_e_means(X: np.ndarray, start: np.ndarray) -> Seeded:
    """Its sizes are only near equal."""
    from faiss.contrib.e_means import NumpyEmeansBalanced

    X = float32(X)
    return lambda seed: NumpyEmeansBalanced(X.shape[1], len(start), seed=seed).train(X)


def choose_k_ckmeans(X: np.ndarray, start: np.ndarray) -> Seeded:
    from ckmeans import choose_k

    return lambda seed: choose_k(X, KS, random_state=seed).models[-1].cluster_centers_


def choose_k_sklearn(X: np.ndarray, start: np.ndarray) -> Seeded:
    from sklearn import metrics

    def run(seed: int) -> np.ndarray:
        for k in KS:
            model = estimator_class("scikit-learn")(k, random_state=seed).fit(X)
            metrics.silhouette_score(X, model.labels_, sample_size=SILHOUETTE_ROWS, random_state=seed)
            metrics.calinski_harabasz_score(X, model.labels_)
            metrics.davies_bouldin_score(X, model.labels_)
        return model.cluster_centers_

    return run
