"""Writes a selection as conditions, each of which fits in a statement."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from govern.erasure.selection import Before, Match, Selection, naive_utc
from govern.erasure.stores import StoreFailure
from govern.erasure.stores.trino.keys import comparison
from proxy.catalog import Column, Kind, Table
from proxy.engines.duckdb.quoting import string
from proxy.sql.grammar.writer import quote_name

MAX_LENGTH = 900_000  # Trino's own is a million characters, unless it is configured otherwise
_FEW_KEYS = 100  # as a list they prune files; many are slow to plan that way


def conditions(table: Table, selection: Selection | None) -> list[str]:
    """A selected row meets at least one, and no other row does. A row that meets none may give NULL."""
    if selection is None:
        return ["true"]
    spared = "".join(f" AND NOT coalesce({_match(table, match)}, false)" for match in selection.spared)
    if (room := MAX_LENGTH - len(spared)) < MAX_LENGTH // 10:
        raise StoreFailure(f"more rows of {table.name} are to be spared than one statement of Trino can name")
    groups: list[list[str]] = [[]]
    for term in (sql for each in selection.wanted for sql in _terms(table, each, room)):
        if groups[-1] and sum(map(len, groups[-1])) + len(term) > room:
            groups.append([])
        groups[-1].append(term)
    return [f"({' OR '.join(terms) or 'false'}){spared}" for terms in groups]


def column_of(table: Table, name: str) -> Column:
    for column in table.columns:
        if column.name == name:
            return column
    raise StoreFailure(f"{table.name} no longer has the column {name}; run the request again")


def _terms(table: Table, term: Match | Before, room: int) -> Iterator[str]:
    if isinstance(term, Before):
        yield " AND ".join(_before(column_of(table, each.column), each) for each in term.all)
    elif len(sql := _match(table, term)) <= room or len(term.keys) < 2:
        yield sql
    else:
        keys, count = list(term.keys), len(sql) // room + 1
        for start in range(count):
            yield from _terms(table, replace(term, keys=frozenset(keys[start::count])), room)


def _before(column: Column, term: Before) -> str:
    moment, cell = naive_utc(term.moment), quote_name(column.name)
    match column.kind:
        case Kind.DATE:
            return f"{cell} < DATE '{moment.date()}'"
        case Kind.TIMESTAMP:
            return f"{cell} < TIMESTAMP '{moment}'"
        case Kind.TIMESTAMPTZ:
            return f"{cell} < TIMESTAMP '{moment} UTC'"
    raise StoreFailure(f"the column {column.name} holds no date or time")


def _match(table: Table, match: Match) -> str:
    compared = [comparison(column_of(table, name), match.folded) for name in match.columns]
    terms = [f"{quote_name(column_of(table, name).name)} IS NULL" for name in match.nulls]
    read = ([each.read(text) for each, text in zip(compared, key, strict=True)] for key in match.keys)
    keys = sorted({"|".join(filter(None, key)) for key in read if None not in key})
    if not keys:
        return "false"
    if len(compared) == 1 and len(keys) <= _FEW_KEYS:
        terms.append(f"{compared[0].cell} IN ({', '.join(compared[0].key.format(string(key)) for key in keys)})")
    elif compared:
        cells = ", ".join(each.cell for each in compared)
        values = ", ".join(each.key.format(f"split_part(k, '|', {at})") for at, each in enumerate(compared, 1))
        terms.append(f"({cells}) IN (SELECT {values} FROM UNNEST(split({string(','.join(keys))}, ',')) AS listed(k))")
    return f"({' AND '.join(terms) or 'true'})"
