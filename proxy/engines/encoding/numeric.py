"""Integers, floats and decimals in PostgreSQL's formats."""

from __future__ import annotations

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from proxy.engines.encoding.cells import (
    BYTES,
    Cells,
    Numbers,
    choose,
    content,
    join,
    numbers,
    packed,
    ragged,
    record,
    sizes,
    spelled,
)

_WHOLE = pa.decimal128(38, 0)
_NOT_FINITE = {b"nan": b"NaN", b"inf": b"Infinity", b"-inf": b"-Infinity"}
_PLACE_VALUES = np.array([1000, 100, 10, 1], np.uint16)


def big_endian(stored: str, sent: str, values: pa.Array) -> Cells:
    return packed(numbers(values, stored).astype(sent))


def float_text(plain_digits: int, values: pa.Array) -> Cells:
    """Arrow finds the shortest digits, but turns to exponents at other sizes: below 1e-6 and from 1e10."""
    cells = spelled(values)
    size = np.abs(values.fill_null(0).to_numpy())
    unusual = ~((size == 0) | ((size >= 1e-4) & (size < 10.0 ** min(plain_digits, 10))))
    if not unusual.any():
        return cells
    mask = pa.array(unusual)
    respelled = [_unusual_float(text, plain_digits) for text in cells.filter(mask).to_pylist()]
    return pc.replace_with_mask(cells, mask, pa.array(respelled, BYTES))


def _unusual_float(text: bytes, plain_digits: int) -> bytes:
    if text in _NOT_FINITE:
        return _NOT_FINITE[text]
    number = Decimal(text.decode()).normalize()
    exponent = number.adjusted()
    if -4 <= exponent < plain_digits:
        return f"{number:f}".encode()
    return f"{number.scaleb(-exponent):f}e{exponent:+03}".encode()


def hugeint_text(values: pa.Array) -> Cells:
    """The layout is a decimal's, and Arrow spells even the values of 39 digits."""
    return spelled(values.view(_WHOLE))


def decimal_text(values: pa.Array) -> Cells:
    """Arrow would give small values an exponent."""
    scale = values.type.scale
    whole = values.view(_WHOLE).cast(pa.large_string())
    if not scale:
        return whole.view(BYTES)
    negative, digits = _unsigned(whole)
    digits = pc.ascii_lpad(digits, scale + 1, "0")
    return join(choose(negative, b"-", b""), pc.binary_replace_slice(digits, -scale, -scale, ".").view(BYTES))


def numeric_binary(texts: Cells, scale: int) -> Cells:
    """From texts that all have `scale` digits after the point: groups of four digits, less zeros at either end."""
    negative, digits = _unsigned(texts.view(pa.large_string()).fill_null("0"))
    digits = pc.replace_substring(digits, ".", "")
    digits = join(digits.view(BYTES), b"0" * (-scale % 4)).view(pa.large_string())
    width = int(sizes(digits).max()) // 4 + 1
    characters = np.frombuffer(content(pc.ascii_lpad(digits, 4 * width, "0")), np.uint8)
    groups = (characters.reshape(-1, width, 4) - ord("0")) @ _PLACE_VALUES
    begun = np.logical_or.accumulate(groups > 0, axis=1)
    keep = begun & np.logical_or.accumulate(groups[:, ::-1] > 0, axis=1)[:, ::-1]
    count = keep.sum(axis=1)
    weight = np.where(count > 0, begun.sum(axis=1) - 1 - (scale + 3) // 4, 0)
    return join(record(">i2,>i2,>u2,>i2", count, weight, negative * 0x4000, scale), ragged(groups.astype(">u2"), keep))


def _unsigned(texts: pa.Array) -> tuple[Numbers, pa.Array]:
    digits = pc.ascii_ltrim(texts, "-")
    return sizes(digits) < sizes(texts), digits
