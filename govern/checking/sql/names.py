"""Finds, with no server at hand, the columns and functions that it surely would not know."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from importlib import resources

from sqlglot import exp

from govern.checking.sql.binding import Trial
from proxy.sql.context import Context
from proxy.sql.dialects import DIALECTS, Dialect
from proxy.sql.grammar.nodes import Call, Lambda, Query, Source
from proxy.sql.snippets import ROW


def unknown_names(trial: Trial, context: Context) -> Iterator[str]:
    yield from (f'column "{name}" does not exist' for name in _unknown_columns(trial, context.dialect))
    for call in trial.tree.find_all(Call):
        if not call.args.get("builtin") and not _may_exist(call, context):
            yield f"function {call.name} does not exist"


def _may_exist(call: Call, context: Context) -> bool:
    catalog, dialect = context.catalog, context.dialect
    if dialect.is_trino:  # a snapshot lists neither a catalog's functions nor a plugin's
        key = dialect.key(call.name)
        return bool(call.args.get("qualifier")) or key in dialect.functions | context.admitted or key.startswith("st_")
    return any(call.name in names for names in (built_in_functions(), dialect.types, catalog.functions, catalog.types))


def _unknown_columns(trial: Trial, dialect: Dialect) -> Iterator[str]:
    tree, row = trial.tree, {ROW, *(column.name for column in trial.use.table.columns)}
    inner = {*row, *(column.name for table in trial.mapping_tables for column in table.columns)}
    for alias in tree.find_all(exp.Alias, exp.TableAlias):
        inner.update(dialect.key(each.name) for each in alias.iter_expressions() if isinstance(each, exp.Identifier))
    # What a function or a subquery in FROM calls its columns, only the engine knows.
    is_plain = all(isinstance(each.this, exp.Table) and each.this.db for each in tree.find_all(Source))
    for column in tree.find_all(exp.Column):
        keys = [dialect.key(part.name) for part in column.parts]
        has_fields = dialect.is_trino and any(key in inner - {ROW} for key in keys[:-1])
        if column.is_star or has_fields or column.find_ancestor(Lambda):
            continue
        if not column.find_ancestor(Query):
            if keys[-1] not in row or column.table not in ("", ROW):
                yield ".".join(part.name for part in column.parts)
        elif is_plain and keys[-1] not in inner:
            yield column.name


@cache
def built_in_functions() -> frozenset[str]:
    lines = resources.files(__package__).joinpath("postgres_functions.txt").read_text("utf-8").splitlines()
    return DIALECTS["postgres"].functions.union(
        name for line in lines if not line.startswith("#") for name in line.split()
    )
