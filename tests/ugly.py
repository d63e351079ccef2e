"""Generates large inputs that are as dirty as real ones.

A function in ``FORMS`` returns n clean rows of d columns for a fit of k centers. One in ``FLAWS`` spoils rows in place.
"""

import numpy as np


def normal(rng, n, d, k):
    return rng.standard_normal((n, d))


def blobs(rng, n, d, k):
    count = int(rng.integers(2, 2 * k + 2))
    return 2 * rng.standard_normal((count, d))[rng.integers(count, size=n)] + rng.standard_normal((n, d))


def few_axes(rng, n, d, k):
    """Rows that lie near a few axes, as descriptors of images do."""
    spread = 1 / np.arange(1, d + 1) ** rng.uniform(0.8, 2)
    return (rng.standard_normal((n, d)) * spread) @ np.linalg.qr(rng.standard_normal((d, d)))[0]


def grid(rng, n, d, k):
    """Small whole numbers, among which exact ties are common."""
    return rng.integers(-3, 4, (n, d)).astype(float)


def indicators(rng, n, d, k):
    """Mostly zeros, with about two ones a row, so that some rows are zero."""
    return (rng.random((n, d)) < min(2 / d, 0.5)) * 1.0


def cauchy(rng, n, d, k):
    return rng.standard_cauchy((n, d))


def pareto(rng, n, d, k):
    return rng.pareto(rng.uniform(1, 3), (n, d))


def lognormal(rng, n, d, k):
    return rng.lognormal(0, rng.uniform(1, 3), (n, d))


def uneven_blobs(rng, n, d, k):
    """Well-separated clusters, as many as there are centers, of very different sizes."""
    shares = rng.lognormal(0, 1.5, k)
    return 30 * rng.standard_normal((k, d))[rng.choice(k, n, p=shares / shares.sum())] + rng.standard_normal((n, d))


def short_texts(rng, n, d, k):
    """Bags of eight words, scaled to length 1. Half of a row's words come from one of ten topics."""
    words = rng.integers(d, size=(n, 8))
    words[:, :4] = (rng.integers(10, size=(n, 1)) * d // 10 + words[:, :4] // 10) % d
    X = np.zeros((n, d))
    X[np.arange(n)[:, None], words] = 1
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def duplicates(rng, X):
    X[rng.random(len(X)) < rng.choice([0.5, 0.9, 0.99])] = X[0]


def zero_rows(rng, X):
    X[rng.random(len(X)) < rng.choice([0.001, 0.3, 0.9])] = 0


def sentinel_rows(rng, X):
    X[rng.random(len(X)) < rng.choice([0.01, 0.3, 0.7])] = rng.choice([-999, -9999, 1e9])


def sentinel_column(rng, X):
    X[rng.random(len(X)) < rng.choice([0.1, 0.3, 0.6]), rng.integers(X.shape[1])] = rng.choice([-999, -9999, 1e9])


def sentinel_cells(rng, X):
    X[rng.random(X.shape) < 0.01] = -9999


def spikes(rng, X, count=None):
    count = count or rng.choice([1, 5, 30, 300])
    X[rng.integers(len(X), size=count), rng.integers(X.shape[1], size=count)] = 10 ** rng.uniform(2, 6, count)


def far_groups(rng, X):
    for _ in range(rng.integers(1, 18)):
        X[rng.integers(len(X), size=rng.integers(2, 50))] += 10 ** rng.uniform(1, 3) * rng.standard_normal(X.shape[1])


def sorted_rows(rng, X):
    X[:] = X[X[:, 0].argsort(kind="stable")]


def offset(rng, X):
    X += rng.choice([1e3, 1e6, -1.8e9])


def timestamps(rng, X):
    X[:, -1] = 1.7e12 + rng.uniform(0, rng.choice([5, 1e6, 3e10]), len(X))


FORMS = (normal, blobs, few_axes, grid, indicators, cauchy, pareto, lognormal, uneven_blobs, short_texts)
FLAWS = (
    duplicates, zero_rows, sentinel_rows, sentinel_column, sentinel_cells, spikes, far_groups, sorted_rows, offset,
    timestamps,
)  # fmt: skip
