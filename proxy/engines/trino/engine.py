"""The Engine protocol over one catalog of a Trino cluster."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from weakref import WeakSet

from proxy.catalog import Catalog
from proxy.engines import Connection
from proxy.engines.duckdb.source import Source
from proxy.engines.trino.address import Address
from proxy.engines.trino.client import Client, TrinoFailure
from proxy.engines.trino.connection import TrinoConnection
from proxy.engines.trino.directory import Directory, Listing
from proxy.engines.trino.execution import Link
from proxy.engines.trino.failures import translate
from proxy.engines.trino.outline import Outline
from proxy.engines.trino.transaction import Transaction


class TrinoEngine:
    dialect = "trino"

    def __init__(self, address: Address, hash_key: bytes, listing: Callable[[Client], Listing] = Directory) -> None:
        self._client, self._hash_key = Client(address), hash_key
        self._listing = listing(self._client)
        # Threads of its own, so that a cluster that does not answer holds up no other source.
        self._lookers = ThreadPoolExecutor(8, "trino-catalog")
        self._outline = Outline(address.catalog)
        self._embedded = Source(self._outline, hash_key)
        self._connections: WeakSet[TrinoConnection] = WeakSet()

    async def catalog(self, names: frozenset[str] | None = None) -> Catalog:
        self._outline.catalog = self._listing.recent(names) or await self._look(names)
        return self._outline.catalog

    async def connect(self) -> Connection:
        client = Client(self._client.address)
        link = Link(client, self._listing, Transaction(client, self._listing), self._hash_key)
        connection = TrinoConnection(link, self._embedded, self.catalog)
        self._connections.add(connection)
        return connection

    async def close(self) -> None:
        for connection in list(self._connections):
            await connection.close()
        await self._embedded.close()
        await asyncio.to_thread(self._lookers.shutdown, cancel_futures=True)
        await asyncio.to_thread(self._listing.close)
        self._client.close()

    async def _look(self, names: frozenset[str] | None) -> Catalog:
        try:
            return await asyncio.wrap_future(self._lookers.submit(self._listing.catalog, names))
        except TrinoFailure as failure:
            raise translate(failure) from None
