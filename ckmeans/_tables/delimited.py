"""Reads CSV and its relatives.

Python's csv module can read any block of the file. Arrow is faster, and reads the regular blocks of a large file.
"""

import collections
import re
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from ckmeans._extras import import_extra
from ckmeans._machine import info
from ckmeans._tables.cells import MISSING
from ckmeans._tables.dialect import NO_SEPARATOR, SPACES, find_dialect
from ckmeans._tables.layout import Grid
from ckmeans._tables.text import BLOCK
lazy from ckmeans._tables.source import Record
lazy from ckmeans._tables.text import Text
lazy from ckmeans._types import Array

MAX_THREADS = 8  # one thread reads and decodes the file, and it cannot keep more parsers than this busy


class Delimited(Grid):
    def __init__(self, text: Text, decimal: str | None) -> None:
        self.text = text
        head = next(text.blocks(True), "")
        declared = re.match(r'"?sep=([^\r\n"])"?(?=[\r\n])', head)  # Excel's way to declare the separator
        head = head[declared.end() :] if declared else head
        self.dialect, width = find_dialect(head, decimal, declared[1] if declared else None)
        self.line_end = "\r\n" if "\r\n" in head else "\n"
        self.counts: list[int] = []  # the number of data rows in each block, once `batches` has run
        super().__init__(list(self.dialect.records(head)), width, self.dialect.separator, decimal)

    def _blocks(self) -> Iterator[tuple[int, str, int]]:
        """Yields the number of each block's first line, its text, and how many line ends it has."""
        line = 1
        for block in self.text.blocks(True):
            ends = _line_ends(_encoded(block))
            yield line, block, ends
            line += ends

    def records(self) -> Iterator[Record]:
        for line, block, _ in self._blocks():
            yield from self.data(self.dialect.records(block, line))

    def batches(self, positions: list[int]) -> Iterator[Array]:
        self.counts, line = [], 1
        for block, attempt in self._attempts(positions):
            values, ends = attempt.result()
            records = self.data(self.dialect.records(block, line))
            batches = list(self.converted(records, positions)) if values is None else [values]
            self.counts.append(sum(map(len, batches)))
            line += ends
            yield from batches

    def _attempts(self, positions: list[int]) -> Iterator[tuple[str, Future[tuple[Array | None, int]]]]:
        """Yields each block with a future of ``_attempt``. Other threads work on the next few blocks meanwhile."""
        threads, large = min(info()["threads"], MAX_THREADS), False
        waiting: collections.deque[tuple[str, Future[tuple[Array | None, int]]]] = collections.deque()
        with ThreadPoolExecutor(threads) as pool:
            for index, block in enumerate(self.text.blocks(True)):
                large |= index > 0 and len(block) >= BLOCK  # on a small file, importing Arrow is not worth it
                waiting.append((block, pool.submit(self._attempt, block, positions if large else None)))
                self.ending = block[-2000:].rstrip("\r\n,;\t ").rpartition("\n")[2].rpartition("\r")[2] or self.ending
                if len(waiting) > 2 * threads:
                    yield waiting.popleft()
            yield from waiting

    def _attempt(self, block: str, positions: list[int] | None) -> tuple[Array | None, int]:
        """Returns Arrow's values for a block, or None if the csv module must read it, and the block's line ends."""
        data = _encoded(block)
        return None if positions is None else self._by_arrow(data, positions), _line_ends(data)

    def _by_arrow(self, data: bytes, positions: list[int]) -> Array | None:
        """Parses a block with Arrow. Returns None if this package's own rules might read any of it differently."""
        marks, quotes = {self.columns[at].decimal for at in positions}, b'"' in data
        if len(marks) > 1 or (quotes and (self.dialect.padded or data.count(b'"') % 2)):
            return None
        if self.dialect.separator == SPACES and (b"  " in data or b"\t" in data):
            data = b"\n".join(b" ".join(line.split()) for line in data.splitlines())
        arrow, csv = import_extra("files", "pyarrow"), import_extra("files", "pyarrow.csv")
        try:
            table = csv.read_csv(
                arrow.BufferReader(data),
                csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=[str(at) for at in range(self.width)]
                ),
                csv.ParseOptions(
                    delimiter=self.dialect.separator, quote_char='"' if quotes else False, newlines_in_values=quotes
                ),
                csv.ConvertOptions(
                    column_types={str(at): arrow.float64() for at in positions},
                    include_columns=[str(at) for at in positions],
                    null_values=[form for word in MISSING for form in (word, word.upper(), word.title())],
                    decimal_point=marks.pop(),
                ),
            )
        except arrow.ArrowInvalid:
            return None
        if not len(table):
            return None
        values = np.asarray(table.combine_chunks().to_batches()[0].to_tensor(null_to_nan=True))
        odd = not np.isfinite(values).all() and (np.isinf(values).any() or np.isnan(values).all(axis=1).any())
        return None if odd else values

    def texts(self, positions: list[int]) -> list[list[str]]:
        columns: list[list[str]] = [[] for _ in positions]
        for rows in self.lines_or_records():
            for column, at in zip(columns, positions, strict=True):
                separator = self.dialect.separator
                column += [row.split(separator, at + 1)[at] if isinstance(row, str) else row[at] for row in rows]
        return columns

    def lines_or_records(self) -> Iterator[list[Any]]:
        """Yields the data rows of each block.

        If every line of a block is a row and none has quotes, the rows are unsplit lines. Otherwise they are lists of
        cells.
        """
        separator = self.dialect.separator
        for index, (line, block, ends) in enumerate(self._blocks()):
            rows = ends + (block[-1] not in "\r\n")
            regular = self.counts[index : index + 1] == [rows] and separator not in (SPACES, NO_SEPARATOR)
            if regular and '"' not in block and block.count(separator) == rows * (self.width - 1):
                yield (block.replace("\r\n", "\n").replace("\r", "\n") if "\r" in block else block).split("\n")[:rows]
            else:
                yield [cells for _, cells in self.data(self.dialect.records(block, line))]
            self.on_progress()


def _encoded(block: str) -> bytes:
    return block.encode(errors="surrogateescape")


def _line_ends(data: bytes) -> int:
    """Counts the line ends, with CR LF as one. NumPy does that several times as fast as ``bytes.count``."""
    codes = np.frombuffer(data, np.uint8)
    ends = codes == ord("\n")
    if b"\r" in data:
        ends |= (codes == ord("\r")) & ~np.append(ends[1:], False)
    return int(np.count_nonzero(ends))
