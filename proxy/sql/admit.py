"""Admits functions and types by allow-list, and spells them so that the engine can find nothing else."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sqlglot import exp

from proxy.catalog import TableName
from proxy.errors import INSUFFICIENT_PRIVILEGE, Refusal
from proxy.sql.context import Context
from proxy.sql.dialects import lower
from proxy.sql.grammar.expressions import column
from proxy.sql.grammar.nodes import Call, Constant, Phrase, Source, TypeName, is_method, name, phrase, words
from proxy.sql.shape import LiteralKind
from proxy.sql.system.enums import is_hidden

_BUILTIN_SCHEMAS: dict[str, set[tuple[str, ...]]] = {
    "postgres": {("pg_catalog",)},
    "duckdb": {("pg_catalog",), ("main",), ("system",), ("system", "main")},
    "trino": {("pg_catalog",), ("system", "builtin")},
}
_UNDECLARED = (0, 705)
_ADMIT_HINT = "Only listed functions can be called. An administrator can admit one under `functions` in govern.yaml."


def admit_call(call: Call, context: Context, search_path: Sequence[str], *, trusted: bool) -> exp.Expr:
    """The call as the engine must get it. A policy's own SQL is `trusted` with any function."""
    dialect, in_from = context.dialect, _is_in_from(call)
    if dialect.is_trino:
        return _admit_on_trino(call, context, in_from=in_from, trusted=trusted)
    if call.args.get("builtin") and not (dialect.is_duckdb and in_from):
        return call
    function, qualifier = dialect.key(call.name), _qualifier(call, context)
    listed = dialect.table_functions if in_from and dialect.table_functions else dialect.functions
    own = _schema_of(function, qualifier, context.catalog.functions, search_path)
    if own and not is_method(call) and (trusted or {function, f"{own}.{function}"} & context.admitted):
        if qualifier or function not in listed:
            return _qualify(call, own, context)
    names_builtin = not qualifier or qualifier in _BUILTIN_SCHEMAS[dialect.name]
    # DuckDB would run a database's macro where it has one of a built-in's name. That cannot be followed.
    overridden = dialect.is_duckdb and own is not None
    if function in listed and not overridden:
        if not dialect.is_duckdb and names_builtin:
            return _qualify(call, "pg_catalog", context)
        if dialect.is_duckdb and names_builtin:
            call.set("qualifier", None)  # it finds only a few of them under pg_catalog
            return call
        if dialect.is_duckdb and not in_from and not is_method(call):
            return _as_method(call)
    if trusted:
        return call
    raise _refusal("function", call, _ADMIT_HINT)


def admit_type(
    type_name: TypeName, context: Context, search_path: Sequence[str], *, trusted: bool, is_stored: bool
) -> None:
    """What `is_stored` in a view may name a type that is hidden from the caller."""
    if isinstance(type_name.this, exp.Var):
        return
    dialect = context.dialect
    key, qualifier = dialect.key(type_name.name), _qualifier(type_name, context)
    if key in dialect.types and (not qualifier or qualifier in _BUILTIN_SCHEMAS[dialect.name]):
        if dialect.is_trino:  # some of its types are keywords
            type_name.set("this", words(key))
        elif dialect.is_postgres:
            _qualify(type_name, "pg_catalog", context)
        elif qualifier == ("pg_catalog",):  # it has no types there
            type_name.set("qualifier", None)
    elif (own := _schema_of(key, qualifier, context.catalog.types, search_path)) and (
        trusted or is_stored or not is_hidden(TableName(own, key), context)
    ):
        _qualify(type_name, own, context)
    elif not trusted:
        raise _refusal("type", type_name, "Casts to built-in types, enums and domains are allowed.")


def admit_parameter_types(declared: Sequence[int], context: Context) -> None:
    """Declaring a parameter's type runs the same input function as a cast would."""
    known = context.catalog.type_ids
    for number, type_id in enumerate(declared, 1):
        if known is None or type_id in _UNDECLARED:
            continue
        builtin = known.get(type_id)
        if type_id not in known or (builtin and builtin not in context.dialect.types) or is_hidden(type_id, context):
            message = f"the type of parameter ${number} is not allowed, or does not exist"
            raise Refusal(INSUFFICIENT_PRIVILEGE, message, hint="Built-in types, enums and domains are allowed.")


