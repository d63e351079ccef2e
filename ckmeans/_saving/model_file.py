"""Converts between a model's state and the arrays of a model file.

docs/model-format.md describes the format. A change to it needs a new version number and a migration.
"""

import json
import os
from typing import Any

import numpy as np

from ckmeans._core.data.metric import METRICS
from ckmeans._float_mode import standard_floats
from ckmeans._input import parameters as check
from ckmeans._input.arrays import as_rows
from ckmeans._input.column_labels import from_json, to_json
from ckmeans._input.dtypes import CORE_DTYPES
from ckmeans._saving.members import numbers, require
from ckmeans._saving.npz import read_arrays, write_arrays
from ckmeans._saving.stream_members import restore_stream, stream_arrays
from ckmeans._state import ESTIMATORS, fitted_names, name_attributes
lazy from ckmeans._types import Array, Path

FORMAT_VERSION = 2
# The optional 1-D arrays. Each has its attribute, the axis of the centers whose length it has (0 for an entry for each
# center, 1 for each column), its dtype kind and its minimum value.
VECTORS = {
    "weights": ("cluster_weights_", 0, "f", 0),
    "sizes": ("cluster_sizes_", 0, "i", 0),
    "lengths": ("_lengths", 0, "f", 0),
    "prices": ("_prices", 0, "f", -np.inf),
    "scale": ("scale_", 1, "f", check.MIN_DIVISOR),
    "fill": ("fill_", 1, "f", -np.inf),
}
# The optional entries of the JSON description, each with its attribute and its type.
SCALARS = {
    "inertia": ("inertia_", float),
    "n_iter": ("n_iter_", int),
    "converged": ("converged_", bool),
    "unfounded": ("_unfounded", int),
}


def save(model_class: type, state: dict[str, Any], path: Path) -> None:
    """Writes the state of a fitted model. A user's subclass is saved as the estimator that it derives from."""
    centers = as_rows(state["cluster_centers_"], None, "cluster_centers_")[0]
    arrays: dict[str, Any] = {"centers": centers if centers.dtype == np.float32 else centers.astype(np.float64)}
    for name, (attribute, axis, kind, _) in VECTORS.items():
        # The length does not match if the user has assigned another number of centers since the fit.
        if np.shape(state.get(attribute, 0)) == (centers.shape[axis],):
            arrays[name] = np.asarray(state[attribute], kind + "8")

    cls = next(cls for cls in ESTIMATORS.values() if issubclass(model_class, cls))
    params: dict[str, Any] = {}
    for name in check.parameter_defaults(cls.__init__):
        value = state[name].item() if isinstance(state[name], np.generic) else state[name]
        if value is None or isinstance(value, str | int | float):
            params[name] = value
        elif name in ("size_min", "size_max"):
            params[name] = [int(size) for size in value]
        elif name == "init" and not callable(value):
            init = as_rows(value, fitted_names(state), "init")[0]
            arrays["init"] = init if init.dtype in CORE_DTYPES else init.astype(np.float32)  # a file has no bfloat16
    about = {"class": cls.__name__, "params": params, "metric": state["_metric"]}
    about |= {name: kind(state[attribute]) for name, (attribute, kind) in SCALARS.items() if attribute in state}
    if "feature_names_in_" in state:
        about["columns"] = list(state["feature_names_in_"])
    elif "_column_labels" in state:
        about["labels"] = to_json(state["_column_labels"])
    if np.shape(state.get("cluster_weights_", 0)) == (len(centers),):  # or else the user has assigned other centers
        arrays |= stream_arrays(state)
    about["arrays"] = sorted(arrays)
    # Write the lowest version that can hold the model, so that older releases open as many files as possible.
    version = 2 if "labels" in about or "prices" in arrays or "gauges" in arrays else 1
    arrays |= {"format_version": np.array(version, np.int64), "about": np.array(json.dumps(about))}
    try:
        _restore(arrays)  # never write a file that `load` would refuse
    except ValueError as error:
        raise ValueError(f"this model cannot be saved: {error}") from None
    write_arrays(path, arrays)


@standard_floats
def load(path: Path) -> Any:
    """Opens a model that ``save`` wrote. Nothing in the file is run; a bad file raises a one-line ``ValueError``."""
    try:
        arrays = read_arrays(path)
        version = arrays.get("format_version", np.empty(0))
        require(version.shape == () and version.dtype.kind == "i" and version >= 1, "format_version")
        if version <= FORMAT_VERSION:
            return _restore(arrays)
    except ValueError as error:
        raise ValueError(f"{os.fsdecode(path)!r} is not a ckmeans model: {error}") from None
    raise ValueError(f"{os.fsdecode(path)!r} has the newer format version {version}; upgrade ckmeans to open it")


load.__module__ = "ckmeans"  # the path that pickles store; see ckmeans/__init__.py


def _description(text: Array | None) -> Any:
    """Parses the JSON object in the member ``about``."""
    try:
        about = json.loads(text.item()) if text is not None and text.dtype.kind == "U" else None
    except ValueError, RecursionError, SystemError:  # NumPy raises SystemError for an invalid code point
        about = None
    require(isinstance(about, dict), "description")
    return about


def _restore(arrays: dict[str, Array]) -> Any:
    """Validates every member of a model file, and builds the model."""
    about = _description(arrays.get("about"))
    require(isinstance(about.get("class"), str) and about["class"] in ESTIMATORS, "class")
    require(about.get("arrays") == sorted(arrays.keys() - {"about", "format_version"}), "list of its arrays")
    cls, params = ESTIMATORS[about["class"]], about.get("params", 0)
    require(isinstance(params, dict) and params.keys() <= check.parameter_defaults(cls.__init__).keys(), "params")
    require(about.get("metric") in list(METRICS), "metric")
    centers = arrays.get("centers", np.empty(0))
    require(centers.ndim == 2 and centers.size and centers.dtype in ("f4", "f8"), "centers")
    require(np.isfinite(centers).all(), "centers")
    k, columns = centers.shape

    state = {"cluster_centers_": centers, "n_features_in_": columns, "_metric": about["metric"], "scale_": None}
    for name, (attribute, axis, kind, minimum) in VECTORS.items():
        if name in arrays:
            state[attribute] = numbers(arrays, name, (centers.shape[axis],), kind, minimum)
    for name, (attribute, scalar) in SCALARS.items():
        if name in about:
            require(type(about[name]) is scalar and about[name] >= 0, name)
            state[attribute] = about[name]
    require(about.get("unfounded", 0) <= k or "weights" not in arrays, "unfounded")
    if (names := about.get("columns")) is not None:
        require(isinstance(names, list) and len(names) == columns, "columns")
        require(all(isinstance(name, str) for name in names), "columns")
        state |= name_attributes(names)
    elif (labels := about.get("labels")) is not None:
        require(isinstance(labels, list) and len(labels) == columns, "labels")
        state |= name_attributes(list(from_json(labels)))
    state |= restore_stream(arrays, about, k, columns)

    model = cls(**params, **({"init": arrays["init"]} if "init" in arrays and "init" not in params else {}))
    model.__dict__.update(state)
    return model
