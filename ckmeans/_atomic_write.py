"""Writes a file so that readers see either the old one or the new one, and a failure leaves nothing behind."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from typing import BinaryIO

lazy from ckmeans._types import Path


@contextlib.contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Yields a temporary file, which replaces ``path`` when the block ends without an error."""
    target = os.path.realpath(os.fsdecode(path))
    if os.path.exists(target) and not os.path.isfile(target):  # a device or a pipe must not be replaced by a file
        with open(path, "wb") as file:
            yield file
        return
    partial = os.path.join(os.path.dirname(target), f".{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if os.path.isfile(target):
            shutil.copymode(target, partial)
        os.replace(partial, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fsdecode(path)) from None
    finally:
        if os.path.exists(partial):
            os.remove(partial)
