from typing import Any

from ckmeans._types import Array, Data, Labels, Names

def predict(
    X: Array, names: Names, centers: Array, scale: Array | None, metric: str, n_threads: int | None
) -> Labels: ...
def plain_arguments(
    state: dict[str, Any], X: object
) -> tuple[Array, Names, Array, Array | None, str, int | None] | None: ...
def predict_plain(state: dict[str, Any], X: Data) -> Labels | None: ...
def transform(
    X: Array, names: Names, centers: Array, scale: Array | None, metric: str, n_threads: int | None
) -> Array: ...
def labels_and_inertia(
    X: Array,
    names: Names,
    centers: Array,
    scale: Array | None,
    metric: str,
    n_threads: int | None,
    weights: Array | None,
) -> tuple[Labels, float]: ...
def nearest(
    X: Array, names: Names, centers: Array, scale: Array | None, metric: str, n_threads: int | None, n: int
) -> tuple[Labels, Array]: ...
def route(
    X: Array, names: Names, centers: Array, scale: Array | None, metric: str, n_threads: int | None, prices: Array
) -> Labels: ...
def own_distances(
    X: Array, names: Names, centers: Array, scale: Array | None, metric: str, n_threads: int | None, labels: Labels
) -> Array: ...
