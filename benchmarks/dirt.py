"""Ways to make a clean workload dirty. Each changes the rows in place."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

SENTINEL = -9999


def spikes(X: np.ndarray, rng: np.random.Generator) -> None:
    """Thirty cells of a hundred to a million standard deviations."""
    X[rng.integers(len(X), size=30), rng.integers(X.shape[1], size=30)] = X.std() * 10 ** rng.uniform(2, 6, 30)


def sentinel_rows(X: np.ndarray, rng: np.random.Generator) -> None:
    """Three rows in ten are missing, and hold a code in every cell."""
    X[rng.random(len(X)) < 0.3] = SENTINEL


def sentinel_column(X: np.ndarray, rng: np.random.Generator) -> None:
    """The first column holds that code in three rows of ten."""
    X[rng.random(len(X)) < 0.3, 0] = SENTINEL


def sentinel_cells(X: np.ndarray, rng: np.random.Generator) -> None:
    """One cell in a hundred holds it."""
    X[rng.random(X.shape, np.float32) < 0.01] = SENTINEL


def duplicates(X: np.ndarray, rng: np.random.Generator) -> None:
    """Nine rows in ten are zero."""
    X[rng.random(len(X)) < 0.9] = 0


DIRT: dict[str, Callable[[np.ndarray, np.random.Generator], None]] = {
    "spikes": spikes,
    "sentinel-rows": sentinel_rows,
    "sentinel-column": sentinel_column,
    "sentinel-cells": sentinel_cells,
    "duplicates": duplicates,
}
