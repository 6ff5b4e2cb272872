"""What all sessions share: the sources, whoever decides, whoever records, and the caches of shapes and plans."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from cachetools import LRUCache

from proxy.access import Authority, Revealer
from proxy.catalog import Catalog
from proxy.engines import Engine
from proxy.errors import TOO_LARGE, Refusal
from proxy.evidence import Footprint, Recorder
from proxy.sql import shape
from proxy.sql.context import Context
from proxy.sql.dialects import DIALECTS, Dialect
from proxy.sql.footprint import anonymous_shape
from proxy.sql.plan import Plan
from proxy.sql.rewrite import rewrite
from proxy.sql.statements import Statement, statements
from proxy.wire.frontend import MAX_STATEMENT

# In characters. A character of a shape costs some 60 bytes as tokens. Short shapes fill their cache at 3,500 or so.
_SHAPE_CACHE_SIZE, _PLAN_CACHE_SIZE = 2 << 20, 32 << 20
_ENTRY_OVERHEAD = 1000
# Reading longer text than this would keep the event loop from everyone else.
_LONG_TEXT = 20_000
# So many, since a tool's connections may all wait for the first listing of a large catalog.
_PLANNERS = 64
_UNREAD = Catalog("", {}, ())


def too_large(what: str, limit: int) -> Refusal:
    hint = "Send long lists of values as an array parameter, or in several statements."
    return Refusal(TOO_LARGE, f"the {what} is larger than the limit of {limit >> 20} MiB", hint=hint)


class Turn(asyncio.Lock):
    async def wait_until_free(self) -> None:
        async with self:
            pass


@dataclass(eq=False)
class Source:
    name: str
    engine: Engine
    admitted: frozenset[str] = frozenset()  # the database's own functions that callers may use
    catalog: Catalog = field(default=_UNREAD, init=False)
    defining: Turn = field(default_factory=Turn, init=False)  # held while definitions are committed

    def __post_init__(self) -> None:
        self.dialect: Dialect = DIALECTS[self.engine.dialect]


class Gateway:
    def __init__(self, sources: Iterable[Source], authority: Authority, recorder: Recorder, revealer: Revealer) -> None:
        self.sources = {source.name: source for source in sources}
        self.authority, self.recorder, self.revealer = authority, recorder, revealer
        self._updating = asyncio.Lock()
        self._planning: dict[tuple[Statement, Context, tuple[int, ...]], asyncio.Event] = {}
        self._planners = ThreadPoolExecutor(_PLANNERS, "planner")
        self._contexts: WeakValueDictionary[tuple[object, ...], Context] = WeakValueDictionary()
        self._scripts = LRUCache[tuple[Dialect, str], tuple[int, tuple[Statement, ...]]](
            _SHAPE_CACHE_SIZE, lambda entry: entry[0] + _ENTRY_OVERHEAD // 2
        )
        self._plans = LRUCache[tuple[Statement, Context, tuple[int, ...]], Plan](
            _PLAN_CACHE_SIZE, lambda plan: min(len(plan.template) + _ENTRY_OVERHEAD, _PLAN_CACHE_SIZE)
        )

    async def close(self) -> None:
        self._planners.shutdown(wait=False)
        for source in self.sources.values():
            await source.engine.close()

    async def read(self, sql: str, dialect: Dialect, escapes: bool) -> tuple[Sequence[Statement], list[str]]:
        """The statements in the text, and its literals."""
        is_long = len(sql) > _LONG_TEXT
        if is_long and len(sql.encode(errors="replace")) > MAX_STATEMENT:
            raise too_large("statement", MAX_STATEMENT)
        key, literals = await asyncio.to_thread(shape.split, sql, escapes) if is_long else shape.split(sql, escapes)
        try:
            return self._scripts[dialect, key][1], literals
        except KeyError:
            found = await asyncio.to_thread(statements, key, dialect) if is_long else statements(key, dialect)
        self._scripts[dialect, key] = min(len(key), _SHAPE_CACHE_SIZE // 2), found
        return found, literals

    def recall(self, sql: str, dialect: Dialect, escapes: bool) -> tuple[Sequence[Statement], list[str]]:
        """As `read`, but with no statements unless the shape is cached."""
        key, literals = shape.split(sql, escapes)
        return self._scripts.get((dialect, key), (0, ()))[1], literals

    @property
    def is_stale(self) -> bool:
        return self._updating.locked() or self.authority.stale()

    def watch(self, source: Source, context: Context, claims: Hashable) -> Callable[[float], bool]:
        """Tells whether others have left the context as it is, for a statement that arrived at a given time."""
        is_updating, stale, clearance = self._updating.locked, self.authority.stale, self.authority.clearance
        question, answer = (context.user, context.purpose, source.name, context.catalog, claims), context.clearance

        def holds(arrived: float) -> bool:
            if is_updating() or stale(arrived) or source.catalog is not context.catalog:
                return False
            try:
                return clearance(*question) is answer
            except Refusal:  # the caller has just been removed
                return False

        return holds

    async def refresh(self) -> None:
        """Shielded, so that a client who leaves cannot release the lock while the reload is still under way."""

        async def reload() -> None:
            async with self._updating:
                if self.authority.stale():
                    version = self.authority.policy_version
                    await asyncio.to_thread(self.authority.refresh)
                    if self.authority.policy_version != version:
                        self._drop_plans()

        await asyncio.shield(reload())

    async def check_catalog(self, source: Source, names: frozenset[str] | None) -> bool:
        """Whether the catalog had changed."""
        catalog = await source.engine.catalog(names)
        if catalog is source.catalog:
            return False

        async def adopt() -> None:
            async with self._updating:
                if catalog is not source.catalog:
                    await asyncio.to_thread(self.authority.observe, source.name, catalog)
                    source.catalog = catalog
                    self._drop_plans()

        await asyncio.shield(adopt())
        return True

    def _drop_plans(self) -> None:
        """Nobody would ask for them again, and each keeps a whole catalog and version of the policies in memory."""
        self._plans.clear()

    def shared(self, context: Context) -> Context:
        """One object for all sessions that are alike, so that they share plans."""
        return self._contexts.setdefault(tuple(vars(context).values()), context)

    def cached_plan(
        self, statement: Statement, literals: Sequence[str], types: tuple[int, ...], context: Context
    ) -> Plan | None:
        try:
            plan = self._plans[statement, context, types]
        except KeyError:
            return None
        return plan if not plan.consulted or plan.holds_for(literals) else None

    async def new_plan(
        self, statement: Statement, literals: Sequence[str], types: tuple[int, ...], context: Context
    ) -> Plan:
        """After a change of the policies, all sessions want the same plans at once. One of them makes each."""
        key = statement, context, types
        if made := self._planning.get(key):
            await made.wait()
            if plan := self.cached_plan(statement, literals, types, context):
                return plan
        made = self._planning[key] = asyncio.Event()
        try:
            planning = self._planners.submit(rewrite, statement, literals, types, context)
            plan = self._plans[key] = await asyncio.wrap_future(planning)
            return plan
        finally:
            self._planning.pop(key, None)
            made.set()

    def bare_footprint(self, statement: Statement | None, source: Source) -> Footprint:
        """For a command, or a statement that never came to be planned; with none, for text that could not be read."""
        version = self.authority.policy_version
        if statement is None:
            return Footprint("", version)
        if not statement.footprint or statement.footprint.policy_version != version:
            statement.footprint = Footprint(anonymous_shape(statement.tokens, source.catalog, source.dialect), version)
        return statement.footprint
