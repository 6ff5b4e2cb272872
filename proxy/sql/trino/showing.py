"""Makes the queries that Trino's SHOW and DESCRIBE stand for."""

from __future__ import annotations

from sqlglot import exp

from proxy.errors import INSUFFICIENT_PRIVILEGE, UNDEFINED_SCHEMA, Refusal
from proxy.sql.grammar.nodes import Query
from proxy.sql.grammar.queries import QueryParser
from proxy.sql.grammar.writer import quote_name
from proxy.sql.rewriter import Rewriter
from proxy.sql.shape import quote
from proxy.sql.snippets import parse_definition
from proxy.sql.tables import Reading, missing
from proxy.sql.trino.names import OTHER_CATALOG
from proxy.sql.trino.serving import as_seen


def shown(parser: QueryParser, rewriter: Rewriter) -> Query:
    context = rewriter.context
    verb = parser.take("SHOW CATALOGS", "SHOW SCHEMAS", "SHOW TABLES", "SHOW COLUMNS", "DESCRIBE", "DESC")
    if verb == "SHOW CATALOGS":
        heading, rows = "Catalog", f"VALUES VARCHAR {quote(context.source)}"
    elif verb == "SHOW SCHEMAS":
        _place(parser, rewriter, 0)
        heading, rows = "Schema", "SELECT schema_name FROM information_schema.schemata"
    elif verb == "SHOW TABLES":
        schemas = _place(parser, rewriter, 1) or context.search_path
        if not schemas:
            raise Refusal(UNDEFINED_SCHEMA, "the session has no schema", hint="Write SHOW TABLES FROM a schema.")
        heading = "Table"
        rows = f"SELECT table_name FROM information_schema.tables WHERE table_schema = {quote(schemas[0])}"
    elif verb and not (parser.word() in ("INPUT", "OUTPUT") and parser.at_label(1)):
        if verb == "SHOW COLUMNS":
            parser.expect("FROM", "IN")
        columns = _columns(parser.table(), rewriter)
        sql = f"""SELECT c AS "Column", t AS "Type", VARCHAR '' AS "Extra", VARCHAR '' AS "Comment"
            FROM (VALUES {columns}) AS shown(n, c, t) WHERE {_like(parser, "c")} ORDER BY n"""
        return parse_definition(sql, context.dialect)
    else:
        hint = "SHOW CATALOGS, SCHEMAS, TABLES and COLUMNS are, and DESCRIBE of a table."
        raise parser.unsupported(f"{verb or parser.expect('SHOW')} {parser.word()}", hint)
    sql = f"SELECT x AS {quote_name(heading)} FROM ({rows}) AS shown(x) WHERE {_like(parser, 'x')} ORDER BY 1"
    return parse_definition(sql, context.dialect)


def _place(parser: QueryParser, rewriter: Rewriter, length: int) -> list[str]:
    """The names after FROM, less the catalog's."""
    if not parser.take("FROM", "IN"):
        return []
    names = [rewriter.context.dialect.key(part.name) for part in parser.table().parts]
    if len(names) > length and not (len(names) == length + 1 and rewriter.context.is_database(names.pop(0))):
        raise Refusal(INSUFFICIENT_PRIVILEGE, OTHER_CATALOG)
    return names


def _columns(node: exp.Table, rewriter: Rewriter) -> str:
    context, tables = rewriter.context, rewriter.tables
    table, _ = tables.permitted(node, Reading(context.search_path))
    if not context.is_system(table):
        tables.needs_all |= table.definition is not None
        if not (readable := Rewriter(context, rewriter.literals).tables.readable(table)):
            raise missing(node)
        table = as_seen(readable)
    rows = (f"({at}, VARCHAR {quote(each.name)}, VARCHAR {quote(each.type)})" for at, each in enumerate(table.columns))
    return ", ".join(rows)


def _like(parser: QueryParser, column: str) -> str:
    if not parser.take("LIKE"):
        return "true"
    pattern = quote(parser.value())
    return f"{column} LIKE {pattern}" + (f" ESCAPE {quote(parser.value())}" if parser.take("ESCAPE") else "")
