"""Opens sessions on one PostgreSQL database, and keeps its catalog current on a connection of its own."""

from __future__ import annotations

import asyncio
import json
import re
from collections import defaultdict
from collections.abc import Iterable

from proxy.catalog import Catalog
from proxy.engines.hash_key import pads
from proxy.engines.postgres.address import Address
from proxy.engines.postgres.connection import PostgresConnection, Upstream
from proxy.engines.postgres.introspection import ALL_STAMPS, NAMED_STAMPS, Introspector
from proxy.engines.postgres.link import Link, rows_of
from proxy.errors import CONNECTION_FAILURE, NOT_SUPPORTED, SqlError
from proxy.sql.grammar.writer import quote_name
from proxy.wire import frontend

_OLDEST_VERSION = 14
_CHECK_SECONDS, _LOAD_SECONDS = 10, 120
_SESSION = {
    "client_encoding": "UTF8",
    "standard_conforming_strings": "on",  # the rewriter's idea of where a string ends
    "default_transaction_read_only": "on",
    "DateStyle": "ISO",
    "jit": "off",
}
_CATALOG_SESSION = _SESSION | {"plan_cache_mode": "force_generic_plan"}
_CATALOG_SESSION |= {"statement_timeout": "0", "lock_timeout": "5s"}
# The key goes as parameters, once: statements' texts reach the server's log and pg_stat_activity.
_PREPARE_SESSION = """SELECT pg_catalog.set_config('search_path', $1, false),
    pg_catalog.set_config('govern.hash_inner', $2, false) IS NULL,
    pg_catalog.set_config('govern.hash_outer', $3, false) IS NULL"""


class PostgresEngine:
    dialect = "postgres"

    def __init__(self, address: Address, hash_key: bytes) -> None:
        self._address = address
        self._pads = [pad.hex() for pad in pads(hash_key)]
        self._upstream, self._introspector = Upstream(), Introspector()
        self._lock = asyncio.Lock()
        self._link: Link | None = None
        self._default_path = ""
        self._catalog: Catalog | None = None
        self._stamps: dict[str, set[str]] = {}

    async def catalog(self, names: frozenset[str] | None = None) -> Catalog:
        async with self._lock:
            try:
                return await self._current(names)
            except BaseException as error:
                await self.close()  # an answer may be half read
                if isinstance(error, TimeoutError):
                    raise SqlError(CONNECTION_FAILURE, "the database does not answer") from None
                raise

    async def connect(self) -> PostgresConnection:
        if not self._catalog:
            await self.catalog()
        link = await Link.open(self._address, _SESSION)
        connection = PostgresConnection(link, self._upstream)
        try:
            await link.fetch(_PREPARE_SESSION, self._upstream.search_path, *self._pads)
        except BaseException:
            await link.close()
            raise
        return connection

    async def close(self) -> None:
        link, self._link = self._link, None
        if link:
            await link.close()

    async def _current(self, names: frozenset[str] | None) -> Catalog:
        if not self._link or self._link.closed:
            await self.close()
            self._link = await Link.open(self._address, _CATALOG_SESSION)
            await self._prepare(self._link)
        if not self._catalog or await self._has_changed(self._link, names):
            async with asyncio.timeout(_LOAD_SECONDS):
                return await self._load(self._link)
        return self._catalog

    async def _prepare(self, link: Link) -> None:
        if int(re.split(r"\D", link.status["server_version"])[0]) < _OLDEST_VERSION:
            raise SqlError(NOT_SUPPORTED, f"Govern needs PostgreSQL {_OLDEST_VERSION} or later")
        self._default_path = (await link.fetch("SELECT pg_catalog.current_setting('search_path')"))[0][0] or ""
        await link.request(frontend.query("SET search_path = pg_catalog"))
        await link.request(frontend.parse(b"stamps", NAMED_STAMPS, ()) + frontend.SYNC)

    async def _has_changed(self, link: Link, names: frozenset[str] | None) -> bool:
        if names is None:
            async with asyncio.timeout(_LOAD_SECONDS):
                return _grouped(await link.fetch(ALL_STAMPS)) != self._stamps
        request = frontend.bind(b"", b"stamps", (), [json.dumps(list(names)).encode()], ()) + frontend.execute(b"", 0)
        async with asyncio.timeout(_CHECK_SECONDS):
            stamps = _grouped(rows_of(await link.request(request + frontend.SYNC)))
        return any(stamps.get(name) != self._stamps.get(name) for name in ("", *names))

    async def _load(self, link: Link) -> Catalog:
        await link.request(frontend.query("BEGIN ISOLATION LEVEL REPEATABLE READ"))
        await link.fetch("SELECT set_config('search_path', $1, true)", self._default_path)
        search_path = tuple(
            row[0] or "" for row in await link.fetch("SELECT pg_catalog.unnest(pg_catalog.current_schemas(false))")
        )
        await link.request(frontend.query("SET LOCAL search_path = pg_catalog"))
        stamps = _grouped(await link.fetch(ALL_STAMPS))
        catalog = await self._introspector.catalog(link, self._address.database, search_path)
        unsafe = await self._introspector.schemas_with_own_operators(link)
        await link.request(frontend.query("COMMIT"))
        is_whole = all(table.definition != "" for table in catalog.tables.values())
        self._stamps = stamps if is_whole else stamps | {".": set()}  # so that the next full check loads it again
        self._search_only(schema for schema in search_path if schema not in unsafe and schema != "pg_catalog")
        if not self._catalog or vars(catalog) != vars(self._catalog):
            self._catalog = catalog
            self._upstream.generation += 1
        return self._catalog

    def _search_only(self, schemas: Iterable[str]) -> None:
        """Tables, functions and types are always qualified, but operators cannot be. So sessions do not search a
        schema with an operator that belongs to no extension: its function could read anything."""
        self._upstream.search_path = ", ".join(["pg_catalog", *map(quote_name, schemas), "pg_temp"])


def _grouped(rows: list[list[str | None]]) -> dict[str, set[str]]:
    stamps = defaultdict(set)
    for name, stamp in rows:
        stamps[name or ""].add(stamp or "")
    return dict(stamps)
