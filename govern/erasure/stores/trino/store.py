"""Erasure in a catalog of a Trino cluster. Trino finds, changes and rewrites the rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property

import pyarrow as pa

from govern.erasure.selection import Cells, Selection
from govern.erasure.stores import Change, Purge, Store, StoreFailure
from govern.erasure.stores.placeholders import Blank
from govern.erasure.stores.trino import blanking, reading
from govern.erasure.stores.trino.conditions import conditions
from govern.erasure.stores.trino.portions import write_in_portions
from govern.erasure.stores.trino.procedures import UNLISTED, purge_iceberg
from govern.erasure.stores.trino.session import Session, reporting
from proxy.catalog import Table, TableName
from proxy.engines.duckdb.quoting import string
from proxy.engines.trino.address import Address
from proxy.engines.trino.client import TrinoFailure
from proxy.sql.grammar.writer import quote_name

ON_THE_CLUSTER = (
    "Trino's query history and event listeners, which keep Govern's statements: the numbers, dates and UUIDs by which "
    "rows were found as they are, and the texts as salted digests, against which a guess can be tested",
    "what Trino has cached, spilled or spooled of the rows that it read",
)
_BEHIND_THE_CONNECTOR = "backups, replicas, logs and earlier versions of objects in the system behind Trino's connector"


class TrinoStore(Store):
    def __init__(self, address: Address, unique_columns: Callable[[Table], Collection[str]] = lambda _: ()) -> None:
        self.session, self._unique_columns = Session(address), unique_columns
        self._chosen: dict[tuple[Table, tuple[str, ...]], dict[str, blanking.Filler]] = {}

    def tally(self, table: Table, selection: Selection | None, columns: Sequence[str]) -> Counter[Cells]:
        with reporting(f"read {table.name}"):
            return reading.tally(self.session, table, selection, columns)

    def size(self, table: Table) -> int:
        return self.tally(table, None, ()).total()

    def rows(self, table: Table, selection: Selection | None, columns: Sequence[str]) -> pa.Table:
        with reporting(f"read {table.name}"):
            return reading.rows(self.session, table, selection, columns)

    def combinations(
        self, table: Table, selection: Selection | None, columns: Sequence[str], start: str = ""
    ) -> Iterator[pa.Table]:
        with reporting(f"read {table.name}"):
            yield from reading.combinations(self.session, table, selection, columns, start)

    def filled(self, table: Table, selection: Selection, blanks: Mapping[str, Blank]) -> int:
        with reporting(f"read {table.name}"):
            is_filled = _is_filled(self._fillers(table, list(blanks)))
            return reading.tally(self.session, table, selection, (), is_filled).total()

    def blanks(self, table: Table, columns: Sequence[str]) -> Mapping[str, Blank]:
        with reporting(f"read {table.name}"):
            return blanking.blanks(self.session, self._fillers(table, columns))

    def unwritable(self, table: Table) -> str | None:
        if table.is_materialized:
            return "it is a materialized view, whose rows change only when it is refreshed"
        if table.definition is not None:
            return "it is a view, whose rows are those of its tables"
        with reporting(f"find out whether {table.name} can be changed"):
            try:
                if self._connector != "iceberg":  # planning tells, and runs nothing
                    self.session.rows(f"EXPLAIN DELETE FROM {self.session.name(table.name)} WHERE random() < 0")
            except TrinoFailure as failure:
                if failure.name != "NOT_SUPPORTED":
                    raise
                return f"Trino's {self._connector} connector cannot delete single rows"
        return None

    def unreadable(self) -> Mapping[TableName, str]:
        return {}

    def apply(self, changes: Sequence[Change]) -> None:
        """Each statement is a commit. Deleting comes first, since blanking changes the cells that select a row."""
        for change in sorted((each for each in changes if each.selection.wanted), key=lambda each: bool(each.blanked)):
            name = self.session.name(change.table.name)
            with reporting(f"{'anonymize' if change.blanked else 'delete from'} {change.table.name}"):
                start, further = f"DELETE FROM {name}", ""
                if chosen := change.blanked and self._fillers(change.table, change.blanked):
                    # Unlike any other name, the target of a SET has to be in lower case.
                    values = ", ".join(
                        f"{quote_name(column.lower())} = {each.value}" for column, each in chosen.items()
                    )
                    start, further = f"UPDATE {name} SET {values}", f" AND {_is_filled(chosen)}"
                for condition in conditions(change.table, change.selection):
                    write_in_portions(self.session, change.table.name, start, condition + further)

    def refill(self, table: Table, rows: pa.Table | str | None) -> None:
        if isinstance(rows, pa.Table):
            raise StoreFailure(f"{table.name} is in a trino source, where only a query of Trino's can refill a table")
        name = self.session.name(table.name)
        with reporting(f"rebuild {table.name}"):
            sql = _replacing(name, table, rows) if rows else f"REFRESH MATERIALIZED VIEW {name}"
            # A refresh looks for the view's unqualified names in the session's schema, which goes in a header.
            schema = table.name.schema if not rows and table.name.schema.isascii() else None
            self.session.write(sql, is_repeatable=False, schema=schema)

    def purge(self, tables: Collection[Table]) -> Mapping[TableName, Purge]:
        results = {}
        if tables:
            self.session.drop_stages()
        for table in tables:
            try:
                with reporting(f"purge {table.name}"):
                    results[table.name] = self._purge(table)
            except StoreFailure as failure:
                results[table.name] = Purge((str(failure),))
        return results

    def out_of_reach(self) -> Sequence[str]:
        return *ON_THE_CLUSTER, _BEHIND_THE_CONNECTOR, UNLISTED

    def close(self) -> None:
        self.session.close()

    def _purge(self, table: Table) -> Purge:
        if table.is_materialized:
            return Purge(shortfall="not purged: Govern does not reach the earlier files of a materialized view")
        if self._connector != "iceberg":
            return Purge(
                shortfall=f"not purged: Govern cannot clear or check the files behind Trino's {self._connector} "
                "connector; purge them in that system, or make it a source of its own"
            )
        return purge_iceberg(self.session, table.name)

    def _fillers(self, table: Table, columns: Sequence[str]) -> dict[str, blanking.Filler]:
        if (key := (table, tuple(columns))) not in self._chosen:
            self._chosen[key] = blanking.fillers(self.session, table, columns, self._unique_columns(table))
        return self._chosen[key]

    @cached_property
    def _connector(self) -> str:
        own = f"catalog_name = {string(self.session.catalog)}"
        for (name,) in self.session.rows(f"SELECT connector_name FROM system.metadata.catalogs WHERE {own}"):
            return str(name)
        raise StoreFailure(f"Trino has no catalog {self.session.catalog} that the source's user may use")


def _is_filled(chosen: Mapping[str, blanking.Filler]) -> str:
    return f"NOT ({' AND '.join(each.is_there for each in chosen.values()) or 'true'})"


def _replacing(name: str, table: Table, query: str) -> str:
    """One MERGE, and so one commit, that keeps the table's types and settings. Every old row joins one of two extra
    rows, by whether its first cell is NULL; a constant would make that a cross join."""
    columns = [quote_name(each.name) for each in table.columns]
    new = ", ".join(f"CAST(q.{column} AS {each.type})" for column, each in zip(columns, table.columns, strict=True))
    nulls, aliases = ", ".join(["NULL"] * len(columns)), [f"c{at}" for at in range(len(columns))]
    rows = f"SELECT -1, {new} FROM (\n{query}\n) AS q UNION ALL SELECT k, {nulls} FROM UNNEST(ARRAY[0, 1]) AS old(k)"
    return (
        f"MERGE INTO {name} AS t USING ({rows}) AS s(k, {', '.join(aliases)}) "
        f"ON s.k = IF(t.{columns[0]} IS NULL, 0, 1) WHEN MATCHED THEN DELETE "
        f"WHEN NOT MATCHED AND s.k < 0 THEN INSERT ({', '.join(columns)}) VALUES (s.{', s.'.join(aliases)})"
    )
