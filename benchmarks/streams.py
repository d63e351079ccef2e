"""Measures ``partial_fit``: ``python -m benchmarks.streams cost`` or ``python -m benchmarks.streams orders``.

A stream's cost is uneven, because of its reviews. So whole streams are timed here, and not the best of several calls.
"""

import argparse
import time
from typing import Any

import numpy as np
from sklearn import cluster

from benchmarks.workloads import load
from ckmeans import KMeans, MiniBatchKMeans, OnlineKMeans

CALL_ROWS = 1024
TURNS = 50
PEER_CALLS = 50  # in a turn. scikit-learn's cost is even, so this many show it
# Each has a workload, the rows of a call, the rows of the stream, and further parameters of OnlineKMeans.
COST_CASES: tuple[tuple[str, int, int, dict[str, Any]], ...] = (
    ("262144x16k16", 1, 1_000_000, {}),
    ("262144x16k16", 1, 1_000_000, {"half_life": 500}),
    ("262144x16k16", CALL_ROWS, 10_000_000, {"batch_size": CALL_ROWS}),
    ("262144x16k16", CALL_ROWS, 10_000_000, {}),
    ("262144x16k16", CALL_ROWS, 10_000_000, {"half_life": 500}),
    ("262144x16k16", CALL_ROWS, 10_000_000, {"half_life": 100_000}),
    ("262144x128k256", 1, 300_000, {}),
    ("262144x128k256", CALL_ROWS, 4_000_000, {"batch_size": CALL_ROWS}),
)
ORDER_WORKLOADS = ("pixels", "points", "table", "patches", "digits", "retina", "wordpieces")


def call_times(
    models: list[Any], X: np.ndarray, size: int, rows: int, peer_calls: int | None = None
) -> list[np.ndarray]:
    """Feeds each model this many rows, going round ``X``, and returns the times of its calls in microseconds.

    The models take turns, so that a busy machine slows them alike. In each turn, the last gets at most ``peer_calls``.
    """
    times: list[list[float]] = [[] for _ in models]
    for turn in np.array_split(np.arange(0, rows, size), TURNS):
        batches = [X[start % len(X) :][:size] for start in turn]
        for model, own in zip(models, times, strict=True):
            for batch in batches[:peer_calls] if model is models[-1] else batches:
                start = time.perf_counter()
                model.partial_fit(batch)
                own.append(time.perf_counter() - start)
    return [np.array(own) * 1e6 for own in times]


def cost() -> None:
    print("| centers | rows a call | options | rows | mean | 99.9% (plain) | longest | times a plain mean | ratio |")
    print("|---|--:|---|--:|--:|--:|--:|--:|--:|")
    for name, size, rows, options in COST_CASES:
        X, k = load(name)
        OnlineKMeans(k).partial_fit(X[: 30 * k])  # this makes the lazy imports
        models = [OnlineKMeans(k, init=init, random_state=0, **options) for init in ("auto", "k-means++")]
        models.append(cluster.MiniBatchKMeans(k).partial_fit(X[: 20 * k]))
        ours, plain, peer = call_times(models, X, size, rows, PEER_CALLS)
        given = ", ".join(f"`{option}={value}`" for option, value in options.items())
        cells = f"{ours.mean():,.1f} µs | {np.quantile(ours, 0.999):,.0f} µs ({np.quantile(plain, 0.999):,.0f})"
        cells += f" | {ours.max() / 1e3:.0f} ms"
        ratios = f"{ours.mean() / plain.mean():.2f} | {peer.mean() / ours.mean():.1f}"
        print(f"| {k} x {X.shape[1]} | {size:,} | {given} | {rows:,} | {cells} | {ratios} |", flush=True)


def orders(names: list[str]) -> None:
    print("Each cell has the inertia over that of a batch fit: of OnlineKMeans, and then of MiniBatchKMeans.\n")
    print("| workload | as given | by a column | by cluster | outwards | inwards | worst plain | worst peer | times |")
    print("|---|" + "--:|" * 8)
    for name in names:
        X, k = load(name)
        batch, from_middle = KMeans(k, random_state=0).fit(X), ((X - X.mean(axis=0)) ** 2).sum(axis=1)
        results = []
        for key in (np.zeros(len(X)), X[:, X.shape[1] // 2], batch.labels_, from_middle, -from_middle):
            rows, size = X[np.argsort(key, kind="stable")], max(CALL_ROWS, k)
            models = [
                OnlineKMeans(k, random_state=0),
                MiniBatchKMeans(k, random_state=0),
                MiniBatchKMeans(k, random_state=0, reassignment_ratio=0),
                cluster.MiniBatchKMeans(k, random_state=0),
            ]
            seconds = [times.sum() for times in call_times(models, rows, size, len(X))]
            inertias = [-KMeans.from_centers(model.cluster_centers_).score(X) / batch.inertia_ for model in models]
            results.append([*inertias, seconds[1] / seconds[2]])
        cells = " | ".join(f"{online:.3f}, {mini:.3f}" for online, mini, *_ in results)
        plain, peer, slowest = np.max(results, axis=0)[2:]
        print(f"| {name} | {cells} | {plain:.2f} | {peer:.2f} | {results[0][4]:.1f}, {slowest:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=("cost", "orders"))
    parser.add_argument("workloads", nargs="*", default=ORDER_WORKLOADS, help="for orders")
    args = parser.parse_args()
    if args.job == "cost":
        cost()
    else:
        orders(args.workloads)


if __name__ == "__main__":
    main()
