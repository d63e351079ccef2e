"""Which columns and rows of a table are clustered, and why the others are not."""

from __future__ import annotations

import dataclasses
import re
import warnings
from typing import TYPE_CHECKING

import numpy as np

from ckmeans._tables import read_columns
from ckmeans._tables.cells import MISSING, quoted, tidy
from ckmeans._tables.columns import find, is_unnamed, listed
from ckmeans._tables.spool import fill_gaps, find_gaps, parts_of, some_columns, some_rows
from ckmeans._tables.writing import ADDED

if TYPE_CHECKING:
    import argparse

    from ckmeans._tables.source import Source
    from ckmeans._types import Array

SERIALS = (36526, 47484)  # a spreadsheet's numbers for the days from 2000 to 2029
_ID = re.compile(r"(?i:^(?:index|row|no\.?|nr\.?|#)$|(?:^|[\W_])id$)|[a-z](?:ID|Id)$")
_DATE = re.compile(r"(?i:(?:^|[\W_])(?:date|datum|timestamp)(?:$|[\W_]))|[a-z]Date$")


@dataclasses.dataclass
class Classes:
    """A column of text, as a number for each row; -1 where it is missing."""

    name: str
    values: list[str]
    codes: Array


@dataclasses.dataclass
class Selection:
    rows: Array  # those that take part
    kept: Array  # whether each of the table's does
    names: list[str]
    left_out: dict[str, str]  # columns, with the reason
    weights: Array | None = None
    fill: Array | None = None  # what stood in for missing cells
    filled: int = 0
    label: Classes | None = None
    by: Classes | None = None


def select(source: Source, args: argparse.Namespace) -> Selection:
    roles = {role: find(source.names, [name])[0] for role in ("label", "weight", "by") if (name := getattr(args, role))}
    reasons = dict.fromkeys(_listed(source, args.exclude), "--exclude") | {
        at: f"--{role}" for role, at in roles.items()
    }
    if args.columns:
        asked = [at for at in dict.fromkeys(_listed(source, args.columns)) if at not in reasons]
        values, positions = read_columns(source, asked, named=True)
    else:
        values, positions, reasons = measurements(source, reasons)

    used = set(positions)
    left_out = {
        column.name: reasons.get(at) or ("not in --columns" if args.columns else column.kind)
        for at, column in enumerate(source.columns)
        if at not in used and not (column.kind == "empty" and is_unnamed(column.name))
    }
    selection = Selection(values, np.ones(len(values), bool), [source.names[at] for at in positions], left_out)
    selection.weights = _weights(source, roles["weight"]) if "weight" in roles else source.weights
    for role in roles.keys() - {"weight"}:
        setattr(selection, role, _classes(source, roles[role], len(values)))
    _handle_missing(selection, source, args.missing)
    return selection


def measurements(source: Source, barred: dict[int, str]) -> tuple[Array, list[int], dict[int, str]]:
    """The columns that measure something, their positions, and the reasons against other columns of numbers."""
    reasons = _by_name(source) | barred
    values, positions = read_columns(source, [at for at in range(len(source.names)) if at not in reasons], named=False)
    idle = {at: why for at, column in zip(positions, values.T, strict=True) if (why := _idle(source.names[at], column))}
    for at, top in zip(positions, values[:1000].T, strict=True):
        if (
            at not in idle
            and len(top) > 4
            and (np.floor(top) == top).all()
            and SERIALS[0] < top.min() < top.max() < SERIALS[1]
        ):
            warnings.warn(
                f"{quoted(source.names[at])} may hold a spreadsheet's dates; if so, --exclude it", stacklevel=1
            )
    if len(idle) == len(positions):
        return values, positions, reasons
    places = [place for place, at in enumerate(positions) if at not in idle]
    return some_columns(values, places), [positions[place] for place in places], reasons | idle


def _listed(source: Source, options: list[str] | None) -> list[int]:
    """A name may have a comma in it."""
    whole = {name.casefold() for name in source.names}
    names = (name for text in options or () for name in ([text] if tidy(text).casefold() in whole else text.split(",")))
    return find(source.names, (name for name in names if name.strip()))


