"""The interface that every file format implements: named columns, and rows of cells.

Throughout this package, ``at`` and ``positions`` are indices of the table's columns.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ckmeans._tables.cells import TOTAL, Cell, number, plain_numbers, quoted, text_of
from ckmeans._tables.columns import Column, infer_column
from ckmeans._tables.spool import collect_rows, row_blocks, take_columns
lazy from ckmeans._types import Array

type Record = tuple[int, list[Cell]]  # a line's number and its cells
BATCH_CELLS = 200_000  # about this many cells are converted at a time
MAX_SUMMED_ROWS = 100_000  # a longer table is not worth an extra pass to look for an unlabelled row of totals


class NotANumberError(ValueError):
    """A cell that is neither a number nor missing, in a column that is being read as numbers."""

    def __init__(self, message: str, column: Column) -> None:
        super().__init__(message)
        self.column = column


class Source(ABC):
    """A table in an open file. It keeps no rows, so each method that needs them reads the file again."""

    unit = "line"  # what messages call a record: a line or a row
    weights: Array | None = None  # row weights that the file itself has, set once the rows have been read
    has_total: bool | None = None  # whether the last record is a row of totals; None until `numbers` has run
    ending = ""  # the text of the last record, in formats that can have a row of totals

    def __init__(self, columns: list[Column], header: list[Cell] | None = None) -> None:
        self.columns = columns
        self.names = [column.name for column in columns]
        self.header = self.names if header is None else header  # the names as the file spells them
        self.named = True  # whether the file has a header
        self.notes: list[str] = []  # the guesses that were made about the file, for the report
        self.size = 0  # the file's size in bytes
        self.position: Callable[[], int] = int  # returns how many of those bytes have been read
        self.on_progress: Callable[[], object] = lambda: None

    @abstractmethod
    def records(self) -> Iterator[Record]:
        """Yields the data rows, each with a cell for every column."""

    def numbers(self, positions: list[int]) -> Array:
        """Reads some columns as float64, with NaN for a missing cell. A last row of totals is left out."""
        for column in (self.columns[at] for at in positions):
            if column.decimal is None:
                raise ValueError(
                    f"in column {quoted(column.name)}, the mark in {quoted(column.ambiguous_cell)} could be a decimal "
                    "mark or a thousands separator; say which is the decimal mark with --decimal (in Python, decimal=)"
                )
        values = collect_rows(self._with_progress(self.batches(positions)), len(positions))
        if not len(values):
            raise ValueError("it has no rows of data")
        if self.has_total is None:
            self.has_total = bool(self.ending) and _is_total_row(values, bool(TOTAL.search(self.ending)))
        return values[:-1] if self.has_total else values

    def _with_progress(self, batches: Iterator[Array]) -> Iterator[Array]:
        for batch in batches:
            yield batch
            self.on_progress()

    def numeric(self, positions: list[int]) -> tuple[Array, list[int]]:
        """Reads those of the given columns that hold numbers, and returns their values and positions.

        A column whose first cells were all empty gets its kind here. If it turns out to hold text, the reading starts
        again without it.
        """
        while positions := [at for at in positions if self.columns[at].kind in ("numbers", "empty")]:
            try:
                values = self.numbers(positions)
            except NotANumberError as error:
                if error.column.kind != "empty":
                    raise
                at = self.columns.index(error.column)
                self.columns[at] = infer_column(error.column.name, self.texts([at])[0], None)
                self.columns[at].decimal = self.columns[at].decimal or error.column.decimal
                if self.columns[at].kind == "empty":
                    raise
                continue
            for place, at in enumerate(positions):
                if self.columns[at].kind == "empty" and not np.isnan(values[:, place]).all():
                    self.columns[at].kind = "numbers"
            if kept := [place for place, at in enumerate(positions) if self.columns[at].kind == "numbers"]:
                return take_columns(values, kept), [positions[place] for place in kept]
            break
        if next(self.records(), None) is None:
            raise ValueError("it has no rows of data")
        return np.empty((0, 0)), []

    def batches(self, positions: list[int]) -> Iterator[Array]:
        """Yields some columns as numbers, a batch of rows at a time. A format may override this with a faster way."""
        return self.converted(self.records(), positions)

    def converted(self, records: Iterable[Record], positions: list[int]) -> Iterator[Array]:
        """Converts some columns of these records to numbers, a batch of rows at a time."""
        records = iter(records)
        while batch := list(itertools.islice(records, 1 + BATCH_CELLS // len(self.columns))):
            lines, rows = zip(*batch, strict=True)
            cells = list(zip(*rows, strict=True))
            yield np.array([self._convert(self.columns[at], lines, cells[at]) for at in positions]).T

    def _convert(self, column: Column, lines: tuple[int, ...], cells: tuple[Cell, ...]) -> Array:
        def where(row: int) -> str:
            return f"{self.unit} {lines[row]} has {quoted(cells[row])} in column {quoted(column.name)}"

        decimal = column.decimal or "."
        if (values := plain_numbers(cells, decimal)) is None:
            found = [number(cell, decimal) for cell in cells]
            for row, value in enumerate(found):
                # A word such as "Total" may label the row of totals. It becomes NaN.
                if value is None and not (self.ending and TOTAL.fullmatch(text_of(cells[row]).strip(" :"))):
                    advice = "not a number; correct the cell, empty it, or leave the column out"
                    raise NotANumberError(f"{where(row)}, which is {advice}", column)
            values = np.array(found, np.float64)
        if (infinite := np.isinf(values)).any():
            raise ValueError(f"{where(int(infinite.argmax()))}, which is infinite; correct the cell or empty it")
        return values

    def texts(self, positions: list[int]) -> list[list[str]]:
        """Reads some columns as text. ``positions`` must not be empty."""
        columns: list[list[str]] = [[] for _ in positions]
        for _, cells in self.records():
            for column, at in zip(columns, positions, strict=True):
                column.append(text_of(cells[at]))
        return columns

    def place(self, row: int) -> str:
        """Returns where a data row is in the file, such as "line 12", for a message."""
        return f"{self.unit} {next(itertools.islice(self.records(), row, None))[0]}"


def _is_total_row(values: Array, labelled: bool) -> bool:
    """Returns whether the last row is a summary of the others.

    If a word such as "Total" has ``labelled`` it, one column that matches the sum or the mean to 0.1% is enough.
    Without a label the evidence must be stronger: at least five other rows, and the sum to nine digits in every column,
    of which there must be two or more. Cells of the last row that are empty or 0 are not compared.
    """
    last, others = values[-1], values[:-1]
    if not (len(others) >= 2 if labelled else 5 <= len(others) <= MAX_SUMMED_ROWS):
        return False
    with np.errstate(all="ignore"):
        sums = sum(np.nansum(others[part], axis=0) for part in row_blocks(others))
        expected = np.array([sums, sums / len(others)] if labelled else [sums])
        agree = np.isclose(expected, last, 1e-3 if labelled else 1e-9, 0).any(axis=0)[~np.isnan(last) & (last != 0)]
    return bool(agree.any() if labelled else len(agree) > 1 and agree.all())
