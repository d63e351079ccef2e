"""Finds similar embeddings by looking in a few clusters only: ``python embeddings.py [VECTORS.npy]``."""

import sys

import numpy as np

from ckmeans import KMeans

if sys.argv[1:]:
    vectors = np.load(sys.argv[1])
else:  # made up: 12 hidden factors, and some noise
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((20_000, 12)) @ rng.standard_normal((12, 128)) + rng.standard_normal((20_000, 128))
vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
queries, stored = vectors[:200], vectors[200:]

model = KMeans(int(len(stored) ** 0.5), metric="cosine", effort="fast", random_state=0).fit(stored)
members = model.clusters()
truth = (queries @ stored.T).argmax(axis=1)

for probes in (1, 4, 8):
    found, seen = [], 0
    for query, labels in zip(queries, model.nearest(queries, probes)[0], strict=True):
        rows = np.concatenate([members[label] for label in labels])
        found.append(rows[(stored[rows] @ query).argmax()])
        seen += len(rows) / len(stored) / len(queries)
    print(f"{probes} of {len(members)} clusters: {seen:.1%} of the rows, {np.mean(found == truth):.0%} of the matches")
