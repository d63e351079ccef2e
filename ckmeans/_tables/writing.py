"""Writes the labelled copy of a table: its cells as they were, plus the columns cluster and distance."""

import contextlib
import csv
import datetime
import gzip
import io
import itertools
import math
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ckmeans._atomic_write import atomic_write
from ckmeans._extras import import_extra
from ckmeans._tables.arff import Arff
from ckmeans._tables.binary import Parquet
from ckmeans._tables.cells import Cell, is_blank, number, text_of
from ckmeans._tables.columns import Column
from ckmeans._tables.delimited import Delimited
from ckmeans._tables.source import BATCH_CELLS
from ckmeans._tables.spool import row_blocks
lazy from ckmeans._tables.source import Source
lazy from ckmeans._types import Array

ADDED_COLUMNS = re.compile(r"cluster(_\d+|) distance\1")  # matches the two names of `added_names`
ROW_GROUP_BATCHES = 4  # Parquet's writer keeps data in memory for every row group, so groups should be few
SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL = 1_048_576, 16_384, 32_767  # Excel's limits; the last is in characters


class LabelledTable(NamedTuple):
    source: Source
    labels: Array  # -1 for a row without a cluster
    distances: Callable[[slice], Array]  # computes them for a slice of rows, so that they need not all be held

    def added_names(self) -> list[str]:
        """Returns the names of the two new columns, with a number after them if the table already has those."""
        taken = {name.casefold() for name in self.source.names}
        suffixes = itertools.chain([""], (f"_{count}" for count in itertools.count(2)))
        return next(pair for end in suffixes if taken.isdisjoint(pair := [f"cluster{end}", f"distance{end}"]))

    def added(self) -> Iterator[tuple[int, float] | tuple[None, None]]:
        """Yields each row's label and distance, and then empty pairs forever, which serve a last row of totals."""
        for start in range(0, len(self.labels), BATCH_CELLS):
            part = slice(start, start + BATCH_CELLS)
            for label, distance in zip(self.labels[part].tolist(), self.distances(part).tolist(), strict=True):
                yield (label, distance) if label >= 0 else (None, None)
        yield from itertools.repeat((None, None))

    def typed_rows(self) -> Iterator[list[Cell]]:
        """Yields the labelled rows, with numbers in place of their text wherever that loses nothing."""
        for (_, cells), added in zip(self.source.records(), self.added(), strict=False):
            yield [*map(_typed, cells, self.source.columns, strict=False), *added]


def _typed(cell: Cell, column: Column) -> Cell:
    """Converts a numeric cell, unless it has a leading zero or more digits than a float keeps."""
    if column.kind != "numbers" or not isinstance(cell, str) or re.match(r"\s*(?:0\d|\d{16,}\s*$)", cell):
        return cell
    value = number(cell, column.decimal) if column.decimal else None
    return value if value is not None and math.isfinite(value) else cell


def _write_text(table: LabelledTable, file: BinaryIO, ending: str) -> None:
    """Writes CSV or TSV.

    The copy of a text file keeps its decimal mark, encoding and line ends, and its separator if the new name allows.
    """
    source, separator, encoding, end, decimal = table.source, "\t" if ending == ".tsv" else ",", "utf_8", "\n", "."
    blocks: Iterator[list[Any]] = ([[text_of(cell) for cell in cells]] for _, cells in source.records())
    if isinstance(source, Delimited):
        own = source.dialect.separator
        separator = own if ending != ".tsv" and own in (";|" if ending == ".csv" else ";|\t") else separator
        encoding, end = (source.text.encoding, source.line_end) if ending != "-" else (encoding, end)
        decimal = "," if any(column.decimal == "," for column in source.columns) else "."
        blocks = source.lines_or_records()
    with _text(file, encoding) as out:
        added, as_lines = table.added(), isinstance(source, Delimited) and separator == own
        writer = csv.writer(out, delimiter=separator, lineterminator=end)
        writer.writerow([*map(text_of, source.header), *table.added_names()])
        for rows in blocks:
            more = [
                ("", "") if label is None else (str(label), repr(distance).replace(".", decimal))
                for label, distance in itertools.islice(added, len(rows))
            ]
            if rows and isinstance(rows[0], str) and as_lines and decimal != separator:
                pairs = zip(rows, more, strict=True)
                out.write("".join([f"{row}{separator}{label}{separator}{far}{end}" for row, (label, far) in pairs]))
            else:
                cells = (row.split(own) if isinstance(row, str) else row for row in rows)
                writer.writerows([*row, *pair] for row, pair in zip(cells, more, strict=True))


