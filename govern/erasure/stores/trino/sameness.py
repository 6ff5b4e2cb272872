"""Checks that Trino's table of a name is the one in the source's own catalog.

Were it another, Trino would erase from the one while Govern vouched for the other. One that was registered in both
catalogs has the same history until either commits, so a table is checked on until a new snapshot has shown in both.
"""

from __future__ import annotations

from collections.abc import Callable

from govern.erasure.stores import StoreFailure
from govern.erasure.stores.trino.procedures import snapshots_of
from govern.erasure.stores.trino.session import Session, reporting
from proxy.catalog import TableName
from proxy.engines.lake.iceberg.table import IcebergTable


class Sameness:
    def __init__(self, session: Session, load: Callable[[TableName], IcebergTable]) -> None:
        self._session, self._load = session, load
        self._first: dict[TableName, set[int]] = {}  # the snapshots on which both agreed at first
        self._written: set[TableName] = set()
        self._proven: set[TableName] = set()

    def check(self, table: IcebergTable) -> None:
        name, before = table.name, _snapshots(table)
        if name in self._proven or (self._first.get(name) == before and name not in self._written):
            return
        with reporting(f"read {name}"):
            theirs = snapshots_of(self._session, name)
        after = before if theirs == before else _snapshots(self._load(name))  # another writer may be at work
        if not before & after <= theirs <= before | after:
            raise StoreFailure(
                f"Trino's catalog {self._session.catalog} has another table {name} than the source's own "
                "catalog; point `engine:` and `catalog:` at the same one"
            )
        self._written.discard(name)
        if theirs - self._first.setdefault(name, theirs):
            self._proven.add(name)

    def expect_write(self, name: TableName) -> None:
        self._written.add(name)


def _snapshots(table: IcebergTable) -> set[int]:
    return {each.snapshot_id for each in table.native.snapshots()}
