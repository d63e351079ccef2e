"""CSV and its relatives. The csv module reads any block; Arrow reads the regular blocks of a large file faster."""

from __future__ import annotations

import collections
import io
import re
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import numpy as np

from ckmeans._extras import extra
from ckmeans._machine import info
from ckmeans._tables.cells import MISSING
from ckmeans._tables.dialect import NOTHING, SPACES, find_dialect
from ckmeans._tables.layout import Grid
from ckmeans._tables.text import BLOCK

if TYPE_CHECKING:
    from collections.abc import Iterator

    from ckmeans._tables.source import Record
    from ckmeans._tables.text import Text
    from ckmeans._types import Array

MOST_THREADS = 8  # one more reads and decodes the file, and cannot feed more than these


class Delimited(Grid):
    def __init__(self, text: Text, decimal: str | None) -> None:
        self.text = text
        head = next(text.blocks(True), "")
        told = re.match(r'"?sep=([^\r\n"])"?(?=[\r\n])', head)  # as Excel reads it
        head = head[told.end() :] if told else head
        self.dialect, width = find_dialect(head, decimal, told[1] if told else None)
        self.line_end = "\r\n" if "\r\n" in head else "\n"
        self.counts: list[int] = []  # of the rows in each block, once `batches` has run
        super().__init__(list(self.dialect.records(head)), width, self.dialect.separator, decimal)

    def _blocks(self) -> Iterator[tuple[int, str, int]]:
        """Each with the number of its first line, and how many line ends it has."""
        line = 1
        for block in self.text.blocks(True):
            ends = block.count("\n") + (block.count("\r") - block.count("\r\n") if "\r" in block else 0)
            yield line, block, ends
            line += ends

    def records(self) -> Iterator[Record]:
        for line, block, _ in self._blocks():
            yield from self.data(self.dialect.records(block, line))

    def batches(self, positions: list[int]) -> Iterator[Array]:
        threads = min(info()["threads"], MOST_THREADS)
        waiting: collections.deque[tuple[int, str, Future[Array | None] | None]] = collections.deque()
        self.counts, large = [], False
        with ThreadPoolExecutor(threads) as pool:
            for line, block, _ in self._blocks():
                large |= len(block) >= BLOCK  # or importing Arrow takes longer than it saves
                quick = large and line >= self.start and line > 1
                waiting.append((line, block, pool.submit(self._by_arrow, block, positions) if quick else None))
                self.ending = block[-2000:].rstrip("\r\n,;\t ").rpartition("\n")[2].rpartition("\r")[2] or self.ending
                if len(waiting) > 2 * threads:
                    yield from self._finish(*waiting.popleft(), positions)
            while waiting:
                yield from self._finish(*waiting.popleft(), positions)

    def _finish(self, line: int, block: str, quick: Future[Array | None] | None, positions: list[int]) -> list[Array]:
        values = None if quick is None else quick.result()
        records = self.data(self.dialect.records(block, line))
        batches = list(self.converted(records, positions)) if values is None else [values]
        self.counts.append(sum(map(len, batches)))
        return batches

    def _by_arrow(self, block: str, positions: list[int]) -> Array | None:
        """None if the block has anything that the rules here might read otherwise."""
        marks = {self.columns[at].decimal for at in positions}
        if len(marks) > 1 or ('"' in block and (self.dialect.padded or block.count('"') % 2)):
            return None
        if self.dialect.separator == SPACES and ("  " in block or "\t" in block):
            block = "\n".join(" ".join(line.split()) for line in io.StringIO(block, newline=""))
        pyarrow, names = extra("files", "pyarrow"), [str(at) for at in positions]
        try:
            table = _read_csv(
                block, self.dialect.separator, self.width, dict.fromkeys(names, pyarrow.float64()), *marks
            )
        except pyarrow.ArrowInvalid:
            return None
        values = np.asarray(table.combine_chunks().to_batches()[0].to_tensor(null_to_nan=True)) if len(table) else None
        if values is None or (
            not np.isfinite(values).all() and (np.isinf(values).any() or np.isnan(values).all(1).any())
        ):
            return None
        return values

    def texts(self, positions: list[int]) -> list[list[str]]:
        columns: list[list[str]] = [[] for _ in positions]
        for rows in self.lines_or_records() if positions else ():
            for column, at in zip(columns, positions, strict=True):
                separator = self.dialect.separator
                column += [row.split(separator, at + 1)[at] if isinstance(row, str) else row[at] for row in rows]
        return columns

    def lines_or_records(self) -> Iterator[list[Any]]:
        """The rows, block by block: as whole lines where each line is a row and has no quotes, or else as cells."""
        separator = self.dialect.separator
        for index, (line, block, ends) in enumerate(self._blocks()):
            rows = ends + (block[-1] not in "\r\n")
            regular = self.counts[index : index + 1] == [rows] and separator not in (SPACES, NOTHING)
            if regular and '"' not in block and block.count(separator) == rows * (self.width - 1):
                yield (block.replace("\r\n", "\n").replace("\r", "\n") if "\r" in block else block).split("\n")[:rows]
            else:
                yield [cells for _, cells in self.data(self.dialect.records(block, line))]
            self.on_progress()


def _read_csv(block: str, separator: str, width: int, types: dict[str, Any], decimal: str | None) -> Any:
    csv, data = extra("files", "pyarrow.csv"), block.encode(errors="surrogateescape")
    return csv.read_csv(
        extra("files", "pyarrow").BufferReader(data),
        csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=[str(at) for at in range(width)]),
        csv.ParseOptions(delimiter=separator, newlines_in_values=True),
        csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=[form for word in MISSING for form in (word, word.upper(), word.title())],
            decimal_point=decimal,
        ),
    )
