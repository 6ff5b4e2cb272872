"""Erasure in an Iceberg source that names an engine: Trino has the rows, and Govern the metadata and the storage."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

import pyarrow as pa

from govern.config import Config
from govern.erasure.selection import Cells, Selection
from govern.erasure.stores import Change, Purge, Store
from govern.erasure.stores.iceberg import IcebergStore
from govern.erasure.stores.iceberg.renewal import OwnRenewal, Renewal
from govern.erasure.stores.lake import failures
from govern.erasure.stores.placeholders import Blank
from govern.erasure.stores.trino.procedures import rewrite_all, rewrite_with_deletes
from govern.erasure.stores.trino.sameness import Sameness
from govern.erasure.stores.trino.session import Session, reporting
from govern.erasure.stores.trino.store import ON_THE_CLUSTER, TrinoStore
from govern.erasure.stores.trino.wear import Wear
from proxy.catalog import Table, TableName
from proxy.engines.lake.fields import Unfit
from proxy.engines.lake.iceberg.table import IcebergTable
from proxy.engines.trino.address import Address, is_addressable


class TrinoLakeStore(Store):
    """A table that Trino cannot name is not served, and must be erased from all the same: Govern does that itself."""

    def __init__(self, config: Config, name: str, address: Address) -> None:
        self._lake, self._trino = IcebergStore(config, name), TrinoStore(address, self._unique_columns)
        self._sameness = Sameness(self._trino.session, self._lake.load)

    def tally(self, table: Table, selection: Selection | None, columns: Sequence[str]) -> Counter[Cells]:
        return self._for(table).tally(table, selection, columns)

    def size(self, table: Table) -> int:
        return self._for(table).size(table)

    def rows(self, table: Table, selection: Selection | None, columns: Sequence[str]) -> pa.Table:
        return self._for(table).rows(table, selection, columns)

    def combinations(
        self, table: Table, selection: Selection | None, columns: Sequence[str], start: str = ""
    ) -> Iterator[pa.Table]:
        return self._for(table).combinations(table, selection, columns, start)

    def filled(self, table: Table, selection: Selection, blanks: Mapping[str, Blank]) -> int:
        return self._for(table).filled(table, selection, blanks)

    def blanks(self, table: Table, columns: Sequence[str]) -> Mapping[str, Blank]:
        return self._for(table).blanks(table, columns)

    def unwritable(self, table: Table) -> str | None:
        return None

    def unreadable(self) -> Mapping[TableName, str]:
        return self._lake.unreadable()

    def apply(self, changes: Sequence[Change]) -> None:
        for table in {change.table.name: change.table for change in changes}.values():
            with self._writing(table) as store:
                store.apply([change for change in changes if change.table.name == table.name])

    def refill(self, table: Table, rows: pa.Table | str | None) -> None:
        """Given rows are in memory already, and in a statement they would be in Trino's log."""
        with self._writing(table) as store:
            (store if isinstance(rows, str) else self._lake).refill(table, rows)

    def purge(self, tables: Collection[Table]) -> Mapping[TableName, Purge]:
        if tables:
            self._trino.session.drop_stages()
        return self._lake.purge_with(tables, self._renewal)

    def out_of_reach(self) -> Sequence[str]:
        return *self._lake.out_of_reach(), *ON_THE_CLUSTER

    def close(self) -> None:
        self._trino.close()
        self._lake.close()

    def _for(self, table: Table) -> Store:
        """A name that has gone to another column would select, or blank, the wrong values."""
        with failures.reporting(f"read {table.name}"):
            found = self._lake.as_planned(table)
            if not is_addressable(table.name):
                return self._lake
            self._sameness.check(found)
        return self._trino

    @contextmanager
    def _writing(self, table: Table) -> Iterator[Store]:
        """The read that verifies the write then checks where it has landed."""
        store = self._for(table)
        self._sameness.expect_write(table.name)
        with _tidying(self._trino.session, self._lake, table.name):
            yield store

    def _renewal(self, name: TableName) -> Renewal:
        if not is_addressable(name):
            return OwnRenewal(self._lake)
        return _TrinoRenewal(self._trino.session, self._lake, self._sameness)

    def _unique_columns(self, table: Table) -> Collection[str]:
        with failures.reporting(f"read {table.name}"):
            return self._lake.unique_columns(self._lake.load(table.name))


class _TrinoRenewal:
    """Has Trino rewrite the files from which rows are deleted and, if the metadata shows that to be too little, all."""

    def __init__(self, session: Session, lake: IcebergStore, sameness: Sameness) -> None:
        self._session, self._lake, self._sameness = session, lake, sameness
        self._has_applied_deletes = False
        self._before_all: set[str] | None = None  # the files from before all were rewritten

    def is_due(self, table: IcebergTable) -> bool:
        self._sameness.check(table)
        wear = Wear(table)
        return wear.has_hidden_rows() or self._has_dropped_columns(wear)

    def run(self, table: IcebergTable) -> None:
        wear = Wear(table)
        self._sameness.expect_write(table.name)
        with _tidying(self._session, self._lake, table.name), reporting(f"rewrite {table.name}"):
            if not self._has_applied_deletes and not self._has_dropped_columns(wear):
                self._has_applied_deletes = True
                rewrite_with_deletes(self._session, table.name)
            elif self._before_all is None:
                self._before_all = wear.locations
                rewrite_all(self._session, table.name)
            else:
                raise Unfit(
                    "after Trino's rewrite its files still hold deleted rows or a dropped column; pause its other "
                    "writers, or purge it once without `engine:`"
                )

    def _has_dropped_columns(self, wear: Wear) -> bool:
        fresh = set() if self._before_all is None else wear.locations - self._before_all
        return wear.has_dropped_columns(fresh)


@contextmanager
def _tidying(session: Session, lake: IcebergStore, table: TableName) -> Iterator[None]:
    """Trino leaves files of a statement that it gave up, and they would stop a purge for a day."""
    try:
        yield
    finally:
        if starts := tuple(session.abandoned):
            session.abandoned.clear()
            lake.discard_strays(table, starts)
