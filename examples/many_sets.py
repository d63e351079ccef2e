"""Clusters many independent data sets: from Python threads as they arrive, or all at once."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ckmeans import KMeans, fit_many

rng = np.random.default_rng(0)
datasets = [rng.standard_normal((rng.integers(200, 2000), 8)) for _ in range(200)]

with ThreadPoolExecutor(4) as threads:  # a fit releases the GIL, and the cores are never oversubscribed
    one_by_one = list(threads.map(lambda X: KMeans(5, random_state=0).fit(X), datasets))

at_once = fit_many(KMeans(5, random_state=0), datasets)

same = sum(np.array_equal(a.cluster_centers_, b.cluster_centers_) for a, b in zip(one_by_one, at_once, strict=True))
print(f"{same} of {len(datasets)} models have the same bits either way")
