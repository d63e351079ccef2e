"""Checks random dirty streams against the oracle and against a batch fit of their rows. A case's number is its seed."""

import pickle
from typing import Any

import numpy as np
from scipy import sparse

from ckmeans import KMeans, OnlineKMeans
from stress.cases import pick
from stress.checks import check_answers
from stress.running import KnownWeaknessError, main
from tests import ugly
from tests.support import METRICS

# The inertia over the higher of two batch fits'. Where a few outliers decide it, the last search can end in a poorer
# local optimum. Up to the second factor such a case is counted, but does not fail the run.
AIMED_EXCESS, MAX_EXCESS = 1.05, 1.15


def feed(model: Any, rows: Any, weights: np.ndarray | None, cuts: np.ndarray, *, pickling: bool) -> Any:
    for start, end in zip([0, *cuts[:-1]], cuts, strict=True):
        model = pickle.loads(pickle.dumps(model)) if pickling else model
        model.partial_fit(rows[start:end], sample_weight=None if weights is None else weights[start:end])
    return model


def check(number: int) -> None:
    rng = np.random.default_rng(number)
    n, d, k = (int(np.exp(rng.uniform(*np.log(each)))) for each in ((2000, 60_000), (2, 40), (2, 40)))
    form, flaws = pick(rng, ugly.FORMS), list(rng.choice(ugly.FLAWS, pick(rng, (0, 1, 1, 2)), replace=False))
    X = form(rng, n, d, k)
    for flaw in flaws:
        flaw(rng, X)
    lengths = np.abs(X - X.mean(axis=0)).sum(axis=1)
    order = pick(rng, ("given", "column", "outwards", "inwards"))
    X = X[
        np.argsort({"column": X[:, -1], "outwards": lengths, "inwards": -lengths}.get(order, 0 * lengths), stable=True)
    ]
    X = X.astype(pick(rng, (np.float64, np.float32)))
    X[0, 0] = X[0, 0] or 1  # cosine ignores zero rows, and needs at least one other
    weights = pick(rng, [None] * 4 + [rng.integers(3, size=n) * 1.0, rng.lognormal(0, 2, n)])
    metric, batch_size = pick(rng, ("euclidean", *METRICS)), pick(rng, (1, 1, 30, 1000))
    options = {"metric": metric, "batch_size": batch_size, "half_life": pick(rng, [None] * 5 + [5, 1000])}
    options |= {"standardize": metric != "cosine" and rng.random() < 0.1, "random_state": number}
    rows = sparse.csr_array(X) if metric != "manhattan" and rng.random() < 0.15 else X
    case = f"{options} on {X.shape}, k={k}, {type(rows).__name__}, {order}, weighted={weights is not None}: "
    case += ", ".join(kind.__name__ for kind in (form, *flaws))

    cuts = np.unique([*rng.integers(1, n // batch_size, size=5) * batch_size, n])
    model = feed(OnlineKMeans(k, **options), rows, weights, cuts, pickling=False)
    last = slice(cuts[-2], n)
    check_answers(model, X[last], rows[last], None if weights is None else weights[last], 1, slice(300))
    twin = feed(
        OnlineKMeans(k, **options),
        rows,
        weights,
        cuts[1::2] if batch_size == 1 and len(cuts) == 6 else cuts,
        pickling=True,
    )
    assert np.array_equal(twin.cluster_centers_, model.cluster_centers_), f"other bits when cut or pickled: {case}"
    if options["half_life"] is None and not options["standardize"]:
        batch = (KMeans(k, metric=metric, center="mean", random_state=seed) for seed in range(2))
        bar = max(each.fit(rows.astype(np.float64), sample_weight=weights).inertia_ for each in batch)
        inertia = -model.score(rows, sample_weight=weights)
        report = f"{inertia / (bar or 1):.4g} times the inertia: {case}"
        assert inertia <= MAX_EXCESS * bar + 1e-20, report
        if inertia > AIMED_EXCESS * bar + 1e-20:
            raise KnownWeaknessError(report)


if __name__ == "__main__":
    main(check, __doc__, 10)
