"""Says which rows of a table are meant, in a form that every store can evaluate.

Values travel as text, so that a key from one store finds its rows in another. A store reads each text as its column's
type, and a text that is no value of that type matches nothing. It writes a whole number as plain digits whatever its
type (60, never 60.0), a UUID in lower case, a date as ISO 8601, and text without an engine's padding. What a store
wrote for a value must find that value in it again.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TypeAlias

Key: TypeAlias = tuple[str, ...]
Cells: TypeAlias = tuple[str | None, ...]

BLANKS = " \t\r\n\u00a0\u200b\ufeff"  # with the unseen ones that spreadsheets and web pages leave


def fold(text: str) -> str:
    """What two spellings of one identifier have in common. It maps one character at a time, as SQL can."""
    text = text.strip(BLANKS)
    return text.lower() if text.isascii() else "".join(map(_fold_character, text))


def _fold_character(character: str) -> str:
    """By way of the capital, so that both small sigmas, and the Turkish i's, are one."""
    capital = character.upper()
    return (capital if len(capital) == 1 else character).lower()[0]


@dataclass(frozen=True)
class Match:
    """The rows whose `columns` hold one of the `keys`. A NULL equals no key."""

    columns: tuple[str, ...]
    keys: frozenset[Key] = field(repr=False)
    folded: bool = False  # text columns are compared after `fold`; the keys are folded already
    nulls: tuple[str, ...] = ()  # further columns, which must be NULL


@dataclass(frozen=True)
class Before:
    """The rows whose date or time is earlier than a moment. A date counts as its day's end, and no zone as UTC."""

    column: str
    moment: datetime
    also: tuple[Before, ...] = ()  # which the rows must meet as well

    @property
    def all(self) -> tuple[Before, ...]:
        return self, *self.also


@dataclass(frozen=True)
class Selection:
    """The rows that meet any of `wanted`, and none of `spared`. With nothing wanted, no row."""

    wanted: tuple[Match | Before, ...] = ()
    spared: tuple[Match, ...] = ()


def naive_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def with_nulls(*columns: str) -> Selection:
    """The rows in which all of these are NULL."""
    return Selection((Match((), frozenset({()}), nulls=columns),))


def columns_of(selection: Selection) -> list[str]:
    """Those that must be read to evaluate it."""
    names: list[str] = []
    for term in (*selection.wanted, *selection.spared):
        names += (*term.columns, *term.nulls) if isinstance(term, Match) else (each.column for each in term.all)
    return list(dict.fromkeys(names))


def united(selections: Iterable[Selection]) -> Selection:
    """With one Match for each set of columns, so that a thousand subjects cost one pass."""
    selections = list(selections)
    wanted = [term for selection in selections for term in selection.wanted]
    moments = dict.fromkeys(term for term in wanted if isinstance(term, Before))
    return Selection(
        (*_merged(term for term in wanted if isinstance(term, Match)), *moments),
        _merged(match for selection in selections for match in selection.spared),
    )


def _merged(matches: Iterable[Match]) -> tuple[Match, ...]:
    keys: dict[tuple[tuple[str, ...], bool, tuple[str, ...]], set[Key]] = {}
    for match in matches:
        keys.setdefault((match.columns, match.folded, match.nulls), set()).update(match.keys)
    return tuple(Match(columns, frozenset(each), folded, nulls) for (columns, folded, nulls), each in keys.items())
