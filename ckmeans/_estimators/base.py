"""The base class of all estimators: the steps of a fit, and the queries that a fitted model answers."""

import warnings
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ckmeans._core.api import query
from ckmeans._core.api.fit import Fit
from ckmeans._core.api.settings import Settings
from ckmeans._core.data.metric import METRICS
from ckmeans._core.runtime.dispatch import floats_are_standard
from ckmeans._estimators.reordering import TrackedAttribute, reordered_state
from ckmeans._estimators.sklearn_api import SklearnEstimator, sklearn_class
from ckmeans._float_mode import standard_floats
from ckmeans._input import parameters as check
from ckmeans._input.arrays import as_rows, as_weights, is_dask, unit_rows
from ckmeans._input.dtypes import result_dtype
from ckmeans._machine import memory_limit, register_pool
from ckmeans._progress import as_listener, open_bar
from ckmeans._state import STREAM_STATE, fitted_names, name_attributes
lazy from ckmeans._cluster_rows import rows_by_cluster
lazy from ckmeans._dask import chunked
lazy from ckmeans._progress import Callback
lazy from ckmeans._saving import check_model_path, save
lazy from ckmeans._types import (
    Array,
    Data,
    Init,
    Labels,
    Listener,
    Metric,
    Names,
    Path,
    Seed,
    Standardize,
    Watcher,
    Weights,
)

# An input with more values than this may be mapped from disk, and the core's quantised copy must not crowd it out of
# memory. The copy is then limited to a share of the memory that the process may use.
LARGE_INPUT_VALUES, QUANTISED_COPY_SHARE = 2**24, 1 / 4
# Not every fit sets these attributes, so a new fit has to drop the old values.
_OPTIONAL_STATE = ("feature_names_in_", "_column_labels", "fill_", *STREAM_STATE)


