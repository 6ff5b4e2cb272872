"""Binds a column's name as Trino does, and refuses the names that reach past a source's tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from proxy.catalog import Kind
from proxy.errors import INSUFFICIENT_PRIVILEGE, Refusal
from proxy.sql.context import Context
from proxy.sql.grammar.nodes import name
from proxy.sql.scope import Output, Relation, Scope
from proxy.sql.typed import Typed

OTHER_CATALOG = "only the catalog of this source can be read"


class Meaning(NamedTuple):
    owner: Scope
    outputs: list[Output]
    fields: Sequence[str]  # the names that follow the column's


def bind_column(column: exp.Column, scope: Scope, context: Context) -> Meaning | None:
    """Trino tries all of `a.b.c` as a column, in every scope, before it takes `c` for a field of `a.b`."""
    keys = [context.dialect.key(part.name) for part in column.parts]
    is_certain = True
    for length in range(len(keys), 0, -1):
        *qualifiers, key = keys[:length]
        if len(qualifiers) == 3 and not context.is_database(qualifiers[0]):
            continue
        alias, schema = [*reversed(qualifiers), None, None][:2]
        for owner, relation, outputs in _holders(key, alias, schema, scope):
            if relation and schema and relation.reference:  # the table is a common table expression now
                scope.check_reach(column, key, owner, relation)
                _rename(column, [name(relation.reference), *column.parts[length - 1 :]])
            if relation and key in relation.merged:  # in an earlier ON it is this column, and after that any other
                rows = [each for _, _, more in _holders(keys[0], None, None, scope) for each in more]
                return Meaning(owner, [*outputs, *rows], [key])
            if alias and (rivals := _rows_called(alias, scope)) is not None:
                column.meta["may_be_field"] = True
                return Meaning(owner, [*outputs, *rivals], [key])
            typed = scope.type_of(key, alias, schema) if is_certain else None
            column.meta["typed"] = _of_field(outputs, keys[length:], context) if typed and keys[length:] else typed
            column.meta["certain"] = is_certain and not keys[length:] and scope.is_certain(key, alias, schema)
            return Meaning(owner, outputs, keys[length:])
        is_certain &= all(relation.complete for _, relation in scope.called(alias, schema))
    if column.name.startswith("$"):
        hint = "They tell of a table's files and of its hidden rows."
        message = f'hidden columns such as "{column.name}" cannot be read through Govern'
        raise Refusal(INSUFFICIENT_PRIVILEGE, message, hint=hint, offset=column.this.meta.get("start"))
    return None


def refuse_outside(table: exp.Table, context: Context) -> None:
    """Goes by the spelling alone, so that it says nothing of what exists."""
    offset = table.parts[0].meta.get("start")
    if table.catalog and not context.is_database(table.catalog):
        hint = "Each catalog is a source, with its own policy."
        raise Refusal(INSUFFICIENT_PRIVILEGE, OTHER_CATALOG, hint=hint, offset=offset)
    if "$" in table.name:
        message, hint = "metadata tables cannot be read through Govern", "They hold raw values, and count hidden rows."
        raise Refusal(INSUFFICIENT_PRIVILEGE, message, hint=hint, offset=offset)


def _holders(
    key: str, alias: str | None, schema: str | None, scope: Scope
) -> Iterator[tuple[Scope, Relation | None, list[Output]]]:
    if alias is not None:
        called = ((owner, each, each.named(key)) for owner, each in scope.called(alias, schema) if not each.hidden)
        yield from (each for each in called if each[2])
        return
    for owner in scope.outwards():
        # While FROM is still being bound, its joins have not been merged into `star` yet.
        if outputs := owner.star.named(key) or [each for relation in owner.relations for each in relation.named(key)]:
            yield owner, None, outputs


def _rows_called(key: str, scope: Scope) -> list[Output] | None:
    """The columns whose field Trino would take `key.x` for, if the table `key` were out of its sight, as one after an
    ON or before a comma is. None if there can be no such column."""
    relations = [relation for _, relation in scope.called(None)]
    rows = [it for each in relations for it in each.named(key) if not it.typed or it.typed.kind is Kind.OTHER]
    return rows if rows or not all(each.known for each in relations) else None


def _of_field(outputs: Sequence[Output], fields: Sequence[str], context: Context) -> Typed | None:
    if len(outputs) != 1 or not outputs[0].origin:
        return None
    column = outputs[0].origin[1]
    for field in fields:
        parts = [part for part in column.parts if context.dialect.key(part.name) == field]
        if len(parts) != 1:
            return None
        column = parts[0]
    return Typed.of(column)


def _rename(column: exp.Column, parts: Sequence[exp.Expr]) -> None:
    for key, part in zip(("this", "table", "db", "catalog"), [*reversed(parts), None, None], strict=False):
        column.set(key, part)
