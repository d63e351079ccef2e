"""Lets each cluster's weight, size and other state follow its center when a user reorders ``cluster_centers_``.

Fits and predictions use a model's ``__dict__`` directly, whereas a user goes through its attributes. So the first use
of a ``Watched`` attribute puts a copy of it into the model's snapshot. That comes before any edit, even one in place,
and costs learning nothing. ``followed`` compares the model with the snapshot, and learning discards it.
"""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ckmeans._estimators.base import Model
    from ckmeans._types import Array

CENTERS = "cluster_centers_"
PER_CLUSTER = ("cluster_weights_", "cluster_sizes_", "_lengths", "size_min", "size_max")


class Watched:
    """An attribute that lives in the model's ``__dict__`` as any other does."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: Model | None, owner: type | None = None) -> Any:
        if model is None:
            return self
        name = self.name
        try:
            value = model.__dict__[name]
        except KeyError:
            raise AttributeError(f"{type(model).__name__!r} object has no attribute {name!r}") from None
        if (snapshot := getattr(model, "_snapshot", None)) is None:
            snapshot = model._snapshot = {}
        if name not in snapshot:
            snapshot[name] = value.copy() if type(value) is np.ndarray else copy.copy(value)
        return value

    def __set__(self, model: Model, value: Any) -> None:
        if self.name in model.__dict__:
            old, snapshot = self.__get__(model), model._snapshot or {}
            if self.name == CENTERS and _origins(snapshot[CENTERS], old) is None:
                snapshot[CENTERS] = copy.copy(old)  # edited centers have kept the state at their positions
        model.__dict__[self.name] = value

    def __delete__(self, model: Model) -> None:
        self.__get__(model)
        del model.__dict__[self.name]


def _origins(before: Any, now: Any) -> Array | None:
    """Where each center was before, if they are the same centers in some order. Equal centers keep their order."""
    try:
        old, new = (np.ascontiguousarray(centers, np.float64) for centers in (before, now))
    except (TypeError, ValueError, OverflowError):  # the call that uses these centers says what is wrong with them
        return None
    if old.ndim != 2 or not old.size or old.shape != new.shape:
        return None
    old, new = (centers.view(f"S{8 * centers.shape[1]}")[:, 0] for centers in (old, new))
    origins = np.empty(len(new), np.intp)
    origins[new.argsort(kind="stable")] = old.argsort(kind="stable")
    return origins if np.array_equal(old[origins], new) else None


def followed(state: dict[str, Any], snapshot: dict[str, Any] | None) -> dict[str, Any]:
    """The attributes that must change if the centers are those of the snapshot in another order.

    One that the user has changed since the snapshot is taken to be in the new order already.
    """
    if snapshot is None or CENTERS not in snapshot:
        return {}
    before, now = snapshot[CENTERS], state.get(CENTERS)
    if type(before) is type(now) is np.ndarray and before.tobytes() == now.tobytes():
        return {}
    if (origins := _origins(before, now)) is None:
        return {}
    return {
        name: np.asarray(state[name])[origins]
        for name in PER_CLUSTER
        if np.shape(state.get(name, 0)) == origins.shape
        and np.array_equal(state[name], snapshot.get(name, state[name]))
    }
