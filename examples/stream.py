"""Follows three drifting sources through a stream, with a restart from a saved model on the way."""

import numpy as np

import ckmeans

rng = np.random.default_rng(0)
sources = np.array([[0.0, 0], [10, 0], [0, 10]])
model = ckmeans.OnlineKMeans(3, half_life=300, random_state=0)

for minute in range(1, 301):
    sources += [0.02, 0.01]
    model.partial_fit(sources[rng.integers(3, size=50)] + rng.standard_normal((50, 2)))
    if minute % 100 == 0:
        model.save("stream.npz")
        model = ckmeans.load("stream.npz")  # it goes on exactly where it stopped
        print(f"minute {minute}: every source is within {model.nearest(sources)[1].max():.2f} of a center")
