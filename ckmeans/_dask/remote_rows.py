"""A Dask collection as a source of rows for the core's fit. src/sources/remote_source.pyx lists what it must answer."""

import functools
import math
from typing import Any

import dask
import numpy as np

from ckmeans._core.api import query
from ckmeans._core.api.fit import Fit
from ckmeans._core.api.settings import Settings
from ckmeans._dask import tasks
from ckmeans._dask.chunked import Chunked, once
from ckmeans._effort import EFFORTS
from ckmeans._input.dtypes import common_dtype
lazy from ckmeans._types import Array

# Every pass over all rows costs a round trip through the scheduler, so the sample is large enough for a good start.
SAMPLE_ROWS_PER_CENTER, MIN_SAMPLE_ROWS = 2000, 100_000
# Its memory is limited to this many values, as long as that leaves each center a few rows.
MAX_SAMPLE_VALUES, MIN_ROWS_PER_CENTER = 2**24, 20
PILOT_SHRINKAGE = 8  # a first, uniform sample only has to show which rows are costly, so it is this many times smaller
PILOT_MAX_ITER = 300  # the default; effort="fast" stops a large pilot far sooner
MIN_CHUNK_ROWS = 16  # every chunk gives this many rows to a sample by cost, so that a light one shows its outliers too
GATHERED_ROWS = 512  # enough for the stopping rule's estimate, and to choose from for empty clusters


class RemoteRows:
    """Making it scans all chunks. ``init`` is the name of the start, or None if the centers are given."""

    def __init__(self, X: Any, weights: Any, settings: Settings, init: str | None) -> None:
        self.data, self.settings, self.init = Chunked(X, None, settings.metric), settings, init
        self.data.weigh(weights)
        describe = bool(settings.standardize) or settings.tol > 0
        self.scans = dask.compute(*self.data.each(tasks.scan, ((at, describe) for at in range(len(self.data.blocks)))))
        self.dtype = common_dtype({each.dtype for each in self.scans})
        self.data.form = self.data.form._replace(dtype=self.dtype)
        self.ranges = _join_ranges([each.ranges for each in self.scans if each.ranges is not None])
        self.shape = self.ranges["n_rows"], self.data.form.columns
        self.weight = sum(each.weight for each in self.scans)
        if self.shape[0] and not 0 < self.weight < math.inf:
            raise ValueError("the weights of X's rows, zero rows under cosine aside, must have a finite sum above 0")
        self.centers: Array | None = None  # of the last sweep
        self.clusters: tuple[Any, ...] = (None, None)  # their counts and sums in that sweep

    def column_stats(self) -> Array:
        """Pools the chunks' statistics. It works in units of each column's range, so that no square overflows."""
        scans = [each for each in self.scans if each.statistics is not None]
        lows, highs, means, deviations = np.stack([each.statistics for each in scans], axis=1)
        shares = np.array([[each.weight] for each in scans]) / self.weight
        low, high = lows.min(axis=0), highs.max(axis=0)
        span = np.maximum(high - low, np.finfo(float).tiny)
        means = (means + (lows - low)) / span
        mean = (shares * means).sum(axis=0)
        variance = (shares * ((deviations / span) ** 2 + (means - mean) ** 2)).sum(axis=0)
        return np.array([low, high, mean * span, np.sqrt(variance) * span])

    def draw_sample(self, scale: Array | None, seed: int) -> tuple[Array, Array]:
        """A uniform sample misses outliers, or counts them many times over. So a search gets one by cost."""
        k, size = self.settings.k, GATHERED_ROWS
        self.data.form = self.data.form._replace(scale=scale)
        if self.init is not None:
            limit = max(MAX_SAMPLE_VALUES // self.shape[1], MIN_ROWS_PER_CENTER * k)
            size = min(max(SAMPLE_ROWS_PER_CENTER * k, MIN_SAMPLE_ROWS), limit)
        by_cost = self.init == "auto" and self.shape[0] > size
        rows, weights = self._draw(size // PILOT_SHRINKAGE if by_cost else size, 1, seed, None)
        step = 1 + len(rows) // GATHERED_ROWS
        self.typical = rows[::step].copy(), weights[::step].copy()
        if by_cost:
            settings = Settings(k, self.settings.metric, False, False, PILOT_MAX_ITER, self.settings.n_threads)
            settings.effort, settings.auto_tol = EFFORTS["fast"], True
            units = 1 if scale is None else scale
            pilot = Fit(settings, rows / units, None, weights, "auto", 1, seed, None)
            pilot.execute()
            return self._draw(size, MIN_CHUNK_ROWS, seed, once(pilot.attributes()["cluster_centers_"] * units))
        return rows, weights

    def _draw(self, size: int, min_rows: int, seed: int, centers: Any) -> tuple[Array, Array]:
        """Each chunk gives rows by its weight, or all of them if the sample has room for the whole input."""
        shares = [each.weight / self.weight if self.shape[0] > size else 1 for each in self.scans]
        counts = [max(min_rows, math.ceil(size * share)) for share in shares]
        arguments = ((counts[at] if each.weight else 0, (seed, at), centers) for at, each in enumerate(self.scans))
        drawn = tasks.join_rows(*dask.compute(*self.data.each(tasks.sample, arguments)))
        picks = np.arange(max(len(drawn.rows), self.settings.k)) % len(drawn.rows)  # a fit needs at least k rows
        return drawn.rows[picks], drawn.weights[picks]

    def sweep(self, centers: Array) -> tuple[bool, tuple[Any, ...]]:
        totals = self.data.reduce(tasks.sweep, tasks.join_sweeps, centers, self.ranges)
        changed = not all(map(np.array_equal, totals[:2], self.clusters, strict=True))
        self.centers, self.clusters = centers, totals[:2]
        return changed, totals

    def typical_rows(self) -> tuple[Array, Array | None, Array]:
        return self._labelled(*self.typical)

    def far_rows(self, count: int, weighted: bool) -> tuple[Array, Array | None, Array]:
        count = max(count, GATHERED_ROWS)
        join = functools.partial(tasks.join_farthest, count)
        found = tasks.Drawn(*self.data.reduce(tasks.farthest, join, self.centers, count, weighted))
        return self._labelled(found.rows, found.weights) if len(found.rows) else self.typical_rows()

    def _labelled(self, rows: Array, weights: Array) -> tuple[Array, Array | None, Array]:
        labels = np.zeros(len(rows), np.int32)
        if self.centers is not None:
            labels = query.predict(*self.data.form.query_args(rows, self.centers))
        return rows, None if self.data.weights[0] is None else weights, labels

    def labels(self, centers: Array) -> Any:
        return self.data.lazy(tasks.predict, centers)


def _join_ranges(parts: list[dict[str, Any]]) -> dict[str, Any]:
    whole: dict[str, Any] = {"n_rows": sum(part["n_rows"] for part in parts)}
    for name in ("values", "weights"):
        largest = max((part[name]["largest"] for part in parts), default=0)
        whole[name] = {"largest": largest, "finest": min((part[name]["finest"] for part in parts), default=math.inf)}
    return whole
