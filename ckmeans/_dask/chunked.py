"""A Dask collection as chunks of whole rows, and the lazy questions about it."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import dask
import dask.array as da
import numpy as np

from ckmeans._dask import tasks
from ckmeans._frames import fitted_names
from ckmeans._input import as_rows, as_weights, is_dask

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from ckmeans._model import Model
    from ckmeans._types import Array, Names

FAN_IN = 8


class Chunked:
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
        sizes = self.X.chunks[0] if isinstance(self.X, da.Array) and not np.isnan(self.X.shape[0]) else None
        if weights is not None and not is_dask(weights):
            if sizes is None:
                raise TypeError(
                    "sample_weight must be a Dask array or series here, because the chunks' sizes are not known"
                )
            weights = da.from_array(as_weights(weights, sum(sizes)), (sizes,)).persist()
        elif isinstance(weights, da.Array) and sizes is not None and weights.shape == (sum(sizes),):
            weights = weights.rechunk((sizes,))
        self.weights = [None] * len(self.blocks) if weights is None else _blocks(weights)
        if len(self.weights) != len(self.blocks):
            raise ValueError(f"sample_weight has {len(self.weights)} chunks for the {len(self.blocks)} of X")

    def each(self, task: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]) -> list[Any]:
        """The task on every chunk, with its own further arguments."""
        form, call = _once(self.form), dask.delayed(task)
        return [call(*chunk, form, *more) for *chunk, more in zip(self.blocks, self.weights, arguments, strict=False)]

    def reduce(self, task: Callable[..., Any], join: Callable[..., Any], *shared: Any) -> Any:
        """Joined in a tree that depends only on the number of chunks."""
        parts = self.each(task, [tuple(map(_once, shared))] * len(self.blocks))
        while len(parts) > 1:
            parts = [dask.delayed(join)(*parts[start : start + FAN_IN]) for start in range(0, len(parts), FAN_IN)]
        return parts[0].compute()

    def lazy(self, task: Callable[..., Array], centers: Array) -> Any:
        """An array with the chunks of X, for the centers as they are now."""
        call = functools.partial(task, form=self.form, centers=np.array(centers))
        meta = call(np.empty(0))
        if not isinstance(self.X, da.Array):
            parts = (dask.delayed(call)(block) for block in self.blocks)
            return da.concatenate([da.from_delayed(part, (np.nan, *meta.shape[1:]), meta=meta) for part in parts])
        shape = {"drop_axis": 1} if meta.ndim == 1 else {"chunks": (self.X.chunks[0], meta.shape[1:])}
        return self.X.map_blocks(call, meta=meta, dtype=meta.dtype, **shape)


def _blocks(collection: Any) -> list[Any]:
    blocks = collection.to_delayed()
    return blocks if isinstance(blocks, list) else list(blocks.ravel())


def _once(value: Any) -> Any:
    """One entry of the graph, however many tasks use it."""
    return dask.delayed(_Boxed(value).open)()


class _Boxed:
    """Keeps Dask from looking inside a value for keys and tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def open(self) -> Any:
        return self.value


def _asked(model: Model, X: Any) -> tuple[Chunked, Array]:
    data = Chunked(X, fitted_names(model._fitted_state()), "")
    centers, scale, metric = model._question(np.zeros((1, data.form.columns)))[2:5]
    data.form = data.form._replace(metric=metric, scale=None if scale is None else np.array(scale))
    return data, centers


def predict(model: Model, X: Any) -> Any:
    data, centers = _asked(model, X)
    return data.lazy(tasks.predict, centers)


def transform(model: Model, X: Any) -> Any:
    data, centers = _asked(model, X)
    return data.lazy(tasks.transform, centers)


def inertia(model: Model, X: Any, weights: Any) -> float:
    data, centers = _asked(model, X)
    data.weigh(weights)
    return float(data.reduce(tasks.inertia, tasks.add, centers)[0])
