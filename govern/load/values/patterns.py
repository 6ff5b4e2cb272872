"""Matches whole arrays of text."""

from __future__ import annotations

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from govern.load.faults import Misfit


def matches(values: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(values, f"^(?:{pattern})$")


def require(values: pa.Array, pattern: str, otherwise: str) -> None:
    if matches(values, pattern).false_count:
        raise Misfit(otherwise)


def trimmed(values: pa.Array) -> pa.Array:
    values = pc.utf8_trim_whitespace(values)
    return pc.if_else(pc.equal(values, ""), None, values)


def each_distinct(values: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """For what Arrow cannot do, so Python does it once for each value."""
    coded = values.dictionary_encode()
    return pa.array(map(change, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)
