"""Turns pandas' column labels into plain values, which can be compared, pickled and saved without pandas.

A plain label is text, a finite number, None for a missing value, an ``OpaqueLabel``, or a tuple of plain labels.
"""

import dataclasses
import datetime
import math
import numbers
import sys
from typing import Any

import numpy as np


@dataclasses.dataclass(frozen=True)
class OpaqueLabel:
    """A label of any other type, kept as text. Equal labels give equal text, so the value is never rebuilt."""

    __module__ = "ckmeans"  # the path that pickles store; see ckmeans/__init__.py

    kind: str
    text: str

    def __repr__(self) -> str:
        return self.text


def plain_label(label: Any) -> Any:
    if isinstance(label, str):
        return str.__str__(label)
    if isinstance(label, tuple):
        return tuple(map(plain_label, label))
    pandas = sys.modules["pandas"]  # the other libraries' labels are always text
    if pandas.isna(label) is True:
        return None
    if isinstance(label, datetime.timedelta | np.timedelta64):  # this comes first, as np.timedelta64 is Integral too
        return OpaqueLabel("duration", str(pandas.Timedelta(label)))
    if isinstance(label, bool | np.bool_):
        return bool(label)
    if isinstance(label, numbers.Integral):
        return int(label)
    if isinstance(label, float | np.floating):
        return float(label) if math.isfinite(label) else OpaqueLabel("number", str(label))
    if isinstance(label, datetime.date | np.datetime64):
        moment = pandas.Timestamp(label)
        moment = moment if moment.tz is None else moment.tz_convert("UTC")
        return OpaqueLabel("timestamp", moment.isoformat(" ").removesuffix(" 00:00:00"))
    if isinstance(label, pandas.Interval):
        ends = (int(end) if isinstance(end, float) and end.is_integer() else end for end in (label.left, label.right))
        opening, closing = "[" if label.closed_left else "(", "]" if label.closed_right else ")"
        return OpaqueLabel("interval", opening + ", ".join(str(plain_label(end)) for end in ends) + closing)
    if isinstance(label, frozenset):  # str() would list the members in an order that differs between processes
        return OpaqueLabel("set", "{" + ", ".join(sorted(repr(plain_label(member)) for member in label)) + "}")
    return OpaqueLabel(type(label).__name__.lower(), str(label))


def to_json(label: Any) -> Any:
    if isinstance(label, tuple):
        return [to_json(part) for part in label]
    return dataclasses.asdict(label) if isinstance(label, OpaqueLabel) else label


def from_json(value: Any, depth: int = 32) -> Any:
    """Reverses ``to_json``. Raises ValueError for any other value, and for tuples nested deeper than ``depth``."""
    match value:
        case None | str() | int():
            return value
        case float() if math.isfinite(value):
            return value
        case list() if depth:
            return tuple(from_json(part, depth - 1) for part in value)
        case {"kind": str(kind), "text": str(text)}:
            return OpaqueLabel(kind, text)
    raise ValueError("it has no valid labels")
