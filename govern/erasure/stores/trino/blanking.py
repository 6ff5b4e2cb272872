"""Chooses what a blanked cell gets: NULL or, in a required column, a placeholder."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from govern.erasure.stores import StoreFailure
from govern.erasure.stores.placeholders import Blank, Placeholder, placeholders
from govern.erasure.stores.trino.cells import spelled
from govern.erasure.stores.trino.conditions import column_of
from govern.erasure.stores.trino.session import Session
from proxy.catalog import Column, Kind, Nesting, Table
from proxy.engines.duckdb.quoting import string
from proxy.sql.grammar.writer import quote_name

_DIGITS = {"bigint": 19, "integer": 10, "smallint": 5, "tinyint": 0}
_RANDOM_HEX = "lower(to_hex(sha256(to_utf8(CAST(uuid() AS varchar)))))"


@dataclass(frozen=True)
class Filler:
    """Both are SQL."""

    value: str
    is_there: str  # true for a cell that needs no blanking
    is_random: bool = False


def fillers(session: Session, table: Table, names: Sequence[str], unique: Collection[str]) -> dict[str, Filler]:
    columns = f"{quote_name(session.catalog)}.information_schema.columns"
    own = f"table_schema = {string(table.name.schema)} AND table_name = {string(table.name.name)}"
    required = dict(session.rows(f"SELECT column_name, data_type FROM {columns} WHERE {own} AND is_nullable = 'NO'"))
    return {name: _filler(column_of(table, name), required.get(name.lower()), name in unique) for name in names}


def blanks(session: Session, chosen: Mapping[str, Filler]) -> dict[str, Blank]:
    found = {name: Blank(is_certain=not filler.is_random) for name, filler in chosen.items()}
    if fixed := {name: each.value for name, each in chosen.items() if each.value != "NULL" and not each.is_random}:
        for types, rows in session.pages(f"SELECT {', '.join(fixed.values())}"):
            for row in rows:
                found |= zip(fixed, map(Blank, map(spelled, row, types)), strict=True)
    return found


def _filler(column: Column, required_as: str | None, is_unique: bool) -> Filler:
    cell = quote_name(column.name)
    is_empty = f"coalesce({cell} = '', true)" if column.kind is Kind.TEXT else f"{cell} IS NULL"
    if not required_as:
        return Filler("NULL", is_empty)
    sizes = list(map(int, re.findall(r"\d+", required_as)))
    limit = sizes[0] if sizes and column.kind is Kind.TEXT else None
    digits = sizes[0] - sizes[1] if column.kind is Kind.DECIMAL else _DIGITS.get(required_as, 99)
    for form in placeholders(column.kind, limit=limit, unique=True) if is_unique else ():
        if len(form.start) <= digits + 1:
            value, is_there = _random(form, cell)
            return Filler(f"CAST({value} AS {required_as})", f"({is_empty} OR {is_there})", is_random=True)
    value = f"CAST({_constant(column, limit)} AS {required_as})"
    return Filler(value, f"({is_empty} OR {cell} IS NOT DISTINCT FROM {value})")


def _constant(column: Column, limit: int | None = None) -> str:
    match column.nesting:
        case Nesting.STRUCT:
            return f"ROW({', '.join(_constant(part, part.limit) for part in column.parts)})"
        case Nesting.LIST:
            return "ARRAY[]"
        case Nesting.MAP:
            return "MAP()"
        case Nesting.JSON:
            return "JSON '{}'"
    if not (forms := [string(form.start) for form in placeholders(column.kind, limit=limit)]):
        raise StoreFailure(f"cannot anonymize {column.name}: it takes neither NULL nor a placeholder; delete the rows")
    if column.kind is Kind.OTHER:
        return f"coalesce({', '.join(f'TRY_CAST({form} AS {column.type})' for form in forms)})"
    return f"CAST({forms[0]} AS {column.type})"


def _random(form: Placeholder, cell: str) -> tuple[str, str]:
    """As `Placeholder.draw`, for each row; and whether a cell has that form."""
    if form.kind in (Kind.TEXT, Kind.UUID):
        pattern = f"^{re.escape(form.start)}[0-9a-z]{{{form.size}}}{re.escape(form.end)}$"
        value = f"{string(form.start)} || substr({_RANDOM_HEX}, 1, {form.size}) || {string(form.end)}"
        return value, f"regexp_like(CAST({cell} AS varchar), {string(pattern)})"
    if form.kind in (Kind.INTEGER, Kind.DECIMAL):
        return f"{form.start} - random({form.size})", f"{cell} BETWEEN {int(form.start) - form.size} AND {form.start}"
    first = f"DATE {string(form.start)}"
    last = f"date_add('day', {form.size}, {first})"
    return f"date_add('day', random({form.size}), {first})", f"{cell} BETWEEN {first} AND {last}"
