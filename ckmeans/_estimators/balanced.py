"""``BalancedKMeans``: k-means with limits on the clusters' sizes."""

from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np

from ckmeans._core.api import query
from ckmeans._estimators.base import Model
from ckmeans._estimators.kmeans import KMeans
from ckmeans._estimators.reordering import TrackedAttribute
from ckmeans._input import parameters as check
from ckmeans._input.arrays import is_dask
lazy from ckmeans._dask import chunked
lazy from ckmeans._progress import Callback
lazy from ckmeans._types import Array, Data, Init, Labels, Metric, Names, Seed, Sizes, Standardize, Weights


class BalancedKMeans(KMeans):
    """k-means in which each cluster's number of rows stays within limits.

    ``labels_`` is the cheapest assignment to ``cluster_centers_`` that keeps the limits, so a row's label may not be
    its nearest center. ``predict`` gives the nearest center, and ``route`` spreads new rows as the fit spread its own.
    The parameters are those of ``KMeans``, and two more.

    Parameters
    ----------
    size_min, size_max
        The fewest and the most rows in a cluster: one number, or one for each cluster. They count rows, whatever their
        weight. With neither, sizes are equal, to within one row.

    Examples
    --------
    >>> BalancedKMeans(2, random_state=0).fit([[0], [1], [2], [3], [4], [50]]).labels_.tolist()
    [0, 0, 0, 1, 1, 1]
    """

    if not TYPE_CHECKING:
        size_min, size_max = TrackedAttribute(), TrackedAttribute()

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        size_min: Sizes = None,
        size_max: Sizes = None,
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
        super().__init__(
            n_clusters, metric=metric, center=center, standardize=standardize, init=init, effort=effort, n_init=n_init,
            max_iter=max_iter, tol=tol, algorithm=algorithm, copy_x=copy_x, random_state=random_state,
            n_threads=n_threads, verbose=verbose,
        )  # fmt: skip
        self.size_min = size_min
        self.size_max = size_max

    def route(self, X: Data) -> Labels:
        """Labels new rows so that they fill the clusters in about the same proportions as the fitted rows did.

        The fit has learned a price for each cluster, which is higher for a crowded one. A row goes where its cost plus
        that price is lowest. Its label does not depend on the other rows, so the sizes are not exact.

        Examples
        --------
        >>> model = BalancedKMeans(2, random_state=0).fit([[0], [1], [2], [3], [4], [50]])
        >>> model.predict([[1], [5]]).tolist(), model.route([[1], [5]]).tolist()
        ([0, 0], [0, 1])
        """
        state = self._apply_reordering(self._fitted_state())
        if np.shape(prices := state.get("_prices", 0)) != (len(state["cluster_centers_"]),):
            raise ValueError(
                "route needs the prices that fit learns, and this model has none for its centers: it was made by "
                "from_centers or by ckmeans 0.1, or its number of centers was changed; fit it again"
            )
        if is_dask(X):
            return cast(Labels, chunked.route(self, X, prices))
        return query.route(*self._query_args(X, state), prices)

    def _as_remote_rows(self, X: Data, weights: Weights, callback: Callback | None) -> tuple[Any, Names]:
        return Model._as_remote_rows(self, X, weights, callback)  # unlike KMeans, this class refuses Dask input

    def _size_limits(self, rows: int, k: int) -> Array:
        if rows > check.MAX_COUNT:
            raise ValueError(f"size limits allow {check.MAX_COUNT:,} rows, not {rows:,}")
        if self.size_min is None and self.size_max is None:
            return np.array([[rows // k] * k, [-(-rows // k)] * k], np.int64)
        low, high = _sizes("size_min", self.size_min, k, 0, 0), _sizes("size_max", self.size_max, k, 1, check.MAX_COUNT)
        for cluster in range(k):
            if low[cluster] > high[cluster]:
                raise ValueError(f"size_min={low[cluster]} is above size_max={high[cluster]} for cluster {cluster}")
        if sum(low) > rows:
            raise ValueError(f"size_min needs {_format_sum(low)} rows, but X has only {rows}")
        if sum(high) < rows:
            raise ValueError(f"size_max leaves room for {_format_sum(high)} rows, but X has {rows}")
        return np.array([low, high], np.int64)


def _sizes(name: str, value: Any, k: int, lowest: int, default: int) -> list[int]:
    """Checks the size limit called ``name``, and expands it to one entry for each cluster."""
    if value is None:
        return [default] * k
    if np.ndim(value) == 0:
        return [check.count(name, value, lowest, "None, a list with an entry for each cluster, or ")] * k
    if len(value) != k:
        raise ValueError(f"{name} has {len(value)} entries for n_clusters={k}")
    return [check.count(f"{name}[{cluster}]", size, lowest) for cluster, size in enumerate(value)]


def _format_sum(sizes: list[int]) -> str:
    """Writes out a sum for an error message, such as ``3 x 5 = 15`` or ``1 + 2 + 4 = 7``."""
    if len(set(sizes)) == 1:
        return f"{len(sizes)} x {sizes[0]} = {sum(sizes)}"
    terms = sizes if len(sizes) <= 8 else [*sizes[:6], "...", sizes[-1]]
    return f"{' + '.join(map(str, terms))} = {sum(sizes)}"
