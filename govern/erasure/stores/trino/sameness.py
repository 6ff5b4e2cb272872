"""Checks that Trino's table of a name is the one in the source's own catalog.

Were it another, Trino would erase from the one while Govern vouched for the other. One that was registered in both
catalogs has the same history until either commits, so a table is checked again after each of Trino's writes.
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
        self._agreed: dict[TableName, set[int]] = {}

    def check(self, table: IcebergTable) -> None:
        if self._agreed.get(table.name) == (before := _snapshots(table)):
            return
        with reporting(f"read {table.name}"):
            theirs = snapshots_of(self._session, table.name)
        after = before if theirs == before else _snapshots(self._load(table.name))  # another writer may be at work
        if not before & after <= theirs <= before | after:
            raise StoreFailure(
                f"Trino's catalog {self._session.catalog} has another table {table.name} than the source's own "
                "catalog; point `engine:` and `catalog:` at the same one"
            )
        self._agreed[table.name] = theirs

    def forget(self, name: TableName) -> None:
        """Before Trino writes to it."""
        self._agreed.pop(name, None)


def _snapshots(table: IcebergTable) -> set[int]:
    return {each.snapshot_id for each in table.native.snapshots()}
