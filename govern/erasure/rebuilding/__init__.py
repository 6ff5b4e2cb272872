"""Fills a derived table anew, from its `derived:` query or, if it is a materialized view, from its own definition."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from govern.config.sources import DuckDBSource, PostgresSource, TrinoSource
from govern.erasure.finding.treatment import protected_columns, writable
from govern.erasure.rebuilding.query import Query, read_query
from govern.erasure.stores import StoreFailure
from govern.lineage.facts import EVERY_COLUMN, FullName, Input
from govern.lineage.readers.sql import Unreadable
from govern.lineage.records import key_of, table_name
from govern.policy.protection import protection_of
from govern.sources import dialects
from govern.state.leases import confirm_lease
from proxy.catalog import Column, Kind, Table
from proxy.changes import Flow
from proxy.engines.trino.address import is_addressable
from proxy.sql.grammar.writer import quote_name

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection

    from govern.erasure.estate import Estate


class _Unbuildable(StoreFailure):
    """Its text follows "it cannot be rebuilt: "."""


def why_not_rebuildable(estate: Estate, name: FullName) -> str | None:
    """A clause that ends in the remedy. It reads no row, and raises StoreFailure only if the store does not answer."""
    try:
        _query(estate, name)
    except _Unbuildable as reason:
        return str(reason)
    return None


def rebuild(estate: Estate, name: FullName) -> None:
    """Replaces all of its rows, or else raises StoreFailure and changes nothing."""
    try:
        query = _query(estate, name)
        rows = query and _rows(estate, name, query)
    except _Unbuildable as reason:
        raise StoreFailure(f"it cannot be rebuilt: {reason}") from None
    confirm_lease()  # or rows that were read before a stall could bring back somebody who was erased during it
    estate.store(name.source).refill(estate.tables[name], rows)


def _query(estate: Estate, name: FullName) -> Query | None:
    """None for a materialized view."""
    if not (table := estate.tables.get(name)):
        raise _Unbuildable(f"there is no table {name}")
    if table.is_materialized:
        return None
    entries = estate.policies.entries.matching(name.source, table_name(name))
    texts = {entry.derived for entry in entries if entry.derived}
    if len(texts) != 1:
        raise _Unbuildable(f"it has {'several `derived:` queries' if texts else 'no `derived:` query'}; give it one")
    if reason := estate.store(name.source).unwritable(table):
        raise _Unbuildable(reason)
    try:
        query = read_query(name, texts.pop(), dialects(estate.config)[name.source], estate.tables)
    except Unreadable as fault:
        raise _Unbuildable(f"its `derived:` query cannot be read: {fault}") from None
    _check_origins(estate, name, query)
    if EVERY_COLUMN not in query.derivation.columns:
        _given_names(table, query.derivation.columns)
    _check_protection(estate, name, query)
    if isinstance(estate.config.sources[name.source], TrinoSource) and not _catalogs(estate, name, query):
        raise _Unbuildable("its `derived:` query must be in Trino's SQL, and read only sources on the same cluster")
    return query


def _check_origins(estate: Estate, name: FullName, query: Query) -> None:
    for origin in query.read:
        if origin == name:
            raise _Unbuildable("its `derived:` query reads the table itself; have it read what the table is made from")
        if origin.source in estate.down:
            raise StoreFailure(f"{origin.source}, from which it is rebuilt, cannot be read")
        if origin not in estate.tables:
            raise _Unbuildable(f"its `derived:` query reads {origin}, which is not among the sources; mend the query")


def _given_names(table: Table, given: Collection[str]) -> dict[str, str]:
    """For each column that must be written, its name among the query's."""
    spellings = {name.casefold(): name for name in given} | {name: name for name in given}
    columns = writable(table, [column.name for column in table.columns])
    found = {name: spellings.get(name) or spellings.get(name.casefold(), "") for name in columns}
    if missing := [name for name, spelling in found.items() if not spelling]:
        raise _Unbuildable(f"its `derived:` query does not give {', '.join(missing)}; add every column to the query")
    return found


