"""Decides which columns and rows of a table are clustered, and records why the others are not.

Here ``at`` is a column's position in the table.
"""

import argparse
import dataclasses
import re
import warnings

import numpy as np

from ckmeans._tables import read_columns
from ckmeans._tables.cells import MISSING, normalized, quoted
from ckmeans._tables.columns import find, is_unnamed, listed
from ckmeans._tables.spool import fill_missing, find_missing, row_blocks, take_columns, take_rows
from ckmeans._tables.writing import ADDED_COLUMNS
lazy from ckmeans._tables.source import Source
lazy from ckmeans._types import Array

DATE_SERIALS = (36526, 47484)  # the numbers by which a spreadsheet stores the days from 2000 to 2029
MIN_DATE = 10_000  # a column with the name of a date is left out only if its values are above this
# The guesses about a column look at its first rows. A pattern in fewer rows than the minimum could be chance.
HEAD_ROWS, MIN_PATTERN_ROWS = 1000, 5
_ID = re.compile(r"(?i:^(?:index|row|no\.?|nr\.?|#)$|(?:^|[\W_])id$)|[a-z](?:ID|Id)$")
_DATE = re.compile(r"(?i:(?:^|[\W_])(?:date|datum|timestamp)(?:$|[\W_]))|[a-z]Date$")


@dataclasses.dataclass
class Classes:
    """A column of categories. ``codes`` has each row's index in ``values``, or -1 for a missing cell."""

    name: str
    values: list[str]
    codes: Array


@dataclasses.dataclass
class Selection:
    """The data that is clustered, and what the report says about the rest."""

    rows: Array  # the values of the rows that take part
    kept: Array  # for each row of the table, whether it takes part
    names: list[str]  # the names of the columns of `rows`
    left_out: dict[str, str]  # the name of each other column, with the reason
    weights: Array | None = None
    fill: Array | None = None  # for each column, the value that replaced its missing cells
    filled: int = 0  # how many cells were replaced
    label: Classes | None = None  # the column of `--label`
    by: Classes | None = None  # the column of `--by`


def select(source: Source, args: argparse.Namespace) -> Selection:
    roles = {role: find(source.names, [name])[0] for role in ("label", "weight", "by") if (name := getattr(args, role))}
    reasons = dict.fromkeys(_listed(source, args.exclude), "--exclude")
    reasons |= {at: f"--{role}" for role, at in roles.items()}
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


def measurements(source: Source, excluded: dict[int, str]) -> tuple[Array, list[int], dict[int, str]]:
    """Reads the numeric columns that look like measurements, as opposed to ids, dates or classes.

    Returns their values, their positions, and the reason for each position that was left out. ``excluded`` has the
    reasons that the caller already knows. If no column looks like a measurement, all numeric ones are kept.
    """
    reasons = _by_name(source) | excluded
    values, positions = read_columns(source, [at for at in range(len(source.names)) if at not in reasons], named=False)
    skipped = {}
    for at, column in zip(positions, values.T, strict=True):
        if reason := _reason_to_skip(source.names[at], column):
            skipped[at] = reason
        elif _may_be_dates(column[:HEAD_ROWS]):
            name = quoted(source.names[at])
            warnings.warn(f"{name} may hold a spreadsheet's dates; if so, --exclude it", stacklevel=1)
    if len(skipped) == len(positions):
        return values, positions, reasons
    places = [place for place, at in enumerate(positions) if at not in skipped]
    return take_columns(values, places), [positions[place] for place in places], reasons | skipped


def _may_be_dates(head: Array) -> bool:
    whole = len(head) >= MIN_PATTERN_ROWS and (np.floor(head) == head).all()
    return bool(whole and DATE_SERIALS[0] < head.min() < head.max() < DATE_SERIALS[1])


def _listed(source: Source, options: list[str] | None) -> list[int]:
    """Returns the positions of the columns in comma-separated lists. Text that is a whole name is not split."""
    whole = {name.casefold() for name in source.names}
    names = (
        name for text in options or () for name in ([text] if normalized(text).casefold() in whole else text.split(","))
    )
    return find(source.names, (name for name in names if name.strip()))


