"""Checks small random fits and queries against the oracle. A case's number is its seed."""

from typing import Any

import numpy as np
from scipy import sparse

from ckmeans import BalancedKMeans, KMeans, MiniBatchKMeans, OnlineKMeans
from ckmeans._core.runtime import dispatch
from stress.checks import check_answers
from stress.running import main
from tests import reference
from tests.support import FACTORS, KINDS, METRICS, OFFSETS, STARTS, awkward_points, bits

# Each entry has its share of the cases, and then its ranges of rows, columns and centers.
SHAPES = (
    (0.888, (1, 200), (1, 40), (1, 24)),
    (0.060, (900, 1400), (5, 36), (2, 20)),  # the int16 screen
    (0.025, (130, 400), (66, 140), (60, 130)),  # the int8 screen
    (0.020, (3000, 7000), (1, 5), (2, 40)),  # the k-d tree screen
    (0.002, (4000, 6000), (1, 5), (100, 300)),
    (0.005, (10_000, 26_000), (1, 8), (2, 12)),  # the search on a sample, and momentum
)
# The memory layouts of X: C order (twice as likely), Fortran order, and negative strides.
LAYOUTS = (np.asarray, np.asarray, np.asfortranarray, lambda X: X[::-1, ::-1].copy()[::-1, ::-1])


def pick(rng: np.random.Generator, options: Any) -> Any:
    return options[rng.integers(len(options))]


def draw_data(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    ranges = SHAPES[rng.choice(len(SHAPES), p=[shape[0] for shape in SHAPES])][1:]
    n, d, k = (int(rng.integers(*each)) for each in ranges)
    dtype = pick(rng, list(FACTORS))
    how = pick(rng, KINDS), pick(rng, OFFSETS), pick(rng, FACTORS[dtype])
    X, centers = awkward_points(rng, n, d, min(k, n), dtype, *how)
    if rng.random() < 0.1:
        X = rng.integers(1, pick(rng, (4, 256)), X.shape).astype(pick(rng, (np.uint8, np.int8, np.float16)))
        centers = X[: len(centers)].astype(np.float32)
    weights = pick(rng, [None] * 4 + [rng.random(n), rng.integers(3, size=n) * 1.0, 10.0 ** rng.integers(-12, 12, n)])
    if weights is not None:
        weights[0] = 1
    X[0, 0] = X[0, 0] or 1  # cosine ignores zero rows, and needs at least one other
    return X, centers, weights


def draw_model(rng: np.random.Generator, centers: np.ndarray, rows: int) -> Any:
    k, metric = len(centers), pick(rng, METRICS)
    params = {"init": pick(rng, (*STARTS, "auto", centers)), "random_state": int(rng.integers(2**32))}
    kind = rng.choice(4, p=(0.55, 0.2, 0.2, 0.05))
    if kind == 3:
        return MiniBatchKMeans(k, **params)
    params |= {"metric": metric, "standardize": metric != "cosine" and pick(rng, (False, False, True, "range"))}
    if kind == 2:
        pace = {"batch_size": pick(rng, (1, 1, 7, 100)), "half_life": pick(rng, (None, None, 50))}
        return OnlineKMeans(k, max_iter=pick(rng, (1, 5)), **pace, **params)
    params |= {"center": pick(rng, ("auto", "mean")), "effort": pick(rng, ("fast", "balanced", "balanced", "best"))}
    params |= {"n_init": pick(rng, (1, 1, 2)), "max_iter": pick(rng, (1, 3, 60)), "tol": pick(rng, ("auto", 0, 1e-4))}
    if kind == 1 and rows * k < 60_000:
        limits = pick(rng, ({}, {"size_min": rows // k // 2}, {"size_max": rows // k + 2}))
        return BalancedKMeans(k, **limits, **params)
    return KMeans(k, **params)


def check(number: int) -> None:
    rng = np.random.default_rng(number)
    X, centers, weights = draw_data(rng)
    model, n = draw_model(rng, centers, len(X)), min(len(centers), pick(rng, (1, 2, 5)))
    as_sparse = model.metric != "manhattan" and X.itemsize >= 4 and rng.random() < 0.2
    if as_sparse:
        X[1:] *= rng.random(X[1:].shape) < pick(rng, (0.2, 0.7))

    def fit() -> Any:
        dispatch.set_simd(pick(rng, dispatch.available_simd()))
        dispatch.set_threads(pick(rng, (1, 2, 3)))
        given = sparse.csr_array(X) if as_sparse else pick(rng, LAYOUTS)(X)
        model.fit(given, sample_weight=weights)
        return given

    check_answers(model, X, fit(), weights, n)
    if not as_sparse:  # a query of a few rows takes another path through the core
        few = X[-pick(rng, (1, 3, 9)) :]
        ranked = reference.raw_distances(few, model.cluster_centers_, model.metric, model.scale_).argsort(kind="stable")
        assert np.array_equal(model.predict(few), ranked[:, 0]), "a wrong label among a few rows"
        assert np.array_equal(model.nearest(few, n)[0], ranked[:, :n]), "a wrong ranking among a few rows"
    if rng.random() < 0.3:
        first = bits(model)
        fit()
        assert bits(model) == first, "other bits on other threads, instruction set or layout"
    if rng.random() < 0.2:
        given = sparse.csr_array(X) if as_sparse else X
        stream = model.to_online(batch_size=pick(rng, (1, 64, 10**6))).partial_fit(given, sample_weight=weights)
        check_answers(stream, X, given, weights, n)


if __name__ == "__main__":
    main(check, __doc__, 250)
