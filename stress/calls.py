"""The calls that the stress programs repeat. They cover every estimator, ``init`` and query."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from ckmeans import BalancedKMeans, KMeans, MiniBatchKMeans, OnlineKMeans, choose_k, fit_many


class Call:
    """A repeatable call of a model's method. The model is already fitted, so a test can see if a failure changes it."""

    def __init__(self, method: Callable[[], Any], model: Any = None) -> None:
        self.method, self.model = method, model or KMeans()
        self.before = vars(self.model).copy()

    def __call__(self) -> Any:
        self.model.__dict__ = self.before.copy()
        return self.method()

    def left_as_it_was(self) -> bool:
        """Returns whether the model is unchanged. A fit makes new arrays, so comparing identities is enough."""
        now = vars(self.model)
        return now.keys() == self.before.keys() and all(now[name] is self.before[name] for name in now)


def every_call(n: int, d: int, k: int, iterations: int) -> dict[str, Call]:
    """Returns the calls by name, on n rows of d columns with k centers."""
    rng = np.random.default_rng(0)
    X, weights = rng.standard_normal((n, d), np.float32), rng.random(n)
    texts = sparse.csr_array(X * (rng.random((n, d), np.float32) < 0.2))
    doubled, column = np.repeat(X[: k - 1], n // k, axis=0), X.reshape(-1, 1)[: 4 * n]
    wide = rng.standard_normal((max(n // 50, 4000), max(32, -(-12_000 // max(k, 32)))), np.float32)
    batch = partial(KMeans, k, max_iter=iterations, random_state=0)
    online = partial(OnlineKMeans, k, max_iter=2, random_state=0)

    def ask(model: Any, method: str, *arguments: Any) -> Call:
        model.__dict__.update(vars(type(model).from_centers(X[:k])) | model.get_params())
        return Call(partial(getattr(model, method), *arguments), model)

    def fit(model: Any, rows: Any = X, weights: Any = None) -> Call:
        return ask(model, "fit", rows, None, weights)

    return {
        "search": fit(batch()),
        "search, outliers": fit(batch(), X / np.where(X, X, 1)[::-1]),
        "search, sentinels": fit(batch(effort="fast"), np.where(X > 1.5, np.float32(-9999), X)),
        "search, mini-batches": fit(KMeans(max(k, 32), max_iter=iterations, random_state=0), wide),
        "search, best": fit(batch(effort="best"), X[: n // 8]),
        "k-means++, weights": fit(batch(init="k-means++"), X, weights),
        "random, standardize": fit(batch(init="random", n_init=2, standardize=True, tol=1e-4), np.asfortranarray(X)),
        "bounds": fit(batch(init="bounds", n_init=1)),
        "too few distinct rows": fit(batch(init=X[-k:]), doubled),
        "cosine": fit(batch(metric="cosine")),
        "medians": fit(batch(metric="manhattan", effort="fast"), X, weights),
        "one median": fit(KMeans(1, metric="manhattan", random_state=0)),
        "one column": fit(batch(), column),
        "one column, medians": fit(KMeans(min(k, 12), metric="manhattan", random_state=0), column),
        "sparse": fit(batch(effort="fast"), texts),
        "size limits": fit(BalancedKMeans(min(k, 20), effort="fast", max_iter=2, random_state=0), X[: n // 4]),
        "online": fit(online()),
        "online, batches": fit(online(batch_size=1000, half_life=1000, init="random")),
        "mini-batch": fit(MiniBatchKMeans(k, random_state=0)),
        "partial_fit": ask(online(), "partial_fit", X),
        "partial_fit, one batch": ask(MiniBatchKMeans(k), "partial_fit", X),
        "partial_fit, sparse": ask(online(), "partial_fit", texts),
        "partial_fit, first": Call(lambda: online().partial_fit(X)),
        "predict": ask(batch(), "predict", X),
        "transform": ask(batch(), "transform", X[: 16 * n // k]),
        "nearest": ask(batch(), "nearest", X, 4),
        "score": ask(batch(), "score", X),
        "fit_many": Call(lambda: fit_many(batch(effort="fast"), np.array_split(X, 8))),
        "choose_k": Call(lambda: choose_k(X, (2, 3), effort="fast", random_state=0).models),
    }


def digest(result: Any) -> bytes:
    """Returns the bytes of a call's result, so that two results can be compared exactly."""
    if isinstance(result, list | tuple):
        return b"".join(map(digest, result))
    if hasattr(result, "cluster_centers_"):
        return digest([result.cluster_centers_, result.labels_, result.inertia_])
    return np.asarray(result).tobytes()
