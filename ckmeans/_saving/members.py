"""Checks the arrays of a model file, which cannot be trusted."""

import numpy as np

lazy from ckmeans._types import Array


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"it has no valid {what}")


def numbers(arrays: dict[str, Array], name: str, shape: tuple[int, ...], kind: str, minimum: float) -> Array:
    """Returns the array called ``name``, which must have this shape and finite 64-bit values of this kind."""
    values = arrays.get(name, np.array(""))
    require(values.shape == shape and values.dtype == kind + "8", name)
    require((np.isfinite(values) & (values >= minimum)).all(), name)
    return values


def length(arrays: dict[str, Array], name: str) -> int:
    """Returns the length that the array called ``name`` claims along its first axis."""
    require(name in arrays and arrays[name].ndim, name)
    return len(arrays[name])
