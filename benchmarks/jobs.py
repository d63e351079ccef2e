"""The table of jobs: what is timed, for which libraries, on which workloads."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks import libraries as lib
from benchmarks.workloads import WORKLOADS

Prepare = Callable[[np.ndarray, np.ndarray], lib.Timed]


@dataclass(frozen=True)
class Job:
    about: str
    libraries: dict[str, Prepare]  # the first is compared with the fastest of the rest
    workloads: tuple[str, ...] = tuple(WORKLOADS)
    returns_centers: bool = False


def _estimators(prepare: Callable[..., lib.Timed], *peers: str) -> dict[str, Prepare]:
    return {name: partial(prepare, name) for name in ("ckmeans", *(peers or ("scikit-learn", "oneDAL")))}


JOBS = {
    "lloyd": Job(
        f"{lib.ITERATIONS} iterations from the same centers, plus labels",
        _estimators(lib.lloyd_estimator)
        | {
            "faiss": lib.lloyd_faiss,
            "SuperKMeans": partial(lib.lloyd_superkmeans, "f32"),
            "SuperKMeans-sq8": partial(lib.lloyd_superkmeans, "sq8"),
        },
        returns_centers=True,
    ),
    "predict": Job("labels of all rows", _estimators(lib.predict_estimator) | {"faiss": partial(lib.search_faiss, 1)}),
    "default": Job("a fit with only k given", _estimators(lib.default_estimator), returns_centers=True),
    "transform": Job("all distances, in float64", _estimators(lib.transform_estimator, "scikit-learn")),
}