@contextlib.contextmanager
def _text(file: BinaryIO, encoding: str) -> Iterator[io.TextIOWrapper]:
    """Wraps a binary file as text, and leaves it open afterwards."""
    out = io.TextIOWrapper(file, encoding, "surrogateescape", newline="")
    try:
        yield out
    finally:
        out.detach()


@contextlib.contextmanager
def _workbook(file: BinaryIO) -> Iterator[Any]:
    """Yields a new workbook, whose temporary files are removed however the block ends."""
    library = import_extra("files", "xlsxwriter")
    with tempfile.TemporaryDirectory() as folder:
        try:
            with library.Workbook(file, {"constant_memory": True, "remove_timezone": True, "tmpdir": folder}) as book:
                yield book
        except library.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _write_xlsx(table: LabelledTable, file: BinaryIO, _: str) -> None:
    header = [*table.source.header, *table.added_names()]
    if len(table.labels) + bool(table.source.has_total) >= SHEET_ROWS or len(header) > SHEET_COLUMNS:
        raise ValueError(f"a sheet holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns; write .csv or .parquet")
    with _workbook(file) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        forms = {datetime.date: "yyyy-mm-dd", datetime.datetime: "yyyy-mm-dd hh:mm:ss", datetime.time: "hh:mm:ss"}
        formats = {kind: book.add_format({"num_format": form}) for kind, form in forms.items()}
        sheet.freeze_panes(1, 0)
        for at, name in enumerate(header):
            sheet.set_column(at, at, min(max(len(text_of(name)) + 2, 11), 40))
        for row, cells in enumerate(itertools.chain([header], table.typed_rows())):
            for at, cell in enumerate(cells):
                if type(cell) in formats:
                    sheet.write_datetime(row, at, cell, formats[type(cell)])
                elif isinstance(cell, bool):
                    sheet.write_boolean(row, at, cell)
                elif (isinstance(cell, float) and math.isfinite(cell)) or (type(cell) is int and abs(cell) < 1e15):
                    sheet.write_number(row, at, cell, None if row else bold)
                elif len(text := text_of(cell)) > SHEET_CELL:
                    needed = f"row {row} needs {len(text):,}"
                    raise ValueError(f"a sheet's cell holds {SHEET_CELL:,} characters, and {needed}")
                elif text:
                    sheet.write_string(
                        row, at, text, None if row else bold
                    )  # `write` could make it a formula or a link


def _numeric(table: LabelledTable) -> list[bool]:
    """Returns, for each column, whether it can be stored as float64 with nothing lost."""
    numeric = [column.kind == "numbers" for column in table.source.columns]
    for cells in table.typed_rows():
        for at, cell in enumerate(cells[:-2]):
            if numeric[at] and not isinstance(cell, float) and not is_blank(cell):
                value = number(cell, ".")
                numeric[at] = abs(cell) < 2**53 if type(cell) is int else value is not None and math.isnan(value)
    return numeric


def _rows_as(table: LabelledTable, numeric: list[bool]) -> Iterator[list[Cell]]:
    """Yields the labelled rows, with the cells of the ``numeric`` columns converted to numbers."""
    for (_, cells), added in zip(table.source.records(), table.added(), strict=False):
        row = zip(cells, table.source.columns, numeric, strict=True)
        yield [*(number(cell, each.decimal or ".") if is_number else cell for cell, each, is_number in row), *added]


def _arrow_array(cells: tuple[Cell, ...], dtype: Any) -> Any:
    values = [None if cell is None else text_of(cell) for cell in cells] if dtype == "string" else cells
    return import_extra("files", "pyarrow").array(values, dtype, from_pandas=True)


