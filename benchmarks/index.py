"""Compares the default fit's centers with those of e-means as a search index: ``python -m benchmarks.index``."""

import argparse

import faiss
import numpy as np

from benchmarks.jobs import JOBS
from benchmarks.worker import inertia
from benchmarks.workloads import load

HELD_OUT = 0.05  # the share of the rows that no library is fitted on
QUERIES = 2000  # of the held-out rows
NEIGHBORS = 10
SCANNED = 0.01  # a query reads this share of the rows, so that larger clusters bring no advantage


def judge(centers: np.ndarray, rows: np.ndarray, held_out: np.ndarray, truth: np.ndarray) -> tuple[float, float, float]:
    """Returns the held-out rows' inertia, and the imbalance and the recall of a faiss IVF index with these centers."""
    quantizer = faiss.IndexFlatL2(rows.shape[1])
    quantizer.add(np.ascontiguousarray(centers, np.float32))
    index = faiss.IndexIVFFlat(quantizer, rows.shape[1], len(centers))
    index.add(rows)
    limits = faiss.SearchParametersIVF(nprobe=len(centers) // 8, max_codes=int(SCANNED * len(rows)))
    found = index.search(held_out[:QUERIES], NEIGHBORS, params=limits)[1]
    recall = (found[:, :, None] == truth[:, None, :]).any(axis=1).mean()
    return inertia(held_out, centers), index.invlists.imbalance_factor(), recall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=JOBS["vectors"].workloads)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    print("Each cell has the mean of ckmeans, and then that of e-means.\n")
    print("| workload | held-out inertia | imbalance | recall |\n|---|--:|--:|--:|")
    for name in args.workloads:
        X, k = load(name)
        held_out, rows = np.split(X, [int(HELD_OUT * len(X))])
        truth = faiss.knn(held_out[:QUERIES], rows, NEIGHBORS)[1]
        ours, theirs = (
            np.mean([judge(prepare(rows, rows[:k])(seed), rows, held_out, truth) for seed in range(args.seeds)], axis=0)
            for prepare in JOBS["vectors"].libraries.values()
        )
        cells = f"1 / {theirs[0] / ours[0]:.4f}", f"{ours[1]:.2f} / {theirs[1]:.2f}", f"{ours[2]:.3f} / {theirs[2]:.3f}"
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
