"""What runs on the workers, for one chunk each, and how the answers are joined."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ckmeans._core import chunks, query
from ckmeans._float_mode import standard_floats
from ckmeans._input.arrays import as_rows, as_weights

if TYPE_CHECKING:
    from collections.abc import Callable

    from ckmeans._types import Array, Names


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
        return rows.astype(np.promote_types(rows.dtype, self.dtype), copy=False)

    def question(self, rows: Array, centers: Array) -> tuple[Array, Names, Array, Array | None, str, int]:
        """One thread: the task has been given one of its worker's."""
        return rows, self.names, centers, self.scale, self.metric, 1


class Survey(NamedTuple):
    extent: dict[str, float]
    weight: float
    statistics: Array | None
    dtype: np.dtype[Any]


class Drawn(NamedTuple):
    rows: Array
    weights: Array
    distances: Array


@standard_floats
def run(task: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    """A worker's threads have floating-point modes of their own."""
    return task(*args, **keywords)


def pair(block: Any, weights: Any) -> tuple[Any, Any]:
    return block, weights


def cut(parts: list[Any], start: int, count: int) -> Array:
    """``count`` of the weights in consecutive chunks, from ``start`` on."""
    checked: list[Any] = [as_weights(part, len(part), all_zero=True) for part in parts if len(part)]
    return np.concatenate([np.empty(0), *checked])[start : start + count]


def _chunk(block: Any, weights: Any, form: Form) -> tuple[Array, Array | None]:
    rows = form.read(block)
    if weights is not None and len(weights) != len(rows):
        raise ValueError(f"sample_weight has {len(weights)} entries beside {len(rows)} rows; give it the chunks of X")
    return rows, as_weights(weights, len(rows), all_zero=True) if len(rows) else None


def _counting(rows: Array, weights: Array | None, form: Form) -> Array:
    """Each row's weight, which under cosine is 0 for a zero row."""
    weights = np.ones(len(rows)) if weights is None else weights
    return weights * rows.any(axis=1) if form.metric == "cosine" else weights


def survey(block: Any, weights: Any, form: Form, index: int, statistics: bool) -> Survey:
    try:
        rows, weights = _chunk(block, weights, form)
        if not len(rows):
            nothing = {"rows": 0, "largest": 0, "finest": math.inf, "heaviest": 0, "lightest": math.inf}
            return Survey(nothing, 0, None, rows.dtype)
        extent, counting = chunks.extent(rows, form.names, weights, form.metric), _counting(rows, weights, form)
    except ValueError as error:
        raise ValueError(f"chunk {index}: {error}") from None
    dtype = rows.dtype
    if statistics and form.metric == "cosine":
        rows = rows / np.maximum(np.linalg.norm(rows.astype(np.float64), axis=1, keepdims=True), 1e-300)
    described = chunks.column_statistics(rows, counting) if statistics and counting.any() else None
    return Survey(extent, counting.sum(), described, dtype)


def sample(block: Any, weights: Any, form: Form, count: int, seed: tuple[int, int]) -> Drawn:
    """``count`` rows from strata of equal weight; or all, if there are no more than that."""
    rows, weights = _chunk(block, weights, form)
    weights = _counting(rows, weights, form)
    picks = np.flatnonzero(weights)
    if len(picks) <= count:
        return Drawn(rows[picks], weights[picks], np.zeros(len(picks)))
    passed = np.cumsum(weights[picks])
    tickets = (np.arange(count) + np.random.default_rng(seed).random(count)) * (passed[-1] / count)
    picks = picks[np.searchsorted(passed[:-1], tickets, "right")]
    return Drawn(rows[picks], np.full(count, passed[-1] / count), np.zeros(count))


def sample_by_cost(block: Any, weights: Any, form: Form, count: int, seed: tuple[int, int], centers: Array) -> Drawn:
    """Up to ``count`` rows: the costliest under these centers, and others with the weight of those left out."""
    rows, weights = _chunk(block, weights, form)
    if len(rows) <= count or not _counting(rows, weights, form).any():
        return sample(block, weights, form, count, seed)
    labels, own_seed = query.predict(*form.question(rows, centers)), int(np.random.default_rng(seed).integers(2**63))
    picks, shares = chunks.sample_by_cost(rows, weights, centers, form.scale, form.metric, labels, count, own_seed)
    return Drawn(rows[picks], shares, np.zeros(len(picks)))


def join_drawn(*parts: Drawn) -> Drawn:
    return Drawn(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def farthest(block: Any, weights: Any, form: Form, centers: Array, count: int) -> Drawn:
    rows, weights = _chunk(block, weights, form)
    weights, question = _counting(rows, weights, form), form.question(rows, centers)
    distances = query.labelled(*question, query.predict(*question)) * (weights > 0) if len(rows) else np.empty(0)
    least = np.partition(distances, -8 * count)[-8 * count] if len(rows) > 8 * count else 0
    picks = np.flatnonzero((distances >= least) & (distances > 0))
    return join_farthest(count, Drawn(rows[picks], weights[picks], distances[picks]))


def join_farthest(count: int, *parts: Drawn) -> Drawn:
    """The farthest first. Copies of a row come after all distinct ones, so that they crowd out none."""
    joined = join_drawn(*parts)
    copies = np.ones(len(joined.rows), bool)
    copies[np.unique(joined.rows, axis=0, return_index=True)[1]] = False
    return Drawn(*(array[np.lexsort([-joined.distances, copies])[:count]] for array in joined))


def tally(block: Any, weights: Any, form: Form, centers: Array, whole: dict[str, float]) -> tuple[Any, ...]:
    rows, weights = _chunk(block, weights, form)
    return chunks.tally(rows, weights, centers, form.scale, form.metric, whole) if len(rows) else (0, 0, 0, 0.0)


def add(*parts: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(sum(values) for values in zip(*parts, strict=True))


def inertia(block: Any, weights: Any, form: Form, centers: Array) -> tuple[float]:
    rows, weights = _chunk(block, weights, form)
    return (query.inertia(*form.question(rows, centers), weights) if len(rows) else 0.0,)


def predict(block: Any, form: Form, centers: Array) -> Array:
    rows = form.read(block)
    return query.predict(*form.question(rows, centers)) if len(rows) else np.empty(0, np.int32)


def transform(block: Any, form: Form, centers: Array) -> Array:
    rows = form.read(block)
    if not len(rows):
        return np.empty((0, len(centers)), np.float32 if form.dtype in (np.float32, np.float16) else np.float64)
    return query.transform(*form.question(rows, centers))
