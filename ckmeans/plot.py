"""Pictures of clusters, drawn with Matplotlib, which the ``plot`` extra installs."""

import math
from typing import Any, Protocol

import numpy as np

from ckmeans._cluster_rows import stratified_sample
from ckmeans._core.data.metric import METRICS
from ckmeans._estimators.balanced import BalancedKMeans
from ckmeans._extras import import_extra
from ckmeans._input.arrays import as_rows
from ckmeans._state import fitted_names
lazy from ckmeans._estimators.base import Model
lazy from ckmeans._types import Array, Data

__all__ = ["clusters", "profile", "scores"]

# Okabe and Ito's palette, which colour-blind readers can tell apart. Clusters that share a colour differ in marker.
COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#777777", "#c9bb1f")
MARKERS = "os^DvP<X>*ph"
SHOWN_ROWS = 20_000  # a scatter plot of more rows shows a sample
LEGEND_ROWS, MAX_LEGEND = 20, 60  # the entries in one column of the legend, and the most clusters that get a legend
PROFILE_COLUMNS, MAX_ANNOTATED = (
    40,
    25,
)  # the most columns in a profile, and the most clusters whose cells show a number
MAX_SVD_WORK = 10**9  # the principal components come from a subsample if all rows would take more operations
TITLES = {
    "silhouette": "Silhouette (higher is better)",
    "inertia": "Inertia",
    "calinski_harabasz": "Calinski-Harabasz (higher is better)",
    "davies_bouldin": "Davies-Bouldin (lower is better)",
}


class _Choice(Protocol):
    """What ``scores`` reads of a ``ckmeans.Choice``."""

    k: int
    scores: dict[str, Array]
    baseline: float


def clusters(model: Model, X: Data, *, ax: Any = None) -> Any:
    """Draws the rows of ``X`` by cluster, and the centers. Returns the axes.

    One column gives a histogram. More than two are shown by their two main components, in the model's scale. Of more
    than 20,000 rows a sample is drawn; the legend counts all.
    """
    rows, labels, names = _seen_by(model, X)
    centers = np.asarray(model.cluster_centers_, np.float64)
    sizes = np.bincount(labels, minlength=len(centers))
    ax = ax or _new_axes(6.5 + 1.2 * math.ceil(min(len(centers), MAX_LEGEND) / LEGEND_ROWS), 5.5)
    title = f"{len(centers):,} cluster{'s' if len(centers) > 1 else ''} of {len(rows):,} rows"
    if len(names) == 1:
        handles = _histogram(ax, rows[:, 0], labels, centers[:, 0])
        names.append("rows")
    else:
        drawn = stratified_sample(labels, SHOWN_ROWS, np.random.default_rng(0))[0]
        points = rows[drawn].astype(np.float64)
        if METRICS[model.metric].spherical:
            points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-300)
        if len(names) > 2:
            points, centers, names = _components(points, centers, model.scale_, names)
        handles = _scatter(ax, points, labels[drawn], centers)
        title += f" ({len(drawn):,} shown)" if len(drawn) < len(rows) else ""
    if len(centers) <= MAX_LEGEND:
        texts = [f"{cluster} ({size:,})" for cluster, size in enumerate(sizes)]
        placing = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": math.ceil(len(texts) / LEGEND_ROWS)}
        ax.legend(handles, texts, title="cluster (rows)", frameon=False, fontsize="small", columnspacing=0.6, **placing)
    ax.set(title=title, xlabel=as_text(names[0]), ylabel=as_text(names[1]))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def profile(model: Model, X: Data, *, ax: Any = None) -> Any:
    """Draws how far each cluster's mean is from that of all rows, in standard deviations. Returns the axes.

    Of more than 40 columns, those that set the clusters apart most are shown.
    """
    rows, labels, names = _seen_by(model, X)
    sizes = np.bincount(labels, minlength=len(model.cluster_centers_))
    shifts = np.zeros((len(names), len(sizes)))
    for shift, column in zip(shifts, rows.T, strict=True):
        values = column.astype(np.float64) - column[0]
        shift[:] = np.bincount(labels, values - values.mean(), len(sizes)) / np.maximum(sizes, 1) / (values.std() or 1)
    shown = np.sort(np.argsort(-(shifts**2 * sizes).sum(axis=1), kind="stable")[:PROFILE_COLUMNS])
    shifts, ticks = shifts[shown], range(0, len(sizes), math.ceil(len(sizes) / MAX_LEGEND))
    ax = ax or _new_axes(min(4.5 + 0.45 * len(sizes), 16), 2.2 + 0.28 * len(shown))
    # The colour scale reaches the largest shift, but covers at least 0.1 standard deviations and at most 3.
    limit = min(max(np.abs(shifts).max(), 0.1), 3)
    image = ax.imshow(shifts, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="standard deviations")
    if len(sizes) <= MAX_ANNOTATED:
        for (row, cluster), value in np.ndenumerate(shifts):
            color = "white" if abs(value) > 0.6 * limit else "black"  # white on the dark ends of the scale
            ax.text(cluster, row, f"{value:+z.1f}", ha="center", va="center", fontsize="small", color=color)
    ax.set_yticks(range(len(shown)), [as_text(names[at]) for at in shown])
    ax.set_xticks(ticks, [f"{at} ({sizes[at]:,})" for at in ticks], rotation=90 if len(sizes) > 5 else 0)
    ax.set(xlabel="cluster (rows)", title="Each cluster's mean against that of all rows")
    return ax


