"""What all estimators share: the course of a fit, and the questions that a fitted model answers."""

from __future__ import annotations

import copy
import warnings
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ckmeans._core import query
from ckmeans._core.fit import Fit, Settings
from ckmeans._core.machine import floats_are_standard
from ckmeans._estimators.reordering import Watched, followed
from ckmeans._estimators.sklearn_api import Estimator, defaults_of, sklearn_class
from ckmeans._float_mode import standard_floats
from ckmeans._input import parameters as check
from ckmeans._input.arrays import as_rows, as_weights, is_dask, unit_rows
from ckmeans._input.dataframes import fitted_names, name_attributes
from ckmeans._machine import memory_limit, register_pool
from ckmeans._progress import Audience

if TYPE_CHECKING:
    from ckmeans._estimators.online import OnlineKMeans
    from ckmeans._types import (
        Array,
        Callback,
        Data,
        Init,
        Labels,
        Listener,
        Metric,
        Names,
        Path,
        Seed,
        Standardize,
        Weights,
    )

STREAM_STATE = ("_lengths", "_waiting", "_unfounded")
# A new fit drops these if it does not set them again.
_OPTIONAL_STATE = ("feature_names_in_", "_column_labels", "fill_", *STREAM_STATE)


def _lazy() -> Any:
    from ckmeans._dask import chunked

    return chunked


