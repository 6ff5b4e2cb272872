"""What stands in a blanked cell that cannot be NULL. None of it is made from the old value.

A placeholder is text, which a store reads as its column's type.
"""

from __future__ import annotations

import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from govern.erasure.selection import Cells
from proxy.catalog import Kind

# A character for each byte. They are of one case, as a unique index may ignore case.
_CHARACTERS = (b"0123456789abcdefghijklmnopqrstuvwxyz" * 8)[:256]
_RANDOM_LENGTH = 12
_MIN_RANDOM_LENGTH = 6
_UUID_START = "e7a5ed00-0000-4000-8000-"
_ZEROS = (*("0" * length for length in range(1, 21)), "000-00-0000", "000-000-0000", "+00000000000")
_FIXED = {
    Kind.TEXT: ("[erased]", "erased", "~", "erased@erased.invalid", "unknown", "ZZ", "ZZZ", *_ZEROS),
    Kind.INTEGER: ("0", "2147483647"),
    Kind.DECIMAL: ("0", "0.01", "2147483647"),
    Kind.FLOAT: ("0", "0.01"),
    Kind.BOOLEAN: ("false",),
    Kind.DATE: ("1900-01-01", "1900-01-02"),
    Kind.TIMESTAMP: ("1900-01-01 00:00:00", "1900-01-02 00:00:00"),
    Kind.TIMESTAMPTZ: ("1900-01-01 00:00:00+00:00", "1900-01-02 00:00:00+00:00"),
    Kind.UUID: (_UUID_START + "0" * 12,),
    Kind.OTHER: ("", "{}", "[]", "00:00:00", "0", "0.0.0.0", "(0,0)", "00:00:00:00:00:00", "erased"),
}
# Around a random part, the clearest first.
_TEXT_FRAMES = (("[erased-", "]"), ("~~", ""), ("", "@erased.invalid"), ("erased0", ""))
# The lowest numbers of bigint, integer and smallint: where each run starts, and its length.
_NUMBER_RUNS = ((-9_223_372_000_000_000_000, 10**10), (-2_140_000_000, 7_000_000), (-32_000, 700))
_BLANK = re.compile(
    rf"""[0 +\-.,:/(){{}}\[\]]* | \\x | false | erased | unknown | (?-i:ZZZ?) | ~ | 0\.010* | 2147483647(\.0+)?
    | \[erased(-[0-9a-z]{{6,12}})?\] | ~~[0-9a-z]{{1,12}} | erased0[0-9a-z]{{6,12}} | [0-9a-z]{{6,12}}@erased\.invalid
    | (1900-01-0[12] | 1[0-4]\d\d-[01]\d-[0-3]\d) ([ T]00:00:00(\.0+)?(Z|\+00(:?00)?)?)?
    | {_UUID_START}[0-9a-f]{{12}}
    | -(922337200\d{{10}} | 214[0-6]\d{{6}} | 32[0-6]\d\d) (\.0+)?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_LITERAL = re.compile(r""" "(?:[^"]|"")*" | '((?:[^']|'')*)' | (?<![\w.]) (-?\d+(?:\.\d+)?) """, re.VERBOSE)
_SAYS_NOTHING = re.compile(r"erased|unknown|unspec|undisc|prefer|not.?(set|known|given)|^(other|none|n/?a)$", re.I)


@dataclass(frozen=True)
class Blank:
    """What blanking leaves in one column. Anywhere else a zero, a `false` or an `unknown` is somebody's value."""

    text: str | None = None  # as `Store.tally` writes it
    is_certain: bool = True  # or else other columns, other rows or a trigger can make it any placeholder

    def __contains__(self, cell: str | None) -> bool:
        return not cell or cell == self.text or (is_blank(cell) and (not self.is_certain or "erased" in cell))


@dataclass(frozen=True)
class Placeholder:
    """One form of placeholder."""

    kind: Kind
    start: str
    size: int = 0  # of the random part: characters for a text or a UUID, or else how many values there are
    end: str = ""

    def draw(self) -> str:
        """A unique form gives a new random value each time. In a narrow column two can collide: draw again."""
        if not self.size:
            return self.start
        if self.kind is Kind.UUID:
            return self.start + secrets.token_hex(self.size // 2)
        if self.kind is Kind.TEXT:
            return self.start + secrets.token_bytes(self.size).translate(_CHARACTERS).decode() + self.end
        if self.kind in (Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMPTZ):
            return f"{date.fromisoformat(self.start) + timedelta(secrets.randbelow(self.size))}{self.end}"
        return str(int(self.start) - secrets.randbelow(self.size))


def placeholders(kind: Kind, *, limit: int | None = None, unique: bool = False) -> list[Placeholder]:
    """The forms to try, the best first: take the first that the column's type and checks accept.

    `limit` is a text's greatest length. The list is empty where nothing fits, as for a unique boolean.
    """
    if not unique:
        return [Placeholder(kind, text) for text in _FIXED[kind] if limit is None or len(text) <= limit]
    match kind:
        case Kind.TEXT:
            return _unique_texts(limit)
        case Kind.INTEGER | Kind.DECIMAL:
            return [Placeholder(kind, str(start), size) for start, size in _NUMBER_RUNS]
        case Kind.UUID:
            return [Placeholder(kind, _UUID_START, 12)]
        case Kind.DATE | Kind.TIMESTAMP | Kind.TIMESTAMPTZ:
            return [Placeholder(kind, "1000-01-01", 180_000, _FIXED[kind][0].removeprefix("1900-01-01"))]
    return []


def constants(kind: Kind, definitions: Iterable[str], labels: Iterable[str] = ()) -> list[Placeholder]:
    """For a column that takes no placeholder: its enum's labels, and what the SQL of its checks names, or is next to.

    These look like real values, so they must never go where a value names somebody.
    """
    named = [text.replace("''", "'") or number for sql in definitions for text, number in _LITERAL.findall(sql)]
    texts = dict.fromkeys([*labels, *(each for text in named if text for each in _around(kind, text))])
    return [Placeholder(kind, text) for text in sorted(texts, key=lambda text: not _SAYS_NOTHING.search(text))]


def _around(kind: Kind, text: str) -> Iterator[str]:
    """A bound may itself be excluded."""
    yield text
    for step in (1, -1):
        with suppress(ValueError, OverflowError):
            if kind in (Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMPTZ):
                yield str(datetime.fromisoformat(text) + timedelta(step))
            elif kind in (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT):
                yield str(int(float(text)) + step)


def is_blank(text: str | None) -> bool:
    """Whether a cell could be what blanking leaves, in some column, and so names nobody. For one column, see Blank."""
    return text is None or _BLANK.fullmatch(text) is not None


def count_filled(tally: Mapping[Cells, int], blanks: Mapping[str, Blank]) -> int:
    """The tally is of the same columns, in the same order."""
    pairs = ((zip(blanks.values(), cells, strict=True), rows) for cells, rows in tally.items())
    return sum(rows for cells, rows in pairs if any(cell not in blank for blank, cell in cells))


def _unique_texts(limit: int | None) -> list[Placeholder]:
    forms = []
    for start, end in _TEXT_FRAMES:
        room = _RANDOM_LENGTH if limit is None else min(_RANDOM_LENGTH, limit - len(start) - len(end))
        if room >= (1 if start == "~~" else _MIN_RANDOM_LENGTH):
            forms.append(Placeholder(Kind.TEXT, start, room, end))
    return forms
