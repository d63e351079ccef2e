"""Finds the table in a sheet or a text file: below any title, and with or without a header."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator

from ckmeans._tables.cells import Cell, any_number, is_blank, is_number, normalized, text_of
from ckmeans._tables.columns import check_width, infer_column, names_from, settle_decimals
from ckmeans._tables.source import Record, Source

TOP_ROWS = 100  # the header is looked for in this many rows, not counting empty and short ones
FIRST_YEAR, LAST_YEAR = 1800, 2200  # numbers between these in a header can be years
_COMMENT = re.compile(r"\s*(?:#|%|//|```)")
_UNIT = re.compile(r"[(\[].*[)\]]|\S{0,4}|\S+/\S+|units?|years?|count")


def is_comment(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_COMMENT.match(cell))


class Grid(Source):
    """A source that has to guess where its table starts, because titles and notes may surround it."""

    def __init__(self, head: list[Record], width: int, separator: str, decimal: str | None) -> None:
        """Finds the header and infers the columns from ``head``, the first records of the file."""
        check_width(width)
        rows = [(line, cells) for line, cells in head if not all(map(is_blank, cells))]
        if not rows:
            raise ValueError("it is empty")
        self.width = width
        top = [record for record in rows if len(record[1]) >= width - 1][:TOP_ROWS]
        self.numeric_columns = _numeric_columns([cells for _, cells in top if len(cells) >= width], width)
        header, self.start = _HeaderFinder(top, {line for line, _ in rows}, self.numeric_columns, width).split()
        cells = [] if header is None else _aligned(header[1], [cells for _, cells in rows[-20:]], width)
        names = names_from([re.sub(r"^\s*[#%]\s*(?=\w)", "", text_of(cell)) for cell in cells[:1]] + cells[1:], width)

        data = [cells for _, cells in self.data(head)]
        columns = [infer_column(name, [cells[at] for cells in data], decimal) for at, name in enumerate(names)]
        settle_decimals(columns, separator)
        super().__init__(columns, None if header is None else (cells + [""] * width)[:width])
        self.named = header is not None
        if skipped := [line for line, _ in rows if line < self.start and (header is None or line != header[0])]:
            which = f"s {skipped[0]} to {skipped[-1]}" if len(skipped) > 1 else f" {skipped[0]}"
            self.notes.append(f"Not data: {self.unit}{which}" + (f" (the header is {header[0]})." if header else "."))
        if any(column.decimal == "," and column.kind == "numbers" for column in columns):
            self.notes.append("Commas are read as decimal marks.")

    def data(self, records: Iterable[Record]) -> Iterator[Record]:
        """Yields the data rows among ``records``, leaving out everything above the table, empty rows and notes."""
        width, start = self.width, self.start
        for record in records:
            line, cells = record
            if line < start:
                continue
            if len(cells) == width and not is_blank(cells[-1]) and (width > 1 or not self._is_note(cells)):
                yield record
            elif not all(map(is_blank, cells)) and not self._is_note(cells):
                if len(cells) < width or not all(map(is_blank, cells[width:])):
                    found = f"{len(cells)} cell{'s' if len(cells) > 1 else ''} where the table has {width}"
                    hint = "it may be cut off" if len(cells) < width else "a cell with the separator in it needs quotes"
                    raise ValueError(f"{self.unit} {line} has {found}; {hint}")
                yield line, cells[:width]

    def _is_note(self, cells: list[Cell]) -> bool:
        """Returns whether a row is a comment, or a remark that fills only its first cell."""
        first = text_of(cells[0]).strip()
        if self.width == 1 or (is_comment(first) and len(cells) != self.width):
            return is_comment(first) and not re.fullmatch(r"#[A-Z/0]+[!?]?", first)  # but #DIV/0! or #N/A is data
        if not all(map(is_blank, cells[1:])) or any_number(first) is not None:
            return False
        return bool(re.search(r"[^\W\d]\S*[ :]|^#", first)) and (len(cells) < self.width or 0 in self.numeric_columns)


def _numeric_columns(rows: list[list[Cell]], width: int) -> list[int]:
    """Returns the positions of the columns that hold mostly numbers in the lower half of ``rows``."""
    # To bound the work, look at about 2000 cells, but at no fewer than three rows.
    lower = rows[len(rows) // 2 :][-max(3, 2000 // width) :]
    counts = ([any_number(cells[at]) for cells in lower] for at in range(width))
    return [
        at
        for at, values in enumerate(counts)
        if sum(value is not None and not math.isnan(value) for value in values) >= max(1, values.count(None))
    ]


def _aligned(header: list[Cell], rows: list[list[Cell]], width: int) -> list[Cell]:
    """Lines a header up with the columns. R leaves out the first name, and NumPy puts a # before the names."""
    if len(header) == width + 1 and normalized(header[0]) in ("#", "%"):
        return header[1:]
    if len(header) == width - 1 and any(len(cells) == width and not is_blank(cells[-1]) for cells in rows):
        return ["", *header]
    return list(header)