def admit_field(field: exp.Identifier, context: Context) -> None:
    """For `value.field` where no such column is known: PostgreSQL would then call `field(value)`."""
    catalog, function = context.catalog, field.name
    harmless = function in context.dialect.functions and function not in catalog.functions
    harmless &= function != "pg_typeof"  # its result would lend `regtype` to any name or id beside it
    if function in catalog.field_functions and not harmless and function not in context.admitted:
        raise Refusal(
            INSUFFICIENT_PRIVILEGE,
            f'".{function}" could call a function that is not allowed',
            hint="If it is a column of a function's result, name it in an alias list: AS t(a, b).",
            offset=field.meta.get("start"),
        )


def _admit_on_trino(call: Call, context: Context, *, in_from: bool, trusted: bool) -> exp.Expr:
    dialect = context.dialect
    function, qualifier = dialect.key(call.name), _qualifier(call, context)
    if in_from != (function == "unnest") or is_method(call):
        raise _refusal("function", call, "UNNEST stands in FROM, and no other function does.")
    if call.args.get("builtin"):
        return call
    if function in dialect.functions and (not qualifier or qualifier in _BUILTIN_SCHEMAS[dialect.name]):
        call.set("qualifier", None)
        return call
    if trusted and function in ("left", "right") and not qualifier:
        _as_substring(call, from_left=function == "left")
    if trusted or ".".join([*qualifier, function]) in context.admitted:
        return call
    raise _refusal("function", call, _ADMIT_HINT)


def _as_substring(call: Call, *, from_left: bool) -> None:
    """One mask serves every source, and Trino alone lacks these two."""
    match call.expressions:
        case [text, Constant() as count] if count.args.get("kind") == LiteralKind.INTEGER:
            length = Call(this=name("length"), expressions=[text.copy()])
            start = Call(this=name("greatest"), expressions=[phrase(length, "+ 1 -", count.copy()), Constant(this="1")])
            call.set("this", name("substr"))
            call.set("expressions", [text, Constant(this="1", kind=LiteralKind.INTEGER) if from_left else start, count])


def _is_in_from(call: Call) -> bool:
    node: exp.Expr = call
    while isinstance(node.parent, Phrase | exp.Tuple):
        node = node.parent
    return isinstance(node.parent, Source) and node.arg_key == "this"


def _qualifier(node: exp.Expr, context: Context) -> tuple[str, ...]:
    parts = tuple(context.dialect.key(part.name) for part in node.args.get("qualifier") or ())
    return parts[1:] if len(parts) == 2 and context.is_database(parts[0]) else parts


def _schema_of(
    key: str, qualifier: tuple[str, ...], known: Mapping[str, Sequence[str]], search_path: Sequence[str]
) -> str | None:
    schemas = known.get(key, ())
    if len(qualifier) > 1:
        return None
    wanted = qualifier or search_path
    exact = (schema for schema in wanted if schema in schemas)
    folded = (schema for each in wanted for schema in schemas if lower(schema) == each)
    return next(exact, None) or next(folded, None)


def _qualify(node: exp.Expr, schema: str, context: Context) -> exp.Expr:
    database = [name(context.catalog.database)] if context.dialect.is_duckdb else []
    node.set("qualifier", [*database, name(schema)])
    return node


def _as_method(call: Call) -> exp.Expr:
    """`a.b.upper()` is a method call on a column. Parentheses keep DuckDB from reading it as a schema's macro."""
    receiver = exp.Tuple(expressions=[column(call.args["qualifier"])])
    call.set("qualifier", None)
    method = exp.Dot(this=receiver)
    call.replace(method)
    method.set("expression", call)
    return method


def _refusal(what: str, node: exp.Expr, hint: str) -> Refusal:
    written = ".".join(part.name for part in [*(node.args.get("qualifier") or ()), node.this])
    offset = node.meta.get("start", node.this.meta.get("start"))
    return Refusal(
        INSUFFICIENT_PRIVILEGE, f"{what} {written} is not allowed, or does not exist", hint=hint, offset=offset
    )
