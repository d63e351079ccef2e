"""Keeping results independent of the floating-point mode that another library has left a thread in."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from ckmeans._core.machine import call_with_standard_floats

if TYPE_CHECKING:
    from collections.abc import Callable

P = ParamSpec("P")
R = TypeVar("R")


def standard_floats(function: Callable[P, R]) -> Callable[P, R]:
    """Runs a function with rounding to nearest and with subnormal numbers, and then restores the caller's mode.

    The core does that for itself. This is for every call that users or Dask make in which NumPy converts or computes.
    """

    @functools.wraps(function)
    def wrapper(*args: P.args, **keywords: P.kwargs) -> R:
        return call_with_standard_floats(function, args, keywords)

    return wrapper
