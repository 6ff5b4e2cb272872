"""For each Trino type, the PostgreSQL type that carries it; and pages of rows as messages."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from proxy.engines.encoding.codecs import SCALARS, Codec, array_codec, decimal_codec
from proxy.engines.encoding.rows import Rows, encode_rows
from proxy.engines.trino import values
from proxy.engines.trino.types import TrinoType, from_signature
from proxy.errors import SqlError
from proxy.wire.backend import Field, each_format


class Carrier(NamedTuple):
    type: str  # as PostgreSQL and DuckDB both call it
    codec: Codec
    read: values.Reader


def _carrier(name: str, read: values.Reader) -> Carrier:
    return Carrier(name, SCALARS[name], read)


_TEXT = _carrier("varchar", values.texts)
_INSTANTS = "timestamp with time zone"
_CARRIERS = {
    "boolean": _carrier("boolean", values.booleans),
    **dict.fromkeys(("tinyint", "smallint"), _carrier("smallint", values.plain(pa.int16()))),
    "integer": _carrier("integer", values.plain(pa.int32())),
    "bigint": _carrier("bigint", values.plain(pa.int64())),
    "real": _carrier("float", values.floats(pa.float32())),
    "double": _carrier("double", values.floats(pa.float64())),
    "json": _carrier("json", values.texts),
    "varbinary": _carrier("blob", values.binaries),
    "uuid": _carrier("uuid", values.uuids),
    "date": _carrier("date", values.dates),
    "time": _carrier("time", values.times),
    "time with time zone": _carrier("time with time zone", values.zoned_times),
    "timestamp": _carrier("timestamp", values.timestamps),
    _INSTANTS: _carrier(_INSTANTS, values.instants),
    **dict.fromkeys(("interval year to month", "interval day to second"), _carrier("interval", values.intervals)),
}
_NESTED = ("array", "map", "row")


def carrier_of(kind: TrinoType, zone: str | None = None) -> Carrier:
    """`zone` is the session's, for the text format."""
    if kind.name == "decimal":
        width, scale = kind.numbers
        return Carrier(kind.sql, decimal_codec(width, scale), values.decimals(width, scale))
    if kind.name == "array" and kind.parts[0].name not in _NESTED:
        element = carrier_of(kind.parts[0], zone)
        return Carrier(f"{element.type}[]", array_codec(element.codec), values.lists(element.read))
    if kind.name in _NESTED:
        return _carrier("json", values.documents(kind))
    if kind.name == _INSTANTS and zone:
        return _carrier(_INSTANTS, values.instants_in(zone))
    return _CARRIERS.get(kind.name, _TEXT)


class Layout:
    def __init__(self, columns: Sequence[Mapping[str, Any]], result_formats: Sequence[int], zone: str) -> None:
        self._formats = [bool(code) for code in each_format(result_formats, len(columns))]
        self._carriers = [
            carrier_of(from_signature(column["typeSignature"]), None if is_binary else zone)
            for column, is_binary in zip(columns, self._formats, strict=True)
        ]
        self._codecs = [each.codec for each in self._carriers]
        self.fields = tuple(
            Field(column["name"], codec.type_id, codec.size, codec.modifier)
            for column, codec in zip(columns, self._codecs, strict=True)
        )

    def encode(self, page: Sequence[Sequence[Any]], *, last: bool) -> Rows:
        try:
            arrays = [each.read(cells) for each, cells in zip(self._carriers, zip(*page, strict=True), strict=False)]
        except (ValueError, TypeError, OverflowError):  # these quote the value
            raise SqlError("22000", "a value of the result has no form in PostgreSQL's protocol") from None
        batch = pa.record_batch(arrays, names=[""] * len(arrays)) if page else None
        return encode_rows(batch, list(zip(self._codecs, self._formats, strict=True)), last=last)
