"""Splits the selected rows into the parts that ``ckmeans fit`` clusters separately."""

import dataclasses

from ckmeans._cluster_rows import rows_by_cluster
lazy from ckmeans import Choice, Progress
lazy from ckmeans._cli.selection import Selection
lazy from ckmeans._estimators.base import Model
lazy from ckmeans._types import Array


@dataclasses.dataclass
class Part:
    """Rows that are clustered together, and the result. A part is the whole selection, or one group of ``--by``."""

    name: str | None  # the group's value in the `--by` column
    members: Array | slice  # the positions of these rows in `Selection.rows`
    rows: Array
    weights: Array | None
    model: Model | None = None
    choice: Choice | None = None  # set when `-k` is a range
    problem: str = ""  # why there is no model
    history: list[Progress] = dataclasses.field(default_factory=list)  # each iteration, under `--verbose`


def split_into_parts(selection: Selection) -> list[Part]:
    if selection.by is None:
        return [Part(None, slice(None), selection.rows, selection.weights)]
    names, weights = selection.by.values, selection.weights
    groups = rows_by_cluster(selection.by.codes[selection.kept], len(names))
    return [
        Part(name, members, selection.rows[members], None if weights is None else weights[members])
        for name, members in zip(names, groups, strict=False)
    ]
