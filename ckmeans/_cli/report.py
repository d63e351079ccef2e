"""Builds what ``ckmeans fit`` prints: a report for people, or one JSON object for programs."""

import argparse
import collections
import math
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np

from ckmeans._cli.terminal import printable, table, terminal_width
from ckmeans._core.data.metric import METRICS
from ckmeans._tables.cells import quoted
from ckmeans._tables.columns import listed
lazy from ckmeans._cli.parts import Part
lazy from ckmeans._cli.selection import Selection
lazy from ckmeans._estimators.base import Model
lazy from ckmeans._tables.source import Source
lazy from ckmeans._types import Array

DOMINANT_SHARE = 0.9  # if one column has this share of the variance, the report suggests --standardize
HINT_VALUES = 200_000  # the shares are estimated from about this many values
MAX_CLASSES, MAX_COLUMNS = 30, 60  # the report shows no more than these; the JSON object has all


def summary(selection: Selection, parts: list[Part], verbose: bool) -> dict[str, Any]:
    """Returns the object that ``--json`` prints."""
    whole: dict[str, Any] = {
        "columns": selection.names,
        "left_out": selection.left_out,
        "n_rows": len(selection.rows),
        "n_skipped": len(selection.kept) - len(selection.rows),
        "n_filled": selection.filled,
    }
    described = [_describe(selection, part, verbose) for part in parts]
    if selection.by is None:
        return whole | described[0]
    fitted = [each for each in described if "centers" in each]
    whole |= {name: [item for each in fitted for item in each[name]] for name in ("centers", "sizes")}
    pairs = zip(parts, described, strict=True)
    groups = [{"group": part.name, "n_rows": len(part.rows)} | each for part, each in pairs]
    return whole | {"inertia": sum(each["inertia"] for each in fitted), "by": selection.by.name, "groups": groups}


def _describe(selection: Selection, part: Part, verbose: bool) -> dict[str, Any]:
    if (model := part.model) is None:
        return {"error": part.problem}
    found = {
        "k": model.n_clusters,
        "centers": model.cluster_centers_.tolist(),
        "sizes": model.cluster_sizes_.tolist(),
        "inertia": model.inertia_,
        "n_iter": model.n_iter_,
        "converged": model.converged_,
    }
    if part.choice is not None:
        found["scores"] = {name: _finite_or_none(column) for name, column in part.choice.scores.items()}
        found["has_structure"] = part.choice.has_structure
    if selection.label is not None:
        classes, counts = _contingency_table(selection, part, model)
        found["classes"] = dict(zip(classes, counts.tolist(), strict=True))
        found["adjusted_rand_index"] = adjusted_rand(counts)
    if verbose:
        found["iterations"] = [progress.centers.tolist() for progress in part.history]
        found["rows"] = [rows.tolist() for rows in _row_numbers(selection, part, model)]
    return found


def _finite_or_none(values: Array) -> list[float | None]:
    """Replaces NaN and infinity, which JSON cannot hold."""
    return [value if math.isfinite(value) else None for value in values.tolist()]


def _row_numbers(selection: Selection, part: Part, model: Model) -> list[Array]:
    """Returns each cluster's rows, by their numbers in the table, counted from 1."""
    numbers = np.flatnonzero(selection.kept)[part.members] + 1
    return [numbers[rows] for rows in model.clusters()]


def _contingency_table(selection: Selection, part: Part, model: Model) -> tuple[list[str], Array]:
    """Returns the classes of ``--label`` that occur in the part, and the row counts, classes by clusters."""
    assert selection.label is not None
    codes = selection.label.codes[selection.kept][part.members]
    present, places = np.unique(codes[codes >= 0], return_inverse=True)
    cells = places * model.n_clusters + model.labels_[codes >= 0]
    counts = np.bincount(cells, minlength=len(present) * model.n_clusters)
    return [selection.label.values[code] for code in present], counts.reshape(-1, model.n_clusters)


def adjusted_rand(counts: Array) -> float:
    """Returns the adjusted Rand index of a contingency table."""

    def pairs(sizes: Array) -> float:
        return float((sizes * (sizes - 1.0)).sum())

    classes, clusters = pairs(counts.sum(axis=1)), pairs(counts.sum(axis=0))
    chance = classes * clusters / max(pairs(counts.sum()), 1)
    maximum = (classes + clusters) / 2
    return 1.0 if maximum == chance else (pairs(counts) - chance) / (maximum - chance)


