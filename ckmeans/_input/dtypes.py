"""Converts an array's values to a dtype that the core reads."""

import math
from typing import Any

import numpy as np

lazy from ckmeans._types import Array

# These are read without a copy. So is bfloat16, which NumPy has only through the package ml_dtypes.
CORE_DTYPES: frozenset[np.dtype[Any]] = frozenset(
    map(np.dtype, (np.float64, np.float32, np.float16, np.uint8, np.int8))
)
# Values of these types are refused, although float() would accept some of them.
_NOT_NUMBERS = (str, bytes, complex, np.complexfloating, np.datetime64, np.timedelta64)


def result_dtype(rows: np.dtype[Any]) -> type[np.floating]:
    """The type of the centers and distances for rows of a type that the core reads."""
    return np.float64 if rows in (np.float64, np.uint8) else np.float32


def common_dtype(dtypes: set[np.dtype[Any]]) -> np.dtype[Any]:
    """The narrowest type that the core reads and that holds the values of all these, which it reads too."""
    if len(dtypes) == 1:
        return next(iter(dtypes))
    common = np.result_type(*(dtype if dtype in CORE_DTYPES else np.float32 for dtype in dtypes))
    return common if common in CORE_DTYPES else np.dtype(np.float64)


def as_numbers(values: Array, what: str) -> Array:
    """Returns the array itself if the core reads its dtype, and otherwise a converted copy."""
    if values.dtype in CORE_DTYPES:
        return values
    if values.dtype.name == "bfloat16":
        return values.astype(values.dtype.type, copy=False)
    kind = values.dtype.kind
    if kind in "fiub":
        native = values.dtype.newbyteorder("=")
        with np.errstate(over="ignore"):  # an overflow gives infinity, which is reported later with its position
            return values.astype(native if native in CORE_DTYPES else np.float64, copy=False)
    if kind == "O":
        return _from_objects(values, what)
    if kind == "c":
        raise ValueError(f"Complex data not supported: give the real and imaginary parts of {what} a column each")
    holds = {"U": "text", "S": "text", "T": "text", "M": "dates", "m": "durations"}.get(kind, f"{values.dtype} values")
    raise ValueError(f"{what} holds {holds}, not numbers; convert it first")


def _from_objects(values: Array, what: str) -> Array:
    """Converts an object array at once if that works, and otherwise cell by cell, so that an error names the cell."""
    if not any(issubclass(kind, _NOT_NUMBERS) for kind in set(map(type, values.flat))):
        try:
            return values.astype(np.float64)
        except TypeError, ValueError, OverflowError:
            pass
    numbers = np.empty(values.shape)
    for index, value in np.ndenumerate(values):
        place = ", ".join(f"{axis} {at}" for axis, at in zip(("row", "column"), index, strict=False))
        numbers[index] = _number(value, f"{what} has {value!r:.40} at {place}" if place else f"{what} is {value!r:.40}")
    return numbers


def _number(value: object, found: str) -> float:
    """Converts one cell, with NaN for a missing value. ``found`` describes the cell for an error message."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return math.nan
    if isinstance(value, _NOT_NUMBERS):
        raise ValueError(f"{found}, which is not a real number")
    try:
        return float(value)  # type: ignore[arg-type]
    except TypeError as error:
        raise TypeError(f"{found}: {error}") from None
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{found}: {error}") from None
