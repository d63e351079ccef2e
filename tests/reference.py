"""The oracle: k-means in plain NumPy and Python, sharing no code with the package."""

from fractions import Fraction

import numpy as np


def in_referee_order(terms):
    """Adds along the last axis in eight interleaved partial sums."""
    s = np.zeros((8, *terms.shape[:-1]))
    for column in range(terms.shape[-1]):
        s[column % 8] += terms[..., column]
    return ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]))


def unit(rows):
    rows = np.asarray(rows, np.float64)
    squares = in_referee_order(rows * rows)[..., None]
    return rows * np.divide(1, np.sqrt(squares), out=np.zeros_like(squares), where=squares > 0)


def raw_distances(X, centers, metric="euclidean", scale=None):
    """Rows by centers: sums of squares (of unit vectors under cosine), or of magnitudes under Manhattan."""
    X, centers = np.asarray(X, np.float64), np.asarray(centers, np.float64)
    if metric == "cosine":
        X, centers = unit(X), unit(centers)
    raw = np.empty((len(X), len(centers)))
    for c, center in enumerate(centers):
        difference = X - center if scale is None else (X - center) * (1 / scale)
        raw[:, c] = in_referee_order(np.abs(difference) if metric == "manhattan" else difference * difference)
    if metric == "cosine":
        raw[~X.any(axis=1)] = 2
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


def exact_mean(values, weights=None):
    """The weighted mean of one column, rounded once."""
    weights = [Fraction(float(w)) for w in (np.ones(len(values)) if weights is None else weights)]
    return float(sum(w * Fraction(float(v)) for w, v in zip(weights, values, strict=True)) / sum(weights))


def median(values, weights):
    order = np.argsort(values)
    values, reached = values[order], np.cumsum(weights[order])
    low = np.searchsorted(reached, reached[-1] / 2 * (1 - 1e-14))
    high = np.searchsorted(reached, reached[-1] / 2 * (1 + 1e-14))
    return (values[low] + values[high]) / 2


def middle(rows, weights, metric, center):
    if metric == "manhattan" and center == "auto":
        return [median(column, weights) for column in rows.T]
    if metric == "cosine":
        return unit(np.average(unit(rows), axis=0, weights=weights))
    return np.average(rows, axis=0, weights=weights)


def lloyd(X, centers, max_iter=300, metric="euclidean", center="auto", scale=None, weights=None):
    """Returns the centers, their labels and the iterations. It does not repair, so no cluster may fall empty."""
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
