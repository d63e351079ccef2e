"""``ckmeans predict``."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ckmeans import load
from ckmeans._cli.selection import measurements
from ckmeans._cli.terminal import following, say
from ckmeans._state import fitted_names
from ckmeans._tables import opened
from ckmeans._tables.columns import find, is_unnamed, listed
from ckmeans._tables.spool import fill_gaps, find_gaps
from ckmeans._tables.writing import Labelled, format_of, write_labelled

if TYPE_CHECKING:
    import argparse

    from ckmeans._estimators.base import Model
    from ckmeans._tables.source import Source
    from ckmeans._types import Array


def run(args: argparse.Namespace) -> None:
    format_of(args.output)
    model = load(args.saved)
    model.n_threads = args.threads
    with opened(args.file, args.sheet, args.decimal) as source:
        with following(source, "reading", args.quiet):
            rows = _rows_for(model, source)
        gappy = find_gaps(rows)[0]
        if gappy.any():
            fill_gaps(rows, model.cluster_centers_[0] if model.fill_ is None else model.fill_)
        labels = model.predict(rows)
        if model.fill_ is None:
            labels[gappy] = -1
        with following(source, "writing", args.quiet):
            table = Labelled(source, labels, lambda run: model._distances_to(rows[run], labels[run].clip(0)))
            write_labelled(table, args.output)
    if (skipped := np.count_nonzero(labels < 0)) and not args.quiet:
        say(f"{skipped:,} of {len(labels):,} rows have a missing cell, and get no cluster")


def _rows_for(model: Model, source: Source) -> Array:
    """By name; or in order, if the model or the file has no names."""
    names = list(map(str, fitted_names(vars(model)) or ()))
    # A header cannot spell every label that pandas allows, so labels other than text count if it has any of them.
    unnamed = (
        all(map(is_unnamed, names)) if hasattr(model, "feature_names_in_") else set(names).isdisjoint(source.names)
    )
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
