"""Converts the rows and weights that users pass to arrays that the core reads.

The core itself checks that the rows are finite. In this package, ``what`` is the argument's name for error messages.
"""

import math
import sys
from typing import Any

import numpy as np

from ckmeans._extras import import_extra
from ckmeans._input.dataframes import frame_reader
from ckmeans._input.dtypes import CORE_DTYPES, as_numbers
from ckmeans._input.vectors import is_column_of_lists, lists_as_rows
lazy from ckmeans._types import Array, Data, Names, Weights

MAX_SPARSE_COLUMNS = 2**31 - 1  # a column's index must fit in an int32


def as_rows(X: Data, wanted: Names = None, what: str = "X", *, dense: str = "") -> tuple[Array, Names]:
    """Returns ``X`` as a 2-D array, and its column names if it is a data frame.

    With ``wanted``, a data frame's columns are picked by those names. A sparse ``X`` comes back as a CSR array. A
    caller that cannot take one passes its own name as ``dense``, and sparse input then raises an error.
    """
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype in CORE_DTYPES and X.size:
        return X, None
    names = None
    if (frame := frame_reader(X)) is not None:
        rows, names = frame.read(wanted, what)
    elif is_column_of_lists(X):
        rows = lists_as_rows(X, what)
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
    """Returns a CSR array with sorted columns and no duplicate entries, without changing ``X``.

    The indices are validated, because the core trusts them. A single column comes back dense.
    """
    if X.ndim != 2 or 0 in X.shape or X.shape[1] == 1:
        return as_numbers(X.toarray(), "X")
    if X.shape[1] > MAX_SPARSE_COLUMNS:
        raise ValueError(f"X has {X.shape[1]:,} columns, and the limit for sparse input is {MAX_SPARSE_COLUMNS:,}")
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
    if "torch" in sys.modules and getattr(values, "dtype", None) is sys.modules["torch"].bfloat16:
        bits = np.asarray(values.view(sys.modules["torch"].int16))  # a tensor of this type does not convert itself
        values = bits.view(import_extra("bfloat16", "ml_dtypes").bfloat16)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{what} must have the same number of values in every row") from error
    # If one cell of a list is text, NumPy turns all cells into text. Objects let the error name the cell at fault.
    return np.asarray(values, dtype=object) if array.dtype.kind in "US" and isinstance(values, list | tuple) else array


def as_weights(weights: Weights, n_rows: int, what: str = "sample_weight", *, all_zero: bool = False) -> Array | None:
    """Returns one finite, non-negative float64 weight for each row. ``all_zero`` allows every weight to be 0."""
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
        weight = values[row]
        value = "NaN" if np.isnan(weight) else "infinity" if weight > 0 else f"a negative value, {weight},"
        raise ValueError(f"{what} has {value} at row {row}; weights must be finite and 0 or more")
    if largest == 0 and not all_zero:
        raise ValueError(f"every weight in {what} is zero; at least one must be positive")
    if largest * n_rows > 1e308 and float((values / n_rows).sum()) * n_rows > 1e308:
        raise ValueError(f"the sum of {what} overflows float64; scale the weights down")
    return values


def unit_rows(centers: Array, what: str) -> Array:
    """Scales finite centers to length 1, in float64. Dividing by the largest value first avoids overflow."""
    largest = np.abs(centers, dtype=np.float64).max(axis=1, keepdims=True)
    if not largest.all():
        raise ValueError(f'center {largest.argmin()} of {what} is zero, so it has no direction for metric="cosine"')
    return np.asarray(centers / largest / np.linalg.norm(centers / largest, axis=1, keepdims=True))


def stack_rows(parts: list[Array]) -> Array:
    """Joins arrays from ``as_rows`` into one of float64, which is sparse if any part is."""
    if not any(map(is_sparse, parts)):
        return np.vstack(parts, dtype=np.float64)
    sparse = sys.modules["scipy.sparse"]
    return as_rows(sparse.vstack([sparse.csr_array(part, dtype=np.float64) for part in parts]))[0]
