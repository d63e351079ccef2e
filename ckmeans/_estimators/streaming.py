"""``partial_fit``, for the estimators that learn from a stream.

A stream without given centers starts with provisional ones and keeps its rows in a ``SeedBuffer``. Once the buffer has
enough rows, a batch fit of them replaces the provisional centers.
"""

import copyreg
import os
import threading
import weakref
from abc import abstractmethod
from typing import Any, Self

import numpy as np

from ckmeans._core.api import query
from ckmeans._core.api.fit import Fit
from ckmeans._core.api.partial_fit import StreamLearner
from ckmeans._core.api.settings import Settings
from ckmeans._core.data.metric import METRICS
from ckmeans._effort import EFFORTS
from ckmeans._estimators.base import Model
from ckmeans._estimators.reordering import reordered_state
from ckmeans._float_mode import standard_floats
from ckmeans._input import parameters as check
from ckmeans._input.arrays import as_rows, as_weights, stack_rows, unit_rows
from ckmeans._state import STREAM_STATE, SeedBuffer, fitted_names, name_attributes
lazy from ckmeans._types import Array, Data, Names, Weights

# Centers that are seeded from fewer rows end far from the optimum, and a stream never recovers from that.
SEEDING_ROWS_PER_CLUSTER = 20
# Restarts make it unlikely that the seeding misses an obvious cluster. They are used while they cost under a second,
# which is while rows times columns times clusters is below MAX_RESTART_WORK.
SEEDING_RESTARTS, MAX_RESTART_WORK = 5, 1e9
SEEDING_MAX_ITER = 30
# A `StreamLearner` holds these parameters in checked form, and is valid for as long as they remain the same objects.
_LEARNER_PARAMETERS = ("metric", "batch_size", "half_life", "n_threads", "standardize")


