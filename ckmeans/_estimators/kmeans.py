"""``KMeans``, the estimator that fits all rows at once."""

import functools
import operator
from typing import Any, Literal

from ckmeans._core.data.metric import METRICS
from ckmeans._effort import EFFORTS
from ckmeans._estimators.online import ToOnlineMixin
from ckmeans._input import parameters as check
lazy from ckmeans._core.api.settings import Settings
lazy from ckmeans._dask.remote_rows import RemoteRows
lazy from ckmeans._progress import Callback
lazy from ckmeans._types import Data, Init, Metric, Names, Seed, Standardize, Weights

RANDOM_RESTARTS = 10  # what n_init="auto" means for the starts that depend most on luck, as in scikit-learn


class KMeans(ToOnlineMixin):
    """k-means on all the data at once, by Lloyd's algorithm.

    Parameters
    ----------
    n_clusters
        The number of centers, at most the number of rows.
    metric
        ``"euclidean"``, ``"manhattan"`` or ``"cosine"``. Under cosine, rows count as unit vectors.
    center
        ``"auto"`` is the point that minimises the metric: the mean, the median of each column, or the mean direction.
        ``"mean"`` takes the mean under Manhattan too, and stops if the labels start to repeat.
    standardize
        ``True`` measures each column in its standard deviations, ``"range"`` in its range. Centers stay in the units
        of ``X``; distances and inertia are in the scaled ones.
    init
        ``"auto"`` searches for a good optimum, and numbers the clusters by sorted center. For a single column it finds
        the best one, unless ``effort`` is ``"fast"``. The others are textbook starts for plain Lloyd: ``"k-means++"``,
        ``"random"`` (k different rows), ``"bounds"`` (uniform in each column's range), an array of centers, or
        ``init(X, n_clusters, random_state)``.
    effort
        ``"fast"``, ``"balanced"`` or ``"best"``: how long ``init="auto"`` searches, and ``tol="auto"`` goes on.
    n_init
        Restarts, of which the lowest inertia is kept. ``"auto"`` is 10 for ``"random"``, ``"bounds"`` and a function,
        else 1.
    max_iter
        The most iterations over all rows in a restart, after any search.
    tol
        ``0`` runs until no label changes. ``"auto"`` does so on small inputs, and otherwise stops when an iteration
        gains very little, or after a search of wide rows, when ``effort`` says so. Another number stops when the
        centers' squared moves add up to no more than that many times the columns' mean variance.
    algorithm, copy_x
        Accepted for scikit-learn's sake. Neither changes anything.
    random_state
        ``None`` (NumPy's global generator), an int, a ``RandomState`` or a ``Generator``.
    n_threads
        The most threads to use; ``None`` is all that the process may.
    verbose
        ``1`` shows a bar with the phase and its time left on stderr, ``2`` also the centers after each iteration.

    Attributes
    ----------
    cluster_centers_
        In the units of ``X``: float32 for float32, float16, bfloat16 or int8 input, else float64. It may be edited or
        replaced.
    labels_
        Each row's nearest center, as int32.
    inertia_
        The weighted cost of all rows: squared distances, or under Manhattan and cosine the distances themselves.
    cluster_sizes_
        Each cluster's number of rows.
    cluster_weights_
        Their total weight.
    scale_
        The divisors of ``standardize``, or ``None``.
    n_iter_
        The iterations over all rows.
    converged_
        Whether the labels settled or ``tol`` was met.
    n_features_in_
        The number of columns.
    feature_names_in_
        Their names, if ``X`` had names that are all text. Other labels are matched too, but not shown here.

    Examples
    --------
    >>> model = KMeans(2, random_state=0).fit([[0, 0], [1, 0], [9, 8], [9, 10]])
    >>> model.cluster_centers_.tolist(), model.labels_.tolist(), model.inertia_
    ([[0.5, 0.0], [9.0, 9.0]], [0, 0, 1, 1], 2.5)
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: Metric = "euclidean",
        center: Literal["auto", "mean"] = "auto",
        standardize: Standardize = False,
        init: Init = "auto",
        effort: Literal["fast", "balanced", "best"] = "balanced",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float | Literal["auto"] = "auto",
        algorithm: Literal["lloyd", "elkan"] = "lloyd",
        copy_x: bool = True,
        random_state: Seed = None,
        n_threads: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.center = center
        self.standardize = standardize
        self.init = init
        self.effort = effort
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.algorithm = algorithm
        self.copy_x = copy_x
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    def _as_remote_rows(self, X: Data, weights: Weights, callback: Callback | None) -> tuple[Any, Names]:
        settings = self._settings()
        refused = {
            f'metric="{self.metric}"': METRICS[self.metric].l1,
            "a function as init": callable(self.init),
            "a callback": callback is not None,
            "verbose": self.verbose != 0,
        }
        if name := next((name for name, used in refused.items() if used), None):
            raise ValueError(f"{name} cannot be used with a Dask collection")
        rows = RemoteRows(X, weights, settings, self.init if isinstance(self.init, str) else None)
        return rows, rows.data.form.names

    def _settings(self) -> Settings:
        random_init = self.init in ("random", "bounds") if isinstance(self.init, str) else callable(self.init)
        try:
            return _checked(random_init, *_parameters_of(self))
        except TypeError:  # an unhashable parameter is invalid, so bypass the cache and let the checks name it
            return _checked.__wrapped__(random_init, *_parameters_of(self))


_parameters_of = operator.attrgetter(
    "n_clusters", "metric", "center", "standardize", "effort", "n_init", "max_iter", "tol", "algorithm", "copy_x",
    "n_threads",
)  # fmt: skip


@functools.lru_cache(typed=True)  # without the cache, the checks take a tenth of a small fit
def _checked(random_init: bool, *parameters: Any) -> Settings:
    n_clusters, metric, center, standardize, effort, n_init, max_iter, tol, algorithm, copy_x, n_threads = parameters
    settings = check.settings(n_clusters, metric, center, standardize, max_iter, n_threads)
    check.choice("algorithm", algorithm, ("lloyd", "elkan"))
    check.flag("copy_x", copy_x)
    settings.effort = EFFORTS[check.choice("effort", effort, tuple(EFFORTS))]
    settings.auto_tol = isinstance(tol, str) and tol == "auto"
    if not settings.auto_tol:
        settings.tol = check.number("tol", tol, "'auto' or ", zero=True)
    if isinstance(n_init, str) and n_init == "auto":
        settings.n_init = RANDOM_RESTARTS if random_init else 1
    else:
        settings.n_init = check.count("n_init", n_init, otherwise="'auto' or ")
    return settings
