from ckmeans._effort import Effort

class Settings:
    k: int
    metric: str
    standardize: bool | str
    n_threads: int | None
    n_init: int
    tol: float
    auto_tol: bool
    effort: Effort
    batch_size: int
    decay: float
    shuffle: bool
    def __init__(
        self, k: int, metric: str, force_mean: bool, standardize: bool | str, max_iter: int, n_threads: int | None
    ) -> None: ...
