from typing import Any

from ckmeans._core.api.settings import Settings
from ckmeans._types import Array, Listener, Names, Watcher

class Fit:
    n_empty: int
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
    def limit_copies(self, size: float) -> None: ...
    def execute(self, watcher: Watcher | None = None) -> None: ...
    def attributes(self) -> dict[str, Any]: ...
