"""Keeps a caller from naming an enum that only hidden columns have, since a cast to it would give its labels."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from proxy.access import MaskKind
from proxy.catalog import Catalog, Column, Table, TableName
from proxy.errors import INSUFFICIENT_PRIVILEGE, Refusal
from proxy.sql.context import Context
from proxy.sql.dialects import lower
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.nodes import Call, Constant

_TAKING_TYPES = ("from_json", "from_json_strict", "json_transform", "json_transform_strict")
_STRING = re.compile(r'("(?:[^"\\]|\\.)*")(\s*:)?')


def is_hidden(own_type: TableName | int, context: Context) -> bool:
    """By its name or its id. One that no table has tells of nobody's data, and may be wanted for a new table."""
    return any(_is_hidden(spellings, context) for spellings in context.catalog.enums.get(own_type, ()))


def admit_structure(call: Call, context: Context, literals: Literals) -> None:
    """DuckDB reads types' names out of this argument. It finds a database's own only by a qualified one."""
    if not (context.dialect.is_duckdb and lower(call.name) in _TAKING_TYPES and call.expressions):
        return
    structure = call.expressions[-1]
    if not any(is_hidden(each, context) for each in context.catalog.enums):
        return
    if not isinstance(structure, Constant) or _may_qualify(literals.value(structure)):
        message = f"the structure for {call.name} must be a literal that names only built-in types"
        raise Refusal(INSUFFICIENT_PRIVILEGE, message, hint="Cast the result.", offset=call.meta.get("start"))


def _may_qualify(structure: str) -> bool:
    values = (text for text, is_key in _STRING.findall(structure) if not is_key)
    return any("." in text or "\\u" in text for text in values)


def _is_hidden(spellings: frozenset[str], context: Context) -> bool:
    holders = [holder for spelling in spellings for holder in _holders(context.catalog).get(spelling, ())]
    return bool(holders) and not any(_is_known(table, position, context) for table, position in holders)


def _is_known(table: Table, position: int, context: Context) -> bool:
    access = context.clearance.access(table)
    if not access.allowed:
        access = context.clearance.standing(table).unread or access
    return access.allowed and access.columns[position].mask.kind is not MaskKind.DENY


@lru_cache(8)
def _holders(catalog: Catalog) -> Mapping[str, Sequence[tuple[Table, int]]]:
    wanted = {spelling for enums in catalog.enums.values() for spellings in enums for spelling in spellings}
    holders = defaultdict(list)
    for table in catalog.tables.values():
        for position, column in enumerate(table.columns if table.definition is None else ()):
            for spelling in wanted.intersection(_types_in(column)):
                holders[spelling].append((table, position))
    return holders


def _types_in(column: Column) -> Iterator[str]:
    yield column.type
    for part in column.parts:
        yield from _types_in(part)
