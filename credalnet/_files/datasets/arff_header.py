"""The header of an ARFF file, and the format's rules for quoting."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from credalnet._errors import FormatError
from credalnet._files.source import FilePath

from .table import check_width

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_FIELD = re.compile(rf"""\s*+({_QUOTED}|(?!['"])[^,]*+)\s*+(,|$)""")
_SPARSE_FIELD = re.compile(rf"""\s*+(\d++\s++(?:{_QUOTED}|(?!['"])[^,]*+))\s*+(,|$)""")
_WORD = re.compile(rf"{_QUOTED}|\S+")
_BEFORE_COMMENT = re.compile(rf"(?:(?<!\w)(?:{_QUOTED})|[^%]|(?<=\w)%)*+")
_DECLARATION = re.compile(rf"""({_QUOTED}|[^\s{{'"][^\s{{]*+)\s*+(.+)""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_JAVA_DATE = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d",
    "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f",
    "a": "%p", "EEEE": "%A", "EEE": "%a", "Z": "%z", "X": "%z", "XXX": "%z",
}  # fmt: skip


@dataclass(frozen=True)
class Attribute:
    """One column's declaration. A date with no `date_format` is in ISO 8601."""

    name: str
    kind: Literal["numeric", "nominal", "string", "date"]
    values: tuple[str, ...] = ()
    date_format: str | None = None

    @property
    def states(self) -> list[Any]:
        """The declared values, as integers if that loses nothing of their spelling."""
        if all(re.fullmatch("0|-?[1-9][0-9]{0,14}", value) for value in self.values):
            return [int(value) for value in self.values]
        return list(self.values)


def unescaped(text: str) -> str:
    """Resolve backslash escapes."""
    return re.sub(r"""\\([ntr\\'"%])""", lambda match: _ESCAPES.get(match[1], match[1]), text)


def unquoted(token: str) -> str:
    """The text that a token stands for."""
    return unescaped(token[1:-1]) if re.fullmatch(_QUOTED, token) else token


def without_comment(line: str) -> str:
    """The line up to a ``%`` that is neither quoted nor part of a word, stripped."""
    if "%" in line and (match := _BEFORE_COMMENT.match(line)):
        line = match[0]
    return line.strip()


def fields(text: str, *, sparse: bool = False) -> list[str]:
    """Split at the commas outside quotes. The fields keep their quotes."""
    if "'" not in text and '"' not in text:
        return text.split(",")
    found, position = [], 0
    while match := (_SPARSE_FIELD if sparse else _FIELD).match(text, position):
        found.append(match[1])
        if not match[2]:
            return found
        position = match.end()
    raise ValueError(f"a quote or a comma is missing near {text[position : position + 30]!r}")


def words(text: str) -> list[str]:
    """Split at the white space outside quotes, which Weka accepts in place of commas."""
    return _WORD.findall(text)


def read_header(path: FilePath, lines: Iterator[tuple[int, str]]) -> tuple[str, list[Attribute]]:
    """Read up to ``@data``, and return the relation's name and the attributes."""
    relation, attributes = "", list[Attribute]()
    for number, line in lines:
        keyword, rest = (*line.split(maxsplit=1), "")[:2]
        try:
            match keyword.lower():
                case "@relation":
                    relation = unquoted(rest)
                case "@attribute":
                    attributes.append(_attribute(rest))
                case "@data" if attributes and not rest:
                    return relation, attributes
                case _:
                    raise ValueError(f"expected @attribute lines, then @data; got {line[:40]!r}")
        except ValueError as error:
            raise FormatError(f"{path}, line {number}: {error}.") from None
        check_width(path, len(attributes))
    raise FormatError(f"{path} ends before its @data line.")


def declared_label_count(relation: str) -> int | None:
    """MEKA's ``-C`` option in the name of the relation."""
    match = re.search(r"(?:^|[\s:])-C\s*(-?\d{1,9})\b", relation)
    return int(match[1]) if match else None


def _attribute(text: str) -> Attribute:
    match = _DECLARATION.fullmatch(text)
    if not match:
        raise ValueError(f"an attribute needs a name and a type; got {text[:40]!r}")
    name, kind = unescaped(match[1]) if text[0] not in "'\"" else unquoted(match[1]), match[2]
    if kind.startswith("{"):
        return Attribute(name, "nominal", _nominal_values(name, kind))
    keyword, rest = (*kind.split(maxsplit=1), "")[:2]
    match keyword.lower():
        case "numeric" | "real" | "integer":
            return Attribute(name, "numeric")
        case "string":
            return Attribute(name, "string")
        case "date":
            return Attribute(name, "date", date_format=_date_format(unquoted(rest)) or None)
    raise ValueError(
        f"{name!r} has the type {kind[:40]!r}; the types that can be read are numeric, real, "
        "integer, string, date and {a, b}"
    )


def _nominal_values(name: str, text: str) -> tuple[str, ...]:
    if not text.endswith("}"):
        raise ValueError(f"the values of {name!r} have no closing brace")
    tokens = fields(text[1:-1]) if "," in text else words(text[1:-1])
    values = tuple(unquoted(token.strip()) for token in tokens if token.strip())
    if not values or len(set(values)) < len(values):
        raise ValueError(f"{name!r} must declare at least one value, and each value once")
    return values


def _date_format(pattern: str) -> str:
    """Translate a pattern of Java's SimpleDateFormat for `strptime`."""

    def translated(match: re.Match[str]) -> str:
        if match[0][0] == "'":
            return match[0][1:-1]
        if match[0] not in _JAVA_DATE:
            raise ValueError(f"{match[0]!r} in the date format {pattern!r} is not supported")
        return _JAVA_DATE[match[0]]

    return re.sub(r"'[^']*'|([A-Za-z])\1*", translated, pattern.replace("%", "%%"))
