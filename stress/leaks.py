"""Makes many small calls, some of which fail, and checks that memory and reference counts do not grow."""

import argparse
import ctypes
import gc
import itertools
import resource
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ckmeans import BalancedKMeans, KMeans, OnlineKMeans, fit_many

# The growth that is allowed for caches and fragmentation, however many calls are made.
MAX_BYTES, MAX_OBJECTS = 1_000_000, 500
WARM_UP_CALLS = 5000  # these fill the caches before the first measurement

X = np.random.default_rng(0).random((40, 5))
WEIGHTS, TEXTS, HOLED, HUGE = X[:, 0].copy(), sparse.csr_array(X), np.where(X > 0.99, np.nan, X), X * 1e200
MODEL = KMeans(3, standardize=True).fit(X)
STREAM = MODEL.to_online(half_life=100)


def refuse(_: object) -> None:
    raise KeyError


WORKING: list[Callable[[], Any]] = [
    *[partial(MODEL.predict, X[:1]), partial(STREAM.partial_fit, X[:1]), partial(MODEL.predict, X)] * 4,
    partial(MODEL.transform, X),
    partial(MODEL.nearest, X, 2),
    partial(MODEL.score, X, None, WEIGHTS),
    partial(MODEL.predict, TEXTS),
    partial(STREAM.partial_fit, X, None, WEIGHTS),
    lambda: KMeans(3, effort="fast").fit(X),
    lambda: KMeans(3).fit(X[:, :1]),
    lambda: KMeans(3, init="k-means++", metric="cosine").fit(TEXTS, None, WEIGHTS),
    lambda: KMeans(3, init=X[:3], metric="manhattan").fit(X, callback=bool),
    lambda: KMeans(3).fit(np.ones((5, 2))),
    lambda: BalancedKMeans(3, init=X[:3]).fit(X),
    lambda: OnlineKMeans(3).fit(X),
    lambda: fit_many(KMeans(2, init="k-means++"), [X, HOLED], return_errors=True),
]
FAILING: list[Callable[[], Any]] = [
    *(
        partial(method, rows)
        for rows in (HOLED, X[:, :2])
        for method in (MODEL.predict, MODEL.transform, MODEL.nearest)
    ),
    *(partial(cls(3).fit, rows) for rows in (HOLED, HUGE, X[:2]) for cls in (KMeans, BalancedKMeans, OnlineKMeans)),
    partial(STREAM.partial_fit, HOLED),
    partial(KMeans(3).fit, sparse.csr_array(HOLED)),
    partial(KMeans(3).fit, X, None, -WEIGHTS),
    partial(KMeans(3).fit, X, callback=refuse),
    partial(KMeans(3, metric="manhattan").fit, TEXTS),
    partial(fit_many, KMeans(2), [X, HOLED]),
]


def fail(call: Callable[[], Any]) -> None:
    try:
        call()
    except ValueError, KeyError:
        return
    raise AssertionError(f"{call} did not fail")


def holdings() -> np.ndarray:
    """Returns the resident bytes, the number of Python's allocated blocks, and the references to the inputs."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    references = sum(map(sys.getrefcount, (X, WEIGHTS, TEXTS.data, HOLED, HUGE, MODEL.cluster_centers_, MODEL.scale_)))
    return np.array([resident, sys.getallocatedblocks(), references])


def stays_flat(title: str, calls: list[Callable[[], Any]], count: int) -> bool:
    def make(count: int) -> np.ndarray:
        for call in itertools.islice(itertools.cycle(calls), count):
            call()
        return holdings()

    before = make(WARM_UP_CALLS)
    size, objects, references = make(count) - before
    print(f"{count:,} {title} calls: {size:+,} bytes, {objects:+} objects, {references:+} references")
    return size < MAX_BYTES and objects < MAX_OBJECTS and references == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("working", type=int)
    parser.add_argument("failing", type=int)
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "X has fewer distinct rows")
    flat = stays_flat("small", WORKING, args.working)
    flat &= stays_flat("failing", [partial(fail, call) for call in FAILING], args.failing)
    sys.exit(0 if flat else 1)


if __name__ == "__main__":
    main()
