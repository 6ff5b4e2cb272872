"""Encodes revealed values for the wire, as DuckDB's values of the same type are. Slow to import."""

from __future__ import annotations

import duckdb
import numpy as np
import pyarrow as pa

from proxy.engines.encoding.codecs import Codec, codec_for
from proxy.wire.backend import Field

_PLAIN = {
    pa.int8(): "TINYINT",
    pa.int16(): "SMALLINT",
    pa.int32(): "INTEGER",
    pa.int64(): "BIGINT",
    pa.uint8(): "UTINYINT",
    pa.uint16(): "USMALLINT",
    pa.uint32(): "UINTEGER",
    pa.uint64(): "UBIGINT",
    pa.float32(): "FLOAT",
    pa.float64(): "DOUBLE",
    pa.uuid(): "UUID",
    pa.string(): "VARCHAR",
}


class ClearType:
    def __init__(self, kinds: set[pa.DataType]) -> None:
        """Columns of several types give text."""
        kind = next(iter(kinds)) if len(kinds) == 1 else pa.string()
        name, self._carrier = _in_duckdb(kind)
        self.kind = pa.string() if name == "VARCHAR" else kind
        self._codec: Codec = codec_for(duckdb.sqltype(name))

    def describe(self, field: Field) -> Field:
        return Field(field.name, int(self._codec.type_id), self._codec.size, self._codec.modifier)

    def encode(self, values: pa.Array, binary: bool) -> list[bytes | None]:
        carried = values if values.type == self._carrier else values.cast(self._carrier, safe=False)
        if pa.types.is_timestamp(self.kind) and self.kind.tz and not binary:  # in UTC, whatever the session's zone
            offsets = pa.array(np.zeros(len(values), np.int64))
            carried = pa.StructArray.from_arrays([carried, offsets], ["instant", "east"], mask=values.is_null())
        cells: list[bytes | None] = self._codec.encode(carried, binary).to_pylist()
        return cells


def _in_duckdb(kind: pa.DataType) -> tuple[str, pa.DataType]:
    """The type's name there, and the Arrow type in which its codec takes it."""
    if kind in _PLAIN:
        return _PLAIN[kind], kind
    if pa.types.is_decimal128(kind) and 0 <= kind.scale <= kind.precision:
        return f"DECIMAL({kind.precision},{kind.scale})", kind
    if pa.types.is_timestamp(kind):
        return "TIMESTAMPTZ" if kind.tz else "TIMESTAMP", pa.timestamp("us", kind.tz)
    others = {
        pa.types.is_boolean: ("BOOLEAN", pa.uint8()),
        pa.types.is_date: ("DATE", pa.date32()),
        pa.types.is_time: ("TIME", pa.time64("us")),
        pa.types.is_binary: ("BLOB", pa.large_binary()),
    }
    return next((found for is_it, found in others.items() if is_it(kind)), ("VARCHAR", pa.string()))
