"""From what users pass to the arrays that the core reads. The core itself checks that the values are finite."""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING

import numpy as np

from ckmeans._frames import frame_reader
from ckmeans._numbers import READ_IN_PLACE, as_numbers

if TYPE_CHECKING:
    from ckmeans._types import Array, Data, Names, Weights


def as_rows(X: Data, wanted: Names | Array = None, what: str = "X") -> tuple[Array, Names]:
    """A 2-D array, and a data frame's column names. With ``wanted``, a frame's columns are picked by those names."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype in READ_IN_PLACE and X.size:
        return X, None
    names = None
    if (frame := frame_reader(X)) is not None:
        rows, names = frame.read(None if wanted is None else list(wanted), what)
    else:
        rows = as_numbers(_as_array(X, what), what)
    if rows.ndim == 1 and rows.size:
        raise ValueError(
            f"{what} is 1-D, so it could be a row or a column. Reshape your data: "
            f"{what}.reshape(-1, 1) is one column, {what}.reshape(1, -1) one row"
        )
    if rows.ndim not in (1, 2):
        raise ValueError(f"{what} must be 2-D, rows by columns, but has shape {rows.shape}")
    if not rows.size:
        lacking = "feature" if len(rows) else "sample"
        raise ValueError(f"{what} is empty: 0 {lacking}(s) (shape={rows.shape}) while a minimum of 1 is required.")
    return rows, names


def _as_array(values: Data, what: str) -> Array:
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(values):
        raise TypeError(f"{what} is sparse, but dense data is required; use {what}.toarray()")
    if "numpy.ma" in sys.modules and np.ma.is_masked(values):
        row, *column = np.argwhere(np.atleast_1d(values.mask))[0]
        where = f"row {row}, column {column[0]}" if column else f"row {row}"
        raise ValueError(f"{what} has a masked value at {where}; drop or fill missing values first")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{what} must have the same number of values in every row") from error
    # NumPy turns a list into text throughout if one cell is text, which would hide the cell.
    return np.asarray(values, dtype=object) if array.dtype.kind in "US" and isinstance(values, list | tuple) else array


def as_weights(weights: Weights, n_rows: int, what: str = "sample_weight", *, all_zero: bool = False) -> Array | None:
    """One finite float64 weight, 0 or more, for each row. ``all_zero`` allows them to add up to nothing."""
    if weights is None:
        return None
    values = as_numbers(_as_array(weights, what), what)
    if values.ndim == 0:
        values = np.full(n_rows, values)
    if values.shape != (n_rows,):
        raise ValueError(f"{what} must have shape ({n_rows},), one weight each, but has shape {values.shape}")
    values = np.require(values, np.float64, ("C_CONTIGUOUS", "ALIGNED"))
    largest = float(values.max())
    if not (values.min() >= 0 and largest < math.inf):
        row = np.argmin((values >= 0) & (values < math.inf))
        value = (
            "NaN" if np.isnan(values[row]) else "infinity" if values[row] > 0 else f"a negative value, {values[row]},"
        )
        raise ValueError(f"{what} has {value} at row {row}; weights must be finite and 0 or more")
    if largest == 0 and not all_zero:
        raise ValueError(f"every weight in {what} is zero; at least one must be positive")
    if largest * n_rows > 1e308 and float((values / n_rows).sum()) * n_rows > 1e308:
        raise ValueError(f"the sum of {what} overflows float64; scale the weights down")
    return values


def unit_rows(centers: Array, what: str) -> Array:
    """Finite centers given length 1, in float64."""
    largest = np.abs(centers, dtype=np.float64).max(axis=1, keepdims=True)
    for center in np.flatnonzero(largest == 0)[:1]:
        raise ValueError(f'center {center} of {what} is zero, so it has no direction for metric="cosine"')
    return np.asarray(centers / largest / np.linalg.norm(centers / largest, axis=1, keepdims=True))
