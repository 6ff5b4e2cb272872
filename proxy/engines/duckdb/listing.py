"""Lists the Parquet files in each <schema>/<table>/ of a folder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from proxy.catalog import TableName
from proxy.engines.duckdb.store import file_state

DRAFT_MARKS = (".", "_")

Files: TypeAlias = dict[str, tuple[int, ...] | None]  # path -> state; None for what cannot be looked at


def list_tables(folder: Path) -> dict[TableName, Files]:
    """Names that differ only in case are one name, as they are to DuckDB and to policies. Raises OSError."""
    tables: dict[TableName, Files] = {}
    schemas: dict[str, str] = {}
    names: dict[tuple[str, str], TableName] = {}
    for schema in filter(os.DirEntry.is_dir, _entries(str(folder))):
        try:
            entries = list(filter(os.DirEntry.is_dir, _entries(schema.path)))
        except OSError:
            continue
        for table in entries:
            if files := dict(_files(table.path)):
                name = TableName(schemas.setdefault(schema.name.lower(), schema.name), table.name)
                tables.setdefault(names.setdefault((name.schema, name.name.lower()), name), {}).update(files)
    return tables


def _files(folder: str) -> Iterator[tuple[str, tuple[int, ...] | None]]:
    try:
        entries = _entries(folder)
    except OSError:
        yield folder, None
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from _files(entry.path)
        elif entry.name.lower().endswith(".parquet"):
            yield entry.path, file_state(entry.path) if entry.is_file() else None


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return sorted((each for each in entries if not each.name.startswith(DRAFT_MARKS)), key=lambda each: each.name)
