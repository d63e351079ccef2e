"""Times a default fit on two Dask workers against dask-ml's: ``python -m benchmarks.cluster``. Linux only."""

import time
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import ckmeans
from benchmarks.memory import resident
from benchmarks.workloads import load

SEEDS = 2


def chunk(workload: str, copy: int) -> np.ndarray:
    """Returns a workload's rows with a little noise, which differs from copy to copy."""
    X = load(workload)[0]
    return X + np.float32(0.01) * np.random.default_rng(copy).standard_normal(X.shape, np.float32)


def copies(client: Client, workload: str, count: int) -> Any:
    example = load(workload)[0]
    futures = client.map(chunk, [workload] * count, range(count))
    rows = da.concatenate([da.from_delayed(each, example.shape, example.dtype) for each in futures]).persist()
    rows.sum().compute()
    return rows


def timed(model: Any, rows: Any) -> tuple[float, float]:
    """Returns the seconds that it takes to fit and to compute the labels, and the inertia of the centers."""
    start = time.perf_counter()
    model.fit(rows).labels_.max().compute()
    return time.perf_counter() - start, -ckmeans.KMeans.from_centers(model.cluster_centers_).score(rows)


def main() -> None:
    from dask_ml.cluster import KMeans as Peer

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        print("| rows | driver's peak growth, MB |\n|--:|--:|")
        for count in (2, 8, 32):
            rows = copies(client, "table", count)
            Path("/proc/self/clear_refs").write_text("5")  # resets the peak of resident memory
            before = resident("VmRSS")
            ckmeans.KMeans(8, random_state=0).fit(rows)
            print(f"| {len(rows):,} | {(resident('VmHWM') - before) / 1e6:.0f} |", flush=True)

        print("\n| workload | ckmeans | dask-ml | ratio |\n|---|--:|--:|--:|")
        for workload, count in (("table", 4), ("points", 4)):
            rows, k = copies(client, workload, count), load(workload)[1]
            ours, theirs = (
                np.mean([timed(cls(k, random_state=seed), rows) for seed in range(SEEDS)], axis=0)
                for cls in (ckmeans.KMeans, Peer)
            )
            cells = f"{ours[0]:.2f} s | {theirs[0]:.1f} s ({theirs[1] / ours[1]:.4f}) | {theirs[0] / ours[0]:.1f}"
            print(f"| {workload}, {count} times | {cells} |", flush=True)


if __name__ == "__main__":
    main()
