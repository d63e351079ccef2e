"""Decodes a text file, which may be gzipped, into blocks of whole lines."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

from ckmeans._extras import import_extra

# The first of these that fits is used. UTF-32 and UTF-16 need a byte order mark.
ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
# The sizes of blocks, in characters. The layout and the kinds of the columns are inferred from the first block.
FIRST_BLOCK, BLOCK = 2**18, 2**21
FEW_LINES, EXTRA_LINES = 30, 8  # a first block with few lines gets some more, so that a wide table shows enough rows
MAX_LINE_LENGTH = 2**24
GZIP_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile)


class Text:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.gzipped = file.read(2) == b"\x1f\x8b"
        try:
            stream = self._bytes()
            head = stream.read(FIRST_BLOCK) + stream.readline(FIRST_BLOCK)
        except GZIP_ERRORS:
            raise ValueError("it is a gzip file that is cut off or damaged") from None
        if len(head) > FIRST_BLOCK and len(head) % 2:
            head += b"\0"  # in UTF-16, readline stops after the first byte of the newline
        fitting = import_extra("files", "charset_normalizer").from_bytes(head, cp_isolation=ENCODINGS, threshold=100)
        found = min(fitting, key=lambda each: ENCODINGS.index(each.encoding), default=None)
        self.opening = "" if found is None else str(found)[:20000]
        # The file is taken for binary if over one character in 20 is a control character.
        if found is None or 20 * len(re.findall(r"[\0-\x08\x0e-\x1a]", self.opening)) > len(self.opening):
            raise ValueError("it is binary data, or text in an unusual encoding; save it as UTF-8 CSV")
        self.encoding = "utf_8_sig" if found.encoding == "utf_8" and found.bom else found.encoding

    def _bytes(self) -> Any:
        self.file.seek(0)
        return gzip.GzipFile(fileobj=self.file) if self.gzipped else self.file

    def blocks(self, quotes: bool) -> Iterator[str]:
        """Yields blocks of whole lines, with their line ends unchanged.

        With ``quotes``, a block is extended so that it does not end inside a quoted cell.
        """
        stream, size = io.TextIOWrapper(self._bytes(), self.encoding, "surrogateescape", newline=""), FIRST_BLOCK
        try:
            while block := stream.read(size):
                parts = [block, _line(stream)]
                if size == FIRST_BLOCK and max(block.count("\n"), block.count("\r")) < FEW_LINES:
                    parts += [_line(stream) for _ in range(EXTRA_LINES)]
                unpaired, added = quotes and sum(part.count('"') for part in parts if '"' in part) % 2, 0
                while unpaired and added < FIRST_BLOCK and (line := _line(stream)):
                    parts.append(line)
                    unpaired, added = line.count('"') % 2 == 0, added + len(line)
                yield "".join(parts)
                size = BLOCK
        except (*GZIP_ERRORS, UnicodeError):
            raise ValueError("it is cut off or damaged") from None
        finally:
            if not self.file.closed:
                stream.detach()


def _line(stream: io.TextIOWrapper) -> str:
    line = stream.readline(MAX_LINE_LENGTH)
    if len(line) == MAX_LINE_LENGTH:
        raise ValueError(f"it has a line of more than {MAX_LINE_LENGTH:,} characters, which is the limit")
    return line
