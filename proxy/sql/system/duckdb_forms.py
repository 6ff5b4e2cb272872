"""Respells what only PostgreSQL would understand, in a DuckDB statement that reads the catalog."""

from __future__ import annotations

import re
from collections.abc import Callable

from sqlglot import exp

from proxy.catalog import TEMPORARY
from proxy.sql.context import Context
from proxy.sql.dialects import lower
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.nodes import (
    Call,
    Constant,
    Enclosed,
    Phrase,
    Query,
    Symbol,
    TypeName,
    Verbatim,
    is_words,
    name,
    phrase,
    words,
)
from proxy.sql.relations import is_star_like
from proxy.sql.snippets import literal
from proxy.sql.system.library import relation_name

_TYPES = {"name": "varchar", "bpchar": "varchar", "jsonb": "json", "xid": "bigint", "oid": "uinteger"}
_FUNCTIONS = {
    **dict.fromkeys(("json_build_object", "jsonb_build_object"), "json_object"),
    **dict.fromkeys(("json_build_array", "jsonb_build_array"), "json_array"),
    **dict.fromkeys(("json_agg", "jsonb_agg"), "json_group_array"),
    "btrim": "trim",
    "cardinality": "len",
    "pg_size_pretty": "format_bytes",
}
# Numbers in a text, as clients expect them. Used as a list, such a column counts from 0.
# An alias may put a prefix before the name.
_VECTORS = ("indkey", "indoption", "indclass", "indcollation", "proargtypes")
# asyncpg's own name for a list of ids. As an int8[] it would set off one look-up of types after another.
_TYPE_IDS = "attrtypoids"
_OPERATOR = re.compile(r"OPERATOR\((?:pg_catalog\.)?(.+)\)")
_SLOT, _QUOTING = re.compile("%([sIL])"), {"I": "quote_ident", "L": "quote_literal"}
_ITEM = re.compile(r'"([^"]*)"|([^\s,{}]+)')


def respell(query: Query, context: Context, literals: Literals) -> None:
    if not _reads_catalog(query, context):
        return
    for item in [item for select in query.find_all(exp.Select) for item in select.expressions]:
        _name(item)
    for item in list(query.this.expressions) if isinstance(query.this, exp.Select) else ():
        if isinstance(item, exp.Column) and lower(item.name) in (
            "indkey",
            "indoption",
        ):  # ODBC's driver needs its very type
            _wrap(item, _as_int2vector)
    for node in reversed(list(query.walk())):
        if isinstance(node, TypeName):
            _type(node)
        elif isinstance(node, Call):
            _call(node, literals)
        elif isinstance(node, Symbol):
            node.set("this", _OPERATOR.sub(r"\1", node.this))
        elif isinstance(node, exp.Column) and lower(node.name).rpartition("_")[2] in (*_VECTORS, _TYPE_IDS):
            _vector(node)
        elif isinstance(node, Constant) and _stands_for_array(node) and (text := literals.value(node))[:1] == "{":
            items = [literal(quoted or bare) for quoted, bare in _ITEM.findall(text)]
            node.replace(phrase(Enclosed(expressions=items, brackets="[]")))


def _reads_catalog(query: Query, context: Context) -> bool:
    """A call counts only where no table is read, since it must not change what the rest of a query on data means."""
    own = {lower(cte.alias) for cte in query.find_all(exp.CTE)}
    tables = [table for table in query.find_all(exp.Table) if table.db or lower(table.name) not in own]
    if tables:
        return any(_is_of_catalog(table, context) for table in tables)
    return any(lower(call.name).startswith("pg_") and lower(call.name) != "pg_typeof" for call in query.find_all(Call))


def _is_of_catalog(table: exp.Table, context: Context) -> bool:
    meant = relation_name(lower(table.name))
    earlier = () if table.db else (context.table(schema, table.name) for schema in (TEMPORARY, *context.search_path))
    if any(each and not context.is_system(each) and context.clearance.access(each).allowed for each in earlier):
        return False
    return meant in context.served and lower(table.db or "pg_catalog") == meant.schema


def _name(item: exp.Expr) -> None:
    """As PostgreSQL would, since drivers read results by name. It folds a name that is not quoted."""
    value = item
    while isinstance(value, exp.Cast):
        value = value.this
    if isinstance(item, exp.Alias) and not item.args["alias"].quoted:
        item.set("alias", name(lower(item.alias)))
        if item.alias == _TYPE_IDS:
            _wrap(item.this, lambda ids: _calling("array_to_string", ids, literal(" ")))
    elif not is_star_like(item) and (isinstance(value, Call) or (isinstance(value, exp.Column) and value is not item)):
        _wrap(item, lambda named: exp.Alias(this=named, alias=name(lower(value.name))))


def _type(written: TypeName) -> None:
    if [lower(part.name) for part in written.args.get("qualifier") or ()] == ["pg_catalog"]:
        written.set("qualifier", None)
    if spelled := _TYPES.get(lower(written.name)):
        written.set("this", name(spelled))


def _call(call: Call, literals: Literals) -> None:
    function = lower(call.name)
    if function == "format" and call.expressions and isinstance(call.expressions[0], Constant):
        _format(call, literals.value(call.expressions[0]))
    elif function == "generate_series" and isinstance(call.parent, exp.Alias):  # which would give one list
        _wrap(call, lambda series: _calling("unnest", series))
    elif function in _FUNCTIONS:
        call.set("this", words(_FUNCTIONS[function]))


def _format(call: Call, pattern: str) -> None:
    pieces, values = _SLOT.split(pattern), call.expressions[1:]
    if values and len(values) == len(pieces) // 2:
        parts = [literal(pieces[0])]
        for value, kind, after in zip(values, pieces[1::2], pieces[2::2], strict=True):
            parts += [value if kind == "s" else _calling(_QUOTING[kind], value), literal(after)]
        call.set("this", words("concat"))
        call.set("expressions", parts)


def _vector(column: exp.Column) -> None:
    holder = column.parent
    if isinstance(holder, Phrase) and column.index == 0 and isinstance(subscript := holder.expressions[1], Enclosed):
        subscript.set("expressions", [phrase(exp.Tuple(expressions=subscript.expressions), "+", literal(1))])
    elif isinstance(holder, Call) and lower(holder.name) == "generate_subscripts":
        _wrap(holder, lambda places: exp.Tuple(expressions=[phrase(places, "-", literal(1))]))
    elif not (_stands_for_array(column) or (isinstance(holder, Call) and lower(holder.name) not in ("min", "max"))):
        return
    numbers = Verbatim(this="BIGINT[]")
    _wrap(column, lambda text: exp.Cast(this=_calling("string_split", text, literal(" ")), to=numbers))


def _as_int2vector(column: exp.Expr) -> exp.Expr:
    """The engine sends a struct with this one field as that type."""
    return exp.Alias(this=phrase("{int2vector:", column, "}"), alias=name(lower(column.name)))


def _stands_for_array(value: exp.Expr) -> bool:
    holder = value.parent
    if isinstance(holder, exp.Cast):
        return any(isinstance(part, Enclosed) for part in holder.args["to"].args.get("suffix") or ())
    around = holder.parent if isinstance(holder, exp.Tuple) else None
    return isinstance(around, Phrase) and is_words(around.expressions[0], "ANY", "ALL")


def _calling(function: str, *arguments: exp.Expr) -> Call:
    return Call(this=words(function), expressions=list(arguments))


def _wrap(node: exp.Expr, wrapper: Callable[[exp.Expr], exp.Expr]) -> None:
    place = node.replace(exp.Null())
    place.replace(wrapper(node))
