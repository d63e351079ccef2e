"""A Dask collection as chunks of whole rows, and the lazy queries about it."""

import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any, Protocol

import dask
import dask.array as da
import numpy as np

from ckmeans._dask import tasks
from ckmeans._input.arrays import as_rows, as_weights, is_dask
from ckmeans._state import fitted_names
lazy from ckmeans._types import Array, Names

FAN_IN = 8  # results that one task joins


class Model(Protocol):
    """What the lazy queries need from a fitted estimator."""

    def _fitted_state(self) -> dict[str, Any]: ...
    def _query_args(self, X: Any) -> tuple[Array, Names, Array, Array | None, str, int | None]: ...


class Chunked:
    """A Dask array or data frame, and its weights, as matching lists of delayed chunks."""

    def __init__(self, X: Any, wanted: Names, metric: str) -> None:
        if X.ndim != 2:
            raise ValueError(f"X must be 2-D, rows by columns, but has {X.ndim} dimension(s)")
        if isinstance(X, da.Array):
            if np.isnan(X.shape[1]):
                raise ValueError("the number of columns of X is not known; call X.compute_chunk_sizes() first")
            X, example = X.rechunk({1: -1}) if X.numblocks[1] > 1 else X, np.zeros((1, X.shape[1]), X.dtype)
        else:
            example = X._meta_nonempty
        rows, names = as_rows(example, wanted)
        self.X, self.form = X, tasks.Form(names, rows.shape[1], rows.dtype, metric)
        self.weights: list[Any] = []

    @functools.cached_property
    def blocks(self) -> list[Any]:
        return _blocks(self.X)

    def weigh(self, weights: Any) -> None:
        """Sets the weights, or None, before any pass."""
        sizes = _known_sizes(self.X)
        if weights is None:
            self.weights = [None] * len(self.blocks)
        elif not is_dask(weights):
            if sizes is None:
                raise TypeError(
                    "sample_weight must be a Dask array or series here, because the chunks' sizes are not known"
                )
            self.weights = _blocks(da.from_array(as_weights(weights, sum(sizes)), (sizes,)).persist())
        elif weights.ndim != 1:
            raise ValueError(f"sample_weight must be 1-D, one weight a row, but has {weights.ndim} dimension(s)")
        elif _is_frame(self.X) and _is_frame(weights) and self.X.npartitions == weights.npartitions:
            # They are read as one collection, so that they share any shuffle, whose order of rows may not repeat.
            options = {"meta": self.X._meta, "enforce_metadata": False, "align_dataframes": False}
            pairs = _blocks(self.X.map_partitions(tasks.pair, weights, **options))
            self.blocks, self.weights = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        else:
            parts = _blocks(weights)
            wanted, found = dask.compute(_sizes(self.X, self.blocks), _sizes(weights, parts))
            if sum(found) != sum(wanted):
                raise ValueError(f"sample_weight has {sum(found)} entries for the {sum(wanted)} rows of X")
            self.weights = parts if found == wanted else _recut(parts, found, wanted)

    def each(self, task: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]) -> list[Any]:
        """Returns a delayed call of the task for every chunk, each with its own further arguments."""
        form, call = once(self.form), dask.delayed(functools.partial(tasks.run, task))
        return [call(*chunk, form, *more) for *chunk, more in zip(self.blocks, self.weights, arguments, strict=False)]

    def reduce(self, task: Callable[..., Any], join: Callable[..., Any], *shared: Any) -> Any:
        """Runs the task on all chunks, and joins the results in a tree that depends only on their number."""
        parts = self.each(task, [tuple(map(once, shared))] * len(self.blocks))
        while len(parts) > 1:
            parts = [
                dask.delayed(tasks.run)(join, *parts[start : start + FAN_IN]) for start in range(0, len(parts), FAN_IN)
            ]
        return parts[0].compute()

    def lazy(self, task: Callable[..., Array], centers: Array) -> Any:
        """Returns a lazy array of the task's result for each chunk, from the centers as they are now."""
        call = functools.partial(tasks.run, task, form=self.form, centers=np.array(centers))
        meta = call(np.empty(0))
        if _is_frame(self.X):
            parts = (dask.delayed(call)(block) for block in self.blocks)
            return da.concatenate([da.from_delayed(part, (np.nan, *meta.shape[1:]), meta=meta) for part in parts])
        shape = {"drop_axis": 1} if meta.ndim == 1 else {"chunks": (self.X.chunks[0], meta.shape[1:])}
        return self.X.map_blocks(call, meta=meta, dtype=meta.dtype, **shape)


def _is_frame(collection: Any) -> bool:
    return not isinstance(collection, da.Array)


def _blocks(collection: Any) -> list[Any]:
    if not _is_frame(collection):
        return list(collection.to_delayed().ravel())
    # Dask's full optimisation joins partitions, the more of them the fewer columns are read. This step only prunes.
    return list(collection.simplify().to_delayed(optimize_graph=False))


def _known_sizes(collection: Any) -> tuple[int, ...] | None:
    return None if _is_frame(collection) or np.isnan(collection.shape[0]) else collection.chunks[0]


def _sizes(collection: Any, blocks: list[Any]) -> list[Any]:
    """The rows in each chunk, as numbers or as tasks that count them."""
    return list(_known_sizes(collection) or map(dask.delayed(len), blocks))


def _recut(parts: list[Any], sizes: list[int], wanted: list[int]) -> list[Any]:
    """The weights in ``parts``, which have these sizes, in chunks of the wanted sizes."""
    edges, cuts, chunks = np.cumsum([0, *sizes]), np.cumsum([0, *wanted]).tolist(), []
    for start, end in itertools.pairwise(cuts):
        first, last = np.searchsorted(edges, start, "right") - 1, np.searchsorted(edges, end)
        skipped = start - int(edges[first])
        chunks.append(dask.delayed(tasks.cut)(parts[first:last], skipped, end - start))
    return chunks


def once(value: Any) -> Any:
    """Makes a value one entry of the graph, however many tasks use it."""
    return dask.delayed(_Boxed(value).open)()


class _Boxed:
    """Keeps Dask from looking inside a value for keys and tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def open(self) -> Any:
        return self.value


def _prepare_query(model: Model, X: Any) -> tuple[Chunked, Array]:
    data = Chunked(X, fitted_names(model._fitted_state()), "")
    centers, scale, metric = model._query_args(np.zeros((1, data.form.columns)))[2:5]
    data.form = data.form._replace(metric=metric, scale=None if scale is None else np.array(scale))
    return data, centers


def predict(model: Model, X: Any) -> Any:
    data, centers = _prepare_query(model, X)
    return data.lazy(tasks.predict, centers)


def route(model: Model, X: Any, prices: Array) -> Any:
    data, centers = _prepare_query(model, X)
    return data.lazy(functools.partial(tasks.route, prices=prices), centers)


def transform(model: Model, X: Any) -> Any:
    data, centers = _prepare_query(model, X)
    return data.lazy(tasks.transform, centers)


def inertia(model: Model, X: Any, weights: Any) -> float:
    data, centers = _prepare_query(model, X)
    data.weigh(weights)
    return float(data.reduce(tasks.inertia, tasks.add, centers)[0])