def _write_parquet(table: LabelledTable, file: BinaryIO, _: str) -> None:
    """Writes Parquet. The copy of a Parquet file keeps its schema, and any other has float64 and text columns."""
    arrow, source = import_extra("files", "pyarrow"), table.source
    more = list(zip(table.added_names(), (arrow.int32(), arrow.float64()), strict=True))

    def arrays(rows: list[Any], fields: list[Any]) -> list[Any]:
        return [_arrow_array(cells, dtype) for cells, (_, dtype) in zip(zip(*rows, strict=True), fields, strict=True)]

    if isinstance(source, Parquet):
        schema, added = arrow.schema([*source.schema, *more], source.schema.metadata), table.added()
        batches = (
            each.columns + arrays(list(itertools.islice(added, len(each))), more)
            for each in source.record_batches(ROW_GROUP_BATCHES)
        )
    else:
        numeric = _numeric(table)
        types = [arrow.float64() if each else arrow.string() for each in numeric]
        fields = list(zip(source.names, types, strict=True))
        schema, rows = arrow.schema(fields + more), _rows_as(table, numeric)
        parts = iter(lambda: list(itertools.islice(rows, 1 + ROW_GROUP_BATCHES * BATCH_CELLS // len(schema))), [])
        batches = (arrays(part, fields + more) for part in parts)
    with import_extra("files", "pyarrow.parquet").ParquetWriter(file, schema) as writer:
        for columns in batches:
            writer.write_batch(arrow.RecordBatch.from_arrays(columns, schema=schema))


def _arff_value(cell: Cell) -> str:
    text = text_of(cell)
    if cell is None or (not text and not isinstance(cell, str)):
        return "?"
    if re.fullmatch(r"[\w.+-]+", text):
        return text
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text).replace("\n", r"\n").replace("\r", r"\r") + "'"


def _write_arff(table: LabelledTable, file: BinaryIO, _: str) -> None:
    source, (cluster, distance) = table.source, table.added_names()
    if isinstance(source, Arff):  # keep its declarations, and its cells as they were written
        numeric, lines = [False] * len(source.names), [each.declaration for each in source.attributes]
    else:
        numeric = _numeric(table)
        columns = zip(source.names, numeric, strict=True)
        lines = [f"@attribute {_arff_value(name)} {'numeric' if each else 'string'}" for name, each in columns]
    labels = ",".join(map(str, range(table.labels.max() + 1)))
    weights = itertools.repeat(1) if source.weights is None else source.weights.tolist()
    with _text(file, "utf_8") as out:
        print("@relation clusters", "", *lines, f"@attribute {cluster} {{{labels}}}", sep="\n", file=out)
        print(f"@attribute {distance} numeric", "", "@data", sep="\n", file=out)
        for cells, weight in zip(_rows_as(table, numeric), weights, strict=False):
            out.write(",".join(map(_arff_value, cells)) + ("\n" if weight == 1 else f",{{{weight}}}\n"))


def _write_npy(table: LabelledTable, file: BinaryIO, _: str) -> None:
    if any(column.kind != "numbers" for column in table.source.columns):
        raise ValueError("it has columns of text, which .npy cannot hold; write .csv or .parquet")
    values = table.source.numbers(list(range(len(table.source.names))))
    shape = len(values), values.shape[1] + 2
    np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": shape})
    for part in row_blocks(values):
        labels = table.labels[part]
        added = np.where(labels < 0, np.nan, [labels, table.distances(part)]).T
        file.write(np.ascontiguousarray(np.hstack([values[part], added]), "<f8").data)


WRITERS: dict[str, Callable[[LabelledTable, BinaryIO, str], None]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), _write_text),
    ".xlsx": _write_xlsx,
    ".parquet": _write_parquet,
    ".arff": _write_arff,
    ".npy": _write_npy,
}


def format_of(path: str) -> str:
    """Returns the key in ``WRITERS`` for an output's name, or ``-`` for stdout. A text format may add ``.gz``."""
    name = re.sub(r"(\.(?:csv|tsv|txt|arff))\.gz$", r"\1", path.lower())
    if ending := next((ending for ending in WRITERS if name.endswith(ending)), "-" if path == "-" else ""):
        return ending
    raise ValueError(f"cannot tell the format of {path} from its name; end it with one of {', '.join(WRITERS)}")


def write_labelled(table: LabelledTable, path: str) -> None:
    """Writes the table in the format that ``path`` names. The path ``-`` means CSV on stdout."""
    if path == "-":
        sys.stdout.flush()
        return _write_text(table, sys.stdout.buffer, path)
    ending = format_of(path)
    with atomic_write(path) as file, contextlib.ExitStack() as stack:
        packed: Any = stack.enter_context(gzip.GzipFile("", "wb", 6, file, 0)) if path.lower().endswith(".gz") else file
        return WRITERS[ending](table, packed, ending)
