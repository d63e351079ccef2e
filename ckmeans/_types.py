"""Type aliases for annotations. Import this module only under ``TYPE_CHECKING``."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Labels: TypeAlias = NDArray[np.int32]
Data: TypeAlias = Any  # an array, nested lists or a data frame
Weights: TypeAlias = ArrayLike | None
Names: TypeAlias = list[Any] | None  # a table's column labels, as plain values (see _input/column_labels.py)
Metric: TypeAlias = Literal["euclidean", "manhattan", "cosine"]
Standardize: TypeAlias = bool | Literal["range"]
Init: TypeAlias = str | ArrayLike | Callable[..., ArrayLike]
Sizes: TypeAlias = int | Sequence[int] | Array | None
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
# What the core calls after each iteration, with the fields of a `Progress`. Returning True ends the fit.
Listener: TypeAlias = Callable[[str, int, float, int, Array], bool]
# What the core calls about ten times a second: with the phase, the start, and the phase's steps done and in all.
Watcher: TypeAlias = Callable[[str, int, float, int], None]
Path: TypeAlias = str | bytes | os.PathLike[str]
