"""Reads Weka's ARFF format."""

import io
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ckmeans._tables.cells import Cell, quoted
from ckmeans._tables.columns import MAX_COLUMNS, Column, Kind, names_from
from ckmeans._tables.source import Record, Source
lazy from ckmeans._tables.text import Text

ARFF_START = re.compile(r"(?:\s|%[^\r\n]*+)*+@relation\b", re.IGNORECASE)
MAX_CELL_LENGTH = 2**17
# The groups are text in single quotes, text in double quotes, a brace or a bare word, and a quote that is not closed.
_TOKEN = re.compile(r"""[\s,]*+(?:%.*|'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)"|([{}]|[^\s,{}%'"]++)|(\S)|$)""")
_SPECIAL = re.compile(r"""['"{}%]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS: dict[str, Kind] = {
    "numeric": "numbers",
    "real": "numbers",
    "integer": "numbers",
    "string": "text",
    "date": "dates",
}


class QuotedText(str):
    """A token that was in quotes, so that a ``?`` or a brace in it has no special meaning."""

    __slots__ = ()


class Attribute(NamedTuple):
    name: str
    kind: Kind
    labels: dict[str, None] | None  # the values of a nominal attribute, as an ordered set
    declaration: str  # the whole @attribute line, which a labelled copy repeats


def _tokens(text: str, line: int) -> list[str]:
    if len(text) <= MAX_CELL_LENGTH and not _SPECIAL.search(text):
        return text.replace(",", " ").split()
    tokens: list[str] = []
    for match in _TOKEN.finditer(text):
        if match.lastindex == 4:
            raise ValueError(f"a quote on line {line} is never closed")
        if match.lastindex is not None:
            token = match[match.lastindex]
            if len(token) > MAX_CELL_LENGTH:
                raise ValueError(
                    f"line {line} has a cell of more than {MAX_CELL_LENGTH:,} characters, which is the limit"
                )
            unescaped = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token)
            tokens.append(token if match.lastindex == 3 else QuotedText(unescaped))
    return tokens


def _is(token: str, mark: str) -> bool:
    """Returns whether a token is this punctuation mark, and was not in quotes."""
    return token == mark and type(token) is str


class Arff(Source):
    def __init__(self, text: Text) -> None:
        self.text, self.attributes = text, []
        for line, content, tokens in self._lines(0):
            keyword = tokens[0].lower()
            if keyword == "@data":
                self.start = line
                break
            if keyword == "@attribute":
                self.attributes.append(_attribute(tokens, line, content))
            elif keyword != "@relation":
                raise ValueError(f"line {line} starts with {quoted(tokens[0])}, not @relation, @attribute or @data")
            if len(self.attributes) > MAX_COLUMNS:
                raise ValueError(f"it has more than {MAX_COLUMNS:,} columns, which is the limit")
        else:
            raise ValueError("it has no @data line; it may be cut off")
        if not self.attributes:
            raise ValueError("it has no @attribute lines")
        header = [attribute.name for attribute in self.attributes]
        names = names_from(header, len(header))
        super().__init__([Column(name, each.kind) for name, each in zip(names, self.attributes, strict=True)], header)

    def _lines(self, after: int) -> Iterator[tuple[int, str, list[str]]]:
        """Yields the number, the text and the tokens of each line after line ``after`` that has any tokens."""
        lines = (content for block in self.text.blocks(False) for content in io.StringIO(block, newline=None))
        for line, content in enumerate(lines, 1):
            if line > after and (tokens := _tokens(content.rstrip("\n"), line)):
                yield line, content.strip(), tokens

    def records(self) -> Iterator[Record]:
        width, weights = len(self.attributes), []
        nominal = [(at, each.labels) for at, each in enumerate(self.attributes) if each.labels is not None]
        # A cell that a sparse row leaves out is 0. For a nominal attribute, that means its first label.
        zeros = [next(iter(each.labels or ["0" if each.kind == "numbers" else ""])) for each in self.attributes]
        for line, _, tokens in self._lines(self.start):
            # A row can end with its weight in braces, such as {2.5}.
            weighted = len(tokens) > 3 and _is(tokens[-3], "{") and _is(tokens[-1], "}")
            weights.append(_weight(tokens[-2], line) if weighted else 1.0)
            values = tokens[:-3] if weighted else tokens
            values = _expand_sparse_row(values, zeros, line) if _is(values[0], "{") else values
            if len(values) != width:
                raise ValueError(f"line {line} has {len(values)} values for {width} attributes")
            cells: list[Cell] = [None if _is(value, "?") else str(value) for value in values]
            for at, labels in nominal:
                if cells[at] is not None and cells[at] not in labels:
                    raise ValueError(f"line {line} has {quoted(cells[at])}, not a value of {quoted(self.names[at])}")
            yield line, cells
        self.weights = np.array(weights) if any(weight != 1 for weight in weights) else None


def _attribute(tokens: list[str], line: int, declaration: str) -> Attribute:
    if len(tokens) > 3 and _is(tokens[2], "{") and _is(tokens[-1], "}"):
        return Attribute(str(tokens[1]), "text", dict.fromkeys(map(str, tokens[3:-1])), declaration)
    if len(tokens) > 2 and tokens[2].lower() in _KINDS:
        return Attribute(str(tokens[1]), _KINDS[tokens[2].lower()], None, declaration)
    found = quoted(tokens[2]) if len(tokens) > 2 else "none"
    types = "numeric, string, date or {a, list}"
    raise ValueError(f"the attribute on line {line} needs the type {types}, and has {found}")


def _expand_sparse_row(tokens: list[str], zeros: list[str], line: int) -> list[str]:
    if not _is(tokens[-1], "}") or len(tokens) % 2:
        raise ValueError(f"line {line} is not a whole sparse row, such as {{0 1.5, 3 yes}}")
    values, last = zeros.copy(), -1
    for index, value in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
        if not re.fullmatch(r"[0-9]{1,9}", index) or not last < int(index) < len(values):
            advice = f"indices must rise, and stay below {len(values)}"
            raise ValueError(f"line {line} has the index {quoted(index)}; {advice}")
        last = int(index)
        values[last] = value
    return values


def _weight(token: str, line: int) -> float:
    try:
        weight = float(token)
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise ValueError(f"line {line} has the weight {quoted(token)}; weights must be finite and 0 or more")
    return weight
