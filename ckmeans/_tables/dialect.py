"""Which character separates the cells of a text file."""

from __future__ import annotations

import collections
import csv
import io
import itertools
import re
from typing import TYPE_CHECKING, NamedTuple

from ckmeans._tables.cells import is_blank, is_number
from ckmeans._tables.layout import is_comment

if TYPE_CHECKING:
    from collections.abc import Iterator

    from ckmeans._tables.source import Record

SPACES = " "  # any run of spaces and tabs
NOTHING = "\x1f"  # the separator of a single column
_END = "\x1e"


class Dialect(NamedTuple):
    separator: str
    padded: bool  # quotes may come after spaces

    def records(self, text: str, first_line: int = 1, whole: bool = True) -> Iterator[Record]:
        lines: Iterator[str] = io.StringIO(text, newline="")
        if self.separator == SPACES:
            lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
        reader = csv.reader(itertools.chain(lines, [_END]), delimiter=self.separator, skipinitialspace=self.padded)
        line = first_line
        try:
            for cells in reader:
                if cells and cells[-1].endswith(_END):
                    if whole and cells != [_END]:
                        raise ValueError(f"a quote on line {line} is never closed; the file may be cut off")
                    return
                yield line, cells
                line = first_line + reader.line_num
        except csv.Error:
            if whole:
                raise ValueError(
                    f"line {line} has a cell of more than {csv.field_size_limit():,} characters, which is the limit, "
                    "or a quote that is never closed"
                ) from None


class _Trial(NamedTuple):
    dialect: Dialect
    width: int
    agreement: float  # the share of lines with that many cells
    score: float  # that, times the share of cells that are numbers
    words: list[str]


def _try(separator: str, text: str) -> _Trial:
    dialect = Dialect(separator, separator == SPACES)
    if ' "' in text:
        records = itertools.islice(dialect.records(text, whole=False), 5000)
        dialect = Dialect(separator, dialect.padded or any(re.match(' +"', cell) for _, row in records for cell in row))
    rows = [
        cells for _, cells in itertools.islice(dialect.records(text, whole=False), 1000) if any(map(str.strip, cells))
    ]
    rows = [cells for cells in rows if not is_comment(cells[0])] or rows or [[""]]
    lower = rows[len(rows) // 3 :]
    width = collections.Counter(len(cells) for cells in reversed(lower)).most_common(1)[0][0]
    body = list(itertools.dropwhile(lambda cells: len(cells) != width, rows))
    agreement = sum(len(cells) == width for cells in body) / max(len(body), len(lower))
    cells = [cell for each in lower[: 1 + 400 // width] for cell in each[:400] if not is_blank(cell)]
    words = [cell for cell in cells if not is_number(cell)]
    return _Trial(dialect, width, agreement, agreement * (1.01 - len(words) / max(len(cells), 1)), words)


def find_dialect(text: str, decimal: str | None, told: str | None) -> tuple[Dialect, int]:
    """The dialect, and the cells in a row: whichever separator gives rows of one length, with the most numbers."""
    if told is not None:
        return _try(told, text)[:2]
    trials = [_try(separator, text) for separator in "\t;|," if separator in text]
    best = max((each for each in trials if each.width > 1), key=lambda each: each.score, default=None)
    spaces, single = _try(SPACES, text), _try(NOTHING, text)
    if spaces.width > 1 and _spaces_win(spaces, best):
        best = spaces
    if best is None or (not single.words and _is_one_column(best, text, decimal)):
        best = single._replace(dialect=Dialect(",", False)) if re.search('(?m)^"[^"]*,', text) else single
    return best.dialect, best.width


def _spaces_win(spaces: _Trial, rival: _Trial | None) -> bool:
    if rival is None:
        return True
    if rival.dialect.separator == "\t":  # as many tabs as it takes to line the cells up
        return rival.agreement < spaces.agreement == 1
    return spaces.score > rival.score and not any(rival.dialect.separator in word for word in spaces.words)


def _is_one_column(rival: _Trial, text: str, decimal: str | None) -> bool:
    """For a file whose whole lines are numbers, too: "1,5" can be one cell or two."""
    if rival.dialect.separator not in (",", SPACES):
        return False
    if rival.agreement < 1 or (decimal == "," and rival.dialect.separator == ","):
        return True
    rows = [cells for _, cells in itertools.islice(rival.dialect.records(text, whole=False), 1000)]
    first = next(at for at, cells in enumerate(rows) if len(cells) == rival.width)
    above = rows[first - 1] if first else []
    if len(above) != 1 or is_comment(above[0]) or not is_number(rows[first][0]) or decimal == ".":
        return False
    if any(re.match(r"0\d", cells[-1]) for cells in rows[first:] if cells):
        return True
    line = rival.dialect.separator.join(rows[first])
    raise ValueError(
        f'line {first + 1}, "{line}", could be one number or {rival.width} columns; name each column in the line above '
        "it, or say which is the decimal mark with --decimal (in Python, decimal=)"
    )
