"""Gathers the catalog's SQL that one statement needs, and fills it in for the caller."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from weakref import WeakKeyDictionary

from sqlglot import exp

from proxy.access import ColumnAccess, Mask, MaskKind, Reason, Snippet, TableAccess
from proxy.catalog import TEMPORARY, Table
from proxy.kept import Kept, keep
from proxy.settings import FIXED_SETTINGS, spelled
from proxy.sql.context import Context
from proxy.sql.grammar.nodes import Verbatim, name, words
from proxy.sql.grammar.writer import quote_name
from proxy.sql.plan import HIDDEN
from proxy.sql.shape import quote
from proxy.sql.system.library import library, relation_name
from proxy.sql.system.listing import Readable, is_dump, listing_for
from proxy.sql.system.relations import rows_sql

_VALUE, _SHARED = re.compile(r"\$\{(\w+)\}"), re.compile(r"(?:FROM|JOIN) govern_(\w+)")
_REASONS = (Reason("a catalog table; it lists only what the caller may read"),)
# On DuckDB these take a look at every table, so the engine keeps their rows.
_KEPT = ("relations", "attributes", "keys", "names", "pg_class")
_HELD = WeakKeyDictionary[Context, dict[str, Kept]]()  # for as long as any plan of that context


def system_access(context: Context, table: Table) -> TableAccess:
    if table.name not in context.served:
        return TableAccess(False, complaint="this part of the catalog is not served")
    columns = tuple(ColumnAccess(each.name, Mask(MaskKind.CLEAR)) for each in table.columns)
    # The rows are filtered beneath the scan. That it has a filter is what puts a fence around it.
    return TableAccess(True, columns, (Snippet("TRUE"),), reasons=_REASONS)


class Lookups:
    def __init__(self, context: Context) -> None:
        self.context, self.library = context, library(context.dialect.name)
        self.is_used = False  # by a function or a cast
        self._needed: list[str] = []

    def sql(self, body: str) -> Verbatim:
        """For inside the caller's statement, where it holds no value of the listing."""
        self.is_used = True
        is_default = self.context.search_path == self.context.catalog.search_path
        sql = self.library.expand(f"({body})", "on_own_path" if is_default else None)
        self._needed += _SHARED.findall(sql)
        return Verbatim(this=_VALUE.sub(lambda found: self._session_values[found[1]], sql))

    def definitions(self, tables: Sequence[Table], readable: Callable[[], Sequence[Readable]]) -> list[exp.CTE]:
        """Of the tables' rows and of all that they and the lookups read, each after those that it reads."""
        made: dict[str, str] = {}
        for title in [*(table.name.name for table in tables), *self._needed]:
            self._define(title, made, readable)
        ctes = [
            exp.CTE(
                alias=exp.TableAlias(this=name(f"govern_{title}")),
                materialized=words(self._manner(title)),
                this=exp.Subquery(this=Verbatim(this=sql)),
            )
            for title, sql in made.items()
        ]
        for cte in ctes:
            cte.meta["start"] = HIDDEN
        return ctes

    def _define(self, title: str, made: dict[str, str], readable: Callable[[], Sequence[Readable]]) -> None:
        if title not in made:
            is_kept = title in _KEPT and self.context.dialect.is_duckdb
            made[title] = f"FROM {self._kept(title, readable).view}" if is_kept else self._filled(title, made, readable)

    def _filled(self, title: str, made: dict[str, str], readable: Callable[[], Sequence[Readable]]) -> str:
        """What it reads is defined first."""
        sql = self.library.expand(self.library.shared.get(title) or self._rows(title))
        for other in _SHARED.findall(sql):
            self._define(other, made, readable)
        session = self._session_values
        return _VALUE.sub(lambda it: session.get(it[1]) or listing_for(self.context, readable).value(it[1]), sql)

    def _kept(self, title: str, readable: Callable[[], Sequence[Readable]]) -> Kept:
        held = _HELD.setdefault(self.context, {})
        if title not in held:
            made: dict[str, str] = {}
            sql = self._filled(title, made, readable)
            before = ", ".join(f"govern_{other} {self._manner(other)} ({body})" for other, body in made.items())
            held.setdefault(title, keep(f"WITH {before} {sql}", self.context.catalog))
        return held[title]

    def _manner(self, title: str) -> str:
        return "AS MATERIALIZED" if title in self.library.shared and title not in _KEPT else "AS NOT MATERIALIZED"

    def _rows(self, title: str) -> str:
        table = relation_name(title)
        return rows_sql(self.context.served[table], self.library.relations[table], self.context.dialect)

    @cached_property
    def _session_values(self) -> dict[str, str]:
        context = self.context
        searched = (TEMPORARY, "pg_catalog", *context.search_path)
        settings = {name: values[0] for name, values in FIXED_SETTINGS.items()} | dict(context.settings)
        return {
            "dump": str(is_dump(context)),
            "settings": "".join(f"({quote(spelled(name))}, {quote(value)}), " for name, value in settings.items()),
            "user": quote(context.user),
            "source": quote(context.source),
            "database": quote(context.catalog.database),
            "path": quote(", ".join(map(quote_name, context.search_path))),
            "searched": f"ARRAY[{', '.join(map(quote, searched))}]",
            "reserved": quote(" ".join(sorted(context.dialect.reserved | context.dialect.callable_words)).lower()),
        }
