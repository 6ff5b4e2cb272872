"""Erasure in a PostgreSQL database."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from govern.erasure.selection import Cells, Selection
from govern.erasure.stores import Change, Purge, Store, StoreFailure
from govern.erasure.stores.placeholders import Blank
from govern.erasure.stores.postgres import reading
from govern.erasure.stores.postgres.blanking import Blanking, blank
from govern.erasure.stores.postgres.deleting import delete
from govern.erasure.stores.postgres.fitting import Constraints
from govern.erasure.stores.postgres.layout import Layout, read_layout
from govern.erasure.stores.postgres.purging import Purging
from govern.erasure.stores.postgres.refilling import refill
from govern.erasure.stores.postgres.session import Session
from govern.state.leases import confirm_lease, is_under_lease
from proxy.catalog import Table, TableName

_UNWRITABLE = {
    "m": "it is a materialized view, whose rows change only when it is refreshed",
    "v": "it is a view, whose rows are those of its tables",
    "f": "it is a foreign table, whose rows another system stores",
}
_OUT_OF_REACH = (
    "PostgreSQL's write-ahead log (WAL), until its segments are overwritten or removed",
    "WAL archives",
    "replicas and subscribers",
    "backups, dumps and snapshots of the disk",
    "the server's logs, and the statements that pg_stat_statements has recorded",
    "large objects that an erased row pointed to",
    "disk blocks that the file system has freed but not overwritten",
)
_ROW_LOCK_PATIENCE = 3  # times as long: unlike a purge's, this wait holds up no reader


class PostgresStore(Store):
    def __init__(self, url: str, project: Path, patience: float = 10) -> None:
        """`patience` is how many seconds a purge waits for a lock, or for an old transaction to end."""
        self._session, self._patience = Session(url, project), patience

    def tally(self, table: Table, selection: Selection | None, columns: Sequence[str]) -> Counter[Cells]:
        with self._reading(table) as layout:
            return reading.tally(self._session, layout, selection, columns)

    def size(self, table: Table) -> int:
        return self.tally(table, None, ()).total()

    def rows(self, table: Table, selection: Selection | None, columns: Sequence[str]) -> pa.Table:
        with self._reading(table) as layout:
            return reading.rows(self._session, layout, selection, columns)

    def blanks(self, table: Table, columns: Sequence[str]) -> Mapping[str, Blank]:
        with self._reading(table) as layout:
            constraints = Constraints(self._session, layout)
            return {name: constraints.blank(layout[name]) for name in columns}

    def unwritable(self, table: Table) -> str | None:
        with self._reading(table) as layout:
            return _UNWRITABLE.get(layout.kind)

    def unreadable(self) -> Mapping[TableName, str]:
        """The catalog lists every table, whatever the role may do with it."""
        return {}

    def apply(self, changes: Sequence[Change]) -> None:
        if not (changes := [change for change in changes if change.selection.wanted]):
            return
        names = dict.fromkeys(change.table.name for change in changes)
        with self._writing(f"erase from {', '.join(map(str, names))}"):
            if is_under_lease():  # the row locks of a replica that stalls would keep its successor waiting
                self._session.run("SET LOCAL idle_in_transaction_session_timeout = '30s'")
            layouts = {name: self._writable(name) for name in names}
            laid_out = [
                Blanking(layouts[each.table.name], each.selection, [*each.blanked], each.naming) for each in changes
            ]
            deletions = [(each.layout, each.selection) for each in laid_out if not each.columns]
            blank(self._session, [each for each in laid_out if each.columns])
            if deletions:
                delete(self._session, deletions)

    def refill(self, table: Table, rows: pa.Table | str | None) -> None:
        with self._writing(f"rebuild {table.name}"):
            layout = read_layout(self._session, table.name) if rows is None else self._writable(table.name)
            refill(self._session, layout, rows)

    def purge(self, tables: Collection[Table]) -> Mapping[TableName, Purge]:
        if not tables:
            return {}
        with self._session.doing("purge", self._patience):
            return Purging(self._session, self._patience).run({table.name for table in tables})

    def out_of_reach(self) -> Sequence[str]:
        return _OUT_OF_REACH

    def close(self) -> None:
        self._session.close()

    @contextmanager
    def _reading(self, table: Table) -> Iterator[Layout]:
        session = self._session
        with session.doing(f"read {table.name}", self._patience * _ROW_LOCK_PATIENCE), session.transaction("READ ONLY"):
            session.run("SET LOCAL TimeZone = 'UTC'")
            yield read_layout(session, table.name)

    @contextmanager
    def _writing(self, act: str) -> Iterator[None]:
        """Deferred constraints are checked at once, where a refusal can be answered, and stays out of the log."""
        session = self._session
        with session.doing(act, self._patience * _ROW_LOCK_PATIENCE), session.transaction("READ WRITE"):
            session.run("SET CONSTRAINTS ALL IMMEDIATE")
            yield
            confirm_lease()

    def _writable(self, name: TableName) -> Layout:
        layout = read_layout(self._session, name)
        if layout.kind in _UNWRITABLE:
            raise StoreFailure(f"cannot change {name}: {_UNWRITABLE[layout.kind]}")
        return layout
