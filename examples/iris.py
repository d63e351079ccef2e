"""Clusters Fisher's iris measurements and compares the clusters with the species."""

from collections import Counter
from pathlib import Path

import numpy as np

from ckmeans import KMeans

header, *lines = np.loadtxt(Path(__file__).with_name("iris.csv"), delimiter=",", dtype=str)
table = np.array(lines)
X, species = table[:, :4].astype(float), table[:, 4]

model = KMeans(3, n_init=10, random_state=0).fit(X)

print(f"{len(X)} flowers in {model.n_clusters} clusters, inertia {model.inertia_:.3f}\n")
print("cluster  rows", *header[:4], "species", sep="  ")
for label, rows in enumerate(model.clusters()):
    center = (f"{value:{len(name)}.2f}" for name, value in zip(header[:4], model.cluster_centers_[label], strict=True))
    found = ", ".join(f"{count} {name}" for name, count in Counter(species[rows]).most_common())
    print(f"{label:7}  {len(rows):4}", *center, found, sep="  ")
