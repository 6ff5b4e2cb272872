"""Answers the functions that ask about the session. The engine's answers would describe Govern's own login."""

from __future__ import annotations

from sqlglot import exp

from proxy.errors import INSUFFICIENT_PRIVILEGE, Refusal
from proxy.settings import DUCKDB_FACTS, ENGINE_SETTINGS, FIXED_SETTINGS, POLICY_VERSION, PURPOSE, SERVER_FACTS
from proxy.sql.context import Context
from proxy.sql.dialects import lower
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.nodes import (
    Call,
    Constant,
    Enclosed,
    Query,
    TypeName,
    name,
    phrase,
    words,
)
from proxy.sql.snippets import literal


def answer(function: str, call: Call, context: Context, literals: Literals) -> exp.Expr | None:
    """An expression to stand in for the call, if it is one of these functions. It is yet to be bound."""
    arguments, is_duckdb = call.expressions, context.dialect.is_duckdb
    if function in ("current_user", "session_user", "current_role", "user") and not arguments:
        value = literal(context.user)
    elif function in ("current_database", "current_catalog") and not arguments:
        value = literal(context.source)
    elif function == "current_schema" and not arguments:
        value = literal(next(iter(context.search_path), None))
    elif context.dialect.is_trino and function == "current_schemas":
        return None
    elif function == "current_schemas" and len(arguments) == 1 and isinstance(arguments[0], exp.Boolean):
        schemas = ("pg_catalog",) * arguments[0].this + context.search_path
        listed = phrase("ARRAY", Enclosed(expressions=[literal(schema) for schema in schemas], brackets="[]"))
        named = _named(function, listed, "name[]", context)  # the cast keeps ANY from taking it for a subquery
        return exp.Cast(this=named, to=TypeName(this=words("text[]" if is_duckdb else "pg_catalog.name[]")))
    elif function == "version" and not context.dialect.is_postgres and call.args.get("qualifier"):  # as drivers expect
        return _named(function, literal(f"PostgreSQL 15.0, served by {context.dialect.title}"), "text", context)
    elif function == "set_config" and _turns_off_jit(arguments, literals):  # asyncpg's, before it looks up a type
        return _named(function, literal("off"), "text", context)
    elif function == "pg_advisory_unlock_all" and not arguments:  # pools call it; no caller can hold a lock
        return _named(function, literal(""), "text", context)
    elif function == "current_setting" and arguments and isinstance(arguments[0], Constant):
        return _setting(lower(literals.value(arguments[0])), call, context)
    else:
        return None
    return _named(function, value, "name", context)


def _turns_off_jit(arguments: list[exp.Expr], literals: Literals) -> bool:
    return [literals.value(each) for each in arguments[:2] if isinstance(each, Constant)] == ["jit", "off"]


def _setting(setting: str, call: Call, context: Context) -> exp.Expr:
    own = {name: values[0] for name, values in FIXED_SETTINGS.items()}
    own |= {PURPOSE: context.purpose or "", "search_path": ", ".join(context.search_path)}
    own |= dict(context.settings)
    own |= {} if context.dialect.is_postgres else DUCKDB_FACTS
    own[POLICY_VERSION] = context.clearance.policy_version
    own["transaction_read_only"] = own["default_transaction_read_only"] = "on" if context.is_read_only else "off"
    if setting in own:
        return _named("current_setting", literal(own[setting]), "text", context)
    if setting == "timezone" and context.dialect.is_trino:
        return Call(this=name("current_timezone"))
    if setting not in ENGINE_SETTINGS | SERVER_FACTS or context.dialect.is_trino:
        raise Refusal(INSUFFICIENT_PRIVILEGE, "that setting cannot be read", offset=call.meta.get("start"))
    qualifier = [] if context.dialect.is_duckdb else [name("pg_catalog")]
    return Call(this=name("current_setting"), qualifier=qualifier, expressions=[literal(setting)], builtin=True)


def _named(function: str, value: exp.Expr, type_name: str, context: Context) -> exp.Expr:
    """PostgreSQL names a scalar subquery after its column, wherever it stands, just as it would name the call."""
    if context.dialect.is_trino:
        return exp.Cast(this=value, to=TypeName(this=words("varchar")))
    spelled = type_name.replace("name", "text") if context.dialect.is_duckdb else f"pg_catalog.{type_name}"
    typed = exp.Alias(this=exp.Cast(this=value, to=TypeName(this=words(spelled))), alias=name(function))
    return exp.Subquery(this=Query(this=exp.Select(expressions=[typed])))