class _HeaderFinder:
    """Classifies the first rows by what they have in the columns that hold numbers further down.

    ``places`` are the positions of those columns, and ``lines`` the numbers of all lines that are not empty.
    """

    def __init__(self, rows: list[Record], lines: set[int], places: list[int], width: int) -> None:
        self.rows, self.lines, self.places, self.width = rows, lines, places, width

    def split(self) -> tuple[Record | None, int]:
        """Returns the header, or None if there is none, and the number of the first line that can be data."""
        rows = self.rows
        first = next((at for at, (_, cells) in enumerate(rows) if self.is_data(cells)), None)
        if first is None:
            header = max(rows, key=lambda record: _distinct_cells(record[1]))
            return header, header[0] + 1
        if self.is_numbered_header(first):
            return rows[first], rows[first][0] + 1

        candidates = [record for record in rows[:first] if self.is_header(record[1])]
        most = max((_distinct_cells(cells) for _, cells in candidates), default=0)
        # An export may begin with a few rows of details that look like data. An empty row and the header then follow.
        for line, cells in rows[first:12]:
            if line - 1 not in self.lines and self.is_header(cells) and _distinct_cells(cells) > max(most, 1):
                return (line, cells), line + 1
        best = [record for record in candidates if _distinct_cells(record[1]) == most]
        if not best or (len(self.places) > 1 and sum(not is_blank(cell) for cell in best[-1][1]) == 1):
            partial = (line for line, cells in rows[:first] if len(cells) == self.width and self.is_incomplete(cells))
            return None, next(partial, rows[first][0])

        best = [record for record in best if not is_comment(record[1][0])] or best
        header = best.pop()
        while best and best[-1][0] == header[0] - 1 and (len(self.places) == 1 or self.is_units(header[1])):
            header = best.pop()
        below = next((cells for line, cells in rows if line == header[0] + 1), None)
        return header, header[0] + 1 + (below is not None and self.is_units(below))

    def parts(self, cells: list[Cell]) -> tuple[list[float], list[str]]:
        """Returns the numbers and the words that a row has in the numeric columns."""
        values = [(any_number(cells[at]), cells[at]) for at in self.places if at < len(cells)]
        numbers = [value for value, _ in values if value is not None and not math.isnan(value)]
        return numbers, [normalized(cell) for value, cell in values if value is None]

    def is_data(self, cells: list[Cell]) -> bool:
        enough = len(cells) >= self.width and 2 * len(self.parts(cells)[0]) >= max(1, len(self.places))
        return enough and not self.is_header(cells) and not re.match(r"\s*[#%](?:\s|$)", text_of(cells[0]))

    def is_incomplete(self, cells: list[Cell]) -> bool:
        """Returns whether a row looks like data in which many cells are missing."""
        numbers, words = self.parts(cells)
        if words or is_comment(cells[0]):
            return False
        return bool(numbers) or _distinct_cells([cells[at] for at in self.places]) > 0

    def is_header(self, cells: list[Cell]) -> bool:
        """Returns whether a row has words above the numeric columns, and only numbers that could be names too."""
        numbers, words = self.parts(cells)
        whole = all(value.is_integer() for value in numbers)
        if len(cells) > self.width + 1 and not all(map(is_blank, cells[self.width :])):
            return False
        return bool(words) and (not numbers or (whole and len(words) > len(numbers)) or _is_series(numbers))

    def is_units(self, cells: list[Cell]) -> bool:
        """Returns whether a row looks like the units that can follow a header, such as "(kg)" or "m/s"."""
        numbers, words = self.parts(cells)
        filled = [normalized(cell) for cell in cells if not is_blank(cell)]
        if numbers or all(cell[0] in "([" or (cell == "-" and len(filled) > 1) for cell in filled):
            return not numbers
        alike = len(set(words)) < len(words) or all(map(_UNIT.fullmatch, words))
        return len(words) > 1 and alike

    def is_numbered_header(self, at: int) -> bool:
        """Returns whether row ``at`` is a header made of numbers: years, wavelengths, or the 0, 1, 2 of pandas.

        The rows below it must not look like that themselves.
        """
        cells = self.rows[at][1]
        if any(self.is_header(above) and 2 * _distinct_cells(above) > self.width for _, above in self.rows[:at]):
            return False
        numbers, below = self.parts(cells)[0], [self.parts(cells)[0] for _, cells in self.rows[at + 1 : at + 20]]
        if not below or any(_is_series(each) for each in below):
            return False
        # A short series could be data by chance, unless it looks like years that are at most a decade apart.
        years = len(numbers) > 1 and FIRST_YEAR < numbers[0] < numbers[1] <= numbers[0] + 10 < LAST_YEAR
        if _is_series(numbers) and (len(numbers) > 7 or years):
            return True
        fractions = all(not all(x.is_integer() for x in each) for each in below)
        counted = [normalized(cell) for cell in cells if is_number(cell)]
        return fractions and len(counted) > 1 and counted == [str(count) for count in range(len(counted))]


def _distinct_cells(cells: list[Cell]) -> int:
    return len({normalized(cell) for cell in cells} - {""})


def _is_series(numbers: list[float]) -> bool:
    """Returns whether the numbers are rising years, or rise in steps that are equal to within 0.1%."""
    steps = [later - earlier for earlier, later in itertools.pairwise(numbers)]
    years = all(value.is_integer() and FIRST_YEAR < value < LAST_YEAR for value in numbers)
    return len(steps) >= (1 if years else 2) and min(steps) > 0 and (years or max(steps) < 1.001 * min(steps))
