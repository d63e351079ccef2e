"""``ckmeans fit``: reads a table, fits each part of it, and writes the outputs."""

import argparse
import bisect
import json
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ckmeans import BalancedKMeans, KMeans, OnlineKMeans, choose_k, fit_many
from ckmeans._cli import report
from ckmeans._cli.arguments import AUTO_KS
from ckmeans._cli.parts import Part, split_into_parts
from ckmeans._cli.selection import Selection, select
from ckmeans._cli.terminal import bar, file_progress
from ckmeans._extras import import_extra
from ckmeans._input.arrays import as_rows
from ckmeans._progress import BAR_OPTIONS, ProgressBar
from ckmeans._tables import open_table
from ckmeans._tables.writing import LabelledTable, format_of, write_labelled
lazy from ckmeans import Progress
lazy from ckmeans._cli.picture import save_picture
lazy from ckmeans._types import Array


def run(args: argparse.Namespace) -> None:
    if args.output:
        format_of(args.output)  # refuses an unknown ending before the fit
    if args.plot:
        import_extra("plot", "matplotlib").use("agg")
    with open_table(args.file, args.sheet, args.decimal) as source:
        with file_progress(source, "reading", args.quiet):
            selection = select(source, args)
        parts = split_into_parts(selection)
        with bar("fitting", args.quiet, **BAR_OPTIONS) as shown:
            _fit(parts, args, None if shown is None else ProgressBar(shown))
        for part in parts:
            if part.model is not None:
                part.model.feature_names_in_ = np.array(selection.names, object)
        if args.output:
            with file_progress(source, "writing", args.quiet):
                write_labelled(LabelledTable(source, *_labels(selection, parts)), args.output)
    if args.model and parts[0].model is not None:
        parts[0].model.fill_ = selection.fill
        parts[0].model.save(args.model)
    if args.plot:
        save_picture(parts, selection, args.plot)

    out = sys.stderr if args.output == "-" else sys.stdout
    if args.json:
        print(json.dumps(report.summary(selection, parts, args.verbose), allow_nan=False), file=out)
    elif not args.quiet:
        print(*report.lines(source, selection, parts, args), sep="\n", file=out)


def _estimator(args: argparse.Namespace) -> tuple[Any, dict[str, Any]]:
    """Returns the estimator class that the options ask for, and its parameters other than k."""
    names = ("metric", "standardize", "init", "max_iter", "effort", "size_min", "size_max")
    params = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    params |= {} if args.online else {"center": args.center}
    limited = "size_min" in params or "size_max" in params
    cls = OnlineKMeans if args.online else BalancedKMeans if limited else KMeans
    return cls, params | {"random_state": args.seed, "n_threads": args.threads}


def _fit(parts: list[Part], args: argparse.Namespace, shown: ProgressBar | None) -> None:
    """Gives each part a model, or a problem if it cannot be fitted. Raises only if no part can be fitted."""
    cls, params = _estimator(args)
    ks = AUTO_KS if args.k == "auto" else range(args.k, args.k + 1) if isinstance(args.k, int) else args.k
    min_rows = args.k if isinstance(args.k, int) else max(ks[0], 2)
    for part in parts:
        if len(part.rows) < min_rows:
            part.problem = f"too few rows for {min_rows} clusters ({len(part.rows)})"
    usable = [part for part in parts if not part.problem]

    if len(usable) > 1 and isinstance(args.k, int) and not args.verbose:
        datasets, weights = [part.rows for part in usable], [part.weights for part in usable]
        results = fit_many(cls(args.k, **params), datasets, sample_weights=weights, return_errors=True)
        for part, result in zip(usable, results, strict=True):
            part.model, part.problem = (None, str(result.__cause__)) if isinstance(result, Exception) else (result, "")
    else:
        for part in usable:
            try:
                _fit_part(part, cls, params, args, ks, shown)
            except ValueError as error:
                part.problem = str(error)
    if all(part.model is None for part in parts):
        raise ValueError(("no group can be clustered: " if args.by else "") + (usable or parts)[0].problem)


def _fit_part(
    part: Part, cls: Any, params: dict[str, Any], args: argparse.Namespace, ks: range, shown: ProgressBar | None
) -> None:
    def listen(progress: Progress) -> None:
        if shown is not None and not isinstance(args.k, int):
            shown("trying each k", 0, bisect.bisect_left(ks, len(progress.centers)), len(ks))
        if args.verbose and progress.phase != "search":
            part.history.append(progress)

    if isinstance(args.k, int):
        callback = listen if args.verbose else None
        part.model = cls(args.k, **params)._fit_rows(*as_rows(part.rows), part.weights, callback, watcher=shown)
        return
    callback = listen if args.verbose or shown is not None else None
    # Try only the ks below the number of rows, but always the first k and k = 2.
    fitting = range(ks[0], min(ks[-1], max(len(part.rows) - 1, 2, ks[0])) + 1)
    part.choice = choose_k(part.rows, fitting, sample_weight=part.weights, callback=callback, **params)
    part.model = part.choice.model
    part.history = [progress for progress in part.history if len(progress.centers) == part.choice.k]


def _labels(selection: Selection, parts: list[Part]) -> tuple[Array, Callable[[slice], Array]]:
    """Returns a label for each row of the table, and a function from a slice of those rows to their distances.

    A row that was not clustered has the label -1.
    """
    if selection.by is None and selection.kept.all() and (model := parts[0].model) is not None:
        return model.labels_, lambda run: model._distances_to(selection.rows[run], model.labels_[run])
    labels, distances = np.full(len(selection.kept), -1, np.int32), np.full(len(selection.kept), np.nan)
    kept = np.flatnonzero(selection.kept)
    for part in parts:
        if part.model is not None:
            labels[kept[part.members]] = part.model.labels_
            distances[kept[part.members]] = part.model._distances_to(part.rows, part.model.labels_)
    return labels, distances.__getitem__
