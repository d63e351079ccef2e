"""The online estimator."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ckmeans._core.fit import Settings
from ckmeans._estimators.streaming import Stream
from ckmeans._input import parameters as check

if TYPE_CHECKING:
    from ckmeans._types import Init, Metric, Seed, Standardize


class OnlineKMeans(Stream):
    """k-means one row at a time: each row moves its nearest center to the running mean, ``m += w * (x - m) / n``.

    ``fit`` makes passes over all rows until one changes no label; ``partial_fit`` takes rows as they arrive. The counts
    ``n`` start at 0 and carry on through all passes and later calls. Centers are float64, and means in every metric.

    Parameters
    ----------
    n_clusters, metric, standardize, random_state, n_threads, verbose
        As in ``KMeans``.
    init
        As in ``KMeans``, with one start; ``"auto"`` is greedy k-means++.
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

    def _pace(self) -> tuple[int, float]:
        batch_size = check.count("batch_size", self.batch_size)
        if self.half_life is None:
            return batch_size, 1.0
        return batch_size, 0.5 ** (1 / check.number("half_life", self.half_life, "None or ", zero=False))

    def _settings(self) -> Settings:
        metric = check.choice("metric", self.metric, check.METRICS)
        settings = Settings(
            check.count("n_clusters", self.n_clusters),
            metric,
            True,
            check.standardizing(self.standardize, metric),
            check.count("max_iter", self.max_iter),
            check.threads(self.n_threads),
        )
        settings.batch_size, settings.decay = self._pace()
        settings.shuffle = check.flag("shuffle", self.shuffle)
        return settings
