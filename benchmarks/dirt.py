"""Ways to make a clean workload dirty. Each changes the rows in place."""

from collections.abc import Callable

import numpy as np

SENTINEL = -9999


def spikes(X: np.ndarray, rng: np.random.Generator) -> None:
    """Sets thirty cells to between a hundred and a million standard deviations."""
    X[rng.integers(len(X), size=30), rng.integers(X.shape[1], size=30)] = X.std() * 10 ** rng.uniform(2, 6, 30)


def sentinel_rows(X: np.ndarray, rng: np.random.Generator) -> None:
    """Fills three rows in ten with the code for a missing value."""
    X[rng.random(len(X)) < 0.3] = SENTINEL


def sentinel_column(X: np.ndarray, rng: np.random.Generator) -> None:
    """Puts the code for a missing value in the first column of three rows in ten."""
    X[rng.random(len(X)) < 0.3, 0] = SENTINEL


def sentinel_cells(X: np.ndarray, rng: np.random.Generator) -> None:
    """Puts the code for a missing value in one cell in a hundred."""
    X[rng.random(X.shape, np.float32) < 0.01] = SENTINEL


def duplicates(X: np.ndarray, rng: np.random.Generator) -> None:
    """Sets nine rows in ten to zero."""
    X[rng.random(len(X)) < 0.9] = 0


DIRT: dict[str, Callable[[np.ndarray, np.random.Generator], None]] = {
    "spikes": spikes,
    "sentinel-rows": sentinel_rows,
    "sentinel-column": sentinel_column,
    "sentinel-cells": sentinel_cells,
    "duplicates": duplicates,
}
