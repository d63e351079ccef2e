"""A stand-in for scikit-learn's ``MiniBatchKMeans``."""

from typing import Literal

from ckmeans._estimators.kmeans import KMeans
from ckmeans._estimators.online import ToOnlineMixin
from ckmeans._estimators.streaming import StreamingModel
from ckmeans._input import parameters as check
lazy from ckmeans._core.api.settings import Settings
lazy from ckmeans._types import Init, Seed


class MiniBatchKMeans(StreamingModel, ToOnlineMixin):
    """For programs that import scikit-learn's class of this name, whose signature it has.

    ``fit`` is ``KMeans(effort="fast")``, and ``partial_fit`` is the update of ``OnlineKMeans`` with each call as one
    batch. It relocates centers where that clearly lowers the inertia of all rows so far, unless ``reassignment_ratio``
    is 0. ``batch_size``, ``compute_labels``, ``tol``, ``max_no_improvement`` and ``init_size`` have nothing to tune.

    Examples
    --------
    >>> MiniBatchKMeans(2, random_state=0).fit([[0], [1], [9], [10]]).cluster_centers_.tolist()
    [[0.5], [9.5]]
    """

    metric = "euclidean"
    standardize = False
    n_threads = None

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Seed = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | Literal["auto"] = "auto",
        reassignment_ratio: float = 0.01,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio

    @property
    def n_steps_(self) -> int:
        """The iterations of ``fit``, each of which takes all rows as its batch."""
        return self.n_iter_

    def _init_method(self) -> Init:
        return "auto" if isinstance(self.init, str) and self.init == "k-means++" else self.init

    def _repairs(self) -> bool:
        return check.number("reassignment_ratio", self.reassignment_ratio, "", zero=True) > 0

    def _batch_size_and_decay(self) -> tuple[int, float]:
        return check.MAX_COUNT, 1.0  # each call is one batch, and nothing is forgotten

    def _settings(self) -> Settings:
        batch = KMeans(
            self.n_clusters, init=self._init_method(), effort="fast", n_init=self.n_init, max_iter=self.max_iter
        )
        return batch._settings()
