"""What every format gives: named columns, and rows of cells."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ckmeans._tables.cells import TOTAL, Cell, number, plain_numbers, quoted, text_of
from ckmeans._tables.columns import Column, judge
from ckmeans._tables.spool import collected, parts_of, some_columns

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from ckmeans._types import Array

Record: TypeAlias = tuple[int, list[Cell]]  # a line's number and its cells
BATCH_CELLS = 200_000
MAX_SUMMED_ROWS = 100_000  # a longer table is not worth a pass to look for a total that does not say so


class StrayWordError(ValueError):
    def __init__(self, message: str, column: Column) -> None:
        super().__init__(message)
        self.column = column


class Source(ABC):
    """A table in an open file, which it reads again for each question."""

    unit = "line"  # what a record's number counts
    weights: Array | None = None  # the rows' own, once they have been read
    has_total: bool | None = None  # whether the last record adds up the others; the first `numbers` finds out
    ending = ""  # the last record's text, where it could be such a total

    def __init__(self, columns: list[Column], header: list[Cell] | None = None) -> None:
        self.columns = columns
        self.names = [column.name for column in columns]
        self.header = self.names if header is None else header  # as it was written
        self.named = True
        self.notes: list[str] = []  # what was decided about the file, for a report
        self.size = 0  # of the file
        self.position: Callable[[], int] = int  # how far into that it has read
        self.on_progress: Callable[[], object] = lambda: None

    @abstractmethod
    def records(self) -> Iterator[Record]:
        """The data rows, each with a cell for every column."""

    def numbers(self, positions: list[int]) -> Array:
        """Some columns, with NaN for a missing cell and without a row of totals."""
        for column in (self.columns[at] for at in positions):
            if column.decimal is None:
                raise ValueError(
                    f"in column {quoted(column.name)}, the mark in {quoted(column.two_ways)} could be a decimal mark "
                    "or a thousands separator; say which is the decimal mark with --decimal (in Python, decimal=)"
                )
        values = collected(self._watched(self.batches(positions)), len(positions))
        if not len(values):
            raise ValueError("it has no rows of data")
        if self.has_total is None:
            self.has_total = bool(self.ending) and _adds_up(values, bool(TOTAL.search(self.ending)))
        return values[:-1] if self.has_total else values

    def _watched(self, batches: Iterator[Array]) -> Iterator[Array]:
        for batch in batches:
            yield batch
            self.on_progress()

    def numeric(self, positions: list[int]) -> tuple[Array, list[int]]:
        """Those of some columns that hold numbers, and their positions. It settles the kind of any that began empty."""
        while positions := [at for at in positions if self.columns[at].kind in ("numbers", "empty")]:
            try:
                values = self.numbers(positions)
            except StrayWordError as error:
                if error.column.kind != "empty":
                    raise
                at = self.columns.index(error.column)
                self.columns[at] = judge(error.column.name, self.texts([at])[0], None)
                self.columns[at].decimal = self.columns[at].decimal or error.column.decimal
                if self.columns[at].kind == "empty":
                    raise
                continue
            for place, at in enumerate(positions):
                if self.columns[at].kind == "empty" and not np.isnan(values[:, place]).all():
                    self.columns[at].kind = "numbers"
            if kept := [place for place, at in enumerate(positions) if self.columns[at].kind == "numbers"]:
                return some_columns(values, kept), [positions[place] for place in kept]
            break
        if next(self.records(), None) is None:
            raise ValueError("it has no rows of data")
        return np.empty((0, 0)), []

    def batches(self, positions: list[int]) -> Iterator[Array]:
        return self.converted(self.records(), positions)

    def converted(self, records: Iterable[Record], positions: list[int]) -> Iterator[Array]:
        records = iter(records)
        while batch := list(itertools.islice(records, 1 + BATCH_CELLS // len(self.columns))):
            lines, rows = zip(*batch, strict=True)
            cells = list(zip(*rows, strict=True))
            yield np.array([self._convert(self.columns[at], lines, cells[at]) for at in positions]).T

    def _convert(self, column: Column, lines: tuple[int, ...], cells: tuple[Cell, ...]) -> Array:
        decimal = column.decimal or "."
        if (values := plain_numbers(cells, decimal)) is None:
            found = [number(cell, decimal) for cell in cells]
            for row in (row for row, value in enumerate(found) if value is None):
                if not (self.ending and TOTAL.fullmatch(text_of(cells[row]).strip(" :"))):
                    raise StrayWordError(
                        f"{self.unit} {lines[row]} has {quoted(cells[row])} in column {quoted(column.name)}, which is "
                        "not a number; correct the cell, empty it, or leave the column out",
                        column,
                    )
            values = np.array(found, np.float64)
        for row in np.flatnonzero(np.isinf(values))[:1].tolist():
            raise ValueError(
                f"{self.unit} {lines[row]} has {quoted(cells[row])} in column {quoted(column.name)}, which is "
                "infinite; correct the cell or empty it"
            )
        return values

    def texts(self, positions: list[int]) -> list[list[str]]:
        columns: list[list[str]] = [[] for _ in positions]
        for _, cells in self.records() if positions else ():
            for column, at in zip(columns, positions, strict=True):
                column.append(text_of(cells[at]))
        return columns

    def place(self, row: int) -> str:
        """Where a row is, for a message."""
        return f"{self.unit} {next(itertools.islice(self.records(), row, None))[0]}"


def _adds_up(values: Array, labelled: bool) -> bool:
    """Whether the last row says that it is the others' sum or mean, and is in some column; or is their sum in all."""
    last, others = values[-1], values[:-1]
    if not (len(others) >= 2 if labelled else 5 <= len(others) <= MAX_SUMMED_ROWS):
        return False
    with np.errstate(all="ignore"):
        sums = sum(np.nansum(others[part], axis=0) for part in parts_of(others))
        expected = np.array([sums, sums / len(others)] if labelled else [sums])
        agree = np.isclose(expected, last, 1e-3 if labelled else 1e-9, 0).any(axis=0)[~np.isnan(last) & (last != 0)]
    return bool(agree.any() if labelled else len(agree) > 1 and agree.all())
