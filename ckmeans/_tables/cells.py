"""Decides what a cell means: a number as people write it, a missing value, or a word."""

import datetime
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

lazy from ckmeans._types import Array

type Cell = Any  # text, or from a typed format also a number, a date or None
DECIMAL_MARKS = (".", ",")
MISSING = frozenset({"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "?", ".", "-", "--"})
TOTAL = re.compile(r"\b(?:totals?|sum|summe|gesamt|totaal|totale|average|mean|mittelwert)\b", re.IGNORECASE)

_DATE = re.compile(r"\d{1,4}[-/.]\d\d?\b|\d\d?:\d\d|\d\d?[- ][A-Za-z]{3}|[A-Za-z]{3,9}\.? \d\d?, \d{4}")
# Turns typographic dashes and apostrophes into ASCII, and drops currency signs and invisible characters.
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2014\u2019", "---'", "$\u20ac\u00a3\u00a5\u20b9\u200b\u200e\ufeff\0")


def _syntax(decimal: str, group: str) -> str:
    """Returns the pattern of a number with this decimal mark, and with ``group`` between its thousands.

    The digits before the mark are ungrouped, grouped in threes, or grouped the Indian way, as in 12,34,567.
    """
    whole = rf"\d++(?![{group} ']\d)|[1-9]\d?\d?(?:[{group} ']\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    return rf"[+-]?(?:(?:{whole})(?:{decimal}\d*+)?|{decimal}\d++)(?:[eE][+-]?\d++)?"


# By decimal mark: patterns for one number and for a number on each line, and the translation to what float() reads.
_SYNTAX = {".": _syntax(r"\.", ","), ",": _syntax(",", r"\.")}
_ONE = {mark: re.compile(syntax, re.ASCII) for mark, syntax in _SYNTAX.items()}
_MANY = {mark: re.compile(rf"(?> *+{syntax} *+\n)*+", re.ASCII) for mark, syntax in _SYNTAX.items()}
_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


def number(cell: Cell, decimal: str) -> float | None:
    """Returns a cell's value. That is NaN for a missing cell, and None for a cell that is not a number."""
    if not isinstance(cell, str):
        return math.nan if cell is None else float(cell) if type(cell) in (float, int) else None
    if _ONE[decimal].fullmatch(cell):
        return float(cell.translate(_PLAIN[decimal]))
    # Refuse superscripts and fractions. The normalisation below would turn 10 with a superscript 2 into 102.
    if any(unicodedata.category(letter) == "No" for letter in cell[:40]):
        return None
    text, factor = unicodedata.normalize("NFKC", cell).translate(_TYPOGRAPHY).strip().lower(), 1.0
    if text in MISSING:
        return math.nan
    if text.lstrip("+-") in ("inf", "infinity", "\u221e"):
        return math.inf
    if text.endswith("%"):
        text, factor = text[:-1], 100.0
    if (text[:1] == "(" and text[-1] == ")") or text.endswith("-"):  # as accountants write negatives
        text = "-" + text.strip("()- ")
    text = text.strip()
    return float(text.translate(_PLAIN[decimal])) / factor if _ONE[decimal].fullmatch(text) else None


def plain_numbers(cells: Sequence[Cell], decimal: str) -> Array | None:
    """Converts all cells at once if each is a plain number. Returns None if any needs the rules of ``number``."""
    types = set(map(type, cells))
    if types <= {float, int}:
        return np.array(cells, np.float64)
    if types == {str} and _MANY[decimal].fullmatch(text := "\n".join(cells) + "\n") and text.count("\n") == len(cells):
        return np.array(text.translate(_PLAIN[decimal]).split(), np.float64)
    return None


def any_number(cell: Cell) -> float | None:
    """Like ``number``, but accepts either decimal mark."""
    value = number(cell, ".")
    return number(cell, ",") if value is None else value


def is_number(cell: Cell) -> bool:
    value = any_number(cell)
    return value is not None and not math.isnan(value)


def is_blank(cell: Cell) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def is_date(cell: Cell) -> bool:
    return isinstance(cell, datetime.date | datetime.time | datetime.timedelta) or bool(_DATE.match(text_of(cell)))


def text_of(cell: Cell) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(cell).removesuffix(".0")
    return "" if cell is None else str(cell)


def normalized(cell: Cell) -> str:
    """Returns the text by which names and classes are compared: in Unicode form NFC, with single spaces."""
    return " ".join(unicodedata.normalize("NFC", text_of(cell)).split())


def quoted(cell: Cell) -> str:
    """Returns a cell's text in quotes for a message, cut to 40 characters."""
    text = text_of(cell).strip()
    return f'"{text[:40]}{"..." if len(text) > 40 else ""}"'
