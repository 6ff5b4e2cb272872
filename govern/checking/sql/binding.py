"""Compiles a policy's SQL with the proxy's own rewriter."""

from __future__ import annotations

from dataclasses import replace
from types import SimpleNamespace
from typing import NamedTuple, cast

from sqlglot import exp

from govern.checking.sql.uses import Use
from govern.snapshot import Snapshot
from proxy.access import Clearance, Snippet, TableAccess
from proxy.catalog import Table
from proxy.errors import UNDEFINED_TABLE, Refusal, SqlError
from proxy.sql.context import Context
from proxy.sql.dialects import DIALECTS
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.writer import write
from proxy.sql.scope import Scan
from proxy.sql.snippets import ROW, parse_snippet
from proxy.sql.tables import raw_table
from proxy.sql.trino.rewriter import rewriter_for

_OF_THE_ENGINE = ("pg_", "duckdb_", "information_schema")


class Unknowable(Exception):
    """Whether it compiles depends on something that is not at hand."""


class Trial(NamedTuple):
    use: Use
    snippet: Snippet
    tree: exp.Expr
    query: str  # which compiles if the expression does, and has it as its one column
    mapping_tables: list[Table]


class Compiler:
    def __init__(self, source: str, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        # A lake's tables are named as they are, and not by the views that its engine makes for each statement.
        catalog = replace(snapshot.catalogs[source], is_lake=False)
        clearance = cast(Clearance, SimpleNamespace(policy_version=""))  # a policy's SQL is under no policy
        dialect = DIALECTS[snapshot.dialects[source]]
        self.context = Context(source, dialect, catalog, frozenset(), clearance, "", None, catalog.search_path)

    def bind(self, use: Use, snippet: Snippet) -> Trial:
        """Raises SqlError with the cause that the proxy keeps from callers."""
        access = TableAccess(True, filters=() if use.is_mask else (snippet,))
        context, scan = self.context, Scan(use.table, access, ROW, {})
        try:
            tree = rewriter_for(context, Literals([])).bind_snippet(snippet, scan)
        except Refusal as refusal:
            cause = refusal.__cause__ if isinstance(refusal.__cause__, SqlError) else refusal
            if cause.sqlstate == UNDEFINED_TABLE and not self._snapshot.is_live:
                self._require_listed(snippet)
            raise cause from None
        sql, table = write(tree), write(raw_table(use.table, context, only=False))
        # In WHERE, an aggregate or a window is an error, as it is where the proxy puts the expression.
        condition = f"CAST({sql} AS {use.column.type}) IS NULL" if use.is_mask and use.column else sql
        read = (context.table(each.db, each.name) for each in tree.find_all(exp.Table) if each.db)
        query = f"SELECT {sql} FROM {table} AS {ROW} WHERE {condition}"
        return Trial(use, snippet, tree, query, list(filter(None, read)))

    def _require_listed(self, snippet: Snippet) -> None:
        sources = {source.casefold() for source in (*self._snapshot.catalogs, *self._snapshot.unread)}
        for table in parse_snippet(snippet, self.context.dialect).find_all(exp.Table):
            if (table.db or table.name).lower().startswith(_OF_THE_ENGINE):
                raise Unknowable("a snapshot does not hold the engine's own catalog")
            if table.catalog and table.catalog.casefold() not in sources:
                raise Unknowable(f"a snapshot does not say whether the database is called {table.catalog}")
