from typing import Any

from ckmeans._effort import Effort
from ckmeans._types import Array, Listener, Names

class Settings:
    k: int
    n_init: int
    tol: float
    auto_tol: bool
    effort: Effort
    batch_size: int
    decay: float
    shuffle: bool
    def __init__(
        self, k: int, metric: str, mean: bool, standardize: bool | str, max_iter: int, n_threads: int | None
    ) -> None: ...

class Fit:
    empty: int
    def __init__(
        self,
        settings: Settings,
        X: Array,
        names: Names,
        weights: Array | None,
        init: str | Array,
        n_init: int,
        seed: int,
        listener: Listener | None,
        known: Array | None = None,
        limits: Array | None = None,
    ) -> None: ...
    def allow(self, size: float) -> None: ...
    def execute(self) -> None: ...
    def attributes(self) -> dict[str, Any]: ...
