"""Draws docs/lloyd.svg from the Lloyd table of docs/performance.md: ``python -m benchmarks.chart``."""

from __future__ import annotations

from pathlib import Path

import matplotlib.pyplot as plt

from benchmarks.workloads import WORKLOADS

DOCS = Path(__file__).parent.parent / "docs"


def main() -> None:
    section = (DOCS / "performance.md").read_text("utf-8").split("## Lloyd")[1].split("\n## ")[0]
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in section.splitlines()]
    ratios = {row[0]: float(row[-1]) for row in rows if row[0] in WORKLOADS}

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ckmeans"})
    figure, axes = plt.subplots(figsize=(6.4, 2.9), layout="constrained")
    axes.bar_label(axes.barh(list(ratios), list(ratios.values()), color="#0072b2"), fmt="%.1f", padding=3)
    axes.axvline(1, color="#d55e00", label="the fastest peer")
    axes.set(xlabel="times as fast as the fastest peer", title="20 iterations of Lloyd's algorithm")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(DOCS / "lloyd.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