def lines(source: Source, selection: Selection, parts: list[Part], args: argparse.Namespace) -> Iterator[str]:
    """Yields the lines of the report for people."""
    for note in source.notes:
        yield from _wrapped(note)
    yield from _wrapped(f"Columns used: {_some(selection.names)}")
    reasons = collections.defaultdict(list)
    for name, reason in selection.left_out.items():
        reasons[reason].append(name)
    if reasons:
        yield from _wrapped("Left out: " + "; ".join(f"{_some(names)} ({why})" for why, names in reasons.items()))
    rows = f"Rows: {len(selection.rows):,}" + (", weighted" if selection.weights is not None else "")
    if skipped := len(selection.kept) - len(selection.rows):
        rows += f"; {skipped:,} more skipped for a missing cell"
    if selection.filled:
        rows += f"; {_count(selection.filled, 'missing cell')} filled with the column's mean"
    yield rows + ("; the last row is a total, and is left out" if source.has_total else "")

    for part in parts:
        if selection.by is not None:
            yield ""
            yield printable(f"{selection.by.name} = {part.name}: {part.problem or _count(len(part.rows), 'row')}")
        if part.model is not None:
            yield from _part_lines(selection, part, part.model, args.verbose)
    if not args.standardize and not METRICS[args.metric].spherical:
        yield from _hint(selection)


def _part_lines(selection: Selection, part: Part, model: Model, verbose: bool) -> Iterator[str]:
    if part.choice is not None:
        yield from ("", str(part.choice))
    numbers = ["cluster", *map(str, range(model.n_clusters))]
    for progress in part.history:
        yield from ("", f"Iteration {progress.iteration}: inertia {progress.inertia:.6g}, {progress.moved:,} moved")
        yield from table([numbers, *_centers(selection.names, progress.centers)])[1:]
    sizes = [["rows", *(f"{size:,}" for size in model.cluster_sizes_)]]
    if part.weights is not None:
        sizes.append(["weight", *(f"{weight:,.6g}" for weight in model.cluster_weights_)])
    yield from table([numbers, *sizes, *_centers(selection.names, model.cluster_centers_)])
    if len(selection.names) > MAX_COLUMNS:
        yield f"These are the first {MAX_COLUMNS} columns; --json has all."
    ending = "" if model.converged_ else ", without settling"
    units = "" if model.scale_ is None else " (in standardised units)"
    yield from ("", f"Inertia {model.inertia_:.6g}{units} after {_count(model.n_iter_, 'iteration')}{ending}.")

    if selection.label is not None:
        classes, counts = _contingency_table(selection, part, model)
        order = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:MAX_CLASSES])
        columns = ([f"cluster {at}", *(f"{count:,}" for count in column)] for at, column in enumerate(counts[order].T))
        yield from table([[selection.label.name, *(classes[at] for at in order)], *columns], left=1)
        rest = f"; {len(classes) - len(order):,} smaller classes are not shown" if len(classes) > len(order) else ""
        yield from ("", f"Adjusted Rand index {adjusted_rand(counts):.3f} (1 is full agreement, 0 is chance){rest}.")
    if verbose:
        yield ""
        for cluster, rows in enumerate(_row_numbers(selection, part, model)):
            yield from _wrapped(f"Rows of cluster {cluster}: " + " ".join(map(str, rows.tolist())))


def _centers(names: list[str], centers: Array) -> Iterator[list[str]]:
    """Formats the centers column by column, with enough decimals to show how they differ."""
    for name, column in zip(names[:MAX_COLUMNS], centers.T, strict=False):
        largest, spread = np.abs(column).max(), np.ptp(column)
        if largest > 1e15 or 0 < largest < 1e-5:
            yield [name, *(f"{value:.4g}" for value in column)]
        else:
            # Show four digits of the largest value, or more if the centers differ only in later digits.
            magnitude = min(largest, max(10 * spread, 1e-9 * largest)) if spread else largest
            digits = 3 - math.floor(math.log10(magnitude or 1))
            yield [name, *(f"{value:z.{min(max(digits, 0), 10)}f}" for value in column)]


def _hint(selection: Selection) -> Iterator[str]:
    """Suggests ``--standardize`` if one column has nearly all of the variance."""
    with np.errstate(all="ignore"):
        variances = selection.rows[:: 1 + selection.rows.size // HINT_VALUES].var(axis=0)
        shares = variances / variances.sum()
    if np.count_nonzero(variances) > 1 and shares.max() >= DOMINANT_SHARE:
        yield ""
        yield from _wrapped(
            f"Hint: {quoted(selection.names[shares.argmax()])} has {min(shares.max(), 0.999):.1%} of the variance, "
            "so it decides nearly everything. --standardize gives each column the same say."
        )


def _some(names: list[str]) -> str:
    return listed(names, MAX_COLUMNS, str)


def _count(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def _wrapped(text: str) -> list[str]:
    width = terminal_width()
    return textwrap.wrap(printable(text), width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
