"""What runs on the workers, for one chunk each, and how the answers are joined.

A pickled Dask fit names ``run``, ``predict`` and ``Form`` in its lazy ``labels_``, so those must stay here.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ckmeans._core.api import query
from ckmeans._core.api.chunk_worker import Chunk
from ckmeans._float_mode import standard_floats
from ckmeans._input.arrays import as_rows, as_weights
from ckmeans._input.dtypes import common_dtype, result_dtype
lazy from ckmeans._types import Array, Names

FAR_ROW_SURPLUS = 8  # a chunk looks at this many times the far rows wanted, because some may be copies


class Form(NamedTuple):
    """What all chunks share."""

    names: Names
    columns: int
    dtype: np.dtype[Any]
    metric: str
    scale: Array | None = None

    def read(self, block: Any) -> Array:
        if not block.shape[0]:
            return np.empty((0, self.columns), self.dtype)
        rows = as_rows(block, self.names, dense="a Dask array")[0]
        # Dask does not check that a chunk has the declared type, so that type may only widen the chunk's own.
        return rows.astype(common_dtype({rows.dtype, self.dtype}), copy=False)

    def query_args(self, rows: Array, centers: Array) -> tuple[Array, Names, Array, Array | None, str, int]:
        """A query uses one thread, because Dask gives each task one of its worker's threads."""
        return rows, self.names, centers, self.scale, self.metric, 1

    def chunk(self, rows: Array, weights: Array | None) -> Chunk:
        return Chunk(rows, self.names, weights, self.metric, self.scale)


class Scan(NamedTuple):
    """What the first pass finds in one chunk. A chunk without rows has only a type."""

    dtype: np.dtype[Any]
    ranges: dict[str, Any] | None = None
    weight: float = 0
    statistics: Array | None = None


class Drawn(NamedTuple):
    """Some rows that are sent to the driver."""

    rows: Array
    weights: Array
    costs: Array


@standard_floats
def run(task: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    """Runs a task in the standard floating-point mode, which a worker's thread may not have."""
    return task(*args, **keywords)


def pair(block: Any, weights: Any) -> tuple[Any, Any]:
    return block, weights


def cut(parts: list[Any], start: int, count: int) -> Array:
    """``count`` of the weights in consecutive chunks, from ``start`` on."""
    checked: list[Any] = [as_weights(part, len(part), all_zero=True) for part in parts if len(part)]
    return np.concatenate([np.empty(0), *checked])[start : start + count]


def _read(block: Any, weights: Any, form: Form) -> tuple[Array, Array | None]:
    rows = form.read(block)
    if weights is not None and len(weights) != len(rows):
        raise ValueError(f"sample_weight has {len(weights)} entries beside {len(rows)} rows; give it the chunks of X")
    return rows, as_weights(weights, len(rows), all_zero=True) if len(rows) else None


def scan(block: Any, weights: Any, form: Form, index: int, describe: bool) -> Scan:
    try:
        rows, weights = _read(block, weights, form)
        return Scan(rows.dtype, *form.chunk(rows, weights).scan(describe)) if len(rows) else Scan(rows.dtype)
    except ValueError as error:
        raise ValueError(f"chunk {index}: {error}") from None


def sample(block: Any, weights: Any, form: Form, count: int, seed: tuple[int, int], centers: Array | None) -> Drawn:
    """Draws up to ``count`` rows, by weight or by their costs under some centers."""
    rows, weights = _read(block, weights, form)
    if not count:
        return Drawn(rows[:0], np.empty(0), np.empty(0))
    picks, shares = form.chunk(rows, weights).sample(count, int(np.random.default_rng(seed).integers(2**63)), centers)
    return Drawn(rows[picks], shares, np.zeros(len(picks)))


def join_rows(*parts: Drawn) -> Drawn:
    return Drawn(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def farthest(block: Any, weights: Any, form: Form, centers: Array, count: int, weighted: bool) -> Drawn:
    """The ``count`` rows of positive weight that cost most, with or without their weights."""
    rows, weights = _read(block, weights, form)
    costs, shares = form.chunk(rows, weights).costs(centers, weighted) if len(rows) else np.empty((2, 0))
    wanted = FAR_ROW_SURPLUS * count
    lowest = np.partition(costs, -wanted)[-wanted] if len(rows) > wanted else 0
    picks = np.flatnonzero((costs >= lowest) & (costs > 0))
    return join_farthest(count, Drawn(rows[picks], shares[picks], costs[picks]))


def join_farthest(count: int, *parts: Drawn) -> Drawn:
    """Puts the costliest first. Copies of a row come after all distinct rows, so that they crowd none of those out."""
    joined = join_rows(*parts)
    copies = np.ones(len(joined.rows), bool)
    copies[np.unique(joined.rows, axis=0, return_index=True)[1]] = False
    return Drawn(*(array[np.lexsort([-joined.costs, copies])[:count]] for array in joined))


def sweep(block: Any, weights: Any, form: Form, centers: Array, ranges: dict[str, Any]) -> tuple[Any, ...]:
    rows, weights = _read(block, weights, form)
    return form.chunk(rows, weights).sweep(centers, ranges) if len(rows) else (0, 0, 0, 0.0, 0.0)


def join_sweeps(*parts: tuple[Any, ...]) -> tuple[Any, ...]:
    """Everything adds up, except for the cost of the worst row, which comes last."""
    return *add(*parts)[:-1], max(part[-1] for part in parts)


def add(*parts: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(sum(values) for values in zip(*parts, strict=True))


def inertia(block: Any, weights: Any, form: Form, centers: Array) -> tuple[float]:
    rows, weights = _read(block, weights, form)
    return (query.labels_and_inertia(*form.query_args(rows, centers), weights)[1] if len(rows) else 0.0,)


def predict(block: Any, form: Form, centers: Array) -> Array:
    rows = form.read(block)
    return query.predict(*form.query_args(rows, centers)) if len(rows) else np.empty(0, np.int32)


def route(block: Any, form: Form, centers: Array, prices: Array) -> Array:
    rows = form.read(block)
    return query.route(*form.query_args(rows, centers), prices) if len(rows) else np.empty(0, np.int32)


def transform(block: Any, form: Form, centers: Array) -> Array:
    rows = form.read(block)
    if not len(rows):
        return np.empty((0, len(centers)), result_dtype(form.dtype))
    return query.transform(*form.query_args(rows, centers))
