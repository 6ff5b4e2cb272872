"""One client's session on PostgreSQL."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from itertools import count

from proxy.catalog import Catalog, Column, Table
from proxy.engines import CopyFormat, Description, Query, Sink, Write
from proxy.engines.postgres.link import Answer, Link, Listener
from proxy.engines.postgres.own_catalog import OwnCatalog
from proxy.engines.postgres.snapshot import Snapshot
from proxy.engines.postgres.staging import copy_statement, staging_table
from proxy.errors import FAILED_TRANSACTION, SqlError
from proxy.reads import Read
from proxy.wire import backend, frontend
from proxy.wire.framing import HEADER, Reader
from proxy.wire.frontend import DESCRIBE_AND_RUN, RUN

_MAX_PREPARED = 256
_header = HEADER.pack
_ROW_VERBS = ("INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE")
_NOT_BEGUN = ("42", "0A", "26", "08")  # classes of error that a statement kept from earlier may be the cause of
_SET_PATH = "SELECT pg_catalog.set_config('search_path', $1, $2)"


_Key = tuple[str, tuple[int, ...], int]  # SQL, its parameters' types, and the generation of the catalog


@dataclass
class Upstream:
    """What the engine has last learned of the database, for its connections to follow."""

    snapshot: Callable[[frozenset[str] | None], Awaitable[Snapshot]]
    generation: int = 0  # of the catalog
    search_path: str = ""  # for the names in a statement
    trigger_path: str = ""  # for those in the database's own code, which a write sets off


class PostgresConnection:
    def __init__(self, link: Link, upstream: Upstream, release: Callable[[Link], Awaitable[None]]) -> None:
        self._link, self._upstream, self._release = link, upstream, release
        self._search_path = upstream.search_path
        self._own = OwnCatalog(link)
        self._prepared: dict[_Key, bytes] = {}
        self._abandoned = b""  # Close messages to send with the next request
        self._names = count()
        self._is_released = False
        self._sent_ahead: _Key | None = None
        self._newest: _Key | None = None

    @property
    def closed(self) -> bool:
        return self._is_released or self._link.closed

    async def describe(self, sql: str, parameter_types: tuple[int, ...], reads: Sequence[Read] = ()) -> Description:
        await self._follow_path()
        request = frontend.parse(b"", sql, parameter_types) + frontend.describe(b"S", b"") + frontend.SYNC
        answer = await self._link.request(request)
        fields = (field for body in answer.bodies(b"T") for field in backend.read_fields(body))
        return Description(Reader(answer.bodies(b"t")[0]).array("I"), tuple(fields))

    def query_ahead(self, plan: object, sql: str, listener: Listener) -> bool:
        """Sends a query without waiting, if it can. `run` takes up the answer if the listener does not."""
        self._sent_ahead = None
        is_on_path = self._search_path == self._upstream.search_path
        return is_on_path and self._link.send_ahead(frontend.query(sql), plan, listener)

    def execute_ahead(
        self, plan: object, sql: str, types: tuple[int, ...], keep: bool, rest: bytes, size: int, to: Listener
    ) -> bool:
        """As `query_ahead`. `rest` is the `size` bytes that follow the names in a Bind, then messages up to Sync."""
        upstream = self._upstream
        if self._search_path != upstream.search_path:
            return False
        key = self._sent_ahead = sql, types, upstream.generation + self._own.generation
        name, parse = (name, b"") if (name := self._prepared.get(key)) else self._parse(key, keep=keep)
        request = b"".join((parse, _header(b"B", len(name) + size + 6), b"\0", name, b"\0", rest))
        return self._link.send_ahead(request, plan, to)

    def stop_listening(self) -> None:
        """The statement's Parse may yet fail, or be cancelled."""
        self._link.stop_listening()
        if self._sent_ahead and self._sent_ahead is self._newest:
            self._forget(self._sent_ahead)

    async def drop_ahead(self) -> None:
        if self._link.ahead:
            await self._link.drop_ahead()

    async def run(self, query: Query, sink: Sink, *, describe: bool) -> int:
        if self._link.ahead and self._link.ahead is query.plan:
            watched = _Watched(sink)
            try:
                return (await self._link.take_ahead(watched)).rows
            except SqlError as error:
                if self._sent_ahead:
                    self._forget(self._sent_ahead)
                if watched.is_used or self.closed or error.sqlstate[:2] not in _NOT_BEGUN:
                    raise
        await self._follow_path()
        if describe and not (query.repeated or query.parameters or query.result_formats):
            return (await self._link.request(frontend.query(query.sql), sink)).rows
        return (await self._send(b"", query, DESCRIBE_AND_RUN if describe else RUN, sink)).rows

    async def open(self, query: Query) -> _Portal:
        await self._follow_path()
        name = b"cursor%d" % next(self._names)
        await self._send(name, query, frontend.SYNC)
        return _Portal(self._link, name)

    async def write(self, query: Query, what: Write, sink: Sink) -> int:
        await self._follow_path()
        if what.verb not in _ROW_VERBS:
            self._own.note_definition()
        if what.verb in _ROW_VERBS and self._upstream.trigger_path != self._upstream.search_path:
            answer = await self._write_on_trigger_path(query, sink)
        else:
            answer = await self._send(b"", query, DESCRIBE_AND_RUN, sink)
        written = answer.tags[-1].rpartition(b" ")[2]
        return int(written) if written.isdigit() else 0

    async def stage(
        self, table: Table, columns: Sequence[Column], options: CopyFormat, data: AsyncIterator[bytes]
    ) -> None:
        await self._link.command(staging_table(table, columns))
        await self._link.copy_in(copy_statement(options), data)

    async def catalog(self, names: frozenset[str] | None = None) -> Catalog:
        return await self._own.over(await self._upstream.snapshot(names))

    async def transact(self, sql: str) -> None:
        link, commits = self._link, sql.startswith("COMMIT")
        if commits and link.transaction == "T" and self._upstream.trigger_path != self._upstream.search_path:
            sql = f"SET LOCAL search_path = {self._upstream.trigger_path}; {sql}"  # for deferred triggers
        try:
            answer = await link.command(sql)
        finally:
            self._own.note_transaction()
        if commits and answer.tags[-1] != b"COMMIT":
            raise SqlError(FAILED_TRANSACTION, "the transaction had failed, and was rolled back")

    async def configure(self, name: str, value: str | None) -> None:
        if value is None:
            await self._link.fetch("SELECT pg_catalog.set_config($1, NULL, false)", name)
        else:
            await self._link.fetch("SELECT pg_catalog.set_config($1, $2, false)", name, value)

    async def show(self, name: str) -> str:
        if name in self._link.status:
            return self._link.status[name]
        return (await self._link.fetch("SELECT pg_catalog.current_setting($1)", name))[0][0] or ""

    async def cancel(self) -> None:
        if not self._is_released:
            await self._link.cancel()

    async def close(self) -> None:
        """The link may be another session's from now on."""
        if not self._is_released:
            self._is_released = True
            await self._release(self._link)

    async def _follow_path(self) -> None:
        if (path := self._upstream.search_path) != self._search_path:
            await self._link.fetch(_SET_PATH, path, "false")
            self._search_path = path if self._link.transaction == "I" else ""  # a rollback would undo it

    async def _write_on_trigger_path(self, query: Query, sink: Sink) -> Answer:
        """The statement's own names are settled once it is bound, so the path can be widened before it runs."""
        portal = await self.open(query)
        await self._link.fetch(_SET_PATH, self._upstream.trigger_path, "true")
        run = frontend.describe(b"P", portal.name) + frontend.execute(portal.name, 0)
        answer = await self._link.request(run + frontend.close(b"P", portal.name) + frontend.SYNC, sink)
        await self._link.fetch(_SET_PATH, self._upstream.search_path, "true")
        return answer

    async def _send(self, portal: bytes, query: Query, then: bytes, sink: Sink | None = None) -> Answer:
        """Binds the query to the portal, and goes on with the given messages."""
        key = (query.sql, query.parameter_types, self._upstream.generation + self._own.generation)
        name, request = (name, b"") if (name := self._prepared.get(key)) else self._parse(key, keep=query.repeated)
        request += frontend.bind(portal, name, query.parameter_formats, query.parameters, query.result_formats)
        try:
            return await self._link.request(request + then, sink)
        except SqlError:
            self._forget(key)  # the statement may not exist
            raise

    def _parse(self, key: _Key, *, keep: bool) -> tuple[bytes, bytes]:
        """The statement's name, and the messages that make it."""
        name = b""
        if keep:
            if len(self._prepared) >= _MAX_PREPARED:
                self._forget(next(iter(self._prepared)))
            name = self._prepared[key] = b"statement%d" % next(self._names)
        request, self._abandoned, self._newest = self._abandoned + frontend.parse(name, *key[:2]), b"", key
        return name, request

    def _forget(self, key: _Key) -> None:
        if name := self._prepared.pop(key, None):
            self._abandoned += frontend.close(b"S", name)


@dataclass
class _Watched:
    sink: Sink
    is_used: bool = False

    def write(self, data: bytes | memoryview, rows: int = 0) -> None:
        self.is_used = True
        self.sink.write(data, rows)

    async def drain(self) -> None:
        await self.sink.drain()


@dataclass(frozen=True)
class _Portal:
    link: Link
    name: bytes

    async def fetch(self, count: int, sink: Sink) -> int:
        return (await self.link.request(frontend.execute(self.name, count) + frontend.SYNC, sink)).rows

    async def close(self) -> None:
        if not self.link.closed:
            await self.link.request(frontend.close(b"P", self.name) + frontend.SYNC)
