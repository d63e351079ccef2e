from typing import Any

from ckmeans._types import Array, Data, Names

class StreamLearner:
    def __init__(
        self,
        metric: str,
        batch_size: int,
        decay: float,
        n_threads: int | None,
        needs_gauges: bool,
        given: dict[str, Any],
    ) -> None: ...
    def learn(self, state: dict[str, Any], X: Data) -> bool: ...
    def advance(
        self, state: dict[str, Any], X: Data, names: Names, weights: Array | None, describes: bool
    ) -> tuple[int, bool]: ...
