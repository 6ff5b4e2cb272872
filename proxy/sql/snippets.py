"""Reads the SQL that stands in policies, and puts typed values in place of its `:placeholders`."""

from __future__ import annotations

import math
from datetime import date, datetime

from sqlglot import exp

from proxy.access import Scalar, Snippet, Value
from proxy.errors import SYNTAX_ERROR, Refusal, SqlError
from proxy.sql import shape
from proxy.sql.dialects import DIALECTS, Dialect
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.nodes import (
    Constant,
    Enclosed,
    Phrase,
    Query,
    Symbol,
    TypedLiteral,
    TypeName,
    is_words,
    name,
    phrase,
    words,
)
from proxy.sql.grammar.queries import QueryParser
from proxy.sql.grammar.tokens import tokenize

ROW = "govern_row"  # the raw table's alias, so that a subquery's column cannot stand in for `:column`


def placeholders(sql: str) -> frozenset[str]:
    """Raises SqlError unless the text is one expression in the SQL of at least one engine."""
    failures = []
    for dialect in DIALECTS.values():
        try:
            return frozenset(node.name for node in parse_expression(sql, dialect).find_all(exp.Placeholder))
        except SqlError as error:
            failures.append(error)
    failure = max(failures, key=lambda error: error.offset or 0)
    failure.offset = failure.offset and shape.original_offset(sql, failure.offset)
    raise failure


def parse_snippet(snippet: Snippet, dialect: Dialect) -> exp.Expr:
    tree = parse_expression(snippet.sql, dialect)
    values = dict(snippet.values)
    for placeholder in list(tree.find_all(exp.Placeholder)):
        if placeholder.name == "column" and snippet.column is not None:
            placeholder.replace(raw_column(snippet.column))
        else:
            _fill(placeholder, values.get(placeholder.name), dialect)
    return tree


def parse_definition(sql: str, dialect: Dialect) -> Query:
    """A view's query, as its engine prints it."""
    parser = _parser(sql, dialect)
    query = parser.query()
    parser.take(";")
    parser.finish()
    return query


def raw_column(column: str) -> exp.Column:
    return exp.Column(this=name(column), table=name(ROW))


def literal(value: Scalar) -> exp.Expr:
    """A string stays untyped, so that it compares with an enum or a UUID as it would if written out."""
    if value is None:
        return exp.Null()
    if isinstance(value, bool):
        return exp.Boolean(this=value)
    if isinstance(value, date):
        zone = "TZ" if isinstance(value, datetime) and value.tzinfo else ""
        kind = f"TIMESTAMP{zone}" if isinstance(value, datetime) else "DATE"
        return exp.Tuple(expressions=[phrase(kind, literal(value.isoformat()))])
    if isinstance(value, float) and not math.isfinite(value):
        return exp.Null()
    if isinstance(value, int | float) and value < 0:
        return exp.Tuple(expressions=[exp.Neg(this=literal(-value))])
    sql = shape.quote(value) if isinstance(value, str) else repr(abs(value))
    return Constant(this=sql, kind=shape.kind_of(sql))


def _parser(sql: str, dialect: Dialect) -> QueryParser:
    text, literals = shape.split(sql)
    return QueryParser(tokenize(text), Literals(literals), dialect, holes=False)


def parse_expression(sql: str, dialect: Dialect) -> exp.Expr:
    """With its placeholders still in it."""
    parser = _parser(sql, dialect)
    parser.placeholders = True
    tree = exp.Tuple(expressions=[parser.expr()])
    parser.finish()
    if tree.find(exp.Parameter):
        raise Refusal(SYNTAX_ERROR, "a policy cannot use the caller's $parameters")
    return tree


def _fill(placeholder: exp.Placeholder, value: Value, dialect: Dialect) -> None:
    if not isinstance(value, tuple):
        placeholder.replace(_attribute(value, dialect))
        return
    items = [_attribute(item, dialect) for item in value]
    holder = placeholder.parent
    test = _membership_test(holder)
    empty = literal("{}") if dialect.is_postgres else phrase("ARRAY", Enclosed(brackets="[]"))
    if holder is None or test is None:
        placeholder.replace(phrase("ARRAY", Enclosed(expressions=items, brackets="[]")) if items else empty)
    elif items or len(holder.expressions) > 1:
        at = placeholder.index or 0
        holder.set("expressions", [*holder.expressions[:at], *items, *holder.expressions[at + 1 :]])
    elif dialect.is_trino:
        holder.replace(exp.Subquery(this=parse_definition("SELECT NULL WHERE false", dialect)))
    else:  # SQL has no empty list to stand after IN
        comparison, quantifier = ("=", "ANY") if test.name == "IN" else ("<>", "ALL")
        test.replace(phrase(Symbol(this=comparison), quantifier))
        placeholder.replace(empty)


def _attribute(value: Scalar, dialect: Dialect) -> exp.Expr:
    if dialect.is_trino and isinstance(value, date):  # its TIMESTAMP takes a zone, and no T
        kind = TypeName(this=words("TIMESTAMP" if isinstance(value, datetime) else "DATE"))
        return TypedLiteral(to=kind, this=literal(str(value)))
    return literal(value)


def _membership_test(holder: exp.Expr | None) -> exp.Expr | None:
    if not (isinstance(holder, exp.Tuple) and isinstance(holder.parent, Phrase) and holder.index):
        return None
    before: exp.Expr = holder.parent.expressions[holder.index - 1]
    return before if is_words(before, "IN", "NOT IN") else None
