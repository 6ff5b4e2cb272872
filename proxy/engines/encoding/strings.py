"""Booleans, byte strings, bit strings and UUIDs in PostgreSQL's formats."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from proxy.engines.encoding.cells import BYTES, Cells, content, from_offsets, join, numbers, offsets, packed

_BOOLEAN_LETTERS = np.frombuffer(b"ft", np.uint8)
_UUID_DASHES = (8, 12, 16, 20)


def verbatim(values: pa.Array) -> Cells:
    return values.cast(BYTES)


def boolean_text(values: pa.Array) -> Cells:
    return packed(_BOOLEAN_LETTERS[(numbers(values, "u1") != 0).view(np.uint8)])


def boolean_binary(values: pa.Array) -> Cells:
    return packed((numbers(values, "u1") != 0).view(np.uint8))


def bytea_text(values: pa.Array) -> Cells:
    bounds = offsets(values)
    return join(b"\\x", from_offsets((bounds - bounds[0]) * 2, content(values).hex().encode()))


def uuid_text(values: pa.Array) -> Cells:
    digits = np.frombuffer(numbers(values, "V16").tobytes().hex().encode(), np.uint8).reshape(-1, 32)
    return packed(np.insert(digits, _UUID_DASHES, ord("-"), axis=1))


def bits_binary(values: pa.Array) -> Cells:
    """From texts of ones and zeros."""
    return pa.array([_packed_bits(text or "") for text in values.to_pylist()], BYTES)


def _packed_bits(text: str) -> bytes:
    return len(text).to_bytes(4) + np.packbits(np.frombuffer(text.encode(), np.uint8) & 1).tobytes()
