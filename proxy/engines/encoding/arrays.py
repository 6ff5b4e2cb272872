"""Lists of scalars as PostgreSQL's arrays of one dimension."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from proxy.engines.encoding.cells import (
    BYTES,
    Cells,
    Numbers,
    choose,
    constant,
    join,
    length_words,
    nulls,
    record,
)

_NEEDS_QUOTES = r'(?i)^$|^null$|[{},"\\ \t\n\r\v\f]'

_Encode = Callable[[pa.Array], Cells]


def array_text(encode: _Encode, lists: pa.Array) -> Cells:
    bounds, items = _items(encode, lists)
    escaped = pc.replace_substring(pc.replace_substring(items, "\\", "\\\\"), '"', '\\"')
    items = pc.if_else(pc.match_substring_regex(items, _NEEDS_QUOTES), join(b'"', escaped, b'"'), items)
    return join(b"{", _gathered(bounds, items.fill_null(constant(b"NULL")), b","), b"}")


def array_binary(encode: _Encode, element_type: int, lists: pa.Array) -> Cells:
    bounds, items = _items(encode, lists)
    counts = np.diff(bounds)
    has_null = np.diff(np.concatenate([[0], np.cumsum(nulls(items))])[bounds]) > 0
    head = record(">i4,>i4,>u4", counts > 0, has_null, element_type)
    if not len(items):
        return head
    dimension = choose(counts > 0, record(">i4,>i4", counts, 1), b"")
    return join(head, dimension, _gathered(bounds, join(length_words(items)[0], items), b""))


def _items(encode: _Encode, lists: pa.Array) -> tuple[Numbers, Cells]:
    counts = pc.list_value_length(lists).fill_null(0).to_numpy()
    items = lists.flatten()
    return np.concatenate([[0], np.cumsum(counts)]), encode(items) if len(items) else pa.array([], BYTES)


def _gathered(bounds: Numbers, items: Cells, separator: bytes) -> Cells:
    return pc.binary_join(pa.LargeListArray.from_arrays(bounds, items), constant(separator))
