"""Draws the picture of ``--plot``."""

import math

from ckmeans import plot
from ckmeans._atomic_write import atomic_write
from ckmeans._extras import import_extra
lazy from ckmeans._cli.parts import Part
lazy from ckmeans._cli.selection import Selection

MAX_GROUPS = 12  # under `--by`, only this many of the largest groups get a panel
SCORES_WIDTH = 7  # in inches, like all sizes here


def save_picture(parts: list[Part], selection: Selection, path: str) -> None:
    """Draws the clusters, beside the scores if k was a range. Under ``--by``, each group has a panel."""
    fitted = [(part, part.model) for part in parts if part.model is not None]
    shown = sorted(fitted, key=lambda pair: -len(pair[0].rows))[:MAX_GROUPS]
    across = math.ceil(math.sqrt(len(shown))) if len(shown) > 3 else len(shown)
    down, choice = math.ceil(len(shown) / across), shown[0][0].choice if selection.by is None else None
    legend = 1.2 * math.ceil(min(max(model.n_clusters for _, model in shown), plot.MAX_LEGEND) / plot.LEGEND_ROWS)
    size = (across * ((6.5 if len(shown) == 1 else 4.5) + legend), down * (5.5 if len(shown) == 1 else 4.5))
    width = size[0] if choice is None else size[0] + SCORES_WIDTH
    figure = import_extra("plot", "matplotlib.figure").Figure((width, size[1]), layout="constrained")
    main = figure
    if choice is not None:
        main, side = figure.subfigures(1, 2, width_ratios=(size[0], SCORES_WIDTH))
        plot.scores(choice, figure=side)
    for place, (part, model) in enumerate(shown, 1):
        axes = plot.clusters(model, part.rows, ax=main.add_subplot(down, across, place))
        if selection.by is not None:
            axes.set_title(plot.as_text(f"{selection.by.name}: {part.name}"))
    if len(shown) < len(fitted):
        figure.suptitle(f"The {len(shown)} largest of {len(fitted):,} groups")
    with atomic_write(path) as file:
        figure.savefig(file, format=path.lower().rpartition(".")[2], dpi=150)