def _by_name(source: Source) -> dict[int, str]:
    """Returns the last columns that their names rule out, with reasons: those that ``-o`` added, and a class."""
    present = [at for at, column in enumerate(source.columns) if column.kind != "empty" or not is_unnamed(column.name)]
    reasons: dict[int, str] = {}
    while len(present) > 2 and ADDED_COLUMNS.fullmatch(" ".join(source.names[at].casefold() for at in present[-2:])):
        reasons |= dict.fromkeys((present.pop(), present.pop()), "added by an earlier -o")
    if len(present) > 1 and source.names[present[-1]].casefold() in ("class", "label", "target"):
        reasons[present[-1]] = "the class"
    return reasons


def _reason_to_skip(name: str, values: Array) -> str | None:
    """Returns why a numeric column is not a measurement, or None if it may be one."""
    head, long_enough = values[:HEAD_ROWS], len(values) >= MIN_PATTERN_ROWS
    if _DATE.search(name) and np.nanmin(head, initial=np.inf) > MIN_DATE:
        return "dates"
    if len(values) < 2 or not (head == np.floor(head)).all():
        return None
    # An id has the name of one, or is an unnamed first column that rises from the start. Its values are unique.
    if _ID.search(name) or (name == "column 1" and head[0] <= 1 and long_enough and (np.diff(head) > 0).all()):
        return "numbers the rows" if len(np.unique(values)) == len(values) else None
    # Any other column must count up or down in steps of 1. Checking the head first usually spares the full pass.
    step = head[1] - head[0]
    counts = long_enough and abs(step) == 1 and all((np.diff(each) == step).all() for each in (head, values))
    return "numbers the rows" if counts else None


def _weights(source: Source, position: int) -> Array:
    weights = source.numbers([position])[:, 0]
    if (weights < 0).any():
        row = int((weights < 0).argmax())
        raise ValueError(f"{source.place(row)} has the weight {weights[row]:g}; weights must be 0 or more")
    return weights


def _classes(source: Source, position: int, count: int) -> Classes:
    texts = source.texts([position])[0][:count]
    spelled = {text: normalized(text) for text in dict.fromkeys(texts)}
    missing = MISSING if source.columns[position].kind == "numbers" else ("", "?")  # "NA" and "None" can be classes
    values = [value for value in dict.fromkeys(spelled.values()) if value.casefold() not in missing]
    places = {value: code for code, value in enumerate(values)}
    codes = {text: places.get(value, -1) for text, value in spelled.items()}
    return Classes(source.names[position], values, np.array([codes[text] for text in texts]))


def _handle_missing(selection: Selection, source: Source, way: str) -> None:
    """Fills, skips or refuses the rows with missing cells, as ``way``, the value of ``--missing``, says.

    A row without its weight or its group is never filled. Having to skip more than half of the rows is an error.
    """
    weights = selection.weights
    incomplete, counts = find_missing(selection.rows)
    lacking = dict(zip(selection.names, counts.tolist(), strict=True))
    if way == "mean":
        selection.fill, selection.filled, lacking = _means(selection), int(counts.sum()), {}
        fill_missing(selection.rows, selection.fill)
    else:
        selection.kept &= ~incomplete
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
    selection.rows = take_rows(selection.rows, selection.kept)
    selection.weights = None if weights is None else weights[selection.kept]


def _means(selection: Selection) -> Array:
    """Returns each column's weighted mean over the cells that are not missing."""
    sums, totals = np.zeros((2, len(selection.names)))
    for part in row_blocks(selection.rows):
        values = selection.rows[part]
        weights = 1 if selection.weights is None else np.nan_to_num(selection.weights[part, None])
        sums, totals = sums + np.nansum(values * weights, axis=0), totals + (~np.isnan(values) * weights).sum(axis=0)
    if not totals.all():
        raise ValueError(
            f"column {quoted(selection.names[totals.argmin()])} has no values to take a mean of; leave it out"
        )
    return np.asarray(sums / totals)
