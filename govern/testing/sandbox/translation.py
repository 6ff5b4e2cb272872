"""Turns what the rewriter made for PostgreSQL or Trino into SQL that gives the same rows on DuckDB, or refuses to."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, NoReturn

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, OptimizeError, SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.pushdown_projections import pushdown_projections
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema

from govern.testing.sandbox.errors import Unfaithful
from govern.testing.sandbox.foreign import Foreign
from proxy.access import Mask, MaskKind
from proxy.catalog import Column, Table
from proxy.engines.duckdb.quoting import identifier
from proxy.errors import UNDEFINED_COLUMN, SqlError
from proxy.sql.dialects import DIALECTS
from proxy.sql.fields.values import fields_sql
from proxy.sql.masks import mask_sql
from proxy.sql.snippets import ROW

MASK = "govern_mask"  # a call that stands for a built-in mask
_UNRESOLVED = re.compile(r"Column '\"?(.+?)\"?' could not be resolved|Unknown column: (.+)")
_PLAIN = (MaskKind.CLEAR, MaskKind.SQL, MaskKind.NULLIFY, MaskKind.DENY, MaskKind.REDACT)


class Translated(NamedTuple):
    sql: str
    orders_text: bool


def translate(
    sql: str, foreign: Foreign, tables: Sequence[Table], database: str, masked: Iterable[tuple[Column, Mask]]
) -> Translated:
    """Raises Unfaithful, or the SqlError of an unknown column."""
    sql, masks = _with_masks_apart(sql, masked, foreign)
    try:
        tree = _typed(foreign.plainly(sql), tables, foreign)
        nodes = list(tree.walk(prune=lambda node: isinstance(node, exp.DataType)))
        is_ordered = any(map(foreign.orders_text, nodes))
        for node in reversed(nodes):  # parts first, so that nothing that is put in is looked at again
            if isinstance(node, exp.Anonymous) and node.name == MASK:
                node.replace(exp.Var(this=masks[int(node.expressions[0].name)]))
            elif isinstance(node, exp.Table) and node.db:
                _in_duckdb(node, foreign).set("catalog", exp.to_identifier(database, quoted=True))
            elif (changed := _in_duckdb(node, foreign)) is not node:
                changed.type = node.type
                node.replace(changed)
        return Translated(tree.sql("duckdb", unsupported_level=ErrorLevel.RAISE), is_ordered)
    except (SqlglotError, RecursionError):
        raise Unfaithful(f"{foreign.title}'s SQL that cannot be translated") from None


def _in_duckdb(node: exp.Expr, foreign: Foreign) -> exp.Expr:
    if changed := foreign.in_duckdb(node):
        return changed
    written = node.sql(foreign.dialect).replace('"', "")
    raise Unfaithful(f"{foreign.title}'s {written if len(written) <= 80 else f'{written[:80]}…'}")


def _typed(sql: str, tables: Sequence[Table], foreign: Foreign) -> exp.Expr:
    """Without the columns that nothing reads, whose masks and types then need no translation."""
    columns: dict[str, dict[str, dict[str, exp.DataType]]] = {}
    for table in tables:
        columns.setdefault(table.name.schema, {})[table.name.name] = {
            c.name: foreign.sql_type(c) for c in table.columns
        }
    schema = MappingSchema({**columns}, dialect=foreign.dialect, normalize=False)
    tree = sqlglot.parse_one(sql, foreign.dialect)
    for node in tree.find_all(exp.Table):
        node.set("catalog", None)
    for call in [each for each in tree.find_all(exp.Anonymous) if each.name.upper() == "ALL"]:
        call.replace(exp.All(this=exp.paren(call.expressions[0])))
    return annotate_types(pushdown_projections(_qualified(tree, schema)), schema, dialect=foreign.dialect)


def _qualified(tree: exp.Expr, schema: MappingSchema) -> exp.Expr:
    """Of the clauses in which sqlglot would take an output's name, PostgreSQL does so in GROUP BY, as a last resort."""
    try:
        return qualify(tree.copy(), schema=schema, dialect=schema.dialect, expand_alias_refs=False)
    except OptimizeError as error:
        if not (name := _unresolved(error)):
            raise
    for group in tree.find_all(exp.Group):
        outputs = group.parent.selects if isinstance(group.parent, exp.Select) else []
        named, has_star = [each.alias for each in outputs], any(each.is_star for each in outputs)
        for key in group.expressions:
            if isinstance(key, exp.Column) and not key.table and key.name == name and name in named and not has_star:
                key.replace(exp.Literal.number(named.index(name) + 1))
                return _qualified(tree, schema)
    raise SqlError(UNDEFINED_COLUMN, f'column "{name}" does not exist')


def _unresolved(error: OptimizeError) -> str | None:
    found = _UNRESOLVED.match(str(error))
    return found and (found[1] or found[2])


def _with_masks_apart(sql: str, masked: Iterable[tuple[Column, Mask]], foreign: Foreign) -> tuple[str, list[str]]:
    """A built-in mask gives one value on every engine, so DuckDB's own SQL for it is taken."""
    masks: list[str] = []
    for column, mask in masked:
        if mask.kind not in _PLAIN and not any(inner.snippet for _, inner in mask.fields):
            sql = sql.replace(
                _mask_sql(mask, column, foreign.dialect), f"{MASK}({len(masks)}, {identifier(ROW, column.name)})"
            )
            masks.append(_mask_sql(mask, foreign.stand_in(column), "duckdb") if foreign.duckdb_type(column) else "NULL")
    return sql, masks


def _mask_sql(mask: Mask, column: Column, dialect: str) -> str:
    raw = identifier(ROW, column.name)
    if mask.kind is MaskKind.FIELDS:
        return fields_sql(mask, raw, column, DIALECTS[dialect], _on_field)
    return mask_sql(mask, raw, column, DIALECTS[dialect])


def _on_field(*_: object) -> NoReturn:
    raise Unfaithful("an SQL mask on a field")
