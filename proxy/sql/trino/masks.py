"""The SQL of each mask on Trino, with the values that `proxy.sql.masks` gives on the other engines."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal

from proxy.access import Mask, MaskKind
from proxy.catalog import Column, Kind, Nesting
from proxy.sql.grammar.writer import quote_name
from proxy.sql.shape import quote

# TRY gives NULL for a text that is too long to join, or is not UTF-8.
_TEXT = {
    MaskKind.REDACT: "IF({x} IS NOT NULL, '***')",
    MaskKind.EMAIL: "TRY(CASE WHEN strpos({x}, '@') > 0 THEN substr({x}, 1, 1) || '***@' || "
    "element_at(split({x}, '@'), -1) WHEN {x} IS NOT NULL THEN '***' END)",
    MaskKind.LAST4: "TRY('***' || IF(length({x}) <= 4, '', substr({x}, -4)))",
    MaskKind.HASH: "lower(to_hex(hmac_sha256(to_utf8({x}), $0)))",  # the engine puts the key in, so no plan holds it
}
_LARGEST_PLAIN_STEP = 2**61
_KEYWORDS = {Nesting.STRUCT: "row", Nesting.LIST: "array", Nesting.MAP: "map"}


def mask_sql(mask: Mask, raw: str, column: Column) -> str:
    """Of a mask that fits the column, and gives values."""
    if mask.kind is MaskKind.YEAR:
        is_instant = column.kind is Kind.TIMESTAMPTZ  # each such value has a zone of its own, which must not show
        return f"TRY(date_trunc('year', {raw} AT TIME ZONE 'UTC'))" if is_instant else f"date_trunc('year', {raw})"
    if mask.size is not None:
        return _bucket(raw, mask.size, column)
    text = unpadded(raw, column)
    if mask.pattern is not None:
        return f"IF({matches_whole(text, mask.pattern)}, {raw})"
    return _TEXT[mask.kind].format(x=text)


def masked_type(kind: MaskKind, column: Column) -> str:
    """The column's own, but wide enough that no masked text is cut."""
    if kind is MaskKind.CLEAR or column.kind is not Kind.TEXT:
        return widened(column).type if kind is MaskKind.FIELDS else column.type
    if not column.width or kind in (MaskKind.SQL, MaskKind.FIELDS):
        return "varchar"
    longest = {
        MaskKind.REDACT: 3,
        MaskKind.EMAIL: column.width + 4,
        MaskKind.LAST4: 7 if column.width > 4 else 3,
        MaskKind.HASH: 64,
    }
    return f"char({max(column.width, longest.get(kind, 0))})"


def widened(column: Column) -> Column:
    """With no limit on the length of any `varchar` in it, which would cut a hash. A `char` in it takes no mask."""
    if column.kind is Kind.TEXT and not column.width:
        return replace(column, type="varchar", limit=None)
    if column.nesting not in _KEYWORDS:
        return replace(column, constrained=bool(column.width), limit=None)
    parts = tuple(map(widened, column.parts))
    is_row = column.nesting is Nesting.STRUCT
    listed = ", ".join(f"{quote_name(each.name)} {each.type}" if is_row and each.name else each.type for each in parts)
    return replace(column, type=f"{_KEYWORDS[column.nesting]}({listed})", parts=parts)


def unpadded(raw: str, column: Column) -> str:
    return f"rtrim(CAST({raw} AS varchar), ' ')" if column.width else raw


def matches_whole(text: str, pattern: str) -> str:
    return "regexp_like({}, {})".format(text, quote(rf"\A(?:{pattern})\z"))


def _bucket(raw: str, size: Decimal, column: Column) -> str:
    if column.kind is Kind.FLOAT:
        step = f"DOUBLE '{size:f}'"
        tiny = f"WHEN {raw} BETWEEN -1e-200 AND 1e-200 THEN IF({raw} < 0, -{step}, 0)"
        return f"CASE {tiny} WHEN {raw} BETWEEN -1e37 AND 1e37 THEN floor({raw} / {step}) * {step} END"
    is_plain = column.kind is Kind.INTEGER and size == int(size) and size < _LARGEST_PLAIN_STEP
    step = f"BIGINT '{int(size)}'" if is_plain else f"DECIMAL '{size:f}'"
    # Exact, by remainders. The lowest bucket may start below what the type holds.
    rest = f"IF({raw} >= 0, {raw} % {step}, ({raw} % {step} + {step}) % {step})"
    return f"TRY(CAST({raw} - {rest} AS {column.type}))"
