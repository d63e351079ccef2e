"""Reads Parquet and NumPy files, whose columns have types."""

import contextlib
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from ckmeans._extras import import_extra
from ckmeans._input.dataframes import ArrowReader
from ckmeans._tables.cells import text_of
from ckmeans._tables.columns import Column, Kind, check_width, names_from
from ckmeans._tables.source import BATCH_CELLS, Record, Source
lazy from ckmeans._types import Array


class TypedSource(Source):
    """A source whose file declares each column's type, so that numbers need no parsing."""

    unit = "row"

    def __init__(self, header: list[str], kinds: list[Kind]) -> None:
        super().__init__([Column(*pair) for pair in zip(names_from(header, len(kinds)), kinds, strict=True)])
        self.named, self.batch_rows = bool(header), 1 + BATCH_CELLS // max(len(kinds), 1)

    @abstractmethod
    def blocks(self, positions: list[int]) -> Iterator[Array]:
        """Yields some numeric columns a batch of rows at a time, without checking for infinity."""

    def batches(self, positions: list[int]) -> Iterator[Array]:
        if any(self.columns[at].kind != "numbers" for at in positions):
            yield from super().batches(positions)
            return
        for block in self.blocks(positions):
            if np.isinf(block).any():
                list(super().batches(positions))  # the slow path raises an error that names the cell
            yield block


class Parquet(TypedSource):
    def __init__(self, file: BinaryIO) -> None:
        self.arrow = import_extra("files", "pyarrow")
        with self._checked():
            # With its default buffering, Arrow would keep in memory all that it has read.
            self.file = import_extra("files", "pyarrow.parquet").ParquetFile(file, pre_buffer=False, buffer_size=2**16)
        self.schema = self.file.schema_arrow
        super().__init__(self.schema.names, [self._kind(dtype) for dtype in self.schema.types])

    def _kind(self, dtype: Any) -> Kind:
        if ArrowReader(None).is_numeric(dtype) and not self.arrow.types.is_boolean(dtype):
            return "numbers"
        return "dates" if self.arrow.types.is_temporal(dtype) else "text"

    @contextlib.contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except self.arrow.ArrowInvalid, self.arrow.ArrowNotImplementedError, OSError:
            raise ValueError("it is a Parquet file that is cut off or damaged") from None

    def record_batches(self, joined: int = 1) -> Iterator[Any]:
        """Yields Arrow record batches of ``joined`` times the usual number of rows."""
        with self._checked():
            yield from self.file.iter_batches(joined * self.batch_rows, use_threads=False)

    def blocks(self, positions: list[int]) -> Iterator[Array]:
        floats = self.arrow.schema([(str(at), self.arrow.float64()) for at in positions])
        for batch in self.record_batches():
            columns = [batch.column(at) for at in positions]
            columns = [each if each.type == "double" else each.cast("double", safe=False) for each in columns]
            yield np.asarray(self.arrow.RecordBatch.from_arrays(columns, schema=floats).to_tensor(null_to_nan=True))

    def records(self) -> Iterator[Record]:
        batches = ([column.to_pylist() for column in batch.columns] for batch in self.record_batches())
        return enumerate((list(cells) for columns in batches for cells in zip(*columns, strict=True)), 1)

    def texts(self, positions: list[int]) -> list[list[str]]:
        return [
            [text_of(cell) for batch in self.record_batches() for cell in batch.column(at).to_pylist()]
            for at in positions
        ]


class Npy(TypedSource):
    def __init__(self, file: BinaryIO) -> None:
        try:
            version = np.lib.format.read_magic(file)
            read = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
            shape, fortran, dtype = read(file)
        except Exception:  # the header is parsed as a Python literal, which can fail in many ways
            raise ValueError("it is a NumPy file that is cut off or damaged") from None
        fields = dtype.names or ()
        plain = all(dtype[name].kind in "fiubUM" for name in fields) if fields else dtype.kind in "fiub"
        if not plain or len(shape) not in ((1,) if fields else (1, 2)) or 0 in shape:
            raise ValueError(f"it holds {dtype} in the shape {shape}, not numbers in rows and columns")
        try:
            self.array: Array = np.memmap(file, dtype, "r", file.tell(), shape, "F" if fortran else "C")
        except ValueError, OverflowError:
            raise ValueError("it is a NumPy file that is cut off or damaged") from None
        if not fields:
            self.array = self.array.reshape(shape[0], -1)
            check_width(self.array.shape[1])
        kinds: list[Kind] = ["numbers" if dtype[name].kind in "fiu" else "text" for name in fields]
        super().__init__(list(fields), kinds or ["numbers"] * self.array.shape[1])

    def _parts(self) -> Iterator[Array]:
        return (self.array[start : start + self.batch_rows] for start in range(0, len(self.array), self.batch_rows))

    def blocks(self, positions: list[int]) -> Iterator[Array]:
        fields = self.array.dtype.names
        for part in self._parts():
            yield np.array([part[fields[at]] for at in positions], np.float64).T if fields else part.take(positions, 1)

    def records(self) -> Iterator[Record]:
        return enumerate((list(cells) for part in self._parts() for cells in part.tolist()), 1)
