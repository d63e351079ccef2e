"""A fit: survey the chunks, search on a sample, then iterate with sums from the workers."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any, Protocol, Self

import dask
import numpy as np

from ckmeans._core import chunks, query
from ckmeans._core.driver import iterate
from ckmeans._dask import tasks
from ckmeans._dask.chunked import Chunked, once
from ckmeans._input import parameters as check

if TYPE_CHECKING:
    from ckmeans._core.fit import Fit, Settings
    from ckmeans._types import Array, Init, Metric, Names, Seed, Standardize

SAMPLE_ROWS_PER_CENTER, LEAST_SAMPLE_ROWS = 2000, 100_000  # a pass costs a scheduler's round trip, so start well
MOST_SAMPLE_VALUES = 2**24
PILOT_SHRINKAGE = 8  # a first, uniform sample only has to show which rows are costly
LEAST_CHUNK_ROWS = 16  # drawn by cost, so that even a light chunk gives up its outliers
SHOWN_ROWS = 512  # enough for the stopping rule's estimate, and to fill empty clusters


class Estimator(Protocol):
    """What a Dask fit needs from ``KMeans``."""

    n_clusters: int
    metric: Metric
    standardize: Standardize
    init: Init
    random_state: Seed

    def set_params(self, **params: Any) -> Self: ...
    def _clones(self, count: int) -> list[Self]: ...
    def _settings(self) -> Settings: ...
    def _prepare_fit(self, settings: Settings, rows: Array, names: Names, weights: Array) -> Fit: ...


class Remote:
    """The rows, as ``iterate`` asks about them."""

    def __init__(self, data: Chunked, whole: dict[str, float], sample: tasks.Drawn, k: int) -> None:
        self.data, self.whole, count = data, whole, max(SHOWN_ROWS, 2 * k)
        self.typical = tasks.Drawn(*(array[:: 1 + len(array) // count] for array in sample))
        self.rows, self.labels = np.empty((count, data.form.columns), data.form.dtype), np.zeros(count, np.int32)
        self.rows[...] = sample.rows[0]
        self.weights = None if data.weights[0] is None else np.ones(count)
        self.centers, self.inertia, self.sums = np.empty(0), math.nan, np.empty(0)

    def sweep(self, centers: Array, order: Array) -> tuple[Array, Array, Array, bool]:
        counts, sums, weights, self.inertia = self.data.reduce(tasks.tally, tasks.add, centers, self.whole)
        changed, self.centers, self.sums = not np.array_equal(sums, self.sums), centers, sums
        self._show(self.typical, order)
        return counts, sums, weights, changed

    def show_farthest(self, order: Array) -> None:
        join = functools.partial(tasks.join_farthest, len(self.rows))
        found = tasks.Drawn(*self.data.reduce(tasks.farthest, join, self.centers, len(self.rows)))
        if len(found.rows):
            self._show(found, order)

    def _show(self, drawn: tasks.Drawn, order: Array) -> None:
        self.rows[...] = np.resize(drawn.rows, self.rows.shape)
        self.labels[...] = order[query.predict(*self.data.form.question(self.rows, self.centers))]
        if self.weights is not None:
            self.weights[...] = np.resize(drawn.weights, len(self.weights))


def fit(model: Estimator, X: Any, weights: Any) -> tuple[dict[str, Any], int]:
    """The fitted attributes, and the number of empty clusters."""
    settings, init, seed = model._settings(), model.init, check.seed_from(model.random_state)
    k, data = settings.k, Chunked(X, None, model.metric)
    data.weigh(weights)
    describe = bool(model.standardize) or settings.tol > 0
    surveys = dask.compute(*data.each(tasks.survey, ((index, describe) for index in range(len(data.blocks)))))
    whole = _whole(surveys, k)
    data.form = data.form._replace(dtype=np.result_type(*{each.dtype for each in surveys}))

    shift = 0.0
    if describe:
        statistics = _joined([each for each in surveys if each.statistics is not None])
        example = np.zeros((1, data.form.columns), data.form.dtype)
        scale = chunks.divisors(example, statistics, model.standardize == "range") if model.standardize else None
        data.form = data.form._replace(scale=scale)
        shift = settings.tol * np.mean((statistics[3] / (1 if scale is None else scale)) ** 2)
    searches = isinstance(init, str) and init == "auto"
    size = _sample_size(k, data) if isinstance(init, str) else SHOWN_ROWS
    by_cost = searches and whole["rows"] > size
    sample = _sample(data, surveys, size // PILOT_SHRINKAGE if by_cost else size, seed)
    remote = Remote(data, whole, sample, k)
    if by_cost:  # a uniform sample misses outliers, or counts them many times over
        pilot = _centers_of(sample, model._clones(1)[0].set_params(effort="fast", n_init=1), data.form, seed)
        sample = _sample_by_cost(data, surveys, size, seed, pilot)
    if isinstance(init, str):
        start = _centers_of(sample, model, data.form, seed)
    else:
        start = check.given_centers(init, k, data.form.columns, data.form.names)

    learned, empty = iterate(settings, remote, start, data.form.scale, whole, shift, searches)
    learned |= {"inertia_": remote.inertia, "scale_": data.form.scale, "_metric": model.metric}
    learned |= {"labels_": data.lazy(tasks.predict, learned["cluster_centers_"]), "n_features_in_": data.form.columns}
    if data.form.names is not None:
        learned["feature_names_in_"] = np.array(data.form.names, object)
    return learned, empty


def _whole(surveys: tuple[tasks.Survey, ...], k: int) -> dict[str, float]:
    joins: dict[str, Any] = {"rows": sum, "largest": max, "finest": min, "heaviest": max, "lightest": min}
    whole = {name: join(each.extent[name] for each in surveys) for name, join in joins.items()}
    if whole["rows"] < k:
        raise ValueError(f"n_clusters={k} is more than the rows of X (n_samples={whole['rows']})")
    if not 0 < sum(each.weight for each in surveys) < math.inf:
        raise ValueError("the weights of X's rows, zero rows under cosine aside, must have a finite sum above 0")
    return whole


def _joined(surveys: list[tasks.Survey]) -> Array:
    """The columns' statistics over all chunks, worked out in units of each column's range."""
    low, high, means, deviations = np.stack([np.asarray(each.statistics) for each in surveys], axis=1)
    shares = np.array([[each.weight] for each in surveys]) / sum(each.weight for each in surveys)
    least, most = low.min(axis=0), high.max(axis=0)
    span = np.maximum(most - least, 1e-300)
    means = (means + (low - least)) / span
    mean = (shares * means).sum(axis=0)
    variance = (shares * ((deviations / span) ** 2 + (means - mean) ** 2)).sum(axis=0)
    return np.array([least, most, mean * span, np.sqrt(variance) * span])


def _sample_size(k: int, data: Chunked) -> int:
    return min(max(SAMPLE_ROWS_PER_CENTER * k, LEAST_SAMPLE_ROWS), max(MOST_SAMPLE_VALUES // data.form.columns, 20 * k))


def _quotas(surveys: tuple[tasks.Survey, ...], size: int, least: int) -> list[int]:
    """How many rows each chunk gives: by its weight, or all of them if the sample has room for the whole input."""
    if sum(each.extent["rows"] for each in surveys) <= size:
        return [size] * len(surveys)
    total = sum(each.weight for each in surveys)
    return [max(least, math.ceil(size * (each.weight / total))) for each in surveys]


def _sample(data: Chunked, surveys: tuple[tasks.Survey, ...], size: int, seed: int) -> tasks.Drawn:
    arguments = ((count, (seed, index)) for index, count in enumerate(_quotas(surveys, size, 1)))
    return tasks.join_drawn(*dask.compute(*data.each(tasks.sample, arguments)))


def _sample_by_cost(
    data: Chunked, surveys: tuple[tasks.Survey, ...], size: int, seed: int, centers: Array
) -> tasks.Drawn:
    shared = once(centers)
    arguments = ((count, (seed, index), shared) for index, count in enumerate(_quotas(surveys, size, LEAST_CHUNK_ROWS)))
    return tasks.join_drawn(*dask.compute(*data.each(tasks.sample_by_cost, arguments)))


def _centers_of(sample: tasks.Drawn, model: Estimator, form: tasks.Form, seed: int) -> Array:
    """A fit to the sample, on the driver."""
    scale = 1 if form.scale is None else form.scale
    local = model._clones(1)[0].set_params(standardize=False, random_state=seed, tol="auto", max_iter=300)
    enough = np.arange(max(len(sample.rows), local.n_clusters)) % len(sample.rows)
    fit = local._prepare_fit(local._settings(), sample.rows[enough] / scale, None, sample.weights[enough])
    fit.execute()
    return np.asarray(fit.attributes()["cluster_centers_"] * scale)
