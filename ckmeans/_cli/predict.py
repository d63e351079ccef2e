"""``ckmeans predict``: labels the rows of a table with a saved model."""

import argparse

import numpy as np

from ckmeans import load
from ckmeans._cli.selection import measurements
from ckmeans._cli.terminal import file_progress, say
from ckmeans._state import fitted_names
from ckmeans._tables import open_table
from ckmeans._tables.columns import find, is_unnamed, listed
from ckmeans._tables.spool import fill_missing, find_missing
from ckmeans._tables.writing import LabelledTable, format_of, write_labelled
lazy from ckmeans._estimators.base import Model
lazy from ckmeans._tables.source import Source
lazy from ckmeans._types import Array


def run(args: argparse.Namespace) -> None:
    format_of(args.output)
    model = load(args.saved)
    model.n_threads = args.threads
    with open_table(args.file, args.sheet, args.decimal) as source:
        with file_progress(source, "reading", args.quiet):
            rows = _rows_for(model, source)
        incomplete = find_missing(rows)[0]
        if incomplete.any():  # without `fill_`, any finite value will do, because these rows then get the label -1
            fill_missing(rows, model.cluster_centers_[0] if model.fill_ is None else model.fill_)
        labels = model.predict(rows)
        if model.fill_ is None:
            labels[incomplete] = -1
        with file_progress(source, "writing", args.quiet):
            table = LabelledTable(source, labels, lambda run: model._distances_to(rows[run], labels[run].clip(0)))
            write_labelled(table, args.output)
    if (skipped := np.count_nonzero(labels < 0)) and not args.quiet:
        say(f"{skipped:,} of {len(labels):,} rows have a missing cell, and get no cluster")


def _rows_for(model: Model, source: Source) -> Array:
    """Reads the columns that the model needs: by name, or by position if the model or the file has no names."""
    names = list(map(str, fitted_names(vars(model)) or ()))
    if hasattr(model, "feature_names_in_"):
        unnamed = all(map(is_unnamed, names))
    else:  # a header cannot spell every pandas label, so such labels count as names only if it has one of them
        unnamed = set(names).isdisjoint(source.names)
    if names and (set(names) <= set(source.names) or (source.named and not unnamed)):
        return source.numbers(find(source.names, names))
    rows, positions, _ = measurements(source, {})
    if len(positions) != model.n_features_in_:
        found = listed([source.names[at] for at in positions])
        raise ValueError(
            f"the model has {model.n_features_in_} columns and this has {len(positions)}, {found}; "
            "without names on both sides they must match in order"
        )
    return rows
