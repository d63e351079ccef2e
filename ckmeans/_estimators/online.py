"""``OnlineKMeans``, and the ``to_online`` method that turns any estimator into one."""

from typing import Any

import numpy as np

from ckmeans._estimators.base import Model
from ckmeans._estimators.streaming import StreamingModel
from ckmeans._float_mode import standard_floats
from ckmeans._input import parameters as check
from ckmeans._state import STREAM_STATE, fitted_names, name_attributes
lazy from ckmeans._core.api.settings import Settings
lazy from ckmeans._streams.state import without_summary
lazy from ckmeans._types import Init, Metric, Seed, Standardize


class ToOnlineMixin(Model):
    """Adds ``to_online`` to an estimator. ``Model`` cannot have it, because ``OnlineKMeans`` derives from ``Model``."""

    @standard_floats
    def to_online(self, **params: Any) -> OnlineKMeans:
        """An ``OnlineKMeans`` that goes on from this model's centers, weights, scale and column names."""
        state = self._apply_reordering(self._fitted_state())
        shared = ("batch_size", "half_life") if isinstance(self, OnlineKMeans) else ()
        inherited = {name: getattr(self, name) for name in (*shared, "random_state", "n_threads")}
        scale = params.pop("scale", state.get("scale_"))
        inherited["standardize"] = scale is not None and (self.standardize or True)
        params = inherited | {"metric": state.get("_metric", self.metric)} | params
        counts = state.get("cluster_weights_", 0)
        same_k = np.shape(counts) == (len(state["cluster_centers_"]),)  # the user may have assigned more or fewer
        names = fitted_names(state)
        if scale is not None and params["standardize"]:
            params["scale"] = check.divisors(scale, np.shape(state["cluster_centers_"])[1], names)
        online = OnlineKMeans.from_centers(state["cluster_centers_"], weights=counts if same_k else None, **params)
        vars(online).update({name: state[name] for name in STREAM_STATE if same_k and name in state})
        if online.metric != state.get("_metric"):
            vars(online).update(without_summary(state))
        vars(online).update(name_attributes(names))
        return online


class OnlineKMeans(StreamingModel, ToOnlineMixin):
    """k-means one row at a time: each row moves its nearest center to the running mean, ``m += w * (x - m) / n``.

    ``fit`` makes passes over all rows until one changes no label; ``partial_fit`` takes rows as they arrive. The counts
    ``n`` start at 0 and carry on through all passes and later calls. Centers are float64, and means in every metric.

    Parameters
    ----------
    n_clusters, metric, standardize, random_state, n_threads, verbose
        As in ``KMeans``.
    init
        As in ``KMeans``, with one start; in ``fit``, ``"auto"`` is greedy k-means++. With ``"auto"``, ``partial_fit``
        also keeps a bounded summary of its rows and relocates centers by it, so that their order hardly matters.
    batch_size
        ``1`` is MacQueen's sequential algorithm. Above that, the rows of a batch are labelled first, in parallel.
    half_life
        A row's weight halves after this many more rows, so that the centers follow drift. ``None`` forgets nothing.
    shuffle
        Whether ``fit`` visits the rows in a random order, the same in every pass. ``labels_`` keeps the order of ``X``.
    max_iter
        The most passes in ``fit``.

    Examples
    --------
    >>> model = OnlineKMeans(2, init=[[0], [10]])
    >>> for value in (1, 9, 3, 12):
    ...     model = model.partial_fit([[value]])
    >>> model.cluster_centers_.tolist(), model.cluster_weights_.tolist()
    ([[2.0], [10.5]], [2.0, 2.0])
    """

    _center_type = np.float64

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: Metric = "euclidean",
        standardize: Standardize = False,
        init: Init = "auto",
        batch_size: int = 1,
        half_life: float | None = None,
        shuffle: bool = True,
        max_iter: int = 100,
        random_state: Seed = None,
        n_threads: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.standardize = standardize
        self.init = init
        self.batch_size = batch_size
        self.half_life = half_life
        self.shuffle = shuffle
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    def _repairs(self) -> bool:
        return isinstance(self.init, str) and self.init == "auto"

    def _batch_size_and_decay(self) -> tuple[int, float]:
        batch_size = check.count("batch_size", self.batch_size)
        if self.half_life is None:
            return batch_size, 1.0
        return batch_size, 0.5 ** (1 / check.number("half_life", self.half_life, "None or ", zero=False))

    def _settings(self) -> Settings:
        settings = check.settings(self.n_clusters, self.metric, "mean", self.standardize, self.max_iter, self.n_threads)
        settings.batch_size, settings.decay = self._batch_size_and_decay()
        settings.shuffle = check.flag("shuffle", self.shuffle)
        return settings
