"""Where a load writes. A new kind of source needs one module here, and one line in `open_target`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Protocol

import pyarrow as pa

from govern.config import Config
from govern.config.sources import DeltaSource, DuckDBSource, FilesSource, IcebergSource, TrinoSource
from govern.errors import GovernError
from govern.load.columns import Column, Rows
from govern.sources import open_lake
from proxy.catalog import TableName


class Target(Protocol):
    """One table, as it was when the target was opened. It holds no lock or connection between calls."""

    name: TableName  # as the source spells it
    columns: Sequence[Column] | None  # None for a table that does not exist yet
    can_grow: bool  # whether a load may add columns

    def append(self, schema: pa.Schema, batches: Iterable[Rows]) -> None:
        """Writes every row or none, creating what is missing. Raises a GovernError that quotes no value."""


def open_target(config: Config, name: str, table: TableName) -> Target:
    """Imports only the driver that is needed."""
    source = config.sources[name]
    if isinstance(source, DuckDBSource):
        from govern.load.targets.duckdb import DuckDBTarget

        return DuckDBTarget(source.path, table)
    if isinstance(source, FilesSource):
        from govern.load.targets.files import FilesTarget

        return FilesTarget(source.path, table)
    if isinstance(source, IcebergSource | DeltaSource):
        from govern.load.targets.lake import LakeTarget

        return LakeTarget(partial(open_lake, config, name), table)
    if isinstance(source, TrinoSource):
        raise GovernError(
            f"{name} is a trino source, which takes rows only in statements, and so would write them into its query "
            "log; nothing was written. Load into an iceberg source with `engine:`, or into the system behind it"
        )
    from govern.load.targets.postgres import PostgresTarget

    return PostgresTarget(source.url.get_secret_value(), config.folder, table)
