"""Lets each cluster's weight, size and other state follow its center when a user reorders ``cluster_centers_``.

Fits and predictions use a model's ``__dict__`` directly, whereas a user goes through attribute access. So the first
access to a ``TrackedAttribute`` copies its value into the model's ``_snapshot``. The copy is made before any edit, even
one in place, and it costs fits nothing. ``reordered_state`` compares the model with the snapshot to find the new order.
The next ``fit`` or ``partial_fit`` discards the snapshot.
"""

import copy
from operator import length_hint
from typing import Any

import numpy as np

lazy from ckmeans._streams.state import KEYS, renumbered, without_summary
lazy from ckmeans._types import Array

CENTERS = "cluster_centers_"
PER_CLUSTER = ("cluster_weights_", "cluster_sizes_", "_lengths", "_prices", "size_min", "size_max")


class TrackedAttribute:
    """An attribute that is stored in the model's ``__dict__``, and copied into its snapshot on first access."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: Any, owner: type | None = None) -> Any:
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

    def __set__(self, model: Any, value: Any) -> None:
        if self.name in model.__dict__:
            old, snapshot = self.__get__(model), model._snapshot or {}
            if self.name == CENTERS and _origins(snapshot[CENTERS], old) is None:
                # The centers have been edited, not just reordered, so each cluster's state has stayed at its position.
                # The assignment is therefore compared with the edited centers.
                snapshot[CENTERS] = copy.copy(old)
                model.__dict__.update(without_summary(model.__dict__))
        model.__dict__[self.name] = value

    def __delete__(self, model: Any) -> None:
        self.__get__(model)
        del model.__dict__[self.name]


def _origins(before: Any, now: Any) -> Array | None:
    """Returns each center's index in ``before``, or None if ``now`` is not a permutation of ``before``.

    Equal centers keep their order.
    """
    try:
        old, new = (np.ascontiguousarray(centers, np.float64) for centers in (before, now))
    except TypeError, ValueError, OverflowError:  # the call that uses these centers will report the error
        return None
    if old.ndim != 2 or not old.size or old.shape != new.shape:
        return None
    # View each center as one byte string, so that whole centers can be sorted and compared.
    old, new = (centers.view(f"S{centers.itemsize * centers.shape[1]}")[:, 0] for centers in (old, new))
    origins = np.empty(len(new), np.intp)
    origins[new.argsort(kind="stable")] = old.argsort(kind="stable")
    return origins if np.array_equal(old[origins], new) else None


def reordered_state(state: dict[str, Any], snapshot: dict[str, Any] | None) -> dict[str, Any]:
    """Returns the per-cluster attributes in the centers' new order, or nothing if the centers were not reordered.

    An attribute that the user has changed since the snapshot is left out, as it is taken to be in the new order
    already. Centers that have been edited in another way no longer belong to a stream's summary, which is dropped.
    """
    if snapshot is None or CENTERS not in snapshot:
        return {}
    before, now = snapshot[CENTERS], state.get(CENTERS)
    if type(before) is type(now) is np.ndarray and before.tobytes() == now.tobytes():
        return {}
    if (origins := _origins(before, now)) is None:
        return without_summary(state) if length_hint(before) == length_hint(now) else dict.fromkeys(KEYS)
    edited = [
        name for name in PER_CLUSTER if name in snapshot and not np.array_equal(state.get(name, 0), snapshot[name])
    ]
    return permuted_state(state, origins, (CENTERS, *edited))


def permuted_state(state: dict[str, Any], origins: Array, skipped: tuple[str, ...] = ()) -> dict[str, Any]:
    """Returns the attributes that change when the new cluster i is the old cluster ``origins[i]``."""
    names = [name for name in PER_CLUSTER if np.shape(state.get(name, 0)) == origins.shape]
    changed = {name: np.asarray(state[name])[origins] for name in (CENTERS, *names) if name not in skipped}
    return changed | renumbered(state, origins)
