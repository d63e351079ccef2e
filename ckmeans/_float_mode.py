"""Keeps results independent of the floating-point mode that another library has left a thread in."""

import functools
from collections.abc import Callable

from ckmeans._core.runtime.dispatch import call_with_standard_floats


def standard_floats[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Makes a function run with rounding to nearest and with subnormal numbers, then restore the caller's mode.

    The core sets this mode itself. Use the decorator on every entry point, for users or for Dask, in which NumPy
    converts or computes values.
    """

    @functools.wraps(function)
    def wrapper(*args: P.args, **keywords: P.kwargs) -> R:
        return call_with_standard_floats(function, args, keywords)

    return wrapper
