"""pandas' column labels as plain values, which compare, pickle and go into a model file without pandas.

A plain label is text, a finite number, None for a missing value, a ``Described``, or a tuple of plain labels.
"""

from __future__ import annotations

import dataclasses
import datetime
import math
import numbers
import sys
from typing import Any

import numpy as np


@dataclasses.dataclass(frozen=True)
class Described:
    """A label of any other type. Equal labels have the same description, so the value itself is never rebuilt."""

    kind: str
    text: str

    def __repr__(self) -> str:
        return self.text


def plain(label: Any) -> Any:
    if isinstance(label, str):
        return str.__str__(label)
    if isinstance(label, tuple):
        return tuple(map(plain, label))
    pandas = sys.modules["pandas"]  # the other libraries' labels are always text
    if pandas.isna(label) is True:
        return None
    if isinstance(label, datetime.timedelta | np.timedelta64):  # NumPy's is an integer too, so this test comes first
        return Described("duration", str(pandas.Timedelta(label)))
    if isinstance(label, bool | np.bool_):
        return bool(label)
    if isinstance(label, numbers.Integral):
        return int(label)
    if isinstance(label, float | np.floating):
        return float(label) if math.isfinite(label) else Described("number", str(label))
    if isinstance(label, datetime.date | np.datetime64):
        moment = pandas.Timestamp(label)
        moment = moment if moment.tz is None else moment.tz_convert("UTC")
        return Described("timestamp", moment.isoformat(" ").removesuffix(" 00:00:00"))
    if isinstance(label, pandas.Interval):
        ends = (int(end) if isinstance(end, float) and end.is_integer() else end for end in (label.left, label.right))
        opening, closing = "[" if label.closed_left else "(", "]" if label.closed_right else ")"
        return Described("interval", opening + ", ".join(str(plain(end)) for end in ends) + closing)
    if isinstance(label, frozenset):  # its own text has an order that differs between processes
        return Described("set", "{" + ", ".join(sorted(repr(plain(member)) for member in label)) + "}")
    return Described(type(label).__name__.lower(), str(label))


def to_json(label: Any) -> Any:
    if isinstance(label, tuple):
        return [to_json(part) for part in label]
    return dataclasses.asdict(label) if isinstance(label, Described) else label


def from_json(value: Any, depth: int = 32) -> Any:
    """Raises ValueError for anything that ``to_json`` does not give, and for tuples nested beyond ``depth``."""
    match value:
        case None | str() | int():
            return value
        case float() if math.isfinite(value):
            return value
        case list() if depth:
            return tuple(from_json(part, depth - 1) for part in value)
        case {"kind": str(kind), "text": str(text)}:
            return Described(kind, text)
    raise ValueError("it has no valid labels")
