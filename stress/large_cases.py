"""Checks random fits of large, dirty inputs against the oracle and k-means++. A case's number is its seed.

The small cases of `cases.py` seldom reach the search on a sample or the integer screens, and never judge the inertia.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ckmeans import BalancedKMeans, KMeans, MiniBatchKMeans, OnlineKMeans, fit_many
from ckmeans._core.runtime import dispatch
from stress.cases import LAYOUTS, pick
from stress.checks import check_answers
from stress.running import KnownWeaknessError, main
from tests import reference, ugly
from tests.support import METRICS, STARTS, bits

# Each entry has its share of the cases, and then its ranges of rows, columns and centers.
SHAPES = (
    (0.22, (10_000, 120_000), (1, 5), (2, 40)),  # the k-d tree screen, or float32
    (0.03, (120_000, 500_000), (2, 7), (2, 30)),
    (0.05, (20_000, 100_000), (2, 5), (60, 300)),
    (0.44, (10_000, 60_000), (5, 33), (2, 25)),  # the int16 screen
    (0.06, (10_000, 20_000), (5, 33), (40, 120)),  # the same, with no sample
    (0.11, (10_000, 20_000), (80, 200), (64, 110)),  # the int8 screen
    (0.03, (35_000, 50_000), (120, 160), (60, 70)),  # the same, on a sample too
    (0.06, (5_000, 30_000), (48, 130), (250, 400)),  # the mini-batch search, and images
)
ORACLE_ROWS = 600  # the oracle ranks all centers for this many random rows, and for the smallest and largest rows
RIVAL_STARTS = 7  # the runs of k-means++ whose median inertia decides a failure
# For each effort, the factor by which the search's inertia may exceed that of greedy k-means++.
SLACK = {"fast": 1.25, "balanced": 1.02, "best": 1.01}
# A high inertia is an expected failure on these inputs. Under Manhattan or with the least effort, the search can miss
# small groups among many and end poorly on scattered sentinels. It finds the topics of short texts only in sparse rows.
WEAK_KINDS = {ugly.uneven_blobs, ugly.far_groups, ugly.short_texts, ugly.sentinel_cells}


@dataclass
class Case:
    X: np.ndarray
    weights: np.ndarray | None
    model: Any
    kinds: list[Any]
    as_sparse: bool

    def __str__(self) -> str:
        kinds = ", ".join(kind.__name__ for kind in self.kinds)
        form = f"{'sparse ' if self.as_sparse else ''}{'' if self.weights is None else 'weighted '}{self.X.dtype}"
        return f"{self.model!r} on {self.X.shape} {form}: {kinds}"


def draw_case(rng: np.random.Generator) -> Case:
    ranges = SHAPES[rng.choice(len(SHAPES), p=[shape[0] for shape in SHAPES])][1:]
    n, d, k = (int(np.exp(rng.uniform(*np.log(each)))) for each in ranges)
    form, flaws = pick(rng, ugly.FORMS), list(rng.choice(ugly.FLAWS, pick(rng, (0, 1, 1, 1, 2, 2, 3)), replace=False))
    X = form(rng, n, d, k)
    for flaw in flaws:
        flaw(rng, X)
    X = X.astype(pick(rng, (np.float64, np.float32)))
    weights = pick(rng, [None] * 6 + [rng.random(n), rng.integers(3, size=n) * 1.0, rng.lognormal(0, 3, n)])
    if weights is not None:
        weights[0] = 1
    X[0, 0] = X[0, 0] or 1  # cosine ignores zero rows, and needs at least one other
    model = draw_model(rng, n, k)
    as_sparse = model.metric != "manhattan" and n * k < 1e6 and rng.random() < (0.4 if (X == 0).mean() > 0.5 else 0.05)
    return Case(X, weights, model, [form, *flaws], as_sparse)


def draw_model(rng: np.random.Generator, rows: int, k: int) -> Any:
    metric, kind = pick(rng, ("euclidean", *METRICS)), rng.choice(4, p=(0.84, 0.06, 0.06, 0.04))
    params = {"init": pick(rng, ("auto",) * 8 + STARTS), "random_state": int(rng.integers(2**32))}
    restarts = {"n_init": pick(rng, (1, 1, 1, 2, 2, 3))}
    if kind == 3:
        return MiniBatchKMeans(k, **restarts, **params)
    params |= {"metric": metric, "standardize": metric != "cosine" and pick(rng, (False,) * 4 + (True, "range"))}
    if kind == 2:
        pace = {"batch_size": pick(rng, (1, 100, 10**6)), "half_life": pick(rng, (None, None, 5000))}
        return OnlineKMeans(k, max_iter=2, **pace, **params)
    params |= restarts | {"center": pick(rng, ("auto",) * 4 + ("mean",))}
    if kind == 1 and rows * k < 200_000:
        limits = pick(rng, ({}, {"size_min": rows // k // 2}, {"size_max": rows}))
        return BalancedKMeans(k, effort="fast", max_iter=3, **limits, **params)
    params |= {"effort": pick(rng, ("fast", "balanced", "balanced") + ("best",) * (rows * k < 400_000))}
    params |= {"max_iter": pick(rng, (300, 300, 300, 2)), "tol": pick(rng, ("auto",) * 4 + (0, 1e-4))}
    if params["init"] != "auto" or params["tol"] == 0:
        params["max_iter"] = min(params["max_iter"], 30)
    return KMeans(k, **params)


def check_quality(case: Case, given: Any) -> None:
    """Compares the inertia with that of k-means++, for a search that no iteration limit or ``tol`` cut short.

    Means do not minimise Manhattan distance, so those fits are not judged.
    """
    model = case.model
    if not (type(model) is KMeans and model.init == "auto" and model.max_iter > 2 and model.tol in ("auto", 0)):
        return
    if model.metric == "manhattan" and model.center == "mean":
        return
    shared = {name: getattr(model, name) for name in ("n_clusters", "metric", "standardize")}
    # Under cosine, rounding the centers can add this much inertia. It matters when the rows are almost parallel.
    weight = len(case.X) if case.weights is None else case.weights.sum()
    rounding = weight * (np.finfo(case.X.dtype).eps * 4) ** 2 if model.metric == "cosine" else 0

    def limit(starts: int) -> float:
        rivals = (KMeans(init="k-means++", max_iter=40, random_state=seed, **shared) for seed in range(starts))
        inertias = [rival.fit(given, sample_weight=case.weights).inertia_ for rival in rivals]
        return SLACK[model.effort] * np.median(inertias) + rounding

    # Matching one run of k-means++ is a pass. That run may have been lucky, so a failure needs the median of several.
    if model.inertia_ > limit(1) and model.inertia_ > (most := limit(RIVAL_STARTS)):
        error = KnownWeaknessError if WEAK_KINDS.intersection(case.kinds) else AssertionError
        raise error(f"an inertia of {model.inertia_:.6g}, where k-means++ allows {most:.6g}, for {case}")
    if model.metric == "euclidean" and model.converged_ and model.effort != "fast":
        excess = reference.excess_over_cheapest_merger(case.X, model, case.weights)
        assert excess <= 1e-3 * model.inertia_, f"a row costs more than the cheapest merger, for {case}"


def check(number: int) -> None:
    rng = np.random.default_rng(number)
    case = draw_case(rng)
    X, weights, model = case.X, case.weights, case.model

    def given_anyhow() -> Any:
        dispatch.set_simd(pick(rng, dispatch.available_simd() + dispatch.available_simd()[-1:]))
        dispatch.set_threads(pick(rng, (1, 2, 3)))
        return sparse.csr_array(X) if case.as_sparse else pick(rng, LAYOUTS)(X)

    model.fit(given_anyhow(), sample_weight=weights)
    given, sizes = given_anyhow(), np.abs(X).max(axis=1).argsort()
    rows = np.unique([*sizes[:50], *sizes[-50:], *rng.integers(len(X), size=ORACLE_ROWS)])
    check_answers(model, X, given, weights, min(model.n_clusters, pick(rng, (1, 2, 5))), rows)
    if rng.random() < 0.2:
        again = fit_many(model, [given], sample_weights=[weights])[0]
        assert bits(again) == bits(model), "other bits on other threads, instruction set or layout"
    if rng.random() < 0.1 and not case.as_sparse:
        stream = model.to_online(batch_size=pick(rng, (1, 64, 10**6))).partial_fit(given, sample_weight=weights)
        check_answers(stream, X, given, weights, 1, rows)
    dispatch.set_simd(dispatch.available_simd()[-1])
    check_quality(case, given)


if __name__ == "__main__":
    main(check, __doc__, 10)
