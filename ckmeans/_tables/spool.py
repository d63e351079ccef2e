"""Collecting rows of float64: in memory, or in a temporary file once they are many."""

from __future__ import annotations

import tempfile
from typing import TYPE_CHECKING

import numpy as np

from ckmeans._machine import memory_limit

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from ckmeans._types import Array

HELD_SHARE = 1 / 8  # of the process's memory: a selection of the rows may join them, and a fit's quantised copy
PART_VALUES = 2**18


def collected(batches: Iterable[Array], columns: int) -> Array:
    """The file has no name, so it goes away with the array, or with the process however that ends."""
    held, most = bytearray(), HELD_SHARE * memory_limit()  # grows in place, where joining would need the memory twice
    parts = (np.ascontiguousarray(batch, np.float64).data for batch in batches)
    for part in parts:
        held += part
        if len(held) > most:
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


def parts_of(values: Array) -> Iterator[slice]:
    """Runs of rows, few enough that working on one takes little memory."""
    size = 1 + PART_VALUES // values.shape[1]
    return (slice(start, start + size) for start in range(0, len(values), size))


def some_columns(values: Array, places: list[int]) -> Array:
    """Without a copy, if they are neighbours."""
    first, count = places[0], len(places)
    if places == list(range(first, first + count)):
        return values[:, first : first + count]
    return collected((values[part].take(places, 1) for part in parts_of(values)), count)


def some_rows(values: Array, kept: Array) -> Array:
    return collected((values[part][kept[part]] for part in parts_of(values)), values.shape[1])


def find_gaps(values: Array) -> tuple[Array, Array]:
    """Whether each row has a NaN, and how many each column has."""
    rows, columns = np.zeros(len(values), bool), np.zeros(values.shape[1], np.int64)
    for part in parts_of(values):
        if (gaps := np.isnan(values[part])).any():
            rows[part], columns = gaps.any(axis=1), columns + gaps.sum(axis=0)
    return rows, columns


def fill_gaps(values: Array, fill: Array) -> None:
    for part in parts_of(values):
        np.copyto(values[part], fill, where=np.isnan(values[part]))
