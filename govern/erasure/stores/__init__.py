"""What erasure asks of a source. A new kind of source needs one module here, and one line in `open_store`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from govern.config import Config
from govern.config.sources import DeltaSource, DuckDBSource, FilesSource, IcebergSource, TrinoSource
from govern.erasure.selection import Cells, Selection
from govern.erasure.stores.placeholders import Blank, count_filled
from govern.errors import GovernError
from proxy.catalog import Table, TableName

if TYPE_CHECKING:
    import pyarrow as pa


class StoreFailure(GovernError):
    """Its text names the cause and the remedy, and quotes no value. It goes into the state, and to the operator."""


@dataclass(frozen=True)
class Change:
    """Deletes the selected rows or, with `blanked`, keeps them and overwrites those columns."""

    table: Table
    selection: Selection
    blanked: tuple[str, ...] = ()  # with NULL where the column allows it, or else with one of the `placeholders`
    naming: Collection[str] = ()  # the columns with keys and identifiers, which must not get one of the `constants`


@dataclass(frozen=True)
class Purge:
    """What a fresh look at one table's files found after they were rewritten."""

    obstacles: tuple[str, ...] = ()  # why old values may still be in the files, each with its remedy
    evidence: str = ""  # what was checked, for the receipt
    shortfall: str = ""  # what may be left that no later purge can clear or check, with the remedy


class Store(Protocol):
    """Every method blocks, reads the store afresh, and raises only StoreFailure. No lock is held between calls.

    A table's partitions and children count as part of it. With None for a selection, every row is meant.
    """

    def tally(self, table: Table, selection: Selection | None, columns: Sequence[str]) -> Counter[Cells]:
        """How many of the selected rows have each combination of values in these columns."""

    def size(self, table: Table) -> int: ...

    def rows(self, table: Table, selection: Selection | None, columns: Sequence[str]) -> pa.Table:
        """A type that Arrow lacks comes as text."""

    def combinations(
        self, table: Table, selection: Selection | None, columns: Sequence[str], start: str = ""
    ) -> Iterator[pa.Table]:
        """Batches of rows, in which each combination of values comes at least once. A store that is meant for more
        than fits in memory makes them small, and may leave out rows whose first cell does not begin with `start`."""
        yield self.rows(table, selection, columns)

    def filled(self, table: Table, selection: Selection, blanks: Mapping[str, Blank]) -> int:
        """How many of the selected rows have a value that is not blank in one of these columns."""
        return count_filled(self.tally(table, selection, list(blanks)), blanks)

    def blanks(self, table: Table, columns: Sequence[str]) -> Mapping[str, Blank]:
        """What `apply` leaves in each of these columns when it blanks them."""

    def unwritable(self, table: Table) -> str | None:
        """Why rows of this table cannot be changed by their very nature, as those of a materialized view."""

    def unreadable(self) -> Mapping[TableName, str]:
        """The tables that exist but that the source's catalog leaves out, each with the reason."""

    def apply(self, changes: Sequence[Change]) -> None:
        """The changes of one table, or of tables whose foreign keys form a cycle. Blanking comes before deleting.

        Durable on return. No other row changes, in value or type. If it is cut short, nothing is lost, and it can be
        called again.
        """

    def refill(self, table: Table, rows: pa.Table | str | None) -> None:
        """Replaces all rows at once: by these, by those of a query in the store's dialect, or with None by those of
        the table's own definition. Columns are matched by name."""

    def purge(self, tables: Collection[Table]) -> Mapping[TableName, Purge]:
        """Leaves only live values in the files of these tables, rewriting each file at most once."""

    def out_of_reach(self) -> Sequence[str]:
        """Where this kind of store may keep copies that no purge clears, in the words of a receipt."""

    def close(self) -> None: ...


def open_store(config: Config, name: str) -> Store:
    """Imports only the driver that is needed, and does not connect yet."""
    source = config.sources[name]
    if isinstance(source, DuckDBSource):
        from govern.erasure.stores.duckdb import DuckDBStore

        return DuckDBStore(source.path)
    if isinstance(source, FilesSource):
        from govern.erasure.stores.files import FilesStore

        return FilesStore(source.path)
    if isinstance(source, TrinoSource):
        from govern.erasure.stores.trino.store import TrinoStore

        return TrinoStore(source.address)
    if engine := config.trino(name):
        from govern.erasure.stores.trino.lake import TrinoLakeStore

        return TrinoLakeStore(config, name, engine.address)
    if isinstance(source, IcebergSource):
        from govern.erasure.stores.iceberg import IcebergStore

        return IcebergStore(config, name)
    if isinstance(source, DeltaSource):
        from govern.erasure.stores.delta import DeltaStore

        return DeltaStore(source.path)
    from govern.erasure.stores.postgres import PostgresStore

    return PostgresStore(source.url.get_secret_value(), config.folder)
