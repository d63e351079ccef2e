"""Type aliases for annotations."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
lazy from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]
type Labels = NDArray[np.int32]
type Data = Any  # an array, nested lists or a data frame
type Weights = ArrayLike | None
type Names = list[Any] | None  # a table's column labels, as plain values (see _input/column_labels.py)
type Metric = Literal["euclidean", "manhattan", "cosine"]
type Standardize = bool | Literal["range"]
type Init = str | ArrayLike | Callable[..., ArrayLike]
type Sizes = int | Sequence[int] | Array | None
type Seed = int | np.random.RandomState | np.random.Generator | None
# What the core calls after each iteration, with the fields of a `Progress`. Returning True ends the fit.
type Listener = Callable[[str, int, float, int, Array], bool]
# What the core calls about ten times a second: with the phase, the start, and the phase's steps done and in all.
type Watcher = Callable[[str, int, float, int], None]
type Path = str | bytes | os.PathLike[str]
