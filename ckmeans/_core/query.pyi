from ckmeans._types import Array, Labels, Names

def predict(
    X: Array, names: Names, centers: Array, scale: Array | None, metric: str, n_threads: int | None
) -> Labels: ...
def transform(
    X: Array, names: Names, centers: Array, scale: Array | None, metric: str, n_threads: int | None
) -> Array: ...
def inertia(
    X: Array,
    names: Names,
    centers: Array,
    scale: Array | None,
    metric: str,
    n_threads: int | None,
    weights: Array | None,
) -> float: ...
def nearest(
    X: Array, names: Names, centers: Array, scale: Array | None, metric: str, n_threads: int | None, n: int
) -> tuple[Labels, Array]: ...
