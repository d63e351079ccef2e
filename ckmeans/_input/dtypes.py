"""Converting an array's values to a type that the core reads."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from ckmeans._types import Array

READ_IN_PLACE = frozenset(np.dtype(code) for code in "dfeB")
_NOT_NUMBERS = (str, bytes, complex, np.complexfloating, np.datetime64, np.timedelta64)  # although float() takes some


def as_numbers(values: Array, what: str) -> Array:
    """The array itself if the core reads its type, else one converted copy."""
    if values.dtype in READ_IN_PLACE:
        return values
    kind = values.dtype.kind
    if kind in "fiub":
        native = values.dtype.newbyteorder("=")
        with np.errstate(over="ignore"):  # an overflow is reported later, with its place, as infinity
            return values.astype(native if native in READ_IN_PLACE else np.float64, copy=False)
    if kind == "O":
        return _from_objects(values, what)
    if kind == "c":
        raise ValueError(f"Complex data not supported: give the real and imaginary parts of {what} a column each")
    holds = {"U": "text", "S": "text", "T": "text", "M": "dates", "m": "durations"}.get(kind, f"{values.dtype} values")
    raise ValueError(f"{what} holds {holds}, not numbers; convert it first")


def _from_objects(values: Array, what: str) -> Array:
    if not any(issubclass(kind, _NOT_NUMBERS) for kind in set(map(type, values.flat))):
        try:
            return values.astype(np.float64)
        except (TypeError, ValueError, OverflowError):
            pass
    numbers = np.empty(values.shape)
    for index, value in np.ndenumerate(values):
        place = ", ".join(f"{axis} {at}" for axis, at in zip(("row", "column"), index, strict=False))
        numbers[index] = _number(value, f"{what} has {value!r:.40} at {place}" if place else f"{what} is {value!r:.40}")
    return numbers


def _number(value: object, found: str) -> float:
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
