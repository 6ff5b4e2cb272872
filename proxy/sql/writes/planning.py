"""Plans a statement that is no query, by its kind."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp
from sqlglot.tokenizer_core import Token

from proxy.access import Action
from proxy.catalog import TEMPORARY, TableName
from proxy.changes import Dropped
from proxy.errors import NOT_SUPPORTED, UNDEFINED_TABLE, Refusal
from proxy.sql.grammar.calls import bare_list
from proxy.sql.grammar.copying import CopyParser
from proxy.sql.grammar.definitions import Alter, Comment, Create, CreateIndex, DefinitionParser, Drop, Schema, Truncate
from proxy.sql.grammar.nodes import Delete, Insert, Query, Source, Verbatim, name, phrase
from proxy.sql.grammar.queries import ROW_VERBS
from proxy.sql.grammar.tokens import keyword
from proxy.sql.grammar.writer import write
from proxy.sql.grammar.writes import WriteParser
from proxy.sql.plan import Copy, Writing
from proxy.sql.rewriter import Rewriter
from proxy.sql.tables import raw_name, raw_table
from proxy.sql.writes.actions import refuse_on_lake
from proxy.sql.writes.altering import Alteration
from proxy.sql.writes.creating import Creation
from proxy.sql.writes.elements import admit_element
from proxy.sql.writes.inspecting import staged_rows
from proxy.sql.writes.names import dropped_with, find_schema, is_engines_own, refuse_own_name, require_ownership
from proxy.sql.writes.permits import Permits, Target, denial, place, refuse_read_only
from proxy.sql.writes.rows import RowWrite
from proxy.sql.writes.trino import admit_definition, admit_row_write, refuse_on_trino
from proxy.writes import STAGED, Write


def plan_write(tokens: Sequence[Token], declared: Sequence[int], rewriter: Rewriter) -> tuple[str, Writing]:
    verb, arguments = keyword(tokens[0]), (tokens, rewriter.literals, rewriter.context.dialect)
    is_trino = rewriter.context.dialect.is_trino
    if verb == "COPY":
        if is_trino:
            raise refuse_on_trino("COPY FROM")
        return _copy(CopyParser(*arguments, holes=True), rewriter)
    if verb in (*ROW_VERBS, "WITH"):
        parser = WriteParser(*arguments, holes=True)
        query = parser.write()
        parser.finish()
        if is_trino:
            admit_row_write(query.this)
        return RowWrite(query, rewriter).plan(declared)
    definitions = DefinitionParser(*arguments, holes=True)
    definition = definitions.definition()
    definitions.finish()
    is_lake = rewriter.context.catalog.is_lake
    rewriter.tables.needs_all = isinstance(definition, Schema) if is_trino else not is_lake
    if is_trino:
        admit_definition(verb, definition, rewriter.context)
    if is_lake and not isinstance(definition, Create | Truncate):
        raise refuse_on_lake(verb)
    match definition:
        case Create():
            return Creation(definition, rewriter).plan(declared)
        case Truncate():
            return _truncate(definition, rewriter)
        case Schema():
            return _schema(definition, rewriter)
        case Drop():
            return _drop(definition, rewriter)
        case Alter():
            target = _owned(definition.table, rewriter, if_exists=definition.if_exists)
            return (
                Alteration(definition, target, rewriter).plan()
                if target
                else _planned(None, f"ALTER {definition.kind}")
            )
        case CreateIndex():
            return _index(definition, rewriter)
        case Comment():
            return _comment(definition, rewriter)


def _planned(sql: exp.Expr | None, verb: str, table: TableName | None = None) -> tuple[str, Writing]:
    return write(sql, marks=True) if sql else "", Writing(Write(verb, table), verb)


def _owned(node: exp.Table, rewriter: Rewriter, *, if_exists: bool = False) -> Target | None:
    permits = Permits(rewriter.tables)
    try:
        target = permits.target(node)
    except Refusal as refusal:
        if if_exists and refusal.sqlstate == UNDEFINED_TABLE:
            return None
        raise
    require_ownership(target, node, permits)
    return target


def _copy(parser: CopyParser, rewriter: Rewriter) -> tuple[str, Writing]:
    """The rows go to a temporary table first, and from there by an INSERT like any other."""
    table, names, options = parser.copy_from()
    parser.finish()
    context = rewriter.context
    if context.catalog.is_lake:
        raise refuse_on_lake("COPY")
    target = Permits(rewriter.tables).target(table, may_be_unread=True)
    columns = tuple(map(target.column, names)) or tuple(each for each in target.columns if not each.generated)
    staged = Verbatim(this=f"SELECT * FROM {write(raw_name(TableName(TEMPORARY, STAGED), context))}")
    insert = Insert(into=Source(this=table), columns=[name(column.name) for column in columns])
    insert.set("overriding", None if context.dialect.is_duckdb else "OVERRIDING SYSTEM VALUE")
    insert.set("this", staged)
    template, writing = RowWrite(Query(this=insert), rewriter).plan(())
    if inspection := writing.inspection:
        inspection = replace(inspection, ahead=staged_rows(inspection.screen, target.table, columns, context))
    return template, replace(writing, tag="COPY {}", copy=Copy(target.table, columns, options), inspection=inspection)


def _truncate(truncate: Truncate, rewriter: Rewriter) -> tuple[str, Writing]:
    context, permits = rewriter.context, Permits(rewriter.tables)
    targets = [permits.target(node) for node in truncate.tables]
    if context.catalog.is_lake or any(target.access.filters for target in targets):
        if len(targets) > 1 or truncate.restarts:
            message = "here TRUNCATE can only delete the rows of one table"
            raise Refusal(NOT_SUPPORTED, message, offset=place(truncate.tables[0]))
        template, writing = RowWrite(Query(this=Delete(into=Source(this=truncate.tables[0]))), rewriter).plan(())
        return template, replace(writing, tag="TRUNCATE TABLE")
    for target, node in zip(targets, truncate.tables, strict=True):
        permits.require(target, Action.DELETE, node)
    pairs = zip(targets, truncate.tables, strict=True)
    tables: list[exp.Expr] = [raw_table(each.table, context, only=bool(node.args.get("only"))) for each, node in pairs]
    sql = phrase("TRUNCATE", bare_list(tables), "RESTART IDENTITY" if truncate.restarts else None)
    has_triggers = any(target.table.has_triggers for target in targets)
    return write(sql), Writing(Write("TRUNCATE", targets[0].table.name), "TRUNCATE TABLE", has_triggers=has_triggers)


def _schema(schema: Schema, rewriter: Rewriter) -> tuple[str, Writing]:
    context, node, verb = rewriter.context, schema.parts, f"{schema.verb} SCHEMA"
    is_elsewhere = node.catalog or (node.db and not context.is_database(node.db))
    if is_elsewhere or is_engines_own(node.name, context) or not context.clearance.may_create_in(node.name):
        raise denial(f"permission denied: no `create` grant covers the schema {node.name}", node)
    refuse_read_only(context, node)
    if schema.is_optional and bool(find_schema(node.name, context)) is (schema.verb == "CREATE"):
        return _planned(None, verb)
    if node.name in context.catalog.searched or (context.dialect.is_duckdb and context.is_database(node.name)):
        raise denial(f"a schema named {node.name} changes what the database's own names mean", node)
    database = None if context.dialect.is_postgres else name(context.catalog.database)
    optional = schema.is_optional and ("IF NOT EXISTS" if schema.verb == "CREATE" else "IF EXISTS")
    return _planned(phrase(verb, optional or None, exp.Table(this=name(node.name), db=database)), verb)


def _drop(drop: Drop, rewriter: Rewriter) -> tuple[str, Writing]:
    verb = f"DROP {drop.kind}"
    targets = [target for node in drop.tables if (target := _owned(node, rewriter, if_exists=drop.if_exists))]
    if not targets:
        return _planned(None, verb)
    gone = dropped_with(targets, drop.tables[0], Permits(rewriter.tables), cascades=drop.cascades)
    tables = bare_list([raw_name(target.table.name, rewriter.context) for target in targets])
    sql = phrase(verb, "IF EXISTS" if drop.if_exists else None, tables, "CASCADE" if drop.cascades else None)
    return write(sql), Writing(Write(verb, targets[0].table.name), verb, tuple(Dropped(each.name) for each in gone))


def _index(index: CreateIndex, rewriter: Rewriter) -> tuple[str, Writing]:
    target = _owned(index.table, rewriter)
    assert target
    table = target.table.name
    for written in index.opening.find_all(exp.Identifier):
        refuse_own_name(written.name, written)
    admit_element(index.keys, table, (), target, rewriter)
    return _planned(
        phrase(index.opening, "ON", raw_name(table, rewriter.context), index.keys.sql), "CREATE INDEX", table
    )


def _comment(comment: Comment, rewriter: Rewriter) -> tuple[str, Writing]:
    target = _owned(comment.table, rewriter)
    assert target
    subject: exp.Expr = raw_name(target.table.name, rewriter.context)
    if comment.column:
        subject = exp.Dot(this=subject, expression=name(target.column(comment.column).name))
    return _planned(phrase("COMMENT ON", comment.kind, subject, "IS", comment.text), "COMMENT", target.table.name)
