"""A session's prepared statements and portals, by name. SQL's PREPARE and DECLARE share them with the protocol."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from proxy import errors
from proxy.errors import SqlError
from proxy.session.held_rows import MAX_HELD_BYTES, HeldRows
from proxy.session.portals import Portal, Prepared, Trace

MAX_PREPARED, MAX_PORTALS = 10_000, 100


class Registry:
    def __init__(self, record: Callable[[Trace], None]) -> None:
        self.portals: dict[str, Portal] = {}
        self._prepared: dict[str, Prepared] = {}
        self._record = record

    def prepared(self, name: str) -> Prepared:
        if name not in self._prepared:
            raise SqlError(errors.UNDEFINED_STATEMENT, f'prepared statement "{name}" does not exist')
        return self._prepared[name]

    def query(self, name: str) -> Prepared:
        prepared = self.prepared(name)
        if not (prepared.statement and (prepared.statement.is_query or prepared.statement.is_write)):
            raise SqlError(errors.NOT_SUPPORTED, "only a query or a write can be run with EXECUTE")
        return prepared

    def portal(self, name: str) -> Portal:
        if name not in self.portals:
            hint = "A cursor ends with its transaction, unless it is declared WITH HOLD."
            raise SqlError(errors.UNDEFINED_CURSOR, f'cursor "{name}" does not exist', hint=hint)
        return self.portals[name]

    def add_prepared(self, name: str, prepared: Prepared) -> None:
        if name and name in self._prepared:
            raise SqlError(errors.DUPLICATE_STATEMENT, f'prepared statement "{name}" already exists')
        if len(self._prepared) >= MAX_PREPARED:
            raise SqlError(errors.TOO_LARGE, f"a session can hold at most {MAX_PREPARED} prepared statements")
        self._prepared[name] = prepared

    async def add_portal(self, name: str, portal: Portal) -> None:
        if name in self.portals:
            if name:
                raise SqlError(errors.DUPLICATE_CURSOR, f'cursor "{name}" already exists')
            await self.close_portal(name)
        if len(self.portals) >= MAX_PORTALS:
            raise SqlError(errors.TOO_LARGE, f"a session can hold at most {MAX_PORTALS} cursors")
        self.portals[name] = portal

    def close_prepared(self, name: str) -> None:
        self._prepared.pop(name, None)

    def close_all_prepared(self) -> None:
        self._prepared = {name: prepared for name, prepared in self._prepared.items() if not name}

    async def close_portal(self, name: str) -> None:
        portal = self._remove(name)
        if portal and portal.cursor:
            with suppress(SqlError):  # it has gone with the connection
                await portal.cursor.close()

    async def close_portals(self, since: int = 0) -> None:
        for name in [name for name, portal in self.portals.items() if portal.begun >= since]:
            await self.close_portal(name)

    def to_be_held(self) -> list[str]:
        return [name for name, each in self.portals.items() if each.is_held and not isinstance(each.cursor, HeldRows)]

    def room_to_hold(self) -> int:
        cursors = (each.cursor for each in self.portals.values())
        return MAX_HELD_BYTES - sum(each.size for each in cursors if isinstance(each, HeldRows))

    def drop_portals(self) -> None:
        """For the end of a transaction, which closes the engine's cursors."""
        for name in [name for name, portal in self.portals.items() if not isinstance(portal.cursor, HeldRows)]:
            self._remove(name)

    def _remove(self, name: str) -> Portal | None:
        portal = self.portals.pop(name, None)
        if portal and portal.suspended:
            self._record(portal.suspended)
        return portal
