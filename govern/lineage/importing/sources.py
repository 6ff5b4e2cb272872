"""What an import knows of the project's sources."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from govern.config import Config
from govern.config.sources import DuckDBSource, IcebergSource, PostgresSource, Source, TrinoSource
from govern.errors import GovernError
from govern.lineage.facts import FullName
from govern.lineage.readers.names import Names, SourceNames
from govern.lineage.readers.sql import Reading
from govern.sources import dialects
from proxy.catalog import Catalog, TableName
from proxy.engines.postgres.address import parse_url
from proxy.engines.trino.address import parse_url as parse_coordinator


class Sources:
    """Columns come only from catalogs: lineage may list just some of a table's, and in any order."""

    def __init__(self, config: Config, catalogs: Mapping[str, Catalog], otherwise: str | None = None) -> None:
        """`catalogs` lacks the sources that could not be read."""
        self._catalogs = catalogs
        self._folded: dict[str, dict[tuple[str, str], TableName]] = {}
        described = {name: _described(config, name, catalogs.get(name)) for name in config.sources}
        self.names = Names(described, config.lineage.namespaces, config.lineage.databases, otherwise)

    def may_have(self, table: FullName) -> bool:
        is_unread = table.source in self.names.sources and table.source not in self._catalogs
        return is_unread or self.columns_of(table) is not None

    def columns_of(self, table: FullName) -> Sequence[str] | None:
        if (catalog := self._catalogs.get(table.source)) is None:
            return None
        if table.source not in self._folded:
            self._folded[table.source] = {
                (each.schema.casefold(), each.name.casefold()): each for each in catalog.tables
            }
        alike = self._folded[table.source].get((table.schema.casefold(), table.table.casefold()))
        found = catalog.tables.get(TableName(table.schema, table.table)) or (alike and catalog.tables[alike])
        return [column.name for column in found.columns] if found else None

    def reading(self, source: str, schema: str | None, dialect: str, database: str = "") -> Reading:
        """With `database`, that one too is the source."""
        names = replace(self.names, databases={**self.names.databases, database: source}) if database else self.names
        schemas = [schema] if schema else names.sources[source].schemas if source in names.sources else ["public"]
        return Reading(dialect, source, schemas, self.columns_of, names.source_of, names.sources.__contains__)


def _described(config: Config, name: str, catalog: Catalog | None) -> SourceNames:
    source = config.sources[name]
    schemas = (catalog and catalog.search_path) or ("public" if isinstance(source, PostgresSource) else "main",)
    whereabouts: tuple[str | None, list[str]] = None, []
    with suppress(GovernError, ValueError):  # an import needs no credentials, so a variable may well be unset
        whereabouts = _whereabouts(source, config)
    return SourceNames(dialects(config)[name], schemas, *whereabouts)


def _whereabouts(source: Source, config: Config) -> tuple[str | None, list[str]]:
    if isinstance(source, PostgresSource):
        url = parse_url(source.url.get_secret_value(), config.folder)
        host = f"[{url.host}]" if ":" in url.host else url.host
        return url.database, [] if url.socket_path else [f"postgres://{host}:{url.port}/{url.database}"]
    if isinstance(source, TrinoSource):
        server = parse_coordinator(source.url.expand())
        return source.catalog, [f"trino://{f'[{server.host}]' if ':' in server.host else server.host}:{server.port}"]
    if isinstance(source, IcebergSource):
        warehouse, uri = (str(source.catalog.get(key, "")) for key in ("warehouse", "uri"))
        folder = warehouse.removeprefix("file://")
        places = [warehouse] if "://" in folder else [f"file:{config.folder / folder}"]
        return None, [*(places if warehouse else ()), *([uri] if uri.startswith("http") else ())]
    if isinstance(source, DuckDBSource):
        return source.path.stem, [f"duckdb://{path}" for path in (source.path, source.path.resolve(), source.path.name)]
    return None, [f"file:{path}" for path in (source.path, source.path.resolve())]