class Model(Estimator, ABC):
    """A set of centers, and a way to find them."""

    __slots__ = ("_snapshot",)  # outside of __dict__, which reading an attribute must not change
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
    fill_: Array | None = None  # what the command puts in missing cells

    _center_type: ClassVar[type | None] = None  # None: float32 if that is what they are given as

    if not TYPE_CHECKING:
        cluster_centers_, cluster_sizes_, cluster_weights_ = Watched(), Watched(), Watched()

    def __getstate__(self) -> Any:
        state, snapshot = self.__dict__.copy(), getattr(self, "_snapshot", None) or {}
        edited = {name: old for name, old in snapshot.items() if not np.array_equal(old, state.get(name, old))}
        return (state, {"_snapshot": edited}) if edited else state

    def _followed(self, state: dict[str, Any]) -> dict[str, Any]:
        """A copy of the attributes, with each cluster's state where the user has moved its center."""
        return state | followed(state, getattr(self, "_snapshot", None))

    def fit(self, X: Data, y: Any = None, sample_weight: Weights = None, *, callback: Callback | None = None) -> Self:
        """Finds the centers of ``X``, rows by columns, and labels its rows. ``y`` is ignored.

        ``callback`` gets a ``Progress`` after each iteration, and ends the fit by returning ``True``.
        A fit that fails or is interrupted leaves the model as it was.
        """
        if not floats_are_standard():  # as a decorator, this would add 1% to a small fit
            return standard_floats(Model.fit)(self, X, y, sample_weight, callback=callback)
        if type(X) is not np.ndarray and is_dask(X):
            return self._fit_dask(X, sample_weight, callback)
        return self._fit_rows(*as_rows(X), sample_weight, callback)

    def _fit_dask(self, X: Data, weights: Weights, callback: Callback | None) -> Self:
        raise TypeError(f"{type(self).__name__} cannot fit a Dask collection; use KMeans, or X.compute()")

    def _fit_rows(
        self,
        rows: Array,
        names: Names,
        weights: Weights = None,
        callback: Callback | None = None,
        known: Array | None = None,
    ) -> Self:
        """``known`` has fewer centers, from an earlier fit, for the search to go on from."""
        register_pool()
        settings = self._settings()
        if callback is not None or self.verbose != 0:
            audience = Audience(check.verbosity(self.verbose), callback, type(self).__name__)
            try:
                fit = self._plan(settings, rows, names, weights, audience, known)
                fit.execute()
            finally:
                audience.close()
        else:
            fit = self._plan(settings, rows, names, weights, None, known)
            fit.execute()
        self._adopt(fit.attributes(), fit.empty)
        return self

    @abstractmethod
    def _settings(self) -> Settings:
        """The checked parameters."""

    def _plan(
        self,
        settings: Settings,
        rows: Array,
        names: Names,
        weights: Weights,
        listener: Listener | None = None,
        known: Array | None = None,
    ) -> Fit:
        n, columns = rows.shape
        if n < settings.k:
            raise ValueError(f"n_clusters={self.n_clusters} is more than the rows of X (n_samples={n})")
        weights = None if weights is None else as_weights(weights, n)
        seed = check.seed_from(self.random_state)
        init, n_init = self._start(), settings.n_init
        if type(init) is not str or init not in check.STARTS:
            init, n_init = check.starts(init, n_init, rows, names, settings.k, seed)
        fit = Fit(settings, rows, names, weights, init, n_init, seed, listener, known, self._limits(n, settings.k))
        if n * columns > 2**24:  # X may be mapped from disk, and a quantised copy must not crowd it out
            fit.allow(memory_limit() / 4)
        return fit

    def _limits(self, rows: int, k: int) -> Array | None:
        """The fewest and the most rows for each cluster, as two rows of int64."""
        return None

    def _start(self) -> Init:
        return self.init

    def _adopt(self, learned: dict[str, Any], empty: int, context: str = "") -> None:
        if empty:
            k = len(learned["cluster_centers_"])
            tiny = 0 < np.abs(learned["cluster_centers_"]).max().item() < 1e-150
            warnings.warn(
                f"{context}X has fewer distinct rows of positive weight than n_clusters={k}, "
                f"so only {k - empty} of the clusters have any"
                + ("; float64 cannot square differences this small, so scale X up" if tiny else ""),
                sklearn_class("ConvergenceWarning", UserWarning),
                stacklevel=4,
            )
        if "feature_names_in_" in learned:  # a fit reports labels of any type there
            learned |= name_attributes(learned.pop("feature_names_in_").tolist())
        # Either way it is one step, so that another thread sees the old model or the new one and never a mix.
        if self.__dict__.keys().isdisjoint(_OPTIONAL_STATE):
            self.__dict__.update(learned)
        else:
            self.__dict__ = {name: value for name, value in vars(self).items() if name not in _OPTIONAL_STATE} | learned
        self._snapshot = None

    @standard_floats
    def _question(self, X: Data) -> tuple[Array, Names, Array, Array | None, str, int | None]:
        """The arguments that every query takes."""
        if (question := query.plain_question(self.__dict__, X)) is not None:
            return question
        state = self._fitted_state()
        centers = as_rows(state["cluster_centers_"], None, "cluster_centers_")[0]
        rows, names = as_rows(X, fitted_names(state))
        if rows.shape[1] != centers.shape[1]:
            raise self._wrong_columns(rows.shape[1], centers.shape[1])
        metric = state.get("_metric") or check.choice("metric", self.metric, check.METRICS)
        return rows, names, centers, state.get("scale_"), metric, check.threads(self.n_threads)

    def _wrong_columns(self, given: int, fitted: int) -> ValueError:
        return ValueError(f"X has {given} features, but {type(self).__name__} is expecting {fitted} features as input")

    def predict(self, X: Data) -> Labels:
        """Each row's nearest center; at a tie, the lowest index. A data frame's columns are matched by name."""
        labels = query.predict_plain(self.__dict__, X)
        if labels is None:
            return _lazy().predict(self, X) if is_dask(X) else query.predict(*self._question(X))
        return labels

    def transform(self, X: Data) -> Any:
        """The distance, never squared, from each row to each center."""
        if is_dask(X):
            return _lazy().transform(self, X)
        return self._in_container(query.transform(*self._question(X)), X)

    @standard_floats
    def score(self, X: Data, y: Any = None, sample_weight: Weights = None) -> float:
        """Minus the inertia of ``X``, so that higher is better."""
        if is_dask(X):
            return -float(_lazy().inertia(self, X, sample_weight))
        question = self._question(X)
        return -query.inertia(*question, as_weights(sample_weight, question[0].shape[0]))

    def nearest(self, X: Data, n: int = 1) -> tuple[Labels, Array]:
        """The labels and distances of each row's ``n`` nearest centers, nearest first: two arrays, rows by ``n``."""
        question = self._question(X)
        if check.count("n", n) > len(question[2]):
            raise ValueError(f"n={n} is more than the model's {len(question[2])} centers")
        return query.nearest(*question, n)

    def _distances_to(self, X: Data, labels: Labels) -> Array:
        """From each row to the center of its label, which under size limits may not be the nearest."""
        return query.labelled(*self._question(X), labels)

    def clusters(self, X: Data = None) -> list[Array]:
        """For each cluster, the ascending indices of its rows: of ``X``, or of the rows last learned from."""
        from ckmeans._cluster_rows import members_of

        state = self._fitted_state()
        if X is not None:
            question = self._question(X)
            labels, k = query.predict(*question), len(question[2])
        elif is_dask(state.get("labels_")):
            raise TypeError("clusters() would gather the labels of a Dask fit; use labels_, which is lazy")
        elif "labels_" in state:
            labels, k = state["labels_"], len(state["cluster_centers_"])
        else:
            raise ValueError("this model has no labels_, because it was loaded or made from centers; pass X")
        return members_of(labels, k)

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
            if "standardize" not in defaults_of(cls.__init__):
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
        dtype = cls._center_type or (np.float32 if values.dtype in (np.float32, np.float16) else np.float64)
        counts = as_weights(weights, k, "weights", all_zero=True)
        vars(model).update(
            cluster_centers_=np.array(
                unit_rows(values, "centers") if model.metric == "cosine" else values, dtype, order="C"
            ),
            cluster_weights_=np.ones(k) if counts is None else counts.copy(),
            n_features_in_=columns,
            scale_=scale,
            _metric=model.metric,
            **name_attributes(names),
        )
        return model

    @standard_floats
    def to_online(self, **params: Any) -> OnlineKMeans:
        """An ``OnlineKMeans`` that goes on from this model's centers, weights, scale and column names."""
        from ckmeans._estimators.online import OnlineKMeans

        state = self._followed(self._fitted_state())
        shared = ("batch_size", "half_life") if isinstance(self, OnlineKMeans) else ()
        inherited = {name: getattr(self, name) for name in (*shared, "random_state", "n_threads")}
        scale = params.pop("scale", state.get("scale_"))
        inherited["standardize"] = scale is not None and (self.standardize or True)
        params = inherited | {"metric": state.get("_metric", self.metric)} | params
        counts = state.get("cluster_weights_", 0)
        same_k = np.shape(counts) == (len(state["cluster_centers_"]),)
        names = fitted_names(state)
        if scale is not None and params["standardize"]:
            params["scale"] = check.divisors(scale, np.shape(state["cluster_centers_"])[1], names)
        online = OnlineKMeans.from_centers(state["cluster_centers_"], weights=counts if same_k else None, **params)
        vars(online).update({name: copy.copy(state[name]) for name in STREAM_STATE if same_k and name in state})
        vars(online).update(name_attributes(names))
        return online

    def save(self, path: Path) -> None:
        """Writes the model, without ``labels_``, to one ``.npz`` file that ``ckmeans.load`` opens.

        A name with the ending of another format, such as ``.onnx`` or ``.pkl``, is refused.
        """
        from ckmeans._saving.model_file import save

        save(self, path)
