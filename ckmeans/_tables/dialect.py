"""Finds which character separates the cells of a text file, and splits lines by it."""

import collections
import csv
import io
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from ckmeans._tables.cells import is_blank, is_number
from ckmeans._tables.layout import is_comment
lazy from ckmeans._tables.source import Record

SPACES = " "  # stands for any run of spaces and tabs
NO_SEPARATOR = "\x1f"  # for a file of one column: a control character that text does not contain
_END = "\x1e"  # this is added as a last line, and ends up inside a cell if a quote is still open
# A separator is judged by the first rows of the file, and by a sample of their cells.
TRIAL_ROWS, TRIAL_CELLS = 1000, 400


class Dialect(NamedTuple):
    separator: str
    padded: bool  # whether spaces can come between a separator and an opening quote

    def records(self, text: str, first_line: int = 1, whole: bool = True) -> Iterator[Record]:
        """Splits text into records. With ``whole=False``, malformed text ends the records without an error."""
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


class _Candidate(NamedTuple):
    dialect: Dialect
    width: int  # the most common number of cells in a line
    agreement: float  # the share of lines with that many cells
    score: float  # the agreement times the share of cells that are numbers
    words: list[str]  # the sampled cells that are not numbers


def _first_rows(dialect: Dialect, text: str) -> list[list[str]]:
    return [cells for _, cells in itertools.islice(dialect.records(text, whole=False), TRIAL_ROWS)]


def _try_separator(separator: str, text: str) -> _Candidate:
    """Splits the first lines by one separator, and measures how much they then look like a table of numbers."""
    dialect = Dialect(separator, separator == SPACES)
    if ' "' in text:
        records = itertools.islice(dialect.records(text, whole=False), 5000)
        dialect = Dialect(separator, dialect.padded or any(re.match(' +"', cell) for _, row in records for cell in row))
    rows = [cells for cells in _first_rows(dialect, text) if any(map(str.strip, cells))]
    rows = [cells for cells in rows if not is_comment(cells[0])] or rows or [[""]]
    lower = rows[len(rows) // 3 :]  # the top third may hold a title or a header
    width = collections.Counter(len(cells) for cells in reversed(lower)).most_common(1)[0][0]
    body = list(itertools.dropwhile(lambda cells: len(cells) != width, rows))
    agreement = sum(len(cells) == width for cells in body) / max(len(body), len(lower))
    cells = [cell for each in lower[: 1 + TRIAL_CELLS // width] for cell in each[:TRIAL_CELLS] if not is_blank(cell)]
    words = [cell for cell in cells if not is_number(cell)]
    # With 1.01 in place of 1, agreement still ranks the separators when no cell is a number.
    return _Candidate(dialect, width, agreement, agreement * (1.01 - len(words) / max(len(cells), 1)), words)


def find_dialect(text: str, decimal: str | None, declared: str | None) -> tuple[Dialect, int]:
    """Returns the dialect and the number of cells in a row.

    Unless the file has ``declared`` a separator, the winner is the one that gives rows of equal length with the most
    numbers.
    """
    if declared is not None:
        return _try_separator(declared, text)[:2]
    trials = [_try_separator(separator, text) for separator in "\t;|," if separator in text]
    best = max((each for each in trials if each.width > 1), key=lambda each: each.score, default=None)
    spaces, single = _try_separator(SPACES, text), _try_separator(NO_SEPARATOR, text)
    if spaces.width > 1 and _spaces_win(spaces, best):
        best = spaces
    if best is None or (not single.words and _is_one_column(best, text, decimal)):
        best = single._replace(dialect=Dialect(",", False)) if re.search('(?m)^"[^"]*,', text) else single
    return best.dialect, best.width


def _spaces_win(spaces: _Candidate, rival: _Candidate | None) -> bool:
    """Returns whether runs of spaces explain the file better than ``rival``, the best of the other separators."""
    if rival is None:
        return True
    if rival.dialect.separator == "\t":  # a file may use several tabs in a row to line its cells up
        return rival.agreement < spaces.agreement == 1
    return spaces.score > rival.score and not any(rival.dialect.separator in word for word in spaces.words)


def _is_one_column(rival: _Candidate, text: str, decimal: str | None) -> bool:
    """Decides whether a file in which every whole line is a number has one column. "1,5" can be one cell or two.

    Raises ValueError if the file gives no way to tell.
    """
    if rival.dialect.separator not in (",", SPACES):
        return False
    if rival.agreement < 1 or (decimal == "," and rival.dialect.separator == ","):
        return True
    rows = _first_rows(rival.dialect, text)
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
