"""Writes an ``.npz`` archive atomically, and reads one that cannot be trusted."""

import io
import math
import os
import zipfile
from typing import Any

import numpy as np

from ckmeans._atomic_write import atomic_write
lazy from ckmeans._types import Array, Path

MAX_MEMBERS = 64  # far more arrays than a model file has


def write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    """Writes the arrays to exactly this path. Given a name, ``numpy.savez`` would add ``.npz`` to it."""
    with atomic_write(path) as file:
        np.savez(file, **arrays)


def read_arrays(path: Path) -> dict[str, Array]:
    """Returns the arrays by name. Raises ValueError unless the file is a whole, uncompressed ``.npz``.

    ``numpy.load`` would allocate whatever size a header claims. Here every array is made from bytes that were actually
    read, and holds only numbers or text.
    """
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        try:
            with zipfile.ZipFile(file) as archive:
                members = archive.infolist()
                if len(members) > MAX_MEMBERS or any(each.compress_type != zipfile.ZIP_STORED for each in members):
                    raise ValueError("it is some other archive")
                if sum(max(each.file_size, each.compress_size) for each in members) > size:
                    raise ValueError("it claims to hold more than its size")
                return {each.filename.removesuffix(".npy"): _as_array(archive.read(each)) for each in members}
        except zipfile.BadZipFile, EOFError, OSError, RuntimeError, OverflowError:
            raise ValueError("it is cut short, damaged or not an .npz archive") from None


def _as_array(data: bytes) -> Array:
    stream = io.BytesIO(data)
    try:
        np.lib.format.read_magic(stream)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    except Exception:  # the header is parsed as a Python literal, which can fail in many ways
        raise ValueError("it holds something other than arrays") from None
    claimed_bytes = math.prod(shape) * dtype.itemsize
    if dtype.kind not in "fiubU" or not dtype.itemsize or claimed_bytes != len(data) - stream.tell():
        raise ValueError("it holds an array that is not plain numbers or text of the size it claims")
    values = np.frombuffer(data, dtype, offset=stream.tell()).reshape(shape, order="F" if fortran else "C")
    return values.astype(dtype.newbyteorder("="), order="C")
