"""A store: opened on demand, opened again when it changes, and released for writers."""

from __future__ import annotations

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import duckdb

from proxy.catalog import Catalog
from proxy.engines.duckdb.instance import Instance
from proxy.engines.duckdb.introspection import read_catalog
from proxy.engines.duckdb.store import Busy, Stamp, Store
from proxy.errors import IO_ERROR, SHUTTING_DOWN, SqlError

IDLE_SECONDS = 1.0
WRITER_WAIT_SECONDS = 5.0
_RETRY_SECONDS = 0.05


@dataclass(eq=False)
class Snapshot:
    """One state of the store. It stays open for its users after the store has changed."""

    instance: Instance
    catalog: Catalog
    stamp: Stamp
    users: int = 0
    idle_since: float = 0.0
    invalid: bool = False  # DuckDB refuses all work after a fatal error


class Source:
    """Called on the event loop only."""

    def __init__(self, store: Store, hash_key: bytes) -> None:
        self._store = store
        self._hash_key = hash_key
        self._latest: Snapshot | None = None
        self._open: set[Snapshot] = set()
        self._opening: asyncio.Task[Snapshot] | None = None
        self._idle_timer: asyncio.TimerHandle | None = None
        self._closed = False
        # One thread for both: an instance that closed after its successor opened would drop the process's file lock.
        self._thread = ThreadPoolExecutor(1, "duckdb-file")

    async def catalog(self) -> Catalog:
        stamp = await self._stamp()
        if self._latest and self._latest.stamp == stamp:
            return self._latest.catalog
        return (await self._current()).catalog

    async def acquire(self) -> Snapshot:
        """The store as it is now, held open until `release`."""
        expected = self._latest
        snapshot = await self._current()
        # A statement was rewritten for the catalog given out before; under another it might read what it must not.
        if expected and snapshot.catalog is not expected.catalog:
            raise SqlError("40001", "the database's schema changed as the statement began", hint="Run it again.")
        snapshot.users += 1
        return snapshot

    def release(self, snapshot: Snapshot) -> None:
        snapshot.users -= 1
        snapshot.idle_since = time.monotonic()
        if not snapshot.users and not self._closed:
            self._close_idle()

    async def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._opening:
            await asyncio.wait([self._opening])
        while self._open:
            self._thread.submit(self._open.pop().instance.close)
        await asyncio.to_thread(self._thread.shutdown)

    async def _stamp(self) -> Stamp:
        return self._store.stamp() if self._store.is_one_file else await asyncio.to_thread(self._store.stamp)

    async def _current(self) -> Snapshot:
        stale = self._opening  # it may have looked at the store before this call
        stamp = await self._stamp()
        while not self._closed:
            if self._store.is_wanted():
                self._close_idle()
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            latest = self._latest
            if latest and latest in self._open and not latest.invalid and latest.stamp == stamp:
                return latest
            opening = self._opening = self._opening or asyncio.create_task(self._reopen())
            opened = await asyncio.shield(opening)
            # Looking again would never end while some program keeps writing a file.
            if opening is not stale:
                stamp = opened.stamp
        raise SqlError(SHUTTING_DOWN, "the server is shutting down")

    async def _reopen(self) -> Snapshot:
        try:
            if self._latest in self._open and self._latest and not self._latest.users:
                self._close(self._latest)
            self._latest = await self._wait_for_writer()
        finally:
            self._opening = None
        self._open.add(self._latest)
        self._close_idle()
        return self._latest

    async def _wait_for_writer(self) -> Snapshot:
        deadline = time.monotonic() + WRITER_WAIT_SECONDS
        while not (snapshot := await asyncio.wrap_future(self._thread.submit(self._try_open))):
            if self._closed or time.monotonic() > deadline:
                raise SqlError("55P03", "the database file is locked by a writer", hint="Try again when it is done.")
            await asyncio.sleep(_RETRY_SECONDS)
        return snapshot

    def _try_open(self) -> Snapshot | None:
        """Runs on the thread. None means that a writer is at work."""
        stamp = self._store.stamp()
        try:
            instance = Instance(self._store, stamp, self._hash_key)
        except Busy:
            return None
        except (duckdb.Error, OSError):
            raise SqlError(IO_ERROR, "DuckDB could not open the source") from None
        try:
            return Snapshot(instance, self._catalog_of(instance, stamp), stamp, idle_since=time.monotonic())
        except BaseException:
            instance.close()
            raise

    def _catalog_of(self, instance: Instance, stamp: Stamp) -> Catalog:
        latest = self._latest
        if latest and latest.stamp == stamp:
            return latest.catalog
        try:
            with instance.connect("UTC") as handle:
                return read_catalog(handle, self._store, latest.catalog if latest else None)
        except duckdb.Error:
            raise SqlError(IO_ERROR, "the catalog of the source cannot be read") from None

    def _close_idle(self) -> None:
        for snapshot in [snapshot for snapshot in self._open if not snapshot.users]:
            left = snapshot.idle_since + IDLE_SECONDS - time.monotonic()
            if snapshot.invalid or snapshot is not self._latest or self._store.is_wanted():
                self._close(snapshot)
            elif not self._store.is_one_file:
                continue
            elif left <= 0:
                self._close(snapshot)
            elif not self._idle_timer and not self._closed:
                self._idle_timer = asyncio.get_running_loop().call_later(left, self._on_idle_timer)

    def _on_idle_timer(self) -> None:
        self._idle_timer = None
        self._close_idle()

    def _close(self, snapshot: Snapshot) -> None:
        self._open.remove(snapshot)
        self._thread.submit(snapshot.instance.close)
