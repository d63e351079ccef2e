from typing import Any

from ckmeans._types import Array

def scatter(X: Array, models: list[Any], unit: bool, n_threads: int | None) -> list[tuple[Array, Array]]: ...
