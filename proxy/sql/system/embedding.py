"""Plans a catalog statement in DuckDB's dialect, for a source whose engine has no catalog in PostgreSQL's form."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from weakref import WeakKeyDictionary

from proxy.catalog import Catalog
from proxy.errors import UNDEFINED_TABLE
from proxy.sql.context import Context
from proxy.sql.dialects import DIALECTS, lower
from proxy.sql.plan import Plan
from proxy.sql.rewriter import Rewriter
from proxy.sql.statements import OUTLINED, SHOWN, Statement
from proxy.sql.system.library import library
from proxy.sql.system.listing import Readable
from proxy.sql.trino.names import OTHER_CATALOG

_CATALOGS, _CONTEXTS = WeakKeyDictionary[Catalog, Catalog](), WeakKeyDictionary[Context, Context]()
_OTHER_WORDS = ("information_schema", "regclass", "regtype", "regnamespace", "to_regclass", "current_schemas")


class EmbeddedRewriter(Rewriter):
    def __init__(self, own: Rewriter) -> None:
        """`own` is in the source's dialect, in which its views are written."""
        super().__init__(_embedded(own.context), own.literals)
        self._own = own

    def list_readable(self) -> list[Readable]:
        return [replace(each, is_open=False) for each in self._own.list_readable()]


def embedded_plan(statement: Statement, own: Plan, rewriter: EmbeddedRewriter, plan: Callable[[], Plan]) -> Plan | None:
    """Where the engine's `own` plan will not do. A statement that names any of the source's tables stays its own."""
    if statement.is_write or statement.role in (SHOWN, OUTLINED):
        return None
    if own.refusal and own.refusal.message == OTHER_CATALOG:  # DuckDB has a `system` too
        return None
    words = {lower(token.text) for token in statement.tokens}
    if not (_names_catalog(words) if own.refusal else _names_missing_column(words, own, rewriter)):
        return None
    made, context = plan(), rewriter.context
    is_missing = made.refusal and made.refusal.sqlstate == UNDEFINED_TABLE  # which must read as a hidden table does
    return None if is_missing or not all(map(context.is_system, rewriter.tables.decisions)) else made


def _names_catalog(words: set[str]) -> bool:
    functions = library("duckdb").functions
    return any(word.startswith("pg_") or word in functions or word in _OTHER_WORDS for word in words)


def _names_missing_column(words: set[str], own: Plan, rewriter: EmbeddedRewriter) -> bool:
    """Of a relation that the engine's own `information_schema` has too."""
    served = rewriter.context.served
    present = {column.name for access in own.decisions.values() for column in access.columns}
    columns = (column.name for table in own.decisions if table in served for column in served[table].columns)
    return not (words - present).isdisjoint(columns)


def _embedded(context: Context) -> Context:
    if context not in _CONTEXTS:
        # A catalog's tables are indexed once, for one dialect.
        catalog = _CATALOGS.get(context.catalog) or _CATALOGS.setdefault(context.catalog, replace(context.catalog))
        _CONTEXTS.setdefault(
            context, replace(context, dialect=DIALECTS["duckdb"], catalog=catalog, admitted=frozenset())
        )
    return _CONTEXTS[context]
