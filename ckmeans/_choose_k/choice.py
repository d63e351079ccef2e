"""``choose_k``, and the ``Choice`` that it returns."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ckmeans._choose_k.scores import dispersion_scores, silhouettes
from ckmeans._core.data.metric import METRICS
from ckmeans._estimators.kmeans import KMeans
from ckmeans._float_mode import standard_floats
from ckmeans._input import parameters as check
from ckmeans._input.arrays import as_rows, unit_rows
lazy from ckmeans._progress import Callback
lazy from ckmeans._types import Array, Data, Names, Weights
lazy from ckmeans.plot import scores

# The data has structure if its best silhouette beats the baseline, which is that of random clouds, by this much.
MARGIN = 0.05
REFERENCE_ROWS = 1000  # a cloud of this many rows gives the baseline to about 0.01
COVARIANCE_ROWS = 5000  # the clouds' covariance is estimated from a sample of at most this many rows


class Choice:
    """What ``choose_k`` found. It prints as a table.

    Attributes
    ----------
    k : int
        The number of clusters with the best silhouette.
    model : KMeans
        The fit with that k.
    models : list of KMeans
        All fits, in the order of ``scores``.
    scores : dict of arrays
        The columns k, inertia, silhouette, calinski_harabasz and davies_bouldin.
    baseline : float
        The best silhouette of a Gaussian or a uniform cloud with the data's covariance.
    has_structure : bool
        Whether the silhouette at ``k`` beats ``baseline`` by 0.05.
    """

    def __init__(self, models: list[KMeans], scores: dict[str, Array], baseline: float) -> None:
        self.models, self.scores, self.baseline = models, scores, baseline
        best = int(np.nan_to_num(scores["silhouette"], nan=-np.inf).argmax())
        self.k = int(scores["k"][best])
        self.model = models[best]
        self.has_structure = bool(scores["silhouette"][best] >= baseline + MARGIN)

    def __repr__(self) -> str:
        forms = ("d", ".6g", ".3f", ".1f", ".3f")
        columns = [
            [name, *(format(value, form) for value in values)]
            for (name, values), form in zip(self.scores.items(), forms, strict=True)
        ]
        columns = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
        marks = ["", *("  <- best" if k == self.k else "" for k in self.scores["k"])]
        lines = ["  ".join(cells) + mark for *cells, mark in zip(*columns, marks, strict=True)]
        verdict = "The data has structure" if self.has_structure else "No clear structure"
        return "\n".join([*lines, f"{verdict}: rows without clusters reach a silhouette of {self.baseline:.3f}."])

    def plot(self) -> Any:
        """Draws each score against k, and returns the Matplotlib figure. Needs the ``plot`` extra."""
        return scores(self)


@standard_floats
def choose_k(
    X: Data,
    ks: Iterable[int] = range(2, 11),
    *,
    sample_weight: Weights = None,
    callback: Callback | None = None,
    **params: Any,
) -> Choice:
    """Fits ``KMeans(k, **params)`` for each of ``ks``, scores the fits, and picks the k with the best silhouette.

    Each fit goes on from the one before, so the inertia never rises with k. ``sample_weight`` and ``callback``
    go to the fits; the other scores count every row once.

    >>> choice = choose_k([[0], [1], [2], [20], [21], [22], [40], [41]], range(2, 6), random_state=0)
    >>> choice.k, choice.model.labels_.tolist()
    (3, [0, 0, 0, 1, 1, 1, 2, 2])
    """
    if isinstance(ks, str) or not np.iterable(ks):
        raise TypeError(f"ks must list the numbers of clusters to try, as in range(2, 11), not {ks!r}")
    if "n_clusters" in params:
        raise TypeError("choose_k sets n_clusters itself; list the values to try in ks")
    rows, names = as_rows(X, dense="choose_k")
    tried = set()
    for k in ks:
        if check.count("each of ks", k) > len(rows):
            raise ValueError(f"ks has {k}, which is more than the rows of X (n_samples={len(rows)})")
        tried.add(int(k))
    if max(tried, default=0) < 2:
        raise ValueError("ks needs a value of 2 or more, because one cluster has no silhouette")
    if not isinstance(init := params.get("init", "auto"), str) and not callable(init):
        raise ValueError("init cannot be an array in choose_k, because each k needs its own number of centers")

    rng = np.random.default_rng(check.seed_from(params.get("random_state")))
    models = _fit_each(rows, names, sorted(tried), params, sample_weight, callback)
    calinski_harabasz, davies_bouldin = dispersion_scores(rows, models)
    scores = {
        "k": np.array(sorted(tried)),
        "inertia": np.array([model.inertia_ for model in models]),
        "silhouette": silhouettes(rows, models, rng),
        "calinski_harabasz": calinski_harabasz,
        "davies_bouldin": davies_bouldin,
    }
    return Choice(models, scores, _baseline(rows, models, rng))


Choice.__module__ = choose_k.__module__ = "ckmeans"  # the path that pickles store; see ckmeans/__init__.py


def _fit_each(
    rows: Array,
    names: Names,
    ks: list[int],
    params: dict[str, Any],
    weights: Weights = None,
    callback: Callback | None = None,
) -> list[KMeans]:
    """Fits each of the ascending ``ks``, starting each search from the centers of the fit before it."""
    models: list[KMeans] = []
    for k in ks:
        previous_centers = models[-1].cluster_centers_ if models else None
        model = KMeans(k, **params)._fit_rows(rows, names, weights, callback, previous_centers)
        if models and model.inertia_ > models[-1].inertia_:
            # The inertia must not rise with k, so refit from the previous centers, padded with copies of themselves.
            # That start has the previous inertia, and iterations can only lower it.
            start = np.resize(models[-1].cluster_centers_, (k, rows.shape[1]))
            model = KMeans(k, **params).set_params(init=start)._fit_rows(rows, names, weights, callback)
            model.init = params.get("init", "auto")
        models.append(model)
    return models


def _baseline(rows: Array, models: list[KMeans], rng: np.random.Generator) -> float:
    """Returns the silhouette that data of this shape would reach if it had no clusters.

    That is the best silhouette, over the same ks, of a Gaussian and a uniform cloud with the rows' covariance.
    """
    metric, scale = models[0].metric, models[0].scale_
    ks = [model.n_clusters for model in models if model.n_clusters > 1]
    count = min(len(rows), max(REFERENCE_ROWS, 10 * ks[-1]))
    sample = rows[rng.choice(len(rows), min(len(rows), COVARIANCE_ROWS), replace=False)].astype(np.float64)
    if METRICS[metric].spherical:
        sample = unit_rows(sample[sample.any(axis=1)], "X")
    else:
        sample = (sample - sample[0]) / (1 if scale is None else scale)
    mean = sample.mean(axis=0)
    lengths, axes = np.linalg.svd(sample - mean, full_matrices=False)[1:]
    if not lengths.any():
        return np.nan
    axes *= (lengths / np.sqrt(len(sample)))[:, None]
    shape, best = (count, len(axes)), -1.0
    params = {"metric": metric, "effort": "fast", "random_state": rng, "n_threads": models[0].n_threads}
    # Both clouds start with variance 1, which a uniform distribution has between minus and plus the root of 3.
    for cloud in (rng.standard_normal(shape), rng.uniform(-(3**0.5), 3**0.5, shape)):
        cloud = mean + cloud @ axes
        best = max(best, np.nan_to_num(silhouettes(cloud, _fit_each(cloud, None, ks, params), rng), nan=1).max())
    return float(best)