class StreamingModel(Model):
    """The base class of the estimators that have ``partial_fit``. Their centers are running means."""

    __slots__ = ("_learner", "_lock")
    _learner: StreamLearner | None  # lets the next call skip the checks if the parameters have not changed
    _lock: threading.Lock
    _weighted_methods = ("fit", "partial_fit", "score")

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        model = super().__new__(cls)
        model._lock, model._learner, model._snapshot = threading.Lock(), None, None
        _streams.add(model)
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        """Makes every pickle protocol call ``__new__``, which creates the lock."""
        return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]

    @abstractmethod
    def _batch_size_and_decay(self) -> tuple[int, float]:
        """Returns the checked batch size, and the factor by which the running counts decay with each row."""

    def _store_fit(self, learned: dict[str, Any], empty: int, context: str = "") -> None:
        with self._lock:
            super()._store_fit(learned, empty, context)

    def set_partial_fit_request(self, *, sample_weight: bool | str | None) -> Self:
        """Under scikit-learn's metadata routing: whether ``partial_fit`` gets the weights, or under which name."""
        return self._request_weights("partial_fit", sample_weight)

    def partial_fit(self, X: Data, y: Any = None, sample_weight: Weights = None) -> Self:
        """Learns from some more rows, one or many. A call that fails changes nothing.

        Afterwards ``labels_``, ``cluster_sizes_`` and ``inertia_`` describe these rows against the updated centers,
        and ``cluster_weights_`` holds the running counts. Unless ``init`` is an array, the first centers are
        provisional: once there have been 20 rows a cluster, they are seeded afresh from those.
        """
        with self._lock:
            learner = self._learner
            if self._snapshot is not None and reordered_state(self.__dict__, self._snapshot):
                learner = None
            # `learner.learn` is the fast path. It returns False if X, the state or a parameter needs checking first.
            if sample_weight is not None or learner is None or not learner.learn(self.__dict__, X, None, None):
                self._partial_fit_checked(X, sample_weight)
            self._snapshot = None
        return self

    @standard_floats
    def _partial_fit_checked(self, X: Data, sample_weight: Weights) -> None:
        """The slow path of ``partial_fit``. It checks everything, and works on a copy of the state."""
        state = self._apply_reordering(self.__dict__)
        metric = check.choice("metric", self.metric, METRICS)
        batch_size, decay = self._batch_size_and_decay()
        given = {name: state[name] for name in _LEARNER_PARAMETERS if name in state}
        learner = StreamLearner(metric, batch_size, decay, check.threads(self.n_threads), given)
        if check.standardizing(self.standardize, metric) and state.get("scale_") is None:
            raise ValueError("standardize needs all of the data, so call fit before partial_fit, or scale X yourself")
        rows, names = as_rows(X, fitted_names(state))
        weights = as_weights(sample_weight, rows.shape[0], all_zero=True)
        if "cluster_centers_" not in state:
            self._start_stream(state, rows, names, metric)
        _normalize_state(state, metric)
        if rows.shape[1] != state["n_features_in_"]:
            raise self._column_count_error(rows.shape[1], state["n_features_in_"])
        buffer = state.pop("_waiting", None)
        if (order := _unused_centers_last(state)) is not None:
            _reorder(state, order)
        learner.learn(state, rows, names, weights, True)
        if order is not None:
            _reorder(state, order.argsort())
            self._label_rows(state, rows, weights)
        if buffer is not None:
            self._buffer_rows(state, buffer, rows, weights, decay)
        self.__dict__, self._learner = state, learner if order is None else None

    def _start_stream(self, state: dict[str, Any], rows: Array, names: Names, metric: str) -> None:
        """Puts the first centers in ``state``: those given as ``init``, or placeholders that are all still unused."""
        k, init = check.count("n_clusters", self.n_clusters), self._init_method()
        if isinstance(init, str) or callable(init):
            if isinstance(init, str):
                check.choice("init", init, check.INIT_METHODS)
            centers = np.zeros((k, rows.shape[1]))
            centers[:, 0] = 1 if METRICS[metric].spherical else 0  # a center needs a direction under cosine
            state["_waiting"], state["_unfounded"] = SeedBuffer((), (), 0, check.seed_from(self.random_state)), k
        else:
            centers = check.given_centers(init, k, rows.shape[1], names)
            centers = unit_rows(centers, "init") if METRICS[metric].spherical else centers
        state.update(cluster_centers_=centers, cluster_weights_=np.zeros(k), **name_attributes(names))

    def _buffer_rows(
        self, state: dict[str, Any], buffer: SeedBuffer, rows: Array, weights: Array | None, decay: float
    ) -> None:
        """Adds the rows of positive weight to the buffer, or seeds the centers if there are now enough rows."""
        k = len(state["cluster_centers_"])
        own = np.ones(rows.shape[0]) if weights is None else weights
        kept = own > 0
        if METRICS[state["_metric"]].spherical:
            kept &= (rows != 0).sum(axis=1) > 0
        count = buffer.count + int(np.count_nonzero(kept))
        if count < SEEDING_ROWS_PER_CLUSTER * k:
            more = SeedBuffer((*buffer.rows, rows[kept]), (*buffer.weights, own[kept]), count, buffer.seed)
            state["_waiting"] = more if count > buffer.count else buffer
            return
        everything = stack_rows([*buffer.rows, rows]) if buffer.rows else rows
        all_weights = np.concatenate([*buffer.weights, own * kept])
        if decay != 1:
            all_weights *= decay ** (count - np.cumsum(all_weights > 0))
        self._seed_centers(state, everything, all_weights, buffer.seed)
        self._label_rows(state, rows, weights)

    def _label_rows(self, state: dict[str, Any], rows: Array, weights: Array | None) -> None:
        """Sets the labels, sizes and inertia of this call's rows, for centers that changed after the core's update."""
        args = (rows, None, state["cluster_centers_"], state["scale_"], state["_metric"], self.n_threads)
        state["labels_"], state["inertia_"] = query.predict(*args), query.inertia(*args, weights)
        state["cluster_sizes_"] = np.bincount(state["labels_"], minlength=len(state["cluster_centers_"]))

    def _seed_centers(self, state: dict[str, Any], rows: Array, weights: Array, seed: int) -> None:
        """Replaces the provisional centers by the means of a batch fit, whose weights become the counts."""
        k, metric, scale = len(state["cluster_centers_"]), state["_metric"], state["scale_"]
        settings = Settings(k, metric, True, False, SEEDING_MAX_ITER, self.n_threads)
        settings.effort, settings.auto_tol = EFFORTS["fast"], True
        rows = rows if scale is None else rows / scale
        restarts = SEEDING_RESTARTS if rows.size * k < MAX_RESTART_WORK else 1
        init, restarts = check.resolve_init(self._init_method(), restarts, rows, fitted_names(state), k, seed)
        fit = Fit(settings, rows, None, None if (weights == 1).all() else weights, init, restarts, seed, None)
        fit.execute()
        found = fit.attributes()
        centers, counts = found["cluster_centers_"].astype(np.float64), found["cluster_weights_"]
        order = np.argsort(counts == 0, kind="stable")  # empty clusters go last, and wait for new rows
        if METRICS[metric].spherical:  # the length of a mean of unit rows is their mean cosine to it
            distances = query.nearest(rows, None, centers, None, metric, self.n_threads, 1)[1][:, 0]
            lengths = np.bincount(found["labels_"], weights * (1 - distances), k) / np.where(counts > 0, counts, 1)
            state["_lengths"] = lengths.clip(0, 1)[order]
        centers[counts == 0] = centers[order[0]]
        state["cluster_centers_"] = centers[order] if scale is None else centers[order] * scale
        state["cluster_weights_"], state["_unfounded"] = counts[order], fit.n_empty


def _unused_centers_last(state: dict[str, Any]) -> Array | None:
    """Returns the order that moves the unused centers to the end, or None if they are there already.

    The core expects them at the end, but the user may have reordered the centers.
    """
    unfounded, counts = state.get("_unfounded", 0), state["cluster_weights_"]
    if not unfounded or not counts[-unfounded:].any():
        return None
    return np.asarray(np.argsort(counts == 0, kind="stable"))


def _reorder(state: dict[str, Any], order: Array) -> None:
    for name in ("cluster_centers_", "cluster_weights_", "_lengths"):
        if np.shape(state.get(name, 0))[:1] == order.shape:
            state[name] = state[name][order]


def _normalize_state(state: dict[str, Any], metric: str) -> None:
    """Converts attributes that the user may have assigned to the form that the core reads.

    If the number of centers has changed, every running count starts again at 1.
    """
    centers = state["cluster_centers_"] = as_rows(state["cluster_centers_"], None, "cluster_centers_")[0]
    k, state["n_features_in_"] = centers.shape
    state["cluster_weights_"] = np.array(state.get("cluster_weights_"), np.float64)
    if state["cluster_weights_"].shape != (k,):
        state["cluster_weights_"] = np.ones(k)
        for name in STREAM_STATE:
            state.pop(name, None)
    if METRICS[metric].spherical and (state.get("_metric") != metric or np.shape(state.get("_lengths", 0)) != (k,)):
        state["_lengths"] = np.ones(k)
    state.setdefault("scale_", None)


_streams: weakref.WeakSet[StreamingModel] = weakref.WeakSet()


def _renew_locks() -> None:
    """Gives each model a new lock in a forked child, where the thread that held the old one does not exist."""
    for model in _streams:
        model._lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)
