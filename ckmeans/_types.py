"""Names for annotations. Import this only under ``TYPE_CHECKING``."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ckmeans._progress import Progress

Array: TypeAlias = NDArray[Any]
Labels: TypeAlias = NDArray[np.int32]
Data: TypeAlias = Any  # an array, nested lists or a data frame
Weights: TypeAlias = ArrayLike | None
Names: TypeAlias = list[Any] | None  # the labels of a table's columns, as _column_labels.py has them
Metric: TypeAlias = Literal["euclidean", "manhattan", "cosine"]
Standardize: TypeAlias = bool | Literal["range"]
Init: TypeAlias = str | ArrayLike | Callable[..., ArrayLike]
Sizes: TypeAlias = int | Sequence[int] | Array | None
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
Callback: TypeAlias = Callable[[Progress], object]
Listener: TypeAlias = Callable[[str, int, float, int, Array], bool]
Path: TypeAlias = str | bytes | os.PathLike[str]
