"""Adds one Parquet file to a table's folder."""

from __future__ import annotations

import fcntl
import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from govern.errors import GovernError
from govern.load.columns import Column, Rows
from govern.load.faults import BadOption
from govern.load.values.types import is_string
from govern.state.files import opened_folder, reporting, sync_folder
from proxy.catalog import TableName
from proxy.engines.duckdb.listing import DRAFT_MARKS, list_tables

_DRAFT = ".govern-draft-"


class FilesTarget:
    can_grow = True

    def __init__(self, folder: Path, table: TableName) -> None:
        if any(part.startswith(DRAFT_MARKS) or "/" in part for part in (table.schema, table.name)):
            raise BadOption("in a files source, a schema's or table's name cannot start with . or _, or hold a /")
        if table.schema.lower() in ("information_schema", "pg_catalog"):
            raise BadOption(f"the schema {table.schema} is DuckDB's own")
        self._folder = folder
        self.name, self.columns = self._describe(table)

    def append(self, schema: pa.Schema, batches: Iterable[Rows]) -> None:
        with reporting(self._folder), self._draft() as (draft, file):
            written = 0
            with pq.ParquetWriter(file, schema, compression="zstd", write_page_checksum=True) as writer:
                for rows in batches:
                    writer.write_batch(rows.batch)
                    written += len(rows.numbers)
            file.flush()
            os.fsync(file)
            if written or self.columns is None:
                self._publish(draft, schema)

    def _describe(self, table: TableName) -> tuple[TableName, Sequence[Column] | None]:
        with reporting(self._folder):
            tables = list_tables(self._folder) if self._folder.exists() else {}
        schema = next((name.schema for name in tables if name.schema.lower() == table.schema.lower()), table.schema)
        for name, files in tables.items():
            if name.schema == schema and name.name.lower() == table.name.lower():
                return name, _united(files)
        return TableName(schema, table.name), None

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with opened_folder(self._folder) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield

    @contextmanager
    def _draft(self) -> Iterator[tuple[Path, BinaryIO]]:
        """A draft is locked for as long as its writer lives, so one that can be locked was left by a killed load."""
        self._folder.mkdir(parents=True, exist_ok=True)
        draft = self._folder / f"{_DRAFT}{secrets.token_hex(8)}"
        with self._locked():
            for other in self._folder.glob(f"{_DRAFT}*"):
                with suppress(OSError), other.open("rb") as left:
                    fcntl.flock(left, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    other.unlink()
            file = draft.open("xb")
            fcntl.flock(file, fcntl.LOCK_EX)
        with file:
            try:
                yield draft, file
            finally:
                draft.unlink(missing_ok=True)

    def _publish(self, draft: Path, schema: pa.Schema) -> None:
        with self._locked():
            name, now = self._describe(self.name)
            ours = {field.name.lower(): field.type for field in schema}
            if any(ours.get(column.name.lower(), column.type) != column.type for column in now or ()):
                raise GovernError(
                    f"another load gave {name} other types meanwhile; nothing was written, so run it again"
                )
            folder = self._folder / name.schema / name.name
            folder.mkdir(parents=True, exist_ok=True)
            draft.rename(folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{secrets.token_hex(4)}.parquet")
        for changed in (folder, folder.parent, self._folder, self._folder.parent):
            with suppress(PermissionError):
                sync_folder(changed)


def _united(paths: Iterable[str]) -> list[Column]:
    """The columns of all the files, by name, each of a type that holds all its values."""
    fields: dict[str, pa.Field] = {}
    for path in paths:
        try:
            with Path(path).open("rb") as file:
                schema = pq.read_schema(file)
        except (OSError, pa.ArrowException):
            raise GovernError(f"{path} is not a readable Parquet file; mend or remove it first") from None
        for field in schema:
            before = fields.setdefault(field.name.lower(), field)
            if before.type != field.type:
                fields[field.name.lower()] = before.with_type(_wider(before.type, field.type))
    return [_column(field.name, field.type) for field in fields.values()]


def _wider(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    try:
        return pa.unify_schemas([pa.schema({"": first}), pa.schema({"": second})], promote_options="permissive")[0].type
    except pa.ArrowException:
        return pa.string()


def _column(name: str, kind: pa.DataType) -> Column:
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    if is_string(kind) or pa.types.is_null(kind):
        return Column(name, pa.string())
    return Column(name, kind)
