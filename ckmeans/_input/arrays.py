"""From what users pass to the arrays that the core reads. The core itself checks that the values are finite."""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from ckmeans._input.dataframes import frame_reader
from ckmeans._input.dtypes import READ_IN_PLACE, as_numbers

if TYPE_CHECKING:
    from ckmeans._types import Array, Data, Names, Weights


def as_rows(X: Data, wanted: Names = None, what: str = "X", *, dense: str = "") -> tuple[Array, Names]:
    """A 2-D array, and a data frame's column names. With ``wanted``, a frame's columns are picked by those names.

    A sparse X comes back as a CSR array, unless ``dense`` names something that cannot take one.
    """
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype in READ_IN_PLACE and X.size:
        return X, None
    names = None
    if (frame := frame_reader(X)) is not None:
        rows, names = frame.read(wanted, what)
    elif what == "X" and is_sparse(X):
        if dense:
            raise TypeError(f"X is sparse, but {dense} needs dense input; use X.toarray()")
        rows = _as_csr(X)
    else:
        rows = as_numbers(_as_array(X, what), what)
    if rows.ndim == 1 and rows.size:
        raise ValueError(
            f"{what} is 1-D, so it could be a row or a column. Reshape your data: "
            f"{what}.reshape(-1, 1) is one column, {what}.reshape(1, -1) one row"
        )
    if rows.ndim not in (1, 2):
        raise ValueError(f"{what} must be 2-D, rows by columns, but has shape {rows.shape}")
    if 0 in rows.shape:
        lacking = "feature" if rows.shape[0] else "sample"
        raise ValueError(f"{what} is empty: 0 {lacking}(s) (shape={rows.shape}) while a minimum of 1 is required.")
    return rows, names


def is_sparse(X: object) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(X))


def is_dask(X: object) -> bool:
    return hasattr(type(X), "__dask_graph__") and type(X).__module__.startswith("dask")


def _as_csr(X: Any) -> Any:
    """With sorted columns and no duplicates, and checked, since the core trusts the indices. X is left as it is."""
    if X.ndim != 2 or 0 in X.shape or X.shape[1] == 1:
        return as_numbers(X.toarray(), "X")
    if X.shape[1] >= 2**31:
        raise ValueError(f"X has {X.shape[1]:,} columns, and the limit for sparse input is {2**31 - 1:,}")
    X = X.tocsr()
    values = as_numbers(X.data, "X")
    values = np.require(values, np.float32 if values.dtype in (np.float32, np.float16) else np.float64, ("C", "A"))
    parts = values, np.require(X.indices, None, ("C", "A")), np.require(X.indptr, None, ("C", "A"))
    try:
        rows = sys.modules["scipy.sparse"].csr_array(parts, X.shape)
        rows.check_format()
    except ValueError as error:
        raise ValueError(f"X is not a valid sparse matrix: {error}") from None
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def _as_array(values: Data, what: str) -> Array:
    if is_dask(values):
        raise TypeError(
            f"{what} is a Dask collection, which only fit, predict, transform and score of KMeans take, and only with "
            f"a Dask X; use {what}.compute() if it fits in memory"
        )
    if is_sparse(values):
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


def stacked(parts: list[Array]) -> Array:
    """Rows from ``as_rows``, one after another as float64. They are sparse if any part is."""
    if not any(map(is_sparse, parts)):
        return np.vstack(parts, dtype=np.float64)
    sparse = sys.modules["scipy.sparse"]
    return as_rows(sparse.vstack([sparse.csr_array(part, dtype=np.float64) for part in parts]))[0]
