from typing import Any

from ckmeans._core.fit import Settings
from ckmeans._types import Array

def iterate(
    settings: Settings,
    remote: object,
    start: Array,
    scale: Array | None,
    whole: dict[str, float],
    shift: float,
    searched: bool,
) -> tuple[dict[str, Any], int]: ...
