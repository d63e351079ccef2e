"""Infers what a column holds from its first cells, and finds columns by name."""

import collections
import dataclasses
import difflib
import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from ckmeans._tables.cells import DECIMAL_MARKS, Cell, is_date, normalized, number, plain_numbers, quoted, text_of

MAX_COLUMNS = 100_000
FLOAT_DIGITS = 15  # a float64 keeps this many decimal digits
Kind = Literal["numbers", "text", "dates", "codes", "empty"]


@dataclasses.dataclass
class Column:
    name: str
    kind: Kind
    decimal: str | None = "."  # the decimal mark, or None while the cells allow either
    ambiguous_cell: Cell = None  # a cell whose value depends on the mark, such as "1,234"


def infer_column(name: str, cells: Sequence[Cell], decimal: str | None) -> Column:
    """Infers a column's kind and decimal mark from some of its cells. ``decimal`` is the user's choice, if any.

    A column of numbers with a few words in it is still numeric, so that reading it reports the first word as an error
    instead of silently leaving the column out.
    """
    marks = DECIMAL_MARKS if decimal is None else (decimal,)
    distinct = list(dict.fromkeys(cells))
    if distinct and plain_numbers(distinct, marks[0]) is not None and _settles(distinct, marks):
        return Column(name, "numbers", marks[0])

    values = {mark: [number(cell, mark) for cell in distinct] for mark in marks}
    best = min(marks, key=lambda mark: values[mark].count(None))
    words = {cell for cell, value in zip(distinct, values[best], strict=True) if value is None}
    numbers = sum(value is not None and not math.isnan(value) for value in values[best])
    if not words and not numbers:
        return Column(name, "empty", decimal)
    # It is not numeric if it has as many distinct words as numbers, or over five that fill over a tenth of its cells.
    if len(words) >= numbers or (len(words) > 5 and 10 * sum(cell in words for cell in cells) > len(cells)):
        return Column(name, "dates" if 2 * sum(map(is_date, words)) > len(words) else "text", decimal or ".")
    column = Column(name, "codes" if _are_codes(distinct) else "numbers", best)
    if decimal is None and values["."].count(None) == values[","].count(None):
        readings = zip(distinct, values["."], values[","], strict=True)
        column.ambiguous_cell = next((cell for cell, one, other in readings if one != other and one == one), None)
        column.decimal = None
    return column


def _settles(cells: list[Cell], marks: tuple[str, ...]) -> bool:
    """Returns whether one of the first cells has a fraction that only ``marks[0]`` as the decimal mark explains."""
    return any(isinstance(cell, str) and marks[0] in cell and number(cell, ",") is None for cell in cells[:20])


def _are_codes(cells: list[Cell]) -> bool:
    """Recognises postcodes and ids: digits of one length with a leading zero, or more digits than a float keeps."""
    texts = [text for cell in cells if isinstance(cell, str) and (text := cell.strip())]
    if not texts or not all(text.isdigit() for text in texts):
        return False
    lengths = set(map(len, texts))
    return min(lengths) > FLOAT_DIGITS or (
        len(lengths) == 1 and min(lengths) > 2 and any(text[0] == "0" for text in texts)
    )


def settle_decimals(columns: list[Column], separator: str) -> None:
    """Gives each ambiguous column the decimal mark of the other columns, or else the one that the separator implies."""
    shown = {column.decimal for column in columns if column.kind == "numbers"} - {None}
    for column in columns:
        if column.decimal is None and len(shown) == 1:
            column.decimal = next(iter(shown))
        elif column.decimal is None and (
            column.ambiguous_cell is None
            or separator == ","
            or (separator != ";" and "." in text_of(column.ambiguous_cell))
        ):
            column.decimal = "."


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise ValueError(f"it has {width:,} columns, and the limit is {MAX_COLUMNS:,}")


def names_from(header: Sequence[Cell], width: int) -> list[str]:
    """Returns ``width`` unique names. A blank becomes "column 3", and a repeated name "name (2)"."""
    check_width(width)
    given = [normalized(cell) for cell in header[:width]] + [""] * (width - len(header))
    names: dict[str, None] = {}
    repeats, reserved = collections.Counter[str](), set(given)
    for position, cell in enumerate(given, 1):
        name = base = cell or f"column {position}"
        while name in names or (name != cell and name in reserved):
            repeats[base] += 1
            name = f"{base} ({repeats[base] + 1})"
        names[name] = None
    return list(names)


def is_unnamed(name: str) -> bool:
    """Returns whether a name is a placeholder that ``names_from`` or pandas made up."""
    return bool(re.fullmatch(r"column \d+|Unnamed: \d+", name))


def find(names: list[str], wanted: Iterable[str], what: str = "column") -> list[int]:
    """Returns the positions of the wanted names. Letter case counts only where two names differ in nothing else."""
    exact, folded = {name: at for at, name in enumerate(names)}, collections.defaultdict(list)
    for at, name in enumerate(names):
        folded[normalized(name).casefold()].append(at)
    positions = []
    for name in wanted:
        found = [exact[name]] if name in exact else folded.get(normalized(name).casefold(), [])
        if len(found) > 1:
            raise ValueError(f"{quoted(name)} could be the {what} {' or '.join(quoted(names[at]) for at in found)}")
        if not found:
            near = difflib.get_close_matches(normalized(name), names[:1000], 1)
            advice = f"did you mean {quoted(near[0])}?" if near else f"it has {listed(names)}"
            raise ValueError(f"it has no {what} {quoted(name)}; {advice}")
        positions += found
    return positions


def listed(names: Sequence[str], limit: int = 12, show: Callable[[str], str] = quoted) -> str:
    """Lists up to ``limit`` names for a message, and says how many more there are."""
    return ", ".join(map(show, names[:limit])) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")
