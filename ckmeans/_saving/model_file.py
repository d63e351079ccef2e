"""The model file. docs/model-format.md describes it; a change to it needs a new version and a migration."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from ckmeans._estimators.balanced import BalancedKMeans
from ckmeans._estimators.kmeans import KMeans
from ckmeans._estimators.minibatch import MiniBatchKMeans
from ckmeans._estimators.online import OnlineKMeans
from ckmeans._estimators.sklearn_api import defaults_of
from ckmeans._estimators.streaming import Waiting
from ckmeans._float_mode import standard_floats
from ckmeans._input import parameters as check
from ckmeans._input.arrays import as_rows, is_sparse
from ckmeans._input.column_labels import from_json, to_json
from ckmeans._input.dataframes import fitted_names, name_attributes
from ckmeans._saving.npz import read_arrays, write_arrays
from ckmeans._saving.suffixes import check_model_path

if TYPE_CHECKING:
    from ckmeans._estimators.base import Model
    from ckmeans._types import Array, Path

FORMAT_VERSION = 2
CLASSES: dict[str, type[Model]] = {cls.__name__: cls for cls in (BalancedKMeans, KMeans, OnlineKMeans, MiniBatchKMeans)}
# Optional arrays: the attribute, whether it has an entry for each center (0) or column (1), its kind, its least value.
VECTORS = {
    "weights": ("cluster_weights_", 0, "f", 0),
    "sizes": ("cluster_sizes_", 0, "i", 0),
    "lengths": ("_lengths", 0, "f", 0),
    "scale": ("scale_", 1, "f", check.LEAST_DIVISOR),
    "fill": ("fill_", 1, "f", -np.inf),
}
# Optional entries of the JSON description: the attribute and its type.
SCALARS = {
    "inertia": ("inertia_", float),
    "n_iter": ("n_iter_", int),
    "converged": ("converged_", bool),
    "unfounded": ("_unfounded", int),
}


@standard_floats
def save(model: Model, path: Path) -> None:
    check_model_path(path)
    state = model._followed(model._fitted_state())
    centers = as_rows(state["cluster_centers_"], None, "cluster_centers_")[0]
    arrays: dict[str, Any] = {"centers": centers if centers.dtype == np.float32 else centers.astype(np.float64)}
    for name, (attribute, axis, kind, _) in VECTORS.items():
        if np.shape(state.get(attribute, 0)) == (centers.shape[axis],):  # not if a user has since assigned another k
            arrays[name] = np.asarray(state[attribute], kind + "8")

    cls = next(cls for cls in CLASSES.values() if isinstance(model, cls))
    params: dict[str, Any] = {}
    for name in defaults_of(cls.__init__):
        value = state[name].item() if isinstance(state[name], np.generic) else state[name]
        if value is None or isinstance(value, str | int | float):
            params[name] = value
        elif name in ("size_min", "size_max"):
            params[name] = [int(size) for size in value]
        elif name == "init" and not callable(value):
            arrays["init"] = as_rows(value, fitted_names(state), "init")[0]
    about = {"class": cls.__name__, "params": params, "metric": state.get("_metric", model.metric)}
    about |= {name: kind(state[attribute]) for name, (attribute, kind) in SCALARS.items() if attribute in state}
    if "feature_names_in_" in state:
        about["columns"] = list(state["feature_names_in_"])
    elif "_column_labels" in state:
        about["labels"] = to_json(state["_column_labels"])
    if (waiting := state.get("_waiting")) is not None:
        parts = (part.toarray() if is_sparse(part) else part for part in waiting.rows)
        arrays["waiting_rows"] = np.vstack([np.empty((0, centers.shape[1])), *parts])
        arrays["waiting_weights"] = np.concatenate([np.empty(0), *waiting.weights])
        about["seed"] = waiting.seed
    about["arrays"] = sorted(arrays)
    # The lowest version that holds the model, so that older releases open what they can.
    version = 2 if "labels" in about else 1
    arrays |= {"format_version": np.array(version, np.int64), "about": np.array(json.dumps(about))}
    try:
        _restore(arrays)  # what could not be loaded is not written
    except ValueError as error:
        raise ValueError(f"this model cannot be saved: {error}") from None
    write_arrays(path, arrays)


@standard_floats
def load(path: Path) -> Any:
    """Opens a model that ``save`` wrote. Nothing in the file is run; a bad file raises a one-line ``ValueError``."""
    try:
        arrays = read_arrays(path)
        version = arrays.get("format_version")
        _require(
            version is not None and version.shape == () and version.dtype.kind == "i" and version >= 1, "format_version"
        )
        if arrays["format_version"] <= FORMAT_VERSION:
            return _restore(arrays)
    except ValueError as error:
        raise ValueError(f"{os.fsdecode(path)!r} is not a ckmeans model: {error}") from None
    raise ValueError(f"{os.fsdecode(path)!r} has the newer format version {version}; upgrade ckmeans to open it")


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"it has no valid {what}")


def _numbers(
    arrays: dict[str, Array], name: str, shape: tuple[int, ...], kind: str = "f", least: float = -np.inf
) -> Array:
    values = arrays.get(name, np.array(""))
    _require(
        values.shape == shape and values.dtype == kind + "8" and (np.isfinite(values) & (values >= least)).all(), name
    )
    return values


def _description(text: Array | None) -> dict[str, Any]:
    try:
        about = json.loads(text.item()) if text is not None and text.dtype.kind == "U" else None
    except (ValueError, RecursionError, SystemError):  # NumPy raises the last for a code point beyond Unicode
        about = None
    if not isinstance(about, dict):
        raise ValueError("it has no valid description")
    return about


def _restore(arrays: dict[str, Array]) -> Model:
    about = _description(arrays.get("about"))
    _require(isinstance(about.get("class"), str) and about["class"] in CLASSES, "class")
    _require(about.get("arrays") == sorted(arrays.keys() - {"about", "format_version"}), "list of its arrays")
    cls, params = CLASSES[about["class"]], about.get("params", 0)
    _require(isinstance(params, dict) and params.keys() <= defaults_of(cls.__init__).keys(), "params")
    _require(about.get("metric") in check.METRICS, "metric")
    centers = arrays.get("centers", np.empty(0))
    _require(
        centers.ndim == 2 and centers.size and centers.dtype in ("f4", "f8") and np.isfinite(centers).all(), "centers"
    )
    k, columns = centers.shape

    state = {"cluster_centers_": centers, "n_features_in_": columns, "_metric": about["metric"], "scale_": None}
    for name, (attribute, axis, kind, least) in VECTORS.items():
        if name in arrays:
            state[attribute] = _numbers(arrays, name, (centers.shape[axis],), kind, least)
    for name, (attribute, scalar) in SCALARS.items():
        if name in about:
            _require(type(about[name]) is scalar and about[name] >= 0, name)
            state[attribute] = about[name]
    _require(about.get("unfounded", 0) <= k or "weights" not in arrays, "unfounded")
    if (names := about.get("columns")) is not None:
        _require(
            isinstance(names, list) and len(names) == columns and all(isinstance(x, str) for x in names), "columns"
        )
        state |= name_attributes(names)
    elif (labels := about.get("labels")) is not None:
        _require(isinstance(labels, list) and len(labels) == columns, "labels")
        state |= name_attributes(list(from_json(labels)))
    if "seed" in about:
        _require(type(about["seed"]) is int and 0 <= about["seed"] < 2**64, "seed")
        count = arrays.get("waiting_weights", centers).size
        rows, weights = (
            _numbers(arrays, "waiting_rows", (count, columns)),
            _numbers(arrays, "waiting_weights", (count,), least=5e-324),
        )
        state["_waiting"] = Waiting((rows,) if count else (), (weights,) if count else (), count, about["seed"])

    model = cls(**params, **({"init": arrays["init"]} if "init" in arrays and "init" not in params else {}))
    model.__dict__.update(state)
    return model
