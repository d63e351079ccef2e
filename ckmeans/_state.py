"""The parts of a model's fitted state that the estimators share with saving, Dask, plots and the command.

A model's *state* is its ``__dict__``, or a copy of that: the parameters and the fitted attributes. The layers below the
estimators work on this plain dict. Besides the public attributes it can hold:

``_metric``
    The metric that the centers were fitted in. ``set_params`` may have changed ``metric`` since.
``_column_labels``
    The column labels, when they are not all text and so cannot go in ``feature_names_in_``.
``_lengths``
    Under cosine, the length of each cluster's running mean. The center itself is a unit vector.
``_prices``
    Under size limits, what ``route`` adds to the core's raw distances from each center.
``_gauges``, ``_sample``, ``_summary``
    What a stream needs to seed and repair its centers. ``_streams/state.py`` describes them.
``_unfounded``
    How many centers of a stream are still unused. They have weight 0, and each will be placed on a new row.
"""

from typing import Any, NamedTuple

import numpy as np

lazy from ckmeans._types import Array, Names

# The private attributes that `partial_fit` carries from one call to the next.
STREAM_STATE = ("_lengths", "_unfounded", "_gauges", "_sample", "_summary")
# The classes that a model file can name, each before its base class. `ckmeans/__init__.py` registers them, so that
# `_saving` can make an estimator without importing the layer above it.
ESTIMATORS: dict[str, type[Any]] = {}


class SeedBuffer(NamedTuple):
    """The rows that a stream of release 0.1.0 kept to seed its centers from. Only its pickles hold one."""

    rows: tuple[Array, ...]  # one array for each call of `partial_fit`
    weights: tuple[Array, ...]
    count: int  # type: ignore[assignment]  # the number of rows in all of the arrays
    seed: int


def fitted_names(state: dict[str, Any]) -> Names:
    """Returns the labels of the columns that a model was fitted on, or None if they had none."""
    names = state.get("feature_names_in_", state.get("_column_labels"))
    return None if names is None else list(names)


def name_attributes(names: Names) -> dict[str, Any]:
    """Returns the state entry that stores column labels. scikit-learn allows only text in ``feature_names_in_``."""
    if names is None:
        return {}
    if all(isinstance(name, str) for name in names):
        return {"feature_names_in_": np.array(names, object)}
    return {"_column_labels": _as_tuples(names)}


def _as_tuples(value: Any) -> Any:
    """Turns nested lists into tuples. A tuple label becomes a list when it passes through a NumPy array."""
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
