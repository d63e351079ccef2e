"""Writes text for a terminal: messages, aligned tables and progress bars."""

import contextlib
import re
import shutil
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

lazy from tqdm import tqdm

lazy from ckmeans._tables.source import Source

BAR_DELAY = 0.7  # a bar appears after this many seconds, so quick work shows none
DEFAULT_WIDTH, MAX_CELL = 120, 40  # in characters: of output that does not go to a terminal, and of a table's cell


def terminal_width() -> int:
    return shutil.get_terminal_size((DEFAULT_WIDTH, 0)).columns


def printable(text: str) -> str:
    """Escapes control characters, so that text from a file cannot steer the terminal or break a line."""
    return re.sub(r"[\0-\x1f\x7f-\x9f\u2028-\u202e]", lambda found: ascii(found[0])[1:-1], text)


def say(message: str) -> None:
    print(f"ckmeans: {printable(message)}", file=sys.stderr)


def _width(text: str) -> int:
    """Returns the terminal cells that text takes: none for a combining mark, and two for a wide character."""
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def table(columns: Sequence[Sequence[str]], *, left: int = 0) -> list[str]:
    """Lays out columns side by side, and returns the lines. The first ``left`` columns are aligned left.

    Columns that do not fit in the terminal go in another table below, which repeats the first column.
    """
    padded = []
    for at, column in enumerate(columns):
        cells = [printable(cell if len(cell) <= MAX_CELL else cell[: MAX_CELL - 3] + "...") for cell in column]
        width = max(map(_width, cells))
        gaps = (" " * (width - _width(cell)) for cell in cells)
        padded.append([cell + gap if at < left else gap + cell for cell, gap in zip(cells, gaps, strict=True)])
    room, parts, used = terminal_width(), [padded[:1]], _width(padded[0][0])
    for column in padded[1:]:
        used += 2 + _width(column[0])
        if used > room and len(parts[-1]) > 1:
            parts.append(padded[:1])
            used = _width(padded[0][0]) + 2 + _width(column[0])
        parts[-1].append(column)
    return [line for part in parts for line in ("", *("  ".join(row).rstrip() for row in zip(*part, strict=True)))]


@contextlib.contextmanager
def bar(title: str, quiet: bool, **options: Any) -> Iterator[Any]:
    """Yields a tqdm bar, or None if nobody would see it."""
    if quiet or not sys.stderr.isatty():
        yield None
        return
    with tqdm(desc=title, delay=BAR_DELAY, leave=False, **options) as shown:
        yield shown


@contextlib.contextmanager
def file_progress(source: Source, title: str, quiet: bool) -> Iterator[None]:
    """Shows a progress bar for one pass through the file of ``source``."""
    with bar(title, quiet, total=source.size, unit="B", unit_scale=True) as shown:
        source.on_progress = lambda: shown is not None and shown.update(source.position() - shown.n)
        yield
        source.on_progress = lambda: None
