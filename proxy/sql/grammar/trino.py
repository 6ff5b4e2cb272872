"""The rules that only Trino has: its types, its operators and its lambdas."""

from __future__ import annotations

import re
from collections.abc import Callable

from sqlglot import exp

from proxy.sql.dialects import lower
from proxy.sql.grammar.cursor import Cursor
from proxy.sql.grammar.nodes import Call, Lambda, Phrase, Symbol, TypeName, is_words, name, phrase, unwrapped, words

_SYMBOL = r"<>|!=|<=|>=|\|\||[-+*/%<>=]"
_SYMBOLS = re.compile(rf"({_SYMBOL})([-+]*)")
_UNITS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND")
_SPANS = ("INTERVAL YEAR TO MONTH", "INTERVAL DAY TO SECOND")
# Drivers write their parameters with PostgreSQL's names.
_SYNONYMS = {
    "text": "varchar",
    "bool": "boolean",
    "int2": "smallint",
    "int4": "integer",
    "int8": "bigint",
    "float4": "real",
    "float8": "double",
}


def symbols(run: str) -> str | None:
    """One of Trino's operators, parted from the signs that PostgreSQL's rules would join to it."""
    found = _SYMBOLS.fullmatch(run)
    return " ".join([found[1], *found[2]]) if found else None


def type_name(cursor: Cursor) -> TypeName:
    with cursor.nested():
        result = _nested_type(cursor) or simple_type(cursor)
        while cursor.take("ARRAY", "[ ]"):
            cursor.deepen()
            result = TypeName(this=words("ARRAY"), suffix=[exp.Tuple(expressions=[result])])
    return result


def simple_type(cursor: Cursor) -> TypeName:
    if keywords := cursor.take(*_SPANS, "INTERVAL"):
        return TypeName(this=words(keywords))
    if cursor.take("TIMESTAMPTZ"):
        return TypeName(this=words("TIMESTAMP(6) WITH TIME ZONE"))
    cursor.take("PG_CATALOG .")
    written = name("double") if cursor.take("DOUBLE PRECISION") else cursor.label()
    written.set("this", _SYNONYMS.get(lower(written.name), written.name))
    result = TypeName(this=written)
    if cursor.word() == "(":
        result.append("suffix", cursor.parenthesized(cursor.constant))
    if zone := cursor.take("WITH TIME ZONE", "WITHOUT TIME ZONE"):
        result.append("suffix", words(zone))
    return result


def lambda_expression(cursor: Cursor, body: Callable[[], exp.Expr]) -> Lambda | None:
    ahead, is_listed = 1, cursor.word() == "("
    if is_listed:
        while cursor.at_name(ahead) or cursor.word(ahead) == ",":
            ahead += 1
        ahead += 1
    if cursor.word(ahead) != "->":
        return None
    names = cursor.enclosed(cursor.name, empty=True) if is_listed else [cursor.name()]
    cursor.expect("->")
    with cursor.nested():
        return Lambda(expressions=names, this=body())


def array_test(parts: list[exp.Expr]) -> exp.Expr | None:
    """Drivers pass a list as `x = ANY ($1)` or `x <> ALL ($1)`. Trino takes only a subquery there."""
    match parts:
        case [value, Symbol() as sign, Phrase(expressions=[word, exp.Tuple(expressions=[array])])]:
            is_among = is_words(sign, "=") and is_words(word, "ANY", "SOME")
            if is_among or (is_words(sign, "<>", "!=") and is_words(word, "ALL")):
                test = Call(this=name("contains"), expressions=[array, value])
                return test if is_among else phrase("NOT", test)
    return None


def paging(clauses: list[Phrase]) -> list[exp.Expr]:
    """Drivers write `LIMIT $1::integer OFFSET ($2)`. Trino wants OFFSET first, and bare counts."""
    ordered = sorted(clauses, key=lambda clause: not is_words(clause.expressions[0], "OFFSET"))
    return [_bare_count(part) for clause in ordered for part in clause.expressions]


def _bare_count(count: exp.Expr) -> exp.Expr:
    count = unwrapped(count)
    is_cast = isinstance(count, exp.Cast) and lower(count.args["to"].name) in ("smallint", "int", "integer", "bigint")
    return unwrapped(count.this) if is_cast else count


def signed_interval(cursor: Cursor) -> exp.Expr | None:
    if not (cursor.word() == "INTERVAL" and cursor.word(1) in ("+", "-") and cursor.at_string(2)):
        return None
    start = phrase(cursor.expect("INTERVAL"), cursor.expect("+", "-"), cursor.constant(), cursor.expect(*_UNITS))
    return phrase(start, cursor.take(*(f"TO {unit}" for unit in _UNITS)))


def _nested_type(cursor: Cursor) -> TypeName | None:
    if cursor.word(1) != "(" or not (kind := cursor.take("ROW", "ARRAY", "MAP", "QDIGEST")):
        return None
    member = _field if kind == "ROW" else type_name
    return TypeName(this=words(kind), suffix=[cursor.parenthesized(lambda: member(cursor))])


def _field(cursor: Cursor) -> exp.Expr:
    """A field need not have a name."""
    following = cursor.word(1)
    is_longer_type = (cursor.word(), following) in {("DOUBLE", "PRECISION"), ("INTERVAL", "YEAR"), ("INTERVAL", "DAY")}
    if is_longer_type or following in (",", ")", "(", "WITH", "WITHOUT"):
        return type_name(cursor)
    field = cursor.label()
    return phrase(field if field.quoted else name(lower(field.name)), type_name(cursor))
