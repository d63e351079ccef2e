"""Holds a table's rows as float64: in memory, or in a mapped temporary file once they are too many."""

import tempfile
from collections.abc import Iterable, Iterator

import numpy as np

from ckmeans._machine import memory_limit
lazy from ckmeans._types import Array

# Rows stay in memory up to this share of the process's limit. That leaves room for a selection of them, and for the
# quantised copy that a fit makes.
MEMORY_SHARE = 1 / 8
BLOCK_VALUES = 2**18  # the size of the blocks that `row_blocks` gives


def collect_rows(batches: Iterable[Array], columns: int) -> Array:
    """Joins batches of rows into one array.

    A temporary file has no name, so it goes away with the array, or with the process however that ends.
    """
    # A bytearray grows in place, whereas joining the batches at the end would need twice the memory.
    held, max_bytes = bytearray(), MEMORY_SHARE * memory_limit()
    parts = (np.ascontiguousarray(batch, np.float64).data for batch in batches)
    for part in parts:
        held += part
        if len(held) > max_bytes:
            break
    else:
        return np.frombuffer(held, np.float64).reshape(-1, columns)
    try:
        with tempfile.TemporaryFile() as file:
            file.write(held)
            del held
            file.writelines(parts)
            file.flush()
            return np.asarray(np.memmap(file, np.float64, "r+")).reshape(-1, columns)
    except OSError as error:
        advice = f"{error.strerror}; the rows are kept there during the fit, and TMPDIR picks another folder"
        raise OSError(error.errno, advice, tempfile.gettempdir()) from None


def row_blocks(values: Array) -> Iterator[slice]:
    """Returns slices that cover the rows, each small enough that working on it takes little memory."""
    size = 1 + BLOCK_VALUES // values.shape[1]
    return (slice(start, start + size) for start in range(0, len(values), size))


def take_columns(values: Array, places: list[int]) -> Array:
    """Returns some columns, as a view if they are adjacent and otherwise as a copy."""
    first, count = places[0], len(places)
    if places == list(range(first, first + count)):
        return values[:, first : first + count]
    return collect_rows((values[part].take(places, 1) for part in row_blocks(values)), count)


def take_rows(values: Array, kept: Array) -> Array:
    return collect_rows((values[part][kept[part]] for part in row_blocks(values)), values.shape[1])


def find_missing(values: Array) -> tuple[Array, Array]:
    """Returns whether each row has a NaN, and how many NaNs each column has."""
    rows, columns = np.zeros(len(values), bool), np.zeros(values.shape[1], np.int64)
    for part in row_blocks(values):
        if (gaps := np.isnan(values[part])).any():
            rows[part], columns = gaps.any(axis=1), columns + gaps.sum(axis=0)
    return rows, columns


def fill_missing(values: Array, fill: Array) -> None:
    for part in row_blocks(values):
        np.copyto(values[part], fill, where=np.isnan(values[part]))
