"""What a session has changed that others cannot see: its open transaction, and its temporary tables."""

from __future__ import annotations

import asyncio
from collections.abc import Hashable, Sequence
from contextlib import AsyncExitStack, suppress
from typing import NamedTuple

from proxy.access import Clearance
from proxy.catalog import TEMPORARY, Catalog
from proxy.changes import Change, Created, Filled
from proxy.engines import Connection
from proxy.errors import CONNECTION_FAILURE, LOCKED, SqlError
from proxy.gateway import Gateway, Source
from proxy.session.screening import Screening
from proxy.session.temporaries import OwnClearance, Temporaries

_TURN_SECONDS = 30


class Mark(NamedTuple):
    """A state of the journal to go back to."""

    changes: int
    temporaries: Temporaries


class Journal:
    def __init__(self, gateway: Gateway, source: Source, user: str, claims: Hashable) -> None:
        self.has_written = False  # in the open transaction
        self.screening = Screening(gateway.authority)
        self._gateway, self._source, self._user, self._claims = gateway, source, user, claims
        self._changes: list[Change] = []  # of the open transaction, to lasting tables
        self._noted: set[tuple[Change, Clearance]] = set()  # since the last definition; a repeat adds nothing
        self._temporaries = self._committed = Temporaries()
        self._own_catalog: Catalog | None = None
        self._own_clearance: tuple[Clearance, Catalog, Clearance] | None = None

    @property
    def is_private(self) -> bool:
        """Whether the session may have tables that others do not."""
        return self._own_catalog is not None

    @property
    def catalog(self) -> Catalog:
        return self._own_catalog or self._source.catalog

    def may_write(self) -> bool:
        return not self._source.catalog.is_read_only and self._shared_clearance(None).may_write()

    def clearance(self, purpose: str | None) -> Clearance:
        shared, catalog, known = self._shared_clearance(purpose), self._own_catalog, self._own_clearance
        if catalog is None:
            return shared
        if not (known and known[0] is shared and known[1] is catalog):
            if catalog is self._source.catalog and all(isinstance(change, Filled) for change in self._changes):
                return shared  # the caller's own writes hold only what they could see
            lasting = shared.after(tuple(self._changes), catalog) if self._changes else shared
            known = self._own_clearance = shared, catalog, OwnClearance(lasting, self._temporaries)
        return known[2]

    async def look(self, connection: Connection, names: frozenset[str] | None) -> Catalog:
        """Reads the catalog as the session sees it, and goes on doing so for as long as it may differ."""
        catalog = self._own_catalog = await connection.catalog(names)
        if not self.has_written and not any(name.schema == TEMPORARY for name in catalog.tables):
            self._own_catalog, self._temporaries, self._committed = None, Temporaries(), Temporaries()
        return catalog

    def add(self, changes: Sequence[Change], purpose: str | None) -> None:
        before = self.mark()
        self._temporaries, lasting = self._temporaries.after(changes)
        for change in lasting:
            key = change, self._shared_clearance(purpose)
            if not isinstance(change, Filled):
                self._noted.clear()
            elif key in self._noted:
                continue
            else:
                self._noted.add(key)
            self._changes.append(change)
        if len(self._changes) != before.changes or self._temporaries is not before.temporaries:
            self._own_clearance = None

    def mark(self) -> Mark:
        return Mark(len(self._changes), self._temporaries)

    def rewind(self, mark: Mark) -> None:
        del self._changes[mark.changes :]
        self._noted.clear()
        self._temporaries, self._own_clearance = mark.temporaries, None

    def end(self) -> None:
        """Forgets what was not committed."""
        if self.has_written:
            self.rewind(Mark(0, self._committed))
        self.has_written = False
        self.screening.end()

    async def commit(self, connection: Connection) -> None:
        """Lineage is stored before the data shows, so that a copy is never without its tags."""
        async with AsyncExitStack() as turn:
            intent = None
            await self.screening.before_commit(self._is_screened)
            if self._changes:
                await self._wait_for_turn(turn)
                arguments = self._user, self._source.name, tuple(self._changes)
                intent = await asyncio.to_thread(self._gateway.authority.intend, *arguments)
            try:
                await connection.transact("COMMIT")
            except SqlError as error:
                if not connection.closed and error.sqlstate[:2] in ("23", "40"):  # otherwise it may have happened
                    await self._settle(intent, committed=False)
                raise _without_values(error) from None
            self._committed = self._temporaries
            await self._settle(intent, committed=True)
        if made := frozenset(change.table.name for change in self._changes if isinstance(change, Created)):
            # Until lineage has seen the new table, it would take for it whatever comes to have its name.
            with suppress(SqlError):
                await self._gateway.check_catalog(self._source, made)

    def _is_screened(self) -> bool:
        clearance, catalog = self.clearance(None), self.catalog
        fills = (each for each in self._changes if isinstance(each, Filled) and each.table in catalog.tables)
        return any(clearance.screen(catalog.tables[each.table], [each], catalog, adds_rows=True) for each in fills)

    async def _wait_for_turn(self, turn: AsyncExitStack) -> None:
        """Lineage must hear of a table's definition before it hears of what the next transaction does to it."""
        try:
            async with asyncio.timeout(_TURN_SECONDS):
                if all(isinstance(change, Filled) for change in self._changes):
                    await self._source.defining.wait_until_free()
                else:
                    await turn.enter_async_context(self._source.defining)
        except TimeoutError:
            raise SqlError(LOCKED, "another session's change of the schema is still being committed") from None

    async def _settle(self, intent: object, *, committed: bool) -> None:
        if intent is not None:
            await asyncio.to_thread(self._gateway.authority.settle, intent, committed=committed)

    def _shared_clearance(self, purpose: str | None) -> Clearance:
        source = self._source
        return self._gateway.authority.clearance(self._user, purpose, source.name, source.catalog, self._claims)


def lost_transaction() -> SqlError:
    return SqlError(CONNECTION_FAILURE, "the connection to the database was lost", hint="Roll back, and try again.")


def _without_values(error: SqlError) -> SqlError:
    """A deferred constraint or trigger fails at the commit, with no plan at hand to say what is hidden."""
    if error.in_routine or error.sqlstate[:2] in ("22", "23"):
        return SqlError(error.sqlstate, "the commit failed on a constraint or a trigger, and nothing was written")
    return SqlError(error.sqlstate, error.message, hint=error.hint)
