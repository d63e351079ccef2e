"""Reads a column of lists, such as one of embeddings, as rows. Lists that lie in one block are not copied."""

import importlib
import sys
from typing import Any

import numpy as np

from ckmeans._input.dtypes import as_numbers
lazy from ckmeans._types import Array

_LISTS = (list, tuple, np.ndarray)


def is_column_of_lists(column: Any) -> bool:
    """Whether this is a pandas or Polars series, an Arrow array or a 1-D NumPy array, whose cells are lists."""
    column = _unwrapped(column)
    if _is(column, "polars", "Series"):
        return isinstance(column.dtype, sys.modules["polars"].List | sys.modules["polars"].Array)
    if _is(column, "pyarrow", "Array") or _is(column, "pyarrow", "ChunkedArray"):
        arrow = sys.modules["pyarrow"]
        return isinstance(column.type, arrow.ListType | arrow.LargeListType | arrow.FixedSizeListType)
    is_objects = isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype == object
    return is_objects and any(isinstance(cell, _LISTS) for cell in column)


def lists_as_rows(column: Any, what: str) -> Array:
    """Returns a column for which ``is_column_of_lists`` holds as a 2-D array. A missing value in a list becomes NaN."""
    column = _unwrapped(column)
    if not len(column):
        return np.empty((0, 0))
    if isinstance(column, np.ndarray):
        _common_length(np.array([len(cell) if _is_list(cell) else -1 for cell in column]), what)
        try:
            values = np.stack(column.tolist())
        except (TypeError, ValueError) as error:
            raise ValueError(f"{what} must have a flat list of numbers in every row") from error
        # If one cell is text, NumPy turns all cells into text. Objects let the error name the cell at fault.
        return as_numbers(np.array(column.tolist(), object) if values.dtype.kind in "US" else values, what)
    if _is(column, "polars", "Series"):
        lengths = (column.list if column.dtype == sys.modules["polars"].List else column.arr).len()
        width = _common_length(lengths.cast(int).fill_null(-1).to_numpy(), what)
        values = column.reshape((-1,)).to_numpy() if width and not column.dtype.inner.is_nested() else np.empty(0)
    else:
        compute = importlib.import_module("pyarrow.compute")
        lengths = compute.list_value_length(column)
        width = _common_length(np.asarray(lengths.fill_null(-1)), what)
        values = np.asarray(compute.list_flatten(column))
    if values.shape != (len(column) * width,):
        raise ValueError(f"{what} must have a flat list of numbers in every row")
    return as_numbers(values.reshape(len(column), width), what)


def _is(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _is_list(cell: object) -> bool:
    return isinstance(cell, _LISTS) and getattr(cell, "ndim", 1) > 0


def _unwrapped(column: Any) -> Any:
    """Returns the Arrow or NumPy array that holds a pandas series of lists. Anything else comes back as it is."""
    if not _is(column, "pandas", "Series"):
        return column
    if isinstance(column.dtype, sys.modules["pandas"].ArrowDtype):
        return column.array.__arrow_array__()
    return column.to_numpy() if column.dtype == object else column


def _common_length(lengths: Array, what: str) -> int:
    """``lengths`` has -1 for a row without a list."""
    if lengths.min() < 0:
        raise ValueError(f"{what} has no list at row {lengths.argmin()}; drop or fill that row first")
    if lengths.min() != lengths.max():
        usual = np.bincount(lengths).argmax()
        row = np.argmax(lengths != usual)
        raise ValueError(f"{what} has a list of {lengths[row]} values at row {row}, where most rows have {usual}")
    return int(lengths[0])
