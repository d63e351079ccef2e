"""``partial_fit``, for the estimators that learn from a stream.

The core moves the running means, and stops whenever a review is due. The first review seeds the centers, unless they
were given. Later ones repair them from a summary of all rows. ``ckmeans._streams`` makes the reviews.
"""

import copyreg
import os
import threading
import weakref
from abc import abstractmethod
from typing import Any, Self

import numpy as np

from ckmeans._core.api import query
from ckmeans._core.api.partial_fit import StreamLearner
from ckmeans._core.data.metric import METRICS
from ckmeans._estimators.base import Model
from ckmeans._estimators.reordering import permuted_state, reordered_state
from ckmeans._float_mode import standard_floats
from ckmeans._input import parameters as check
from ckmeans._input.arrays import as_rows, as_weights, unit_rows
from ckmeans._state import STREAM_STATE, fitted_names, name_attributes
lazy from ckmeans._streams import state as stream
lazy from ckmeans._streams.review import Rules, review, start_summary
lazy from ckmeans._types import Array, Data, Names, Weights

# After a review, the core gets about this many rows at a time. It prepares all that it gets, and may soon stop again.
WINDOW_ROWS = 16384
# A `StreamLearner` holds these parameters in checked form, and is valid for as long as they remain the same objects.
_LEARNER_PARAMETERS = ("metric", "init", "batch_size", "half_life", "reassignment_ratio", "n_threads", "standardize")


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

    def __getstate__(self) -> Any:
        """Joins the chain of sampled rows, which may be too deep to pickle."""
        pickled = super().__getstate__()
        state = pickled[0] if isinstance(pickled, tuple) else pickled
        if "_sample" in state:
            state["_sample"] = stream.joined_sample(state)
        return pickled

    def __setstate__(self, pickled: Any) -> None:
        """Also takes the pickles of release 0.1.0, which hold a ``SeedBuffer`` while their centers are provisional."""
        state, slots = pickled if isinstance(pickled, tuple) else (pickled, {})
        vars(self).update(state)
        self._snapshot = slots.get("_snapshot")
        if (kept := vars(self).pop("_waiting", None)) is not None:
            weights, k = np.concatenate([np.empty(0), *kept.weights]), len(state["cluster_centers_"])
            vars(self).update(stream.from_seed_rows(list(kept.rows), weights, kept.seed, k))

    @abstractmethod
    def _repairs(self) -> bool:
        """Returns whether ``partial_fit`` keeps a summary and repairs the centers, or is a plain running mean."""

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
        provisional: once there have been 20 rows a cluster, they are seeded afresh from those. With the default
        parameters, centers are later moved to where they are needed, if that clearly lowers the inertia of all rows.
        """
        with self._lock:
            learner = self._learner
            if self._snapshot is not None and reordered_state(self.__dict__, self._snapshot):
                learner = None
            # `learner.learn` is the fast path. It returns False if a review is due, or something needs checking first.
            if sample_weight is not None or learner is None or not learner.learn(self.__dict__, X):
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
        standardize, threads = check.standardizing(self.standardize, metric), check.threads(self.n_threads)
        rules = Rules(metric, threads, decay, self._init_method(), standardize, self._repairs())
        learner = StreamLearner(metric, batch_size, decay, threads, rules.repairs, given)
        rows, names = as_rows(X, fitted_names(state))
        weights = as_weights(sample_weight, rows.shape[0], all_zero=True)
        if "cluster_centers_" not in state:
            self._start_stream(state, rows, names, metric)
        _normalize_state(state, rules)
        if rows.shape[1] != state["n_features_in_"]:
            raise self._column_count_error(rows.shape[1], state["n_features_in_"])
        if rules.repairs and state.get("_gauges") is None:
            # The seed is fixed, so that all copies of a fitted model go on alike, whatever their `random_state`.
            start_summary(state, stream.Gauges(seen=0, salt=0), rules)
        if (order := _unused_centers_last(state)) is not None:
            state |= permuted_state(state, order)
        described = _learn(learner, state, rows, names, weights, rules, batch_size)
        if order is not None:
            state |= permuted_state(state, order.argsort())
        if order is not None or not described:
            _describe_rows(state, rows, names, weights, threads)
        self.__dict__, self._learner = state, learner if order is None else None

    def _start_stream(self, state: dict[str, Any], rows: Array, names: Names, metric: str) -> None:
        """Puts the first centers in ``state``: those given as ``init``, or placeholders that are all still unused."""
        k, init = check.count("n_clusters", self.n_clusters), self._init_method()
        state |= dict.fromkeys(stream.KEYS)  # the user may have deleted earlier centers
        if isinstance(init, str) or callable(init):
            if isinstance(init, str):
                check.choice("init", init, check.INIT_METHODS)
            centers = np.zeros((k, rows.shape[1]))
            centers[:, 0] = 1 if METRICS[metric].spherical else 0  # a center needs a direction under cosine
            stream.set_gauges(state, stream.new_gauges(check.seed_from(self.random_state), k))
            state["_unfounded"] = k
        else:
            centers = check.given_centers(init, k, rows.shape[1], names)
            centers = unit_rows(centers, "init") if METRICS[metric].spherical else centers
        state.update(cluster_centers_=centers, cluster_weights_=np.zeros(k), **name_attributes(names))


def _learn(
    learner: StreamLearner,
    state: dict[str, Any],
    rows: Array,
    names: Names,
    weights: Array | None,
    rules: Rules,
    batch_size: int,
) -> bool:
    """Learns from all rows, with reviews as they come due. Returns whether the core has also described the rows."""
    done, due = learner.advance(state, rows, names, weights, True)
    described, window = not due, max(WINDOW_ROWS // batch_size, 1) * batch_size
    try:
        while due or done < rows.shape[0]:
            if due:
                review(state, rules)
            part = slice(done, min(done + window, rows.shape[0]))
            if part.start == part.stop:
                break
            taken, due = learner.advance(state, rows[part], names, None if weights is None else weights[part], False)
            done += taken
    except ValueError:
        _describe_rows(state, rows, names, weights, rules.n_threads)  # its error has a bad row's place in all rows
        raise
    return described


def _describe_rows(
    state: dict[str, Any], rows: Array, names: Names, weights: Array | None, threads: int | None
) -> None:
    """Sets the labels, sizes and inertia of this call's rows, for centers that changed after the core's update."""
    args = (rows, names, state["cluster_centers_"], state["scale_"], state["_metric"], threads)
    state["labels_"], state["inertia_"] = query.labels_and_inertia(*args, weights)
    state["cluster_sizes_"] = np.bincount(state["labels_"], minlength=len(state["cluster_centers_"]))


def _unused_centers_last(state: dict[str, Any]) -> Array | None:
    """Returns the order that moves the unused centers to the end, or None if they are there already.

    The core expects them at the end, but the user may have reordered the centers.
    """
    unfounded, counts = state.get("_unfounded", 0), state["cluster_weights_"]
    if not unfounded or not counts[-unfounded:].any():
        return None
    return np.asarray(np.argsort(counts == 0, kind="stable"))


def _normalize_state(state: dict[str, Any], rules: Rules) -> None:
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
    new_metric = state.get("_metric") != rules.metric
    if METRICS[rules.metric].spherical and (new_metric or np.shape(state.get("_lengths", 0)) != (k,)):
        state["_lengths"] = np.ones(k)
    if new_metric or not rules.repairs:
        state |= stream.without_summary(state)
    if state.setdefault("scale_", None) is None and rules.standardize and not stream.is_provisional(state):
        raise ValueError(
            "standardize needs a scale, which a stream finds only when it seeds its own centers; "
            "call fit first, or pass scale= to from_centers"
        )


_streams: weakref.WeakSet[StreamingModel] = weakref.WeakSet()


def _renew_locks() -> None:
    """Gives each model a new lock in a forked child, where the thread that held the old one does not exist."""
    for model in _streams:
        model._lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)
