from typing import Any

from ckmeans._types import Array

def dispersion(X: Array, models: list[Any], n_threads: int | None) -> list[tuple[Array, Array]]: ...
