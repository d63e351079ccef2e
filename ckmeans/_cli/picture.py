"""The picture of ``--plot``."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from ckmeans import plot
from ckmeans._extras import import_extra

if TYPE_CHECKING:
    from ckmeans._cli.parts import Part
    from ckmeans._cli.selection import Selection

MAX_GROUPS = 12


def draw(parts: list[Part], selection: Selection) -> Any:
    """The clusters, with the scores of a range of k beside them; or the clusters of the largest groups."""
    fitted = [(part, part.model) for part in parts if part.model is not None]
    shown = sorted(fitted, key=lambda pair: -len(pair[0].rows))[:MAX_GROUPS]
    across = math.ceil(math.sqrt(len(shown))) if len(shown) > 3 else len(shown)
    down, choice = math.ceil(len(shown) / across), shown[0][0].choice if selection.by is None else None
    legend = 1.2 * math.ceil(min(max(model.n_clusters for _, model in shown), plot.MAX_LEGEND) / plot.LEGEND_ROWS)
    size = (across * ((6.5 if len(shown) == 1 else 4.5) + legend), down * (5.5 if len(shown) == 1 else 4.5))
    figure = import_extra("plot", "matplotlib.figure").Figure(
        (size[0] + 7 * (choice is not None), size[1]), layout="constrained"
    )
    main = figure
    if choice is not None:
        main, side = figure.subfigures(1, 2, width_ratios=(size[0], 7))
        plot.scores(choice, figure=side)
    for place, (part, model) in enumerate(shown, 1):
        axes = plot.clusters(model, part.rows, ax=main.add_subplot(down, across, place))
        if selection.by is not None:
            axes.set_title(plot.as_text(f"{selection.by.name}: {part.name}"))
    if len(shown) < len(fitted):
        figure.suptitle(f"The {len(shown)} largest of {len(fitted):,} groups")
    return figure
