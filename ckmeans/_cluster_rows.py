"""The rows of each cluster: all of them, or a sample."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from ckmeans._types import Array

ROWS_PER_CLUSTER = 8  # that a sample gets of even the smallest cluster, so that losing that cluster shows


def members_of(labels: Array, k: int = 0) -> list[Array]:
    """Each cluster's rows, ascending, for at least ``k`` clusters."""
    sizes = np.bincount(labels, minlength=k)
    order = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")  # up to 16 bits, a radix sort
    return np.split(order, np.cumsum(sizes)[:-1])


def draw_rows(labels: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """About ``count`` rows, from each cluster by its size but at least a few, and how many rows each stands for."""
    if len(labels) <= count:
        return np.arange(len(labels)), np.ones(len(labels))
    members = members_of(labels)
    sizes = np.array([len(each) for each in members])
    counts = np.minimum(sizes, np.maximum(sizes * count // len(labels), ROWS_PER_CLUSTER))
    drawn = [rng.choice(each, size, replace=False) for each, size in zip(members, counts, strict=True)]
    return np.concatenate(drawn), np.repeat(sizes / np.maximum(counts, 1), counts)
