"""Reads pandas, Polars and Arrow tables by column name, without importing any of those libraries."""

import collections
import sys
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ckmeans._input.dtypes import as_numbers
from ckmeans._input.vectors import is_column_of_lists, lists_as_rows
lazy from ckmeans._input.column_labels import plain_label
lazy from ckmeans._types import Array, Names


class FrameReader(ABC):
    """Reads one library's table. Missing cells become NaN, which the core reports with their position."""

    def __init__(self, table: Any) -> None:
        self.table = table

    @abstractmethod
    def labels(self) -> list[Any]: ...

    @abstractmethod
    def types(self) -> list[Any]: ...

    @abstractmethod
    def select(self, positions: list[int]) -> Any: ...

    @abstractmethod
    def is_numeric(self, dtype: Any) -> bool: ...

    @abstractmethod
    def native_column(self, position: int) -> Any: ...

    @abstractmethod
    def column(self, position: int) -> Array: ...

    def whole(self, types: set[Any]) -> Array | None:
        """Returns all columns at once if the library can do that faster or without a copy, and otherwise None."""
        return None

    def read(self, wanted: Names, what: str) -> tuple[Array, Names]:
        """Returns the values and the column labels. With ``wanted``, it picks those columns, in that order."""
        labels = self.labels()
        numbered = all(type(label) is int and label == at for at, label in enumerate(labels))
        names = None if numbered else labels
        # The default labels 0, 1, 2... count as positions, not names, unless they include all of the wanted labels.
        if wanted is not None and labels != wanted and (not numbered or set(wanted) <= set(labels)):
            self.table = self.select(_positions(labels, wanted, what))
            labels = names = wanted
        if len(labels) == 1 and is_column_of_lists(self.native_column(0)):
            return lists_as_rows(self.native_column(0), f'column "{labels[0]}" of {what}'), None
        types = self.types()
        if refused := {dtype for dtype in set(types) if not self.is_numeric(dtype)}:
            label, dtype = next(pair for pair in zip(labels, types, strict=True) if pair[1] in refused)
            self._refuse_lists(types.index(dtype), label, what)
            raise ValueError(f'column "{label}" of {what} is not numeric but {dtype}; drop it or convert it to numbers')
        if not labels:
            return np.empty((len(self.table), 0)), names
        if (rows := self.whole(set(types))) is not None:
            return as_numbers(rows, what), names
        for position, (label, dtype) in enumerate(zip(labels, types, strict=True)):
            if isinstance(dtype, np.dtypes.ObjectDType):
                self._refuse_lists(position, label, what)
        columns = [as_numbers(self.column(at), f'column "{label}" of {what}') for at, label in enumerate(labels)]
        return as_numbers(np.stack(columns).T, what), names

    def _refuse_lists(self, position: int, label: Any, what: str) -> None:
        if is_column_of_lists(self.native_column(position)):
            raise ValueError(f'column "{label}" of {what} holds lists; to take those as rows, pass that column alone')


def _positions(labels: list[Any], wanted: list[Any], what: str) -> list[int]:
    """Returns the position of each wanted label. A label that is missing or not unique raises an error."""
    # Fall back to comparing text, because a table that was read from a file has "2020" for the label 2020.
    if not set(wanted) <= set(labels):
        labels, wanted = list(map(str, labels)), list(map(str, wanted))
    places: dict[Any, list[int]] = {}
    for position, label in enumerate(labels):
        places.setdefault(label, []).append(position)
    if missing := [name for name in wanted if name not in places]:
        listed = ", ".join(f'"{name}"' for name in missing[:8]) + (", ..." if len(missing) > 8 else "")
        raise ValueError(f"{what} is missing columns that the model was fitted on: {listed}")
    counts = collections.Counter(wanted)
    if repeated := [name for name in wanted if len(places[name]) > 1 or counts[name] > 1]:
        raise ValueError(
            f'more than one column is called "{repeated[0]}", so {what} cannot be matched by name; rename them'
        )
    return [places[name][0] for name in wanted]


