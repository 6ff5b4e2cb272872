"""Fills the staging table, one batch at a time. Every call blocks."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from proxy.catalog import Column
from proxy.engines import STAGED, CopyFormat
from proxy.engines.duckdb.copying.binary import BinaryReader
from proxy.engines.duckdb.copying.faults import fault
from proxy.engines.duckdb.copying.lines import LineReader
from proxy.engines.duckdb.parameters import value_reader
from proxy.engines.duckdb.quoting import identifier
from proxy.engines.encoding.codecs import ARRAY_OF, TypeId, codec_for
from proxy.errors import INVALID_BINARY, INVALID_TEXT, SqlError

BATCH_BYTES = 2**20
_CAST_FAILURES: dict[int, str] = {
    **dict.fromkeys((TypeId.INT2, TypeId.INT4, TypeId.INT8, TypeId.NUMERIC, TypeId.FLOAT4, TypeId.FLOAT8), "22003"),
    **dict.fromkeys((TypeId.DATE, TypeId.TIME, TypeId.TIMESTAMP, TypeId.TIMESTAMPTZ, TypeId.INTERVAL), "22007"),
}


@dataclass(frozen=True, slots=True)
class _Target:
    """A column takes values of the type that clients are told it has, so a struct comes as JSON."""

    column: Column
    type_id: int
    read: Callable[[Any], object]

    def cast(self, place: int) -> str:
        value = f"CAST(c{place} AS JSON)" if self.type_id == TypeId.JSON else f"c{place}"
        return f"CAST({value} AS {self.column.type})"

    def fault(self, sqlstate: str, line: int) -> SqlError:
        family = re.split(r"\((?!\d)", self.column.type)[0]  # an enum's type lists its values
        return fault(sqlstate, f"the value is not valid for type {family}", line, self.column.name)


class Staging:
    def __init__(self, handle: DuckDBPyConnection, columns: Sequence[Column], options: CopyFormat) -> None:
        names, is_binary = [column.name for column in columns], options.format == "binary"
        self._handle = handle
        self._reader = BinaryReader(names) if is_binary else LineReader(options, names)
        self._bad_value = INVALID_BINARY if is_binary else INVALID_TEXT
        type_ids = [codec_for(handle.sqltype(column.type)).type_id for column in columns]
        self._targets = [
            _Target(column, type_id, value_reader(type_id, binary=is_binary))
            for column, type_id in zip(columns, type_ids, strict=True)
        ]
        definitions = ", ".join(f"{identifier(column.name)} {column.type}" for column in columns)
        handle.execute(f"CREATE OR REPLACE TEMPORARY TABLE {STAGED} ({definitions})")

    def add(self, data: bytes, last: bool) -> None:
        records = list(self._reader.read(data, last=last))
        if not records:
            return
        lines = [line for line, _ in records]
        columns = zip(self._targets, zip(*(values for _, values in records), strict=True), strict=True)
        arrays = {f"c{place}": self._respelled(*column, lines) for place, column in enumerate(columns)}
        batch = self._handle.from_arrow(pa.table(arrays | {"line": pa.array(lines, pa.int64())}))
        casts = [target.cast(place) for place, target in enumerate(self._targets)]
        # DuckDB's own error would quote the value, and not say where it is.
        checks = [
            f"min(line) FILTER (c{place} IS NOT NULL AND TRY({cast}) IS NULL)" for place, cast in enumerate(casts)
        ]
        [first_bad] = batch.aggregate(", ".join(checks)).fetchall()
        if bad := [(line, place) for place, line in enumerate(first_bad) if line]:
            line, place = min(bad)
            raise self._targets[place].fault(_CAST_FAILURES.get(self._targets[place].type_id, INVALID_TEXT), line)
        batch.project(", ".join(casts)).insert_into(f"temp.main.{STAGED}")

    def _respelled(self, target: _Target, values: Sequence[str | bytes | None], lines: list[int]) -> pa.Array:
        spelled: list[object] = []
        try:
            for value in values:
                spelled.append(None if value is None else target.read(value))
        except (ValueError, ArithmeticError, struct.error):
            raise target.fault(self._bad_value, lines[len(spelled)]) from None
        except SqlError as error:
            raise target.fault(error.sqlstate, lines[len(spelled)]) from None
        return pa.array(spelled, pa.list_(pa.string()) if target.type_id in ARRAY_OF.values() else pa.string())
