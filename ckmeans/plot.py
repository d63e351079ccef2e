"""Pictures, drawn with Matplotlib, which the ``plot`` extra installs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

try:
    import matplotlib.pyplot as plt
    from matplotlib.ticker import MaxNLocator
except ImportError as error:
    raise ImportError('pictures need Matplotlib: pip install "ckmeans-native[plot]"') from error

if TYPE_CHECKING:
    from ckmeans._choose import Choice

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#666666"
TITLES = {
    "silhouette": "Silhouette (higher is better)",
    "inertia": "Inertia",
    "calinski_harabasz": "Calinski-Harabasz (higher is better)",
    "davies_bouldin": "Davies-Bouldin (lower is better)",
}


def scores(choice: Choice) -> Any:
    """Each score of ``choose_k`` against k, as a new figure."""
    figure, grid = plt.subplots(2, 2, figsize=(8, 5.5), sharex=True, layout="constrained")
    for axes, (name, title) in zip(grid.flat, TITLES.items(), strict=True):
        axes.plot(choice.scores["k"], choice.scores[name], "o-", color=BLUE, markersize=4)
        axes.axvline(choice.k, color=ORANGE, linewidth=1, label=f"k = {choice.k}")
        axes.set_title(title, fontsize="medium")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    grid[0, 0].axhline(choice.baseline, color=GREY, linestyle="--", linewidth=1, label="rows without clusters")
    grid[0, 0].legend(frameon=False)
    figure.supxlabel("number of clusters, k", fontsize="medium")
    return figure
