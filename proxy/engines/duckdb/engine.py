"""The Engine protocol over one store."""

from __future__ import annotations

from weakref import WeakSet

from proxy.catalog import Catalog
from proxy.engines import Connection
from proxy.engines.duckdb.connection import DuckDBConnection
from proxy.engines.duckdb.source import Source
from proxy.engines.duckdb.store import Store


class DuckDBEngine:
    dialect = "duckdb"

    def __init__(self, store: Store, hash_key: bytes) -> None:
        self._source = Source(store, hash_key)
        self._connections: WeakSet[DuckDBConnection] = WeakSet()

    async def catalog(self, names: frozenset[str] | None = None) -> Catalog:
        return await self._source.catalog()

    async def connect(self) -> Connection:
        connection = DuckDBConnection(self._source)
        self._connections.add(connection)
        return connection

    async def close(self) -> None:
        for connection in list(self._connections):
            await connection.close()
        await self._source.close()
