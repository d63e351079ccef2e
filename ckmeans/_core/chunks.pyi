from ckmeans._types import Array, Names

def extent(X: Array, names: Names, weights: Array | None, metric: str) -> dict[str, float]: ...
def column_statistics(X: Array, weights: Array | None) -> Array: ...
def divisors(X: Array, statistics: Array, by_range: bool) -> Array: ...
def sample_by_cost(
    X: Array,
    weights: Array | None,
    values: Array,
    scale: Array | None,
    metric: str,
    labels: Array,
    most: int,
    seed: int,
) -> tuple[Array, Array]: ...
def tally(
    X: Array, weights: Array | None, values: Array, scale: Array | None, metric: str, whole: dict[str, float]
) -> tuple[Array, Array, Array, float]: ...
