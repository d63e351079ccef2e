"""Reads one sheet of an xlsx workbook, with calamine."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

from ckmeans._extras import import_extra
from ckmeans._tables.cells import is_number, quoted, text_of
from ckmeans._tables.columns import find
from ckmeans._tables.layout import Grid
lazy from ckmeans._tables.source import Record

MAX_UNPACKED = 2**30  # the limit on a workbook's size after decompression, in bytes
MAX_CELLS = 50_000_000  # the limit on the rectangle around a sheet's values, because calamine allocates all of it
HEAD_ROWS, HEAD_CELLS = 200, 50_000  # the layout is inferred from this many rows, and then this many more cells
_DAMAGED = "it is not an xlsx workbook, or it is cut off or damaged"


class Sheet(Grid):
    unit = "row"

    def __init__(self, file: BinaryIO, sheet: str | int | None, decimal: str | None) -> None:
        _check_size(file)
        calamine = import_extra("files", "python_calamine")
        try:
            file.seek(0)
            book = calamine.CalamineWorkbook.from_filelike(file)
            shown = [each.name for each in book.sheets_metadata if each.visible == calamine.SheetVisibleEnum.Visible]
            name, self.first, self.rows = _choose(book, shown, sheet)
        except calamine.CalamineError:
            raise ValueError(_DAMAGED) from None
        width = len(self.rows[0]) if self.rows else 1
        head = list(enumerate(self.rows[: HEAD_ROWS + HEAD_CELLS // width], self.first))
        super().__init__(head, width, "", decimal)
        self.ending = " ".join(map(text_of, self.rows[-1]))
        if len(book.sheet_names) > 1:
            self.notes.insert(0, f"Sheet {quoted(name)}, one of {len(book.sheet_names)}.")

    def records(self) -> Iterator[Record]:
        return self.data(enumerate(self.rows, self.first))


def _choose(book: Any, shown: list[str], sheet: str | int | None) -> tuple[str, int, list[list[Any]]]:
    """Returns a sheet's name, the number of its first row, and its rows.

    It is the sheet that was asked for, or else the first visible one with at least three rows that hold numbers.
    """
    names = book.sheet_names
    if str(sheet).isdecimal() and sheet not in names and 1 <= int(str(sheet)) <= len(names):
        sheet = names[int(str(sheet)) - 1]
    fallback = None
    for name in shown if sheet is None else [names[find(names, [str(sheet)], "sheet")[0]]]:
        cells = book.get_sheet_by_name(name, load_merged_cells=False)
        found = name, (cells.start or (0, 0))[0] + 1, _rows(cells)
        if sum(any(map(is_number, row[:100])) for row in found[2][:HEAD_ROWS]) > 2:
            return found
        fallback = fallback if fallback and fallback[2] else found
    return fallback or ("", 1, [])


def _rows(cells: Any) -> list[list[Any]]:
    """Returns a sheet's rows, with each error value, such as #DIV/0!, as text."""
    error, rows = import_extra("files", "python_calamine").CellError, cells.to_python(preserve_errors=True)
    for row in rows:
        if error in map(type, row):
            row[:] = [cell.value if type(cell) is error else cell for cell in row]
    return list(rows)


def _check_size(file: BinaryIO) -> None:
    """Refuses a workbook that would take too much memory, before calamine opens it."""
    try:
        with zipfile.ZipFile(file) as archive:
            if (size := sum(member.file_size for member in archive.infolist())) > MAX_UNPACKED:
                raise ValueError(f"it unpacks to {size:,} bytes, and the limit is {MAX_UNPACKED:,}; save it as CSV")
            if not any(name.endswith("workbook.xml") for name in archive.namelist()):
                raise ValueError(_DAMAGED)
            for name in archive.namelist():
                if "worksheets/" in name and name.endswith(".xml"):
                    with archive.open(name) as sheet:
                        _check_extent(sheet)
    except zipfile.BadZipFile, EOFError, zlib.error, RuntimeError, OSError:
        raise ValueError(_DAMAGED) from None


def _check_extent(sheet: Any) -> None:
    """Scans a sheet's XML for its last column and row. One value in a far corner can mean billions of cells."""
    letters, last, tail = b"Z", 0, b""
    while chunk := sheet.read(2**22):
        text, tail = tail + chunk, chunk[-200:]  # the overlap catches a tag that spans two chunks
        letters = max([letters, *re.findall(rb' r="([A-Z]{2,9})\d+"[^>/]*>', text)], key=lambda each: (len(each), each))
        last = max([last, *map(int, re.findall(rb' r="[A-Z]*(\d{4,12})"[^>/]*>', text)[-50:])])
    # Only row numbers of four digits or more were looked for, so the sheet is assumed to have at least 1000 rows.
    width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
    if width * max(last, 1000) > MAX_CELLS:
        raise ValueError(
            f"a sheet has values out to column {letters.decode()} and row {last:,}, and the limit is {MAX_CELLS:,} "
            "cells; clear those that are not data"
        )
