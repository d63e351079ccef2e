"""Draws the charts in docs/ from the tables of docs/performance.md: ``python -m benchmarks.chart``."""

import re
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

from benchmarks.workloads import LARGE, WORKLOADS
from ckmeans.plot import COLORS, MARKERS

DOCS = Path(__file__).parent.parent / "docs"
SECONDS = {"s": 1, "ms": 1e-3}
# The headings of the tables that each panel of the quality chart shows. Their peers are the columns with an inertia.
PANELS = {
    "Fast": ("Fast", "Fast, against a tree"),
    "Default": ("Default", "Default, against e-means"),
    "Best": ("Best", "Best, against 25 passes of e-means"),
}


def table(heading: str) -> list[dict[str, str]]:
    """Returns the rows of the workloads from the first table under a heading of docs/performance.md."""
    section = (DOCS / "performance.md").read_text("utf-8").split(f"# {heading}\n")[1]
    lines = re.search(r"(?m)(^\|.*\n)+", section)[0].splitlines()
    header, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows if row[0] in WORKLOADS | LARGE]


def seconds(cell: str) -> float:
    value, unit = cell.split()[:2]
    return float(value) * SECONDS[unit]


def lloyd() -> Any:
    ratios = {row["workload"]: float(row["ratio"]) for row in table("Lloyd")}
    figure, axes = plt.subplots(figsize=(6.4, 2.9), layout="constrained")
    axes.bar_label(axes.barh(list(ratios), list(ratios.values()), color=COLORS[0]), fmt="%.1f", padding=3)
    axes.axvline(1, color=COLORS[5], label="the fastest peer")
    axes.set(xlabel="times as fast as the fastest peer", title="20 iterations of Lloyd's algorithm, with AVX2")
    axes.invert_yaxis()
    axes.legend(loc="lower right", frameon=False)
    return figure


def quality() -> Any:
    figure, panels = plt.subplots(1, 3, figsize=(10, 3.8), sharex=True, sharey=True, layout="constrained")
    for axes, (title, headings) in zip(panels, PANELS.items(), strict=True):
        series = [(peer, rows) for rows in map(table, headings) for peer, cell in rows[0].items() if "(" in cell]
        axes.plot(1, 0, "*", color="black", markersize=13, label="ckmeans")
        for (peer, rows), color, marker in zip(series, COLORS, MARKERS, strict=False):
            times = [seconds(row[peer]) / seconds(row["ckmeans"]) for row in rows]
            excess = [100 * (float(re.search(r"\((.*)\)", row[peer])[1]) - 1) for row in rows]
            axes.plot(times, excess, marker, color=color, alpha=0.85, label=peer)
        axes.set(xscale="log", title=title, xlabel="time, as a multiple of ours")
        axes.set_yscale("symlog", linthresh=0.1)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_formatter("{x:g}%")
        axes.legend(loc="upper right", fontsize="small", ncols=2)
    panels[0].set(ylabel="inertia above ours", ylim=(-0.1, 30000))
    figure.suptitle("Inertia against time: one point for each peer and workload")
    return figure


def main() -> None:
    style = {"svg.fonttype": "none", "svg.hashsalt": "ckmeans", "axes.spines.top": False, "axes.spines.right": False}
    plt.rcParams.update(style)
    for draw in (lloyd, quality):
        draw().savefig(DOCS / f"{draw.__name__}.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