class Model(SklearnEstimator, ABC):
    """A set of centers, with the code to fit and query them. A subclass supplies the parameters and ``_settings``."""

    # Reading a tracked attribute writes to the snapshot (see reordering.py). It is a slot, so that a read leaves
    # `__dict__` unchanged.
    __slots__ = ("_snapshot",)
    _snapshot: dict[str, Any] | None

    n_clusters: int
    metric: Metric
    standardize: Standardize
    init: Init
    random_state: Seed
    n_threads: int | None
    verbose: int

    cluster_centers_: Array
    labels_: Labels
    inertia_: float
    cluster_sizes_: Array
    cluster_weights_: Array
    scale_: Array | None
    n_iter_: int
    converged_: bool
    n_features_in_: int
    feature_names_in_: Array
    fill_: Array | None = None  # for each column, the value that the command puts in missing cells

    # The dtype in which `from_centers` stores centers. With None, it is the one that a fit of such rows gives.
    _center_type: ClassVar[type | None] = None

    if not TYPE_CHECKING:
        cluster_centers_, cluster_sizes_, cluster_weights_ = TrackedAttribute(), TrackedAttribute(), TrackedAttribute()

    def __getstate__(self) -> Any:
        """Returns the state to pickle. Of the snapshot, it keeps only the attributes that the user has edited."""
        state, snapshot = self.__dict__.copy(), getattr(self, "_snapshot", None) or {}
        edited = {name: old for name, old in snapshot.items() if not np.array_equal(old, state.get(name, old))}
        return (state, {"_snapshot": edited}) if edited else state

    def _apply_reordering(self, state: dict[str, Any]) -> dict[str, Any]:
        """Returns a copy of ``state`` whose per-cluster arrays follow any reordering of the centers by the user."""
        return state | reordered_state(state, getattr(self, "_snapshot", None))

    def fit(self, X: Data, y: Any = None, sample_weight: Weights = None, *, callback: Callback | None = None) -> Self:
        """Finds the centers of ``X``, rows by columns, and labels its rows. ``y`` is ignored.

        ``callback`` gets a ``Progress`` after each iteration, and ends the fit by returning ``True``.
        A fit that fails or is interrupted leaves the model as it was.
        """
        if not floats_are_standard():  # the `standard_floats` decorator would add 1% to a small fit
            return standard_floats(Model.fit)(self, X, y, sample_weight, callback=callback)
        if type(X) is not np.ndarray and is_dask(X):
            return self._fit_rows(*self._as_remote_rows(X, sample_weight, callback))
        return self._fit_rows(*as_rows(X), sample_weight, callback)

    def _as_remote_rows(self, X: Data, weights: Weights, callback: Callback | None) -> tuple[Any, Names]:
        """Returns a Dask collection as a source of rows for the core, and its column names."""
        raise TypeError(f"{type(self).__name__} cannot fit a Dask collection; use KMeans, or X.compute()")

    def _fit_rows(
        self,
        rows: Array,
        names: Names,
        weights: Weights = None,
        callback: Callback | None = None,
        known: Array | None = None,
        watcher: Watcher | None = None,
    ) -> Self:
        """Fits rows that ``as_rows`` or ``_as_remote_rows`` has converted.

        ``known`` holds the centers of an earlier fit with a smaller k. The search then starts from those.
        ``watcher`` is for a caller that has a progress bar of its own.
        """
        register_pool()
        settings, verbose = self._settings(), self.verbose != 0 and check.verbosity(self.verbose)
        listener = as_listener(callback, verbose > 1) if callback is not None or verbose else None
        fit = self._prepare_fit(settings, rows, names, weights, listener, known)
        if verbose:
            with open_bar(type(self).__name__) as bar:
                fit.execute(bar)
                learned = fit.attributes()
                bar.finish(learned["inertia_"], learned["n_iter_"])
        else:
            fit.execute(watcher)
            learned = fit.attributes()
        self._store_fit(learned, fit.n_empty)
        return self

    @abstractmethod
    def _settings(self) -> Settings:
        """Checks the parameters, and returns them in the form that the core takes."""

    def _prepare_fit(
        self,
        settings: Settings,
        rows: Array,
        names: Names,
        weights: Weights,
        listener: Listener | None = None,
        known: Array | None = None,
    ) -> Fit:
        """Checks the weights and ``init`` against the rows, and returns a core ``Fit`` that is ready to execute."""
        n, columns = rows.shape
        if n < settings.k:
            raise ValueError(f"n_clusters={self.n_clusters} is more than the rows of X (n_samples={n})")
        weights = None if weights is None else as_weights(weights, n)
        seed = check.seed_from(self.random_state)
        init, n_init = self._init_method(), settings.n_init
        if type(init) is not str or init not in check.INIT_METHODS:
            init, n_init = check.resolve_init(init, n_init, rows, names, settings.k, seed)
        fit = Fit(settings, rows, names, weights, init, n_init, seed, listener, known, self._size_limits(n, settings.k))
        if n * columns > LARGE_INPUT_VALUES:
            fit.limit_copies(QUANTISED_COPY_SHARE * memory_limit())
        return fit

    def _size_limits(self, rows: int, k: int) -> Array | None:
        """Returns each cluster's minimum and maximum size as two rows of int64, or None if sizes are free."""
        return None

    def _init_method(self) -> Init:
        """Returns the ``init`` to fit with, which a subclass may translate from its own parameter."""
        return self.init

    def _store_fit(self, learned: dict[str, Any], empty: int, context: str = "") -> None:
        """Makes the result of a fit the model's state, and warns if ``empty`` of its clusters have no rows.

        ``context`` goes in front of the warning.
        """
        if empty:
            k = len(learned["cluster_centers_"])
            # The square of a difference much below 1e-150 underflows float64, so such rows look identical.
            tiny = 0 < np.abs(learned["cluster_centers_"]).max().item() < 1e-150
            warnings.warn(
                f"{context}X has fewer distinct rows of positive weight than n_clusters={k}, "
                f"so only {k - empty} of the clusters have any"
                + ("; float64 cannot square differences this small, so scale X up" if tiny else ""),
                sklearn_class("ConvergenceWarning", UserWarning),
                stacklevel=4,
            )
        if "feature_names_in_" in learned:  # the core puts labels of any type there, not only text
            learned |= name_attributes(learned.pop("feature_names_in_").tolist())
        # Both branches change the state in one step, so another thread sees the old model or the new one, never a mix.
        if self.__dict__.keys().isdisjoint(_OPTIONAL_STATE):
            self.__dict__.update(learned)
        else:
            self.__dict__ = {name: value for name, value in vars(self).items() if name not in _OPTIONAL_STATE} | learned
        self._snapshot = None

    @standard_floats
    def _query_args(
        self, X: Data, state: dict[str, Any] | None = None
    ) -> tuple[Array, Names, Array, Array | None, str, int | None]:
        """Checks ``X`` against the model, and returns the arguments that every function in ``_core.api.query`` takes.

        They are the rows, their column names, the centers, the scale, the metric and the thread count. A caller that
        needs more of the same model passes the ``state`` that it has read.
        """
        if (args := query.plain_arguments(state or self.__dict__, X)) is not None:
            return args
        state = state or self._fitted_state()
        centers = as_rows(state["cluster_centers_"], None, "cluster_centers_")[0]
        rows, names = as_rows(X, fitted_names(state))
        if rows.shape[1] != centers.shape[1]:
            raise self._column_count_error(rows.shape[1], centers.shape[1])
        metric = state.get("_metric") or check.choice("metric", self.metric, METRICS)
        return rows, names, centers, state.get("scale_"), metric, check.threads(self.n_threads)

    def _column_count_error(self, given: int, fitted: int) -> ValueError:
        return ValueError(f"X has {given} features, but {type(self).__name__} is expecting {fitted} features as input")

    def predict(self, X: Data) -> Labels:
        """Returns the index of each row's nearest center, or at a tie the lowest such index.

        A data frame's columns are matched by name.
        """
        labels = query.predict_plain(self.__dict__, X)
        if labels is None:
            return chunked.predict(self, X) if is_dask(X) else query.predict(*self._query_args(X))
        return labels

    def transform(self, X: Data) -> Any:
        """The distance, never squared, from each row to each center."""
        if is_dask(X):
            return chunked.transform(self, X)
        return self._wrap_output(query.transform(*self._query_args(X)), X)

    @standard_floats
    def score(self, X: Data, y: Any = None, sample_weight: Weights = None) -> float:
        """Minus the inertia of ``X``, so that higher is better."""
        if is_dask(X):
            return -float(chunked.inertia(self, X, sample_weight))
        args = self._query_args(X)
        return -query.labels_and_inertia(*args, as_weights(sample_weight, args[0].shape[0]))[1]

    def nearest(self, X: Data, n: int = 1) -> tuple[Labels, Array]:
        """The labels and distances of each row's ``n`` nearest centers, nearest first: two arrays, rows by ``n``."""
        args = self._query_args(X)
        if check.count("n", n) > len(args[2]):
            raise ValueError(f"n={n} is more than the model's {len(args[2])} centers")
        return query.nearest(*args, n)

    def _distances_to(self, X: Data, labels: Labels) -> Array:
        """Returns each row's distance to the center of its label, which under size limits may not be the nearest."""
        return query.own_distances(*self._query_args(X), labels)

    def clusters(self, X: Data = None) -> list[Array]:
        """Returns each cluster's row indices, in ascending order.

        The rows are those of ``X``, or without it those of the last ``fit`` or ``partial_fit``.
        """
        state = self._fitted_state()
        if X is not None:
            args = self._query_args(X)
            labels, k = query.predict(*args), len(args[2])
        elif is_dask(state.get("labels_")):
            raise TypeError("clusters() would gather the labels of a Dask fit; use labels_, which is lazy")
        elif "labels_" in state:
            labels, k = state["labels_"], len(state["cluster_centers_"])
        else:
            raise ValueError("this model has no labels_, because it was loaded or made from centers; pass X")
        return rows_by_cluster(labels, k)

    def fit_predict(self, X: Data, y: Any = None, sample_weight: Weights = None, **options: Any) -> Labels:
        """``fit``, returning ``labels_``."""
        return self.fit(X, sample_weight=sample_weight, **options).labels_

    def fit_transform(self, X: Data, y: Any = None, sample_weight: Weights = None, **options: Any) -> Any:
        """``fit``, then ``transform``."""
        return self.fit(X, sample_weight=sample_weight, **options).transform(X)

    @classmethod
    @standard_floats
    def from_centers(cls, centers: Data, *, weights: Weights = None, scale: Data = None, **params: Any) -> Self:
        """A model that is ready to predict. ``weights``, 1 each by default, are the counts for online learning.

        ``scale`` has a divisor for each column, like the ``scale_`` of a fit. It turns ``standardize`` on, which cannot
        be had without it. The centers are in the units of ``X`` either way.
        """
        values, names = check.finite_centers(centers, None, "centers")
        k, columns = values.shape
        if params.setdefault("n_clusters", k) != k:
            raise ValueError(f"n_clusters={params['n_clusters']!r} does not match the {k} centers")
        if scale is not None:
            if "standardize" not in check.parameter_defaults(cls.__init__):
                raise TypeError(f"{cls.__name__} cannot standardize, so it takes no scale; use OnlineKMeans")
            scale = check.divisors(scale, columns, names)
            params.setdefault("standardize", True)
        model = cls(**params)
        model._settings()
        if model.standardize and scale is None:
            raise ValueError(
                f"standardize={model.standardize!r} needs a scale, which centers alone do not give; "
                "pass scale= with a divisor for each column, such as X.std(axis=0)"
            )
        if scale is not None and not model.standardize:
            raise ValueError("scale cannot be used with standardize=False")
        dtype = cls._center_type or result_dtype(values.dtype)
        counts = as_weights(weights, k, "weights", all_zero=True)
        values = unit_rows(values, "centers") if METRICS[model.metric].spherical else values
        vars(model).update(
            cluster_centers_=np.array(values, dtype, order="C"),
            cluster_weights_=np.ones(k) if counts is None else counts.copy(),
            n_features_in_=columns,
            scale_=scale,
            _metric=model.metric,
            **name_attributes(names),
        )
        return model

    @standard_floats
    def save(self, path: Path) -> None:
        """Writes the model, without ``labels_``, to one ``.npz`` file that ``ckmeans.load`` opens.

        A name with the ending of another format, such as ``.onnx`` or ``.pkl``, is refused.
        """
        check_model_path(path)
        save(type(self), {"_metric": self.metric} | self._apply_reordering(self._fitted_state()), path)
