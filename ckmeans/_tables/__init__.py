"""Reading tables from files. Libraries do the parsing; this package decides which cells are the data."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from ckmeans._input import parameters as check
from ckmeans._tables.arff import ARFF_START, Arff
from ckmeans._tables.binary import Npy, Parquet
from ckmeans._tables.cells import DECIMAL_MARKS
from ckmeans._tables.columns import find, listed
from ckmeans._tables.delimited import Delimited
from ckmeans._tables.text import Text
from ckmeans._tables.workbook import Sheet
lazy from ckmeans._tables.source import Source
lazy from ckmeans._types import Array, Path


class Table(NamedTuple):
    """What ``read_table`` found.

    Attributes
    ----------
    values
        The numeric columns as float64, with NaN for a missing cell.
    columns
        Their names.
    other
        The other columns by name, as text.
    """

    values: Array
    columns: list[str]
    other: dict[str, list[str]]


def read_table(
    path: Path,
    *,
    columns: Iterable[str] | None = None,
    exclude: Iterable[str] | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
) -> Table:
    """Reads CSV or TSV (also gzipped), ARFF, xlsx, Parquet or ``.npy``. Needs the ``files`` extra.

    ``columns`` names the numeric columns, in order, and ``exclude`` those to keep out of them; letter case does not
    matter. ``sheet`` is a name, or a number from 1. ``decimal``, ``"."`` or ``","``, settles a file that is ambiguous.
    A file that cannot be read raises a one-line ``ValueError`` that names the cause.
    """
    with open_table(path, sheet, decimal) as source:
        excluded = set(find(source.names, _names(exclude or ())))
        asked = range(len(source.names)) if columns is None else dict.fromkeys(find(source.names, _names(columns)))
        values, positions = read_columns(source, [at for at in asked if at not in excluded], named=columns is not None)
        used = set(positions)
        rest = [at for at, column in enumerate(source.columns) if at not in used and column.kind != "empty"]
        columns_of_text = source.texts(rest) if rest else []
        texts = ([text.strip() for text in column[: len(values)]] for column in columns_of_text)
        other = dict(zip((source.names[at] for at in rest), texts, strict=True))
        return Table(np.ascontiguousarray(values), [source.names[at] for at in positions], other)


Table.__module__ = read_table.__module__ = "ckmeans"  # the path that pickles store; see ckmeans/__init__.py


def _names(names: Iterable[str]) -> Iterable[str]:
    return [names] if isinstance(names, str) else names


def read_columns(source: Source, positions: list[int], *, named: bool) -> tuple[Array, list[int]]:
    """Reads the columns at ``positions``, and returns their values and the positions that were used.

    If the user ``named`` the columns, each must hold numbers. Otherwise those that do not are left out.
    """
    values, positions = (source.numbers(positions), positions) if named and positions else source.numeric(positions)
    if not positions:
        raise ValueError(f"it has no column of numbers to use; its columns are {listed(source.names)}")
    return values, positions


@contextlib.contextmanager
def open_table(path: Path, sheet: str | int | None, decimal: str | None) -> Iterator[Source]:
    """Yields the table in a file, or in stdin for ``-``. A ValueError in the ``with`` block gets the file's name."""
    if decimal is not None:
        check.choice("decimal", decimal, DECIMAL_MARKS)
    name = os.fsdecode(path)
    with contextlib.ExitStack() as stack:
        file: BinaryIO = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        if path == "-" or not file.seekable():  # a source reads its file more than once
            stream, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, file)
            file.seek(0)
        try:
            source = _source(file, name.lower().removesuffix(".gz"), sheet, decimal)
            source.size, source.position = os.fstat(file.fileno()).st_size, file.tell
            yield source
        except ValueError as error:
            raise ValueError(f"{'stdin' if path == '-' else name}: {error}") from None


def _source(file: BinaryIO, name: str, sheet: str | int | None, decimal: str | None) -> Source:
    """Picks the reader by the file's first bytes. The name counts only where those leave the format open."""
    magic = file.read(6)
    file.seek(0)
    if not magic:
        raise ValueError("it is empty")
    if magic.startswith(b"PK\3\4"):  # a zip archive
        return Sheet(file, sheet, decimal)
    if magic.startswith(b"\xd0\xcf\x11\xe0"):  # a Microsoft compound file
        raise ValueError("it is an old .xls workbook or has a password; save it as a plain .xlsx")
    if sheet is not None:
        raise ValueError("it is not a workbook, so it has no sheets")
    if magic == b"\x93NUMPY":
        return Npy(file)
    if magic.startswith(b"PAR1") and (name.endswith(".parquet") or not magic.decode("latin-1").isprintable()):
        return Parquet(file)
    text = Text(file)
    return Arff(text) if name.endswith(".arff") or ARFF_START.match(text.opening) else Delimited(text, decimal)
