"""Hashes the results of some seeded fits. It needs only NumPy, so that it can run on every platform.

``python -m tests.fingerprints`` compares the hashes with the recorded ones on each instruction set. After a change that
is meant to alter results, add ``--record``, and say so in the changelog.
"""

import hashlib
import json
import sys
from pathlib import Path

import numpy as np

from ckmeans import BalancedKMeans, KMeans, OnlineKMeans
from ckmeans._core.runtime import dispatch

RECORD = Path(__file__).with_suffix(".json")


class Csr:
    """Stands in for a SciPy CSR matrix, with just the attributes that the core reads."""

    def __init__(self, X):
        rows, self.indices = np.nonzero(X)
        self.data, self.shape, self.dtype = X[X != 0], X.shape, X.dtype
        self.indptr = np.searchsorted(rows, np.arange(len(X) + 1))


def rows(n, d, dtype=np.float64):
    """Returns clustered rows. They come from integers and exact operations, so every platform gets the same bits."""
    bits = np.random.PCG64(n).random_raw((n + 9, d + 1)) >> np.uint64(40)
    return (bits[9:, :d] / 2**18 + bits[bits[9:, d] % np.uint64(9), :d] / 2**17 + 1).astype(dtype)


def fits():
    for metric in ("euclidean", "manhattan", "cosine"):
        same = {"metric": metric, "random_state": 1}
        for n, d, k, dtype in [(150, 4, 5, "d"), (4500, 3, 20, "B"), (1200, 20, 9, "f"), (500, 90, 100, "f")]:
            X = rows(n, d, dtype)
            for init in ("auto", "k-means++"):
                yield f"{metric} {n}x{d} {init}", KMeans(k, init=init, max_iter=8, **same).fit(X)
        X = rows(700, 7, "e")
        weights, scaled = rows(700, 1)[:, 0], metric != "cosine"
        yield f"{metric} weights", KMeans(6, init="bounds", standardize=scaled, **same).fit(X, None, weights)
        yield f"{metric} sampled", KMeans(4, effort="fast", **same).fit(rows(21_000, 2))
        groups = np.repeat(rows(80, 24), 8 + np.arange(80) ** 4 // 25_000, axis=0)
        groups = groups + rows(len(groups), 24) % 16
        yield f"{metric} separate groups", KMeans(80, effort="fast", **same).fit(groups)
        tails = rows(24_000, 6)
        yield f"{metric} outliers", KMeans(6, **same).fit(tails[:, :3] / (tails[:, 3:] % 1 + 2.0**-18))
        yield f"{metric} one column", KMeans(7 if scaled else 2, **same).fit(rows(3000, 1) - 99)
        yield f"{metric} size limits", BalancedKMeans(5, effort="fast", **same).fit(X)
        yield f"{metric} online", OnlineKMeans(6, max_iter=3, **same).fit(X).partial_fit(X[:99])
        yield f"{metric} batches", OnlineKMeans(6, batch_size=100, **same).partial_fit(X).partial_fit(X)
        if metric != "manhattan":
            wide = rows(21_000, 70, "f") * (1 + np.arange(70) % 5).astype("f")
            yield f"{metric} mini-batches", KMeans(180, effort="fast", **same).fit(wide, None, rows(21_000, 1)[:, 0])
            holes = rows(4000, 20)
            yield f"{metric} breaths", KMeans(9, **same).fit(np.where(holes % 1 < 0.02, -9999, holes))
            X = rows(400, 60)
            yield f"{metric} sparse", KMeans(5, **same)._fit_rows(Csr(X * (X % 1 < 0.3)), None)


def fingerprints():
    parts = {name: (model.cluster_centers_, model.labels_, np.float64(model.inertia_)) for name, model in fits()}
    return {name: hashlib.sha256(b"".join(x.tobytes() for x in each)).hexdigest()[:12] for name, each in parts.items()}


def differences():
    """Returns the names of the fits whose hash differs from the record, or that only one of the two sides has."""
    found, recorded = fingerprints(), json.loads(RECORD.read_text())
    return [name for name in recorded | found if found.get(name) != recorded.get(name)]


if __name__ == "__main__":
    if sys.argv[1:] == ["--record"]:
        RECORD.write_text(json.dumps(fingerprints(), indent=1) + "\n")
    for simd in dispatch.available_simd():
        dispatch.set_simd(simd)
        if differing := differences():
            sys.exit(f"{simd} gives other bits for: {', '.join(differing)}")
    print("the same bits on", ", ".join(dispatch.available_simd()))
