"""Lets each cluster's weight, size and other state follow its center when a user reorders ``cluster_centers_``.

Fits and predictions use a model's ``__dict__`` directly, whereas a user goes through its attributes. So the first use
of a ``Watched`` attribute takes a snapshot, which comes before any edit, even one in place, and costs learning nothing.
``followed`` compares the model with that snapshot, and learning discards it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ckmeans._model import Model
    from ckmeans._types import Array

CENTERS = "cluster_centers_"
PER_CLUSTER = ("cluster_weights_", "cluster_sizes_", "_lengths", "size_min", "size_max")
MOST_COPIED_VALUES = 256  # up to here a copy is no larger than the rest of a model, and far quicker than hashing
HASH_BASE = 0x9E3779B97F4A7C15  # odd, so that none of its powers is 0 in 64 bits


class Watched:
    """An attribute that lives in the model's ``__dict__`` as any other does."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: Model | None, owner: type | None = None) -> Any:
        if model is None:
            return self
        _watch(model)
        try:
            return model.__dict__[self.name]
        except KeyError:
            raise AttributeError(f"{type(model).__name__!r} object has no attribute {self.name!r}") from None

    def __set__(self, model: Model, value: Any) -> None:
        if (snapshot := _watch(model)) is not None and self.name == CENTERS:
            marks = _marks(model.__dict__.get(CENTERS))
            if (
                np.sort(marks).tobytes() != np.sort(snapshot[CENTERS]).tobytes()
            ):  # edited centers keep the state at their positions
                model._snapshot = snapshot | {CENTERS: marks}
        model.__dict__[self.name] = value

    def __delete__(self, model: Model) -> None:
        self.__get__(model)
        del model.__dict__[self.name]


def _watch(model: Model) -> dict[str, Any] | None:
    snapshot: dict[str, Any] | None = getattr(model, "_snapshot", None)
    if snapshot is None and CENTERS in (state := model.__dict__):
        snapshot = {CENTERS: _marks(state[CENTERS])}
        for name in PER_CLUSTER:
            if (held := state.get(name)) is not None:
                snapshot[name] = held.copy() if isinstance(held, (np.ndarray, list)) else held
        model._snapshot = snapshot
    return snapshot


def _marks(centers: Any) -> Array:
    """Bytes for each center that tell it from the others: its values, or a 64-bit hash of them."""
    try:
        rows = np.ascontiguousarray(centers, np.float64)
    except (TypeError, ValueError, OverflowError):  # the call that uses these centers says what is wrong with them
        return np.empty(0)
    if rows.ndim != 2 or not rows.size:
        return np.empty(0)
    if rows.size <= MOST_COPIED_VALUES:
        return np.frombuffer(rows.tobytes(), f"S{8 * rows.shape[1]}")
    # The values are hashed in halves, because a round number has too few bits at the low end of a whole one.
    powers = np.full(2 * rows.shape[1], HASH_BASE, np.uint64).cumprod()
    return np.asarray(np.einsum("ij,j->i", rows.view(np.uint32), powers)).view("S8")


def followed(state: dict[str, Any], snapshot: dict[str, Any] | None) -> dict[str, Any]:
    """The attributes that must change if the centers are those of the snapshot in another order.

    One that the user has changed since the snapshot is taken to be in the new order already.
    """
    if snapshot is None:
        return {}
    before, now = snapshot[CENTERS], _marks(state.get(CENTERS))
    if before.tobytes() == now.tobytes() or before.shape != now.shape:
        return {}
    origin = np.empty(len(now), np.intp)
    origin[now.argsort(kind="stable")] = before.argsort(kind="stable")  # equal centers keep their order
    if before[origin].tobytes() != now.tobytes():
        return {}
    return {
        name: np.asarray(state[name])[origin]
        for name in PER_CLUSTER
        if np.shape(state.get(name, 0)) == origin.shape and np.array_equal(state[name], snapshot.get(name, ()))
    }
