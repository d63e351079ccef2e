"""Scores several clusterings of the same rows, by scikit-learn's definitions. With one cluster, each score is NaN."""

import numpy as np

from ckmeans._cluster_rows import stratified_sample
from ckmeans._core.api import query
from ckmeans._core.api.dispersion import dispersion
from ckmeans._core.data.metric import METRICS
lazy from ckmeans._estimators.kmeans import KMeans
lazy from ckmeans._types import Array

# The silhouette's work grows with the square of the rows. A sample of this many estimates it to about 0.01.
SILHOUETTE_ROWS = 2000
BLOCK_DISTANCES = 2**21  # the number of pairwise distances that are held in memory at a time


def _distances(points: Array, others: Array, model: KMeans, metric: str) -> Array:
    return query.transform(points, None, others, model.scale_, metric, model.n_threads)


def silhouettes(rows: Array, models: list[KMeans], rng: np.random.Generator) -> Array:
    """Returns each model's mean silhouette, in the models' metric.

    It is exact for up to twice ``SILHOUETTE_ROWS`` rows. Beyond that, all models are scored on one weighted sample.
    """
    counted = np.flatnonzero(rows.any(axis=1)) if METRICS[models[0].metric].spherical else np.arange(len(rows))
    count = len(counted) if len(counted) <= 2 * SILHOUETTE_ROWS else SILHOUETTE_ROWS
    drawn, weights = stratified_sample(models[-1].labels_[counted], count, rng)
    labels = np.array([model.labels_[counted[drawn]] for model in models])
    # Sort the rows into runs that share a cluster in every model. The distances to a run are then added up only once.
    order = np.lexsort(labels)
    labels, weights, points = labels[:, order], weights[order], rows[counted[drawn[order]]].astype(np.float64)
    starts = np.flatnonzero(np.r_[True, np.diff(labels).any(axis=0)])

    totals = np.zeros(len(models))
    step = max(1, BLOCK_DISTANCES // len(points))
    for first in range(0, len(points), step):
        block = slice(first, first + step)
        distances = _distances(points, points[block], models[0], models[0].metric)
        distances *= weights[:, None]
        sums = np.array([part.sum(axis=0) for part in np.split(distances, starts[1:])])
        totals += [_silhouette_total(sums, each[starts], each, weights, block) for each in labels]
    return totals / float(weights.sum())


def _silhouette_total(sums: Array, sum_labels: Array, labels: Array, weights: Array, block: slice) -> float:
    """Returns the weighted sum of the silhouettes of the points in ``block``, for one model.

    ``sums[i, j]`` is the weighted sum of distances from the points of run i to point j of the block. ``sum_labels`` has
    each run's cluster, and ``labels`` has each point's.
    """
    clusters, labels = np.unique(labels, return_inverse=True)
    if len(clusters) < 2:
        return np.nan
    sizes = np.bincount(labels, weights)
    means = np.array([sums[sum_labels == cluster].sum(axis=0) for cluster in clusters])
    own, columns, weights = labels[block], np.arange(sums.shape[1]), weights[block]
    # The weight of the other points in each point's cluster. Weights are at least 1, so below 0.5 the point is alone,
    # and its silhouette is 0.
    others = sizes[own] - weights
    within = means[own, columns] / np.maximum(others, 0.5)
    means[own, columns] = np.inf
    nearest = (means / sizes[:, None]).min(axis=0)
    larger = np.maximum(within, nearest)
    return float((weights * (others > 0.5) * (nearest - within) / np.where(larger > 0, larger, 1)).sum())


def dispersion_scores(rows: Array, models: list[KMeans]) -> tuple[Array, Array]:
    """Returns the Calinski-Harabasz and Davies-Bouldin scores. Both are Euclidean, on unit rows under cosine."""
    scores = np.full((2, len(models)), np.nan)
    for column, (means, sums) in enumerate(dispersion(rows, models, models[0].n_threads)):
        means, (sizes, lengths, squares) = means[sums[:, 0] > 0], sums[sums[:, 0] > 0].T
        k, n = len(means), sizes.sum()
        if k < 2:
            continue
        middle = means[0] + ((means - means[0]) * (sizes / n)[:, None]).sum(axis=0)
        between = (sizes * _distances(means, middle[None], models[0], "euclidean")[:, 0] ** 2).sum()
        scores[0, column] = between / squares.sum() * (n - k) / (k - 1) if squares.any() else 1
        apart, spreads = _distances(means, means, models[0], "euclidean"), lengths / sizes
        scores[1, column] = ((spreads[:, None] + spreads) / np.where(apart > 0, apart, np.inf)).max(axis=1).mean()
    return scores[0], scores[1]