def _by_name(source: Source) -> dict[int, str]:
    present = [at for at, column in enumerate(source.columns) if column.kind != "empty" or not is_unnamed(column.name)]
    reasons: dict[int, str] = {}
    while len(present) > 2 and ADDED.fullmatch(" ".join(source.names[at].casefold() for at in present[-2:])):
        reasons |= dict.fromkeys((present.pop(), present.pop()), "added by an earlier -o")
    if len(present) > 1 and source.names[present[-1]].casefold() in ("class", "label", "target"):
        reasons[present[-1]] = "the class"
    return reasons


def _idle(name: str, values: Array) -> str | None:
    """Why a column of numbers measures nothing, if that is so."""
    top = values[:1000]
    if _DATE.search(name) and np.nanmin(top, initial=np.inf) > 10_000:
        return "dates"
    if len(values) < 2 or not (top == np.floor(top)).all():
        return None
    if _ID.search(name) or (name == "column 1" and top[0] <= 1 and len(values) > 4 and (np.diff(top) > 0).all()):
        return "numbers the rows" if len(np.unique(values)) == len(values) else None
    counts = len(values) > 4 and all(
        abs(top[1] - top[0]) == 1 and (np.diff(each) == top[1] - top[0]).all() for each in (top, values)
    )
    return "numbers the rows" if counts else None


def _weights(source: Source, position: int) -> Array:
    weights = source.numbers([position])[:, 0]
    for row in np.flatnonzero(weights < 0)[:1].tolist():
        raise ValueError(f"{source.place(row)} has the weight {weights[row]:g}; weights must be 0 or more")
    return weights


def _classes(source: Source, position: int, count: int) -> Classes:
    texts = source.texts([position])[0][:count]
    spelled = {text: tidy(text) for text in dict.fromkeys(texts)}
    missing = MISSING if source.columns[position].kind == "numbers" else ("", "?")  # "NA" and "None" can be classes
    values = [value for value in dict.fromkeys(spelled.values()) if value.casefold() not in missing]
    places = {value: code for code, value in enumerate(values)}
    codes = {text: places.get(value, -1) for text, value in spelled.items()}
    return Classes(source.names[position], values, np.array([codes[text] for text in texts]))


def _handle_missing(selection: Selection, source: Source, way: str) -> None:
    """A row without its weight or its group cannot take part, whatever the way."""
    weights = selection.weights
    gappy, counts = find_gaps(selection.rows)
    lacking = dict(zip(selection.names, counts.tolist(), strict=True))
    if way == "mean":
        selection.fill, selection.filled, lacking = _means(selection), int(counts.sum()), {}
        fill_gaps(selection.rows, selection.fill)
    else:
        selection.kept &= ~gappy
    others = {} if weights is None else {"the weight": np.isnan(weights)}
    others |= {} if selection.by is None else {selection.by.name: selection.by.codes < 0}
    for name, missing in others.items():
        selection.kept &= ~missing
        lacking[name] = int(missing.sum())
    if selection.kept.all():
        return

    row, dropped = int(selection.kept.argmin()), int((~selection.kept).sum())
    if way == "error":
        there = [*np.isnan(selection.rows[row]), *(missing[row] for missing in others.values())]
        name = [*selection.names, *others][there.index(True)]
        raise ValueError(f"{source.place(row)} has no value for {quoted(name)}; fill it, or use --missing skip or mean")
    if 2 * dropped > len(selection.kept):
        worst = sorted((name for name in lacking if lacking[name]), key=lambda name: -lacking[name])
        raise ValueError(
            f"{dropped:,} of {len(selection.kept):,} rows have a missing cell, most often in {listed(worst, 8)}; "
            "leave columns out with --exclude, pick them with --columns, or fill the cells with --missing mean"
        )
    selection.rows = some_rows(selection.rows, selection.kept)
    selection.weights = None if weights is None else weights[selection.kept]


def _means(selection: Selection) -> Array:
    sums, totals = np.zeros((2, len(selection.names)))
    for part in parts_of(selection.rows):
        values = selection.rows[part]
        weights = 1 if selection.weights is None else np.nan_to_num(selection.weights[part, None])
        sums, totals = sums + np.nansum(values * weights, axis=0), totals + (~np.isnan(values) * weights).sum(axis=0)
    for at in np.flatnonzero(totals == 0)[:1].tolist():
        raise ValueError(f"column {quoted(selection.names[at])} has no values to take a mean of; leave it out")
    return np.asarray(sums / totals)
