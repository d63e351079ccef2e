from typing import Any

from ckmeans._types import Array, Names

def learn(
    state: dict[str, Any],
    X: Array,
    names: Names,
    weights: Array | None,
    centers: Array,
    counts: Array,
    lengths: Array | None,
    unfounded: int,
    scale: Array | None,
    metric: str,
    batch_size: int,
    decay: float,
    n_threads: int | None,
) -> None: ...
