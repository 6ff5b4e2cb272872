"""The part of the Store protocol that needs nothing of a format but its files and its commit."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Generic, cast

import pyarrow as pa

from govern.erasure.selection import Cells, Selection
from govern.erasure.stores import Change, Store, StoreFailure
from govern.erasure.stores.lake.blanking import blank_of
from govern.erasure.stores.lake.edits import edits_for
from govern.erasure.stores.lake.failures import reporting
from govern.erasure.stores.lake.reading import LIVE, Reader, candidates
from govern.erasure.stores.lake.rewriting import Edit, Rewrite, T, refill
from govern.erasure.stores.matching import Relation
from govern.erasure.stores.placeholders import Blank
from proxy.catalog import Table, TableName
from proxy.engines.lake.directory import Directory
from proxy.engines.lake.fields import Unfit
from proxy.engines.lake.tables import DataFile, Lake, Part


class LakeStore(Store, ABC, Generic[T]):
    def __init__(self, lake: Lake) -> None:
        self.reader = Reader()
        self._directory = Directory(lake)

    @abstractmethod
    def commit(self, table: T, added: Sequence[DataFile], removed: Collection[DataFile]) -> None: ...

    @abstractmethod
    def check_changeable(self, table: T, blanked: Collection[str] = ()) -> None: ...

    @abstractmethod
    def unique_columns(self, table: T) -> Collection[str]: ...

    def turn(self, table: T) -> AbstractContextManager[None]:
        return nullcontext()

    def tally(self, table: Table, selection: Selection | None, columns: Sequence[str]) -> Counter[Cells]:
        with self._reading(table, selection) as relation:
            return relation.tally(selection, columns)

    def size(self, table: Table) -> int:
        return self.tally(table, None, ()).total()

    def rows(self, table: Table, selection: Selection | None, columns: Sequence[str]) -> pa.Table:
        with self._reading(table, selection) as relation:
            return relation.rows(selection, columns)

    def blanks(self, table: Table, columns: Sequence[str]) -> Mapping[str, Blank]:
        with reporting(f"read {table.name}"), self.reader.cursor() as cursor:
            found = self.as_planned(table, columns)
            unique, fields = self.unique_columns(found), {each.name: each for each in found.fields}
            return {name: blank_of(fields[name], cursor, unique=name in unique) for name in columns}

    def unwritable(self, table: Table) -> str | None:
        return None

    def unreadable(self) -> Mapping[TableName, str]:
        with reporting("list the lake's tables"):
            self._directory.refresh(None)
            entries = {name: self._directory.entry(name) for name in self._directory.lake.stamps(None)}
        return {
            name: entry.fault if entry else "Govern serves no table in a schema of that name"
            for name, entry in entries.items()
            if not (entry and entry.table)
        }

    def apply(self, changes: Sequence[Change]) -> None:
        for name in dict.fromkeys(change.table.name for change in changes):
            with reporting(f"change {name}"):
                self._apply([change for change in changes if change.table.name == name])

    def refill(self, table: Table, rows: pa.Table | str | None) -> None:
        if not isinstance(rows, pa.Table):
            raise StoreFailure(f"{table.name} is in a lake, where only given rows can refill a table")
        with reporting(f"refill {table.name}"):
            refill(self, self.as_planned(table), rows)

    def close(self) -> None:
        self.reader.close()
        self._directory.lake.close()

    def load(self, name: TableName) -> T:
        self._directory.refresh(frozenset([name.name]))
        entry = self._directory.entry(name)
        if not entry or not entry.table:
            raise Unfit(entry.fault if entry else "the table is no longer there")
        return cast(T, entry.table)

    def renew(self, name: TableName, worn: Callable[[T, Sequence[Part]], Collection[str]]) -> T:
        """Rewrites the files at the locations that `worn` gives. Gives the version from before."""
        return Rewrite(
            self,
            partial(self.load, name),
            lambda table: table.select((), None).parts,
            lambda table, parts: {location: Edit() for location in worn(table, parts)},
        ).run()

    def _apply(self, changes: Sequence[Change]) -> None:
        planned, selections = changes[0].table, [change.selection for change in changes]
        Rewrite(
            self,
            partial(self.as_planned, planned, [name for change in changes for name in change.blanked]),
            partial(candidates, selections=selections),
            partial(edits_for, self.reader, changes),
        ).run()

    @contextmanager
    def _reading(self, table: Table, selection: Selection | None) -> Iterator[Relation]:
        with reporting(f"read {table.name}"):
            found = self.as_planned(table)
            with self.reader.viewing(found.fields, candidates(found, [selection])) as (cursor, _):
                yield Relation(cursor, LIVE)

    def as_planned(self, planned: Table, needed: Collection[str] = ()) -> T:
        """A name that has gone to another column would select, or blank, the wrong values."""
        table = self.load(planned.name)
        ids = {field.name: field.id for field in table.fields}
        is_moved = any(each.id is not None and ids.get(each.name, each.id) != each.id for each in planned.columns)
        if is_moved or not ids.keys() >= set(needed):
            raise Unfit("its columns have changed meanwhile; run the request again")
        return table