class PandasReader(FrameReader):
    def labels(self) -> list[Any]:
        labels: list[Any] = self.table.columns.tolist()
        if all(isinstance(label, str) or type(label) is int for label in labels):
            return labels
        return list(map(plain_label, labels))

    def types(self) -> list[Any]:
        return list(self.table.dtypes.tolist())

    def select(self, positions: list[int]) -> Any:
        return self.table.take(positions, axis=1)

    def is_numeric(self, dtype: Any) -> bool:
        return dtype.kind in "fiub" or dtype.name == "object" or dtype.name.startswith("decimal")

    def native_column(self, position: int) -> Any:
        return self.table.iloc[:, position]

    def column(self, position: int) -> Array:
        series = self.native_column(position)
        if isinstance(series.dtype, np.dtype):
            return np.asarray(series)
        narrow = getattr(series.dtype, "numpy_dtype", None) == np.float32
        return np.asarray(series.to_numpy(np.float32 if narrow else np.float64, na_value=np.nan))

    def whole(self, types: set[Any]) -> Array | None:
        plain = all(isinstance(dtype, np.dtype) and dtype.kind != "O" for dtype in types)
        return self.table.to_numpy(np.result_type(*types)) if plain else None


class PolarsReader(FrameReader):
    def labels(self) -> list[Any]:
        return list(self.table.columns)

    def types(self) -> list[Any]:
        return list(self.table.dtypes)

    def select(self, positions: list[int]) -> Any:
        return self.table[:, positions]

    def is_numeric(self, dtype: Any) -> bool:
        return bool(dtype.is_numeric() or dtype == sys.modules["polars"].Boolean)

    def native_column(self, position: int) -> Any:
        return self.table.to_series(position)

    def column(self, position: int) -> Array:
        series, polars = self.native_column(position), sys.modules["polars"]
        if not series.dtype.is_float() and series.dtype not in (polars.UInt8, polars.Int8):
            series = series.cast(float)
        return np.asarray(series.to_numpy())

    def whole(self, types: set[Any]) -> Array | None:
        return self.table.to_numpy() if all(dtype.is_float() for dtype in types) else None


class ArrowReader(FrameReader):
    def labels(self) -> list[Any]:
        return list(self.table.schema.names)

    def types(self) -> list[Any]:
        return list(self.table.schema.types)

    def select(self, positions: list[int]) -> Any:
        return self.table.select(positions)

    def is_numeric(self, dtype: Any) -> bool:
        types = sys.modules["pyarrow"].types
        return any(test(dtype) for test in (types.is_floating, types.is_integer, types.is_boolean, types.is_decimal))

    def native_column(self, position: int) -> Any:
        return self.table.column(position)

    def column(self, position: int) -> Array:
        return np.asarray(self.native_column(position).to_numpy(zero_copy_only=False))

    def whole(self, types: set[Any]) -> Array | None:
        arrow = sys.modules["pyarrow"]
        batches = self.table.to_batches() if isinstance(self.table, arrow.Table) else [self.table]
        if len(batches) != 1 or not len(self.table) or not types <= {arrow.float32(), arrow.float64()}:
            return None
        return np.asarray(batches[0].to_tensor(null_to_nan=True, row_major=False))


_READERS: tuple[tuple[str, str, type[FrameReader]], ...] = (
    ("pandas", "DataFrame", PandasReader),
    ("polars", "DataFrame", PolarsReader),
    ("pyarrow", "Table", ArrowReader),
    ("pyarrow", "RecordBatch", ArrowReader),
)


def frame_reader(X: object) -> FrameReader | None:
    """Returns a reader if ``X`` is a table of a known library, and otherwise None."""
    for module, name, reader in _READERS:
        if isinstance(X, getattr(sys.modules.get(module), name, ())):
            return reader(X)
    return None
