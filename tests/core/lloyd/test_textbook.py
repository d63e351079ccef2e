"""The two classic procedures, each against a version in plain Python."""

import math
import random
import statistics

import numpy as np
import pytest

from ckmeans import KMeans, OnlineKMeans
from tests.support import blobs


def manhattan(a, b):
    return sum(abs(x - y) for x, y in zip(a, b, strict=True))


def nearest(row, centers, distance=math.dist):
    return min(range(len(centers)), key=lambda c: distance(row, centers[c]))


def sequential(rows, means):
    counts, labels, changed = [0] * len(means), [None] * len(rows), True
    while changed:
        changed = False
        for i, row in enumerate(rows):
            c = nearest(row, means)
            counts[c] += 1
            means[c] = [m + (x - m) / counts[c] for m, x in zip(means[c], row, strict=True)]
            changed |= labels[i] != c
            labels[i] = c
        assert len(set(labels)) == len(means)
    return means, [[i for i, row in enumerate(rows) if nearest(row, means) == c] for c in range(len(means))]


@pytest.mark.parametrize("seed", range(5))
def test_sequential_from_between_the_bounds(seed):
    rng = random.Random(seed)
    rows = blobs(200, 2, 1, seed).tolist()
    rng.shuffle(rows)
    start = [[rng.uniform(min(column), max(column)) for column in zip(*rows, strict=True)] for _ in range(3)]
    means, clusters = sequential(rows, list(start))
    model = OnlineKMeans(3, init=start, shuffle=False).fit(rows)
    np.testing.assert_allclose(model.cluster_centers_, means, rtol=1e-13)
    assert [each.tolist() for each in model.clusters()] == clusters


def batch(rows, start, distance):
    columns = [(statistics.fmean(column), statistics.pstdev(column)) for column in zip(*rows, strict=True)]
    rows = [[(x - mean) / deviation for x, (mean, deviation) in zip(row, columns, strict=True)] for row in rows]
    centers, labels, history = [rows[i] for i in start], None, []
    while True:
        before, labels = labels, [nearest(row, centers, distance) for row in rows]
        members = [[row for row, label in zip(rows, labels, strict=True) if label == c] for c in range(len(centers))]
        centers = [[statistics.fmean(column) for column in zip(*each, strict=True)] for each in members]
        history.append(
            [[z * deviation + mean for z, (mean, deviation) in zip(c, columns, strict=True)] for c in centers]
        )
        if labels == before:
            return labels, history


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("metric, distance", [("euclidean", math.dist), ("manhattan", manhattan)])
def test_batch_from_random_rows(capsys, seed, metric, distance):
    X = blobs(200, 3, 4, seed, spread=2) * [1, 100, 0.01]
    start = random.Random(seed).sample(range(200), 4)
    labels, history = batch(X.tolist(), start, distance)
    seen = []
    model = KMeans(4, metric=metric, center="mean", standardize=True, init=X[start], tol=0, verbose=2)
    model.fit(X, callback=lambda progress: seen.append(progress.centers))
    assert model.labels_.tolist() == labels
    np.testing.assert_allclose(seen, history, rtol=1e-10)
    printed = capsys.readouterr().err
    assert all(f"iteration {i}:\n{centers}" in printed for i, centers in enumerate(seen, 1))
