"""The server's own view of the sources, their lineage and the policies, for pages that run on threads."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Hashable
from functools import lru_cache
from math import inf
from operator import is_
from time import monotonic
from typing import TypeVar, cast

from anyio import from_thread

from govern.console.census import Census
from govern.policy import Policies
from govern.runtime import Runtime
from govern.snapshot import Snapshot
from govern.sources import dialects
from proxy.errors import SqlError
from proxy.gateway import Source

Q = TypeVar("Q", bound=Hashable)
T = TypeVar("T")

_FRESH_SECONDS, _PATIENCE_SECONDS = 5.0, 2.0
_ANSWERS = 32

log = logging.getLogger("govern")


class Holdings:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._looked = runtime, -inf
        self._looks: dict[str, asyncio.Task[bool]] = {}
        self.unread: list[str] = []  # the sources that are shown as they were last seen
        self._census: Census | None = None
        self._answers: tuple[list[object], Callable[..., object]] = [], object

    def census(self) -> Census:
        from_thread.run(self._catch_up)
        graph, policies, census = self._runtime.authority.lineage.current, self._runtime.policies.current, self._census
        if not census or census.graph is not graph or census.policies is not policies:
            self._census = census = Census(graph, policies)
        return census

    def answer(self, work_out: Callable[[Policies, Snapshot, Q], T], question: Q) -> T:
        """It is remembered until the policies, the lineage or a source's tables change."""
        from_thread.run(self._catch_up)
        authority, sources = self._runtime.authority, self._runtime.gateway.sources
        policies, graph, histories = self._runtime.policies.current, authority.lineage.current, {**authority.histories}
        catalogs = {name: sources[name].catalog for name in histories}
        basis, (known, remembered) = [policies, graph, *catalogs.values(), *histories.values()], self._answers
        if len(basis) != len(known) or not all(map(is_, basis, known)):
            snapshot = Snapshot(dialects(self._runtime.config), catalogs, histories, graph, is_live=True)
            remembered = lru_cache(_ANSWERS)(lambda work, asked: work(policies, snapshot, asked))
            self._answers = basis, remembered
        return cast(T, remembered(work_out, question))

    async def _catch_up(self) -> None:
        """A source that is slow to answer is not waited for, and not asked again until it has."""
        gateway = self._runtime.gateway
        if monotonic() > self._looked + _FRESH_SECONDS:
            self._looked = monotonic()
            for name, source in gateway.sources.items():
                if name not in self._looks or self._looks[name].done():
                    self._looks[name] = asyncio.create_task(self._look_at(source))
        if self._looks:
            await asyncio.wait(self._looks.values(), timeout=max(0, self._looked + _PATIENCE_SECONDS - monotonic()))
        self.unread = [name for name, look in self._looks.items() if not (look.done() and look.result())]
        if gateway.is_stale:
            await gateway.refresh()

    async def _look_at(self, source: Source) -> bool:
        try:
            await self._runtime.gateway.check_catalog(source, None)
        except SqlError as error:
            log.error("source %s cannot be read: %s", source.name, error.message)
            return False
        return True