def _check_protection(estate: Estate, name: FullName, query: Query) -> None:
    """Tokens and ciphertext can be copied as they are. Nothing else may go into a protected column."""
    inputs = {column.casefold(): each for column, each in query.derivation.columns.items()}
    origins = {key_of(origin): origin for origin in query.read}

    def stored_tag(given: Input) -> str | None:
        if given.flow is not Flow.COPY or not (origin := origins.get(key_of(given.table))):
            return None
        table, tagging = estate.tables[origin], estate.tagging(origin)
        for position, column in enumerate(table.columns):
            is_mixed = any(mark.is_mixed for mark in tagging.marks(position))
            if column.name.casefold() == given.column.casefold() and not is_mixed:
                return protected_columns(table, tagging, estate.policies).get(column.name)
        return None

    for position, column in enumerate(estate.tables[name].columns):
        protection = protection_of(estate.tagging(name), position, estate.policies.protection)
        if protection and set(map(stored_tag, inputs.get(column.name.casefold(), ()))) != {protection.tag}:
            raise _Unbuildable(
                f"its `derived:` query would write clear values into {column.name}, which `protection` covers; "
                "fill it with `govern load`, and give it a column with the subject's key"
            )


def _rows(estate: Estate, name: FullName, query: Query) -> pa.Table | str:
    """Or a query for the table's own engine."""
    if catalogs := _catalogs(estate, name, query):
        return query.sql(lambda origin: ".".join(map(quote_name, (catalogs[origin.source], *origin[1:]))))
    source = estate.config.sources[name.source]
    is_local = all(origin.source == name.source for origin in query.read)
    if is_local and query.dialect == dialects(estate.config)[name.source]:
        if isinstance(source, PostgresSource):
            return query.sql(lambda origin: ".".join(map(quote_name, origin[1:])))
        if isinstance(source, DuckDBSource):
            from govern.erasure.stores.duckdb.database import own_name  # with DuckDB, slow to import

            database = own_name(source.path)  # or else a schema of the file's name would be ambiguous
            return query.sql(lambda origin: ".".join(map(quote_name, (database, *origin[1:]))))
    rows = _run_apart(estate, query)
    names = _given_names(estate.tables[name], rows.column_names)
    return rows.select(list(names.values())).rename_columns(list(names))


def _catalogs(estate: Estate, name: FullName, query: Query) -> dict[str, str]:
    """By source, if the table's own Trino cluster can run the query. Otherwise none."""
    tables = [name, *query.read]
    sources = {each.source for each in tables}
    addresses = {source: trino.address for source in sources if (trino := estate.config.trino(source))}
    is_one_cluster = len(addresses) == len(sources) and len({each.server for each in addresses.values()}) == 1
    is_runnable = is_one_cluster and query.dialect == "trino" and all(map(is_addressable, map(table_name, tables)))
    return {source: each.catalog for source, each in addresses.items()} if is_runnable else {}


def _run_apart(estate: Estate, query: Query) -> pa.Table:
    from govern.erasure.stores.matching import reporting, scratch  # with DuckDB and Arrow, slow to import

    views = {origin: f"govern_origin_{number}" for number, origin in enumerate(query.read)}
    with reporting("run the `derived:` query, which across sources must be in DuckDB's SQL"), scratch() as connection:
        connection.execute("SET enable_external_access = false; SET lock_configuration = true")
        for origin, view in views.items():
            table = estate.tables[origin]
            rows = estate.store(origin.source).rows(table, None, query.needed(origin, table))
            connection.register(f"{view}_rows", rows)
            cells = (_typed(connection, rows, column) for column in table.columns if column.name in rows.column_names)
            connection.execute(f"CREATE TEMP VIEW {view} AS SELECT {', '.join(cells)} FROM {view}_rows")
        return connection.sql(query.sql(views.__getitem__)).to_arrow_table()


def _typed(connection: DuckDBPyConnection, rows: pa.Table, column: Column) -> str:
    """A number of no fixed scale comes as text, which would neither add up nor sort."""
    cell = quote_name(column.name)
    if column.kind is not Kind.DECIMAL or "string" not in str(rows.schema.field(column.name).type):
        return cell
    longest = f"coalesce(max(length(split_part({cell}, '.', 2))), 0)"
    [(scale,)] = connection.from_arrow(rows.select([column.name])).aggregate(longest).fetchall()
    return f"CAST({cell} AS DECIMAL(38, {scale})) AS {cell}"
