"""``fit_many``, which fits many independent data sets in parallel."""

from collections.abc import Iterable
from typing import Any, Literal, overload

from ckmeans._core.api.fit_many import execute_all
from ckmeans._estimators.base import Model
from ckmeans._float_mode import standard_floats
from ckmeans._input import parameters as check
from ckmeans._input.arrays import as_rows
lazy from ckmeans._core.api.fit import Fit
lazy from ckmeans._types import Data, Weights


@overload
def fit_many[M: Model](
    model: M,
    datasets: Iterable[Data],
    *,
    sample_weights: Iterable[Weights] | None = None,
    return_errors: Literal[False] = False,
) -> list[M]: ...
@overload
def fit_many[M: Model](
    model: M, datasets: Iterable[Data], *, sample_weights: Iterable[Weights] | None = None, return_errors: bool
) -> list[M | Exception]: ...
@standard_floats
def fit_many[M: Model](
    model: M, datasets: Iterable[Data], *, sample_weights: Iterable[Weights] | None = None, return_errors: bool = False
) -> list[Any]:
    """Fits a clone of ``model`` to each data set, spread over the cores, and returns them in order.

    Each has the same bits as a fit of its own. ``sample_weights`` has weights, or ``None``, for each data set. An error
    names the data set's position; with ``return_errors`` it takes that place in the list instead of being raised.

    >>> from ckmeans import KMeans
    >>> models = fit_many(KMeans(2, random_state=0), [[[0], [1], [9]], [[5], [6], [7], [20]]])
    >>> [model.labels_.tolist() for model in models]
    [[0, 0, 1], [0, 0, 0, 1]]
    """
    if not isinstance(model, Model):
        raise TypeError(f"model must be a ckmeans estimator, such as KMeans(3), not {model!r}")
    settings = model._settings()
    datasets = list(datasets)
    weights = [None] * len(datasets) if sample_weights is None else list(sample_weights)
    if len(weights) != len(datasets):
        raise ValueError(f"sample_weights has {len(weights)} entries for {len(datasets)} data sets")

    results: list[Any] = model._clones(len(datasets))
    fits: dict[int, Fit] = {}

    def fail(position: int, error: Exception) -> None:
        kind = next((kind for kind in (ValueError, TypeError, MemoryError) if isinstance(error, kind)), RuntimeError)
        results[position] = kind(f"data set {position}: {error}")
        results[position].__cause__ = error
        if not return_errors:
            raise results[position]

    for position, (clone, X, sample_weight) in enumerate(zip(results, datasets, weights, strict=True)):
        try:
            fits[position] = clone._prepare_fit(settings, *as_rows(X), sample_weight)
        except (ValueError, TypeError, MemoryError) as error:
            fail(position, error)
    errors = execute_all(list(fits.values()), check.threads(model.n_threads))
    for position, fit in fits.items():
        if fit in errors:
            fail(position, errors[fit])
        else:
            results[position]._store_fit(fit.attributes(), fit.n_empty, f"data set {position}: " if fit.n_empty else "")
    return results