def scores(choice: _Choice, *, figure: Any = None) -> Any:
    """Draws each score of ``choose_k`` against k. Returns the figure."""
    figure = figure or import_extra("plot", "matplotlib.pyplot").figure(figsize=(8, 5.5), layout="constrained")
    grid = figure.subplots(2, 2, sharex=True)
    for axes, (name, title) in zip(grid.flat, TITLES.items(), strict=True):
        axes.plot(choice.scores["k"], choice.scores[name], "o-", color=COLORS[0], markersize=4)
        axes.axvline(choice.k, color=COLORS[5], linewidth=1, label=f"k = {choice.k}")
        axes.set_title(title, fontsize="medium")
        axes.locator_params("x", integer=True)
        axes.spines[["top", "right"]].set_visible(False)
    grid[0, 0].axhline(choice.baseline, color=COLORS[6], linestyle="--", linewidth=1, label="rows without clusters")
    grid[0, 0].legend(frameon=False, fontsize="small")
    for axes in grid[1]:
        axes.set_xlabel("number of clusters, k")
    return figure


def as_text(name: str) -> str:
    """Makes a name safe to draw: printable, at most 80 characters, and with no ``$`` that would start a formula."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return (name if len(name) <= 80 else name[:77] + "...").replace("$", r"\$")


def _new_axes(width: float, height: float) -> Any:
    return import_extra("plot", "matplotlib.pyplot").subplots(figsize=(width, height), layout="constrained")[1]


def _seen_by(model: Model, X: Data) -> tuple[Array, Array, list[str]]:
    """Returns the rows of ``X`` as the model reads them, their labels and the column names.

    Under size limits, the fitted rows keep their fitted labels, which may not be those of the nearest center.
    """
    rows, names = model._query_args(X)[:2]
    rows = as_rows(rows, dense="a picture")[0]
    own = isinstance(model, BalancedKMeans) and len(getattr(model, "labels_", ())) == len(rows)
    names = fitted_names(vars(model)) or names or [f"column {at}" for at in range(rows.shape[1])]
    return rows, model.labels_ if own else model.predict(rows), list(map(str, names))


def _components(points: Array, centers: Array, scale: Array | None, names: list[str]) -> tuple[Array, Array, list[str]]:
    """Projects the points and centers on the points' first two principal components, and names the two axes."""
    middle = points.mean(axis=0)
    points, centers = ((each - middle) / (1 if scale is None else scale) for each in (points, centers))
    sample = points[:: 1 + len(points) * min(points.shape) * len(names) // MAX_SVD_WORK]
    lengths, axes = np.linalg.svd(np.vstack([sample, 0 * middle]), full_matrices=False)[1:]
    shares, axes, texts = (lengths / (lengths[0] or 1)) ** 2, axes[:2], []
    for number, axis in enumerate(axes):
        axis *= np.sign(axis[np.abs(axis).argmax()])
        mostly = f", mostly {names[axis.argmax()][:30]}" if axis.max() ** 2 > 0.5 else ""
        texts.append(f"component {number + 1} ({shares[number] / max(shares.sum(), 1):.0%} of the variance{mostly})")
    return points @ axes.T, centers @ axes.T, texts


def _styles(centers: Array) -> list[tuple[str, str]]:
    """Returns a colour and a marker for each center, so that neighbouring clusters look different.

    Of the colours that have been used least, each center gets the one whose nearest use so far is farthest away.
    """
    places = (centers - centers.min(axis=0)) / np.where(np.ptp(centers, axis=0) > 0, np.ptp(centers, axis=0), 1)
    nearest, uses, styles = np.full((len(COLORS), len(centers)), np.inf), np.zeros(len(COLORS), int), []
    for cluster, place in enumerate(places):
        color = int(np.where(uses <= uses.min() + 1, nearest[:, cluster], -1).argmax())
        nearest[color] = np.minimum(nearest[color], np.abs(places - place).sum(axis=1))
        styles.append((COLORS[color], MARKERS[uses[color] % len(MARKERS)]))
        uses[color] += 1
    return styles


def _scatter(ax: Any, points: Array, labels: Array, centers: Array) -> list[Any]:
    """Draws the points and the centers, and returns the handles for the legend. More points get smaller markers."""
    styles, line = _styles(centers), import_extra("plot", "matplotlib.lines").Line2D
    size, many = min(max(9000 / len(points), 3), 28), len(points) > 2000
    kinds = np.array([color + marker for color, marker in styles])[labels]
    for color, marker in dict.fromkeys(styles):
        x, y = points[kinds == color + marker].T
        ax.scatter(x, y, size, color, marker=marker, alpha=0.6 if many else 0.85, linewidths=0, rasterized=many)
    if len(centers) > MAX_LEGEND:
        ax.scatter(*centers.T, 14, "black", marker="+", linewidths=0.8)
    else:
        large = len(centers) <= LEGEND_ROWS
        outlines = [color for color, _ in styles]
        ax.scatter(*centers.T, 190 if large else 130, "white", edgecolors=outlines, linewidths=1.8)
        for cluster, center in enumerate(centers):
            ax.text(*center, cluster, ha="center", va="center_baseline", fontsize=8 if large else 6.5, weight="bold")
    return [line([], [], color=color, marker=marker, linestyle="") for color, marker in styles[:MAX_LEGEND]]


def _histogram(ax: Any, values: Array, labels: Array, centers: Array) -> list[Any]:
    """Draws one column as a histogram stacked by cluster, and returns the handles for the legend."""
    values = values.astype(np.float64)
    edges = np.histogram_bin_edges(values, min(max(int(2 * len(values) ** 0.5), 10), 120))
    places = np.clip(np.searchsorted(edges, values, "right") - 1, 0, len(edges) - 2)
    below, handles = np.zeros(len(edges) - 1), []
    # Clusters beyond the legend share layers. The number of layers is a multiple of the number of colours, so that the
    # colours still take turns.
    layers = math.ceil(MAX_LEGEND / len(COLORS)) * len(COLORS)
    for layer in range(min(len(centers), layers)):
        top = below + np.bincount(places[labels % layers == layer], minlength=len(below))
        handles.append(ax.stairs(top, edges, baseline=below, fill=True, color=COLORS[layer % len(COLORS)]))
        below = top
    ax.vlines(centers, 0, 1.04 * below.max(), "black", linewidth=0.8, linestyle="--")
    if len(centers) <= LEGEND_ROWS:
        for cluster, center in enumerate(centers):
            ax.text(center, 1.05 * below.max(), cluster, ha="center", fontsize=8, weight="bold")
    ax.set_ylim(0, 1.12 * below.max())
    return handles
