from ckmeans._types import Array, Data

def micro_clusters(
    X: Data,
    scale: Array | None,
    metric: str,
    n_threads: int | None,
    weights: Array,
    members: Array,
    starts: Array,
    size: int,
    seed: int,
) -> tuple[Array, Array]: ...
