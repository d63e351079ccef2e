"""Checks the estimators' parameters. As in scikit-learn, the checks run at ``fit``, not in the constructor.

``otherwise`` is a piece of the error message that lists what else the caller accepts, such as ``"None or "``.
"""

import functools
import inspect
import sys
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from ckmeans._core.api.settings import Settings
from ckmeans._core.data.metric import METRICS
from ckmeans._input.arrays import as_rows
lazy from ckmeans._types import Array, Names, Seed, Standardize

INIT_METHODS = ("auto", "k-means++", "random", "bounds")
MAX_COUNT = 2**31 - 1  # the largest int32, which is the type of labels
MIN_DIVISOR = 1e-300  # the core multiplies by a divisor's inverse, which must be finite


@functools.cache
def parameter_defaults(constructor: Callable[..., None]) -> dict[str, Any]:
    """Returns an estimator's parameters and their default values, in the constructor's order."""
    parameters = list(inspect.signature(constructor).parameters.values())[1:]
    return {each.name: each.default for each in parameters if each.kind is not each.VAR_KEYWORD}


def choice(name: str, value: Any, options: Collection[str]) -> str:
    if isinstance(value, str) and value in options:
        return str(value)
    raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")


def count(name: str, value: Any, minimum: int = 1, otherwise: str = "") -> int:
    """Checks a whole number, and caps it at ``MAX_COUNT``.

    A larger value would either make no difference or be refused where it is used.
    """
    if (type(value) is int or isinstance(value, np.integer)) and value >= minimum:
        return int(value) if value < MAX_COUNT else MAX_COUNT
    raise ValueError(f"{name} must be {otherwise}a whole number, {minimum} or more, not {value!r}")


def number(name: str, value: Any, otherwise: str, *, zero: bool) -> float:
    """Checks a positive real number. ``zero`` also allows 0."""
    real = isinstance(value, float | int | np.floating | np.integer) and not isinstance(value, bool)
    if real and (value > 0 or (zero and value == 0)):
        return float(value)
    raise ValueError(f"{name} must be {otherwise}a number {'from 0 up' if zero else 'above 0'}, not {value!r}")


def flag(name: str, value: Any, otherwise: str = "") -> bool:
    if value is True or value is False or isinstance(value, np.bool_):
        return bool(value)
    raise ValueError(f"{name} must be {otherwise}True or False, not {value!r}")


def verbosity(value: Any) -> int:
    return value if isinstance(value, bool) else count("verbose", value, 0)


def threads(value: Any) -> int | None:
    return None if value is None else count("n_threads", value, otherwise="None or ")


def standardizing(value: Any, metric: str) -> Standardize:
    is_range = isinstance(value, str) and value == "range"
    way: Standardize = "range" if is_range else flag("standardize", value, "'range', ")
    if way and METRICS[metric].spherical:
        raise ValueError(f'standardize cannot be used with metric="{metric}"; scale the columns of X first')
    return way


def settings(n_clusters: Any, metric: Any, center: Any, standardize: Any, max_iter: Any, n_threads: Any) -> Settings:
    """Checks the parameters that every fit has, and returns them in the form that the core takes."""
    metric, k = choice("metric", metric, METRICS), count("n_clusters", n_clusters)
    mean = choice("center", center, ("auto", "mean")) == "mean"
    standardize = standardizing(standardize, metric)
    return Settings(k, metric, mean, standardize, count("max_iter", max_iter), threads(n_threads))


def seed_from(random_state: Seed) -> int:
    """Returns a 64-bit seed for the core's own generator. A random float supplies the 53 bits of its mantissa."""
    if random_state is None:
        return int(np.random.random() * 2.0**53)
    if (type(random_state) is int or isinstance(random_state, np.integer)) and random_state >= 0:
        return int(random_state) % 2**64
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int(random_state.random() * 2**53)
    raise ValueError(
        f"random_state must be None, a whole number from 0 up, a RandomState or a Generator, not {random_state!r}"
    )


def finite_centers(centers: Any, names: Names, what: str) -> tuple[Array, Names]:
    values, names = as_rows(centers, names, what)
    if not np.isfinite(values).all():
        center, column = np.argwhere(~np.isfinite(values))[0]
        raise ValueError(f"{what} has NaN or infinity in center {center}, column {column}; centers must be finite")
    return values, names


def given_centers(centers: Any, k: int, columns: int, names: Names) -> Array:
    values = finite_centers(centers, names, "init")[0]
    if values.shape != (k, columns):
        raise ValueError(f"init must have shape {(k, columns)}, n_clusters by the columns of X, not {values.shape}")
    return values


def divisors(scale: Any, columns: int, names: Names) -> Array:
    """Checks ``scale`` and returns a float64 copy. A pandas series, such as ``table.std()``, is matched by name."""
    if (pandas := sys.modules.get("pandas")) is not None and isinstance(scale, pandas.Series):
        scale = as_rows(scale.to_frame().T, names, "scale")[0][0]
    if np.shape(scale) != (columns,):
        raise ValueError(f"scale must have shape ({columns},), a divisor for each column, not {np.shape(scale)}")
    values: Array = as_rows([scale], None, "scale")[0][0].astype(np.float64)
    if not (usable := np.isfinite(values) & (values >= MIN_DIVISOR)).all():
        raise ValueError(
            f"scale has {values[usable.argmin()]} for column {usable.argmin()}; a divisor must be finite and at least "
            f"{MIN_DIVISOR}, so give 1 to a constant column"
        )
    return values


def resolve_init(init: Any, n_init: int, rows: Array, names: Names, k: int, seed: int) -> tuple[str | Array, int]:
    """Returns the ``init`` and ``n_init`` to give the core.

    The ``init`` is the name of a method, or an array with the centers of all restarts one after another. A user's
    function is called here, once for each restart, on a read-only view of the rows.
    """
    if isinstance(init, str):
        return choice("init", init, INIT_METHODS), n_init
    if not callable(init):
        return given_centers(init, k, rows.shape[1], names), 1
    random_state = np.random.RandomState(seed % 2**32)
    view = rows
    if isinstance(rows, np.ndarray):
        view = rows.view()
        view.flags.writeable = False
    drawn = (init(view, k, random_state=random_state) for _ in range(n_init))
    return np.vstack([given_centers(centers, k, rows.shape[1], names).copy() for centers in drawn]), n_init
