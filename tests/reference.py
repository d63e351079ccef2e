"""The oracle: k-means in plain NumPy and Python, sharing no code with the package."""

from fractions import Fraction

import numpy as np

BLOCK_VALUES = 50_000


def in_referee_order(terms):
    """Sums along the first axis in the core's order, with eight interleaved partial sums, so that it rounds alike."""
    s = np.zeros((8, *terms.shape[1:]))
    for start in range(0, len(terms), 8):
        eight = terms[start : start + 8]
        s[: len(eight)] += eight
    return ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]))


def unit(rows):
    rows = np.asarray(rows, np.float64)
    squares = in_referee_order((rows * rows).T).T[..., None]
    return rows * np.divide(1, np.sqrt(squares), out=np.zeros_like(squares), where=squares > 0)


def raw_distances(X, centers, metric="euclidean", scale=None):
    """Returns what the core compares, rows by centers.

    That is the squared distance (between unit vectors under cosine), or under Manhattan the distance itself.
    """
    X, centers = np.asarray(X, np.float64), np.asarray(centers, np.float64)
    if metric == "cosine":
        X, centers = unit(X), unit(centers)
    raw = np.empty((len(X), len(centers)))
    # NumPy is fastest with a long last axis and terms that stay in the cache: many rows by a few centers.
    step = max(BLOCK_VALUES // X.shape[1], 8)
    for start in range(0, len(X), step):
        columns = X[start : start + step].T.copy()[:, None]
        group = max(BLOCK_VALUES // columns.size, 1)
        for first in range(0, len(centers), group):
            terms = columns - centers[first : first + group].T[:, :, None]
            if scale is not None:
                terms *= (1 / scale)[:, None, None]
            (np.abs if metric == "manhattan" else np.square)(terms, out=terms)
            raw[start : start + step, first : first + group] = in_referee_order(terms).T
    if metric == "cosine":
        raw[~X.any(axis=1)] = 2  # a zero row is at cosine distance 1 from every center
    return raw


def labels(X, centers, metric="euclidean", scale=None):
    return raw_distances(X, centers, metric, scale).argmin(axis=1)


def distances(X, centers, metric="euclidean", scale=None):
    raw = raw_distances(X, centers, metric, scale)
    return {"euclidean": np.sqrt(raw), "manhattan": raw, "cosine": raw / 2}[metric]


def inertia(X, centers, metric="euclidean", scale=None, weights=None):
    weights = np.ones(len(X)) if weights is None else np.asarray(weights, np.float64)
    costs = raw_distances(X, centers, metric, scale).min(axis=1)
    if metric == "cosine":
        costs = costs / 2 * np.asarray(X).any(axis=1)
    return float(weights @ costs)


def own_costs(X, labels, centers, metric="euclidean", scale=None):
    """Returns each row's unweighted cost at the center of its label."""
    X, centers = np.asarray(X, np.float64), np.asarray(centers, np.float64)
    difference = unit(X) - unit(centers)[labels] if metric == "cosine" else X - centers[labels]
    if scale is not None:
        difference *= 1 / scale
    raw = (np.abs(difference) if metric == "manhattan" else difference**2).sum(axis=1)
    return raw / 2 * X.any(axis=1) if metric == "cosine" else raw


def excess_over_cheapest_merger(X, model, weights=None):
    """Returns how much more the costliest row costs than merging the cheapest pair of clusters. Euclidean only."""
    centers, held = model.cluster_centers_, model.cluster_weights_
    costs = own_costs(X, model.labels_, centers, scale=model.scale_) * (1 if weights is None else weights)
    mergers = raw_distances(centers, centers, scale=model.scale_) * held * held[:, None]
    mergers /= np.maximum(held + held[:, None], 1e-300)
    np.fill_diagonal(mergers, np.inf)
    return costs.max() - mergers.min()


def exact_mean(values, weights=None):
    """Returns the weighted mean of one column, computed exactly and rounded once."""
    weights = [Fraction(float(w)) for w in (np.ones(len(values)) if weights is None else weights)]
    return float(sum(w * Fraction(float(v)) for w, v in zip(weights, values, strict=True)) / sum(weights))


def median(values, weights):
    """Returns the weighted median. If half of the weight falls between two values, it is their midpoint."""
    order = np.argsort(values)
    values, reached = values[order], np.cumsum(weights[order])
    low = np.searchsorted(reached, reached[-1] / 2 * (1 - 1e-14))
    high = np.searchsorted(reached, reached[-1] / 2 * (1 + 1e-14))
    return (values[low] + values[high]) / 2


def middle(rows, weights, metric, center):
    """Returns the center of one cluster's rows: their median, mean direction or mean."""
    if metric == "manhattan" and center == "auto":
        return [median(column, weights) for column in rows.T]
    if metric == "cosine":
        return unit(np.average(unit(rows), axis=0, weights=weights))
    return np.average(rows, axis=0, weights=weights)


def lloyd(X, centers, max_iter=300, metric="euclidean", center="auto", scale=None, weights=None):
    """Runs Lloyd's algorithm, and returns the centers, the labels and the number of iterations.

    It cannot refill an empty cluster, so the data must not produce one.
    """
    X, centers = np.asarray(X, np.float64), np.asarray(centers, np.float64)
    weights = np.ones(len(X)) if weights is None else np.asarray(weights, np.float64)
    previous, iterations = None, 0
    while iterations < max_iter:
        iterations += 1
        current = labels(X, centers, metric, scale)
        members = [(current == c) & (weights > 0) for c in range(len(centers))]
        assert all(each.any() for each in members), "the test data left a cluster empty"
        centers = np.array([middle(X[each], weights[each], metric, center) for each in members])
        if previous is not None and np.array_equal(previous[weights > 0], current[weights > 0]):
            break
        previous = current
    return centers, labels(X, centers, metric, scale), iterations


def sequential(X, centers, counts=None, weights=None, metric="euclidean", batch_size=1, half_life=None):
    """Makes one pass of online k-means. Returns the means, the counts and the label that each row got on arrival."""
    X = unit(X) if metric == "cosine" else np.asarray(X, np.float64)
    means = np.array(centers, np.float64)
    counts = np.zeros(len(means)) if counts is None else np.array(counts, np.float64)
    weights = np.ones(len(X)) if weights is None else weights
    given = []
    for start in range(0, len(X), batch_size):
        given += labels(X[start : start + batch_size], means, metric).tolist()
        for row in range(start, len(given)):
            x, w, c = X[row], weights[row], given[row]
            if w == 0 or (metric == "cosine" and not x.any()):
                continue
            if half_life is not None:
                counts *= 0.5 ** (1 / half_life)
            means[c] = x if counts[c] == 0 else means[c] + w * (x - means[c]) / (counts[c] + w)
            counts[c] += w
    return means, counts, given


def excess_within_limits(costs, labels, prices, least, most):
    """Returns an upper bound on how much more some labels cost than the cheapest with sizes within the limits.

    By duality any prices give such a bound, so a small one proves the labels right wherever the prices came from.
    """
    n, k = costs.shape
    sizes, values = np.bincount(labels, minlength=k), costs + prices
    regret = (values[np.arange(n), labels] - values.min(axis=1)).sum()
    above = prices - prices[:, None]  # a row for each price that could be that of a cluster whose limits do not bind
    unused = np.where(above > 0, np.minimum(most, n) - sizes, least - sizes)
    return regret + (above * unused).sum(axis=1).min()
