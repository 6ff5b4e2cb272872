"""Reads the lineage that `derived:` declares. It is part of the policies, and so is never stored."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from govern.lineage.facts import Derivation, FullName

if TYPE_CHECKING:
    from govern.lineage.readers.sql import Reading

_DIALECTS = ("duckdb", "postgres", "trino")
_USUAL_SCHEMAS = ("main", "public")
_ANY_TABLE = FullName("its source", "schema", "table")


def declared(
    name: FullName,
    sql: str,
    columns_of: Callable[[FullName], Sequence[str] | None] = lambda _: None,
    dialect: str | None = None,
) -> Derivation | str:
    """Or why it cannot be read. The dialect, if it is known, is tried first."""
    from govern.lineage.readers.sql import Unreadable, derive  # slow to import, and seldom needed

    fault = ""
    for reading in readings(name, columns_of, dialect):
        try:
            return derive(name, sql, reading, "derived")
        except Unreadable as error:
            fault = fault or str(error)
    return fault


def readings(
    name: FullName, columns_of: Callable[[FullName], Sequence[str] | None], dialect: str | None
) -> Iterator[Reading]:
    """The ways in which a table's query may be meant, the likeliest first."""
    from govern.lineage.readers.sql import Reading

    for tried in sorted(_DIALECTS, key=lambda each: each != dialect):
        yield Reading(tried, name.source, (name.schema, *_USUAL_SCHEMAS), columns_of)


@lru_cache(4096)
def _declared_anywhere(sql: str) -> Derivation | str:
    return declared(_ANY_TABLE, sql)


def unreadable(sql: str) -> str | None:
    found = _declared_anywhere(sql)
    return found if isinstance(found, str) else None


def sources_read(sql: str) -> set[str]:
    """Those that the query names."""
    found = _declared_anywhere(sql)
    read = () if isinstance(found, str) else found.read
    return {name.source for name in read if name.schema} - {_ANY_TABLE.source}
