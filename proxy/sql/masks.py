"""The SQL of each mask. It keeps the column's type, keeps NULL, never fails, and gives one value on every engine."""

from __future__ import annotations

import re
from decimal import Decimal, localcontext

from proxy.access import Mask, MaskKind
from proxy.catalog import Column, Kind
from proxy.sql.dialects import Dialect
from proxy.sql.shape import quote
from proxy.sql.trino import masks as trino

# Every function is qualified, so that none of the database's own can stand in for it.
_TEXT = {
    "postgres": {
        MaskKind.EMAIL: "CASE WHEN pg_catalog.strpos({x}, '@') > 0 THEN pg_catalog.left({x}, 1) || '***@' || "
        "pg_catalog.split_part({x}, '@', -1) WHEN {x} IS NOT NULL THEN '***' END",
        MaskKind.LAST4: "CASE WHEN {x} IS NOT NULL "
        "THEN '***' || COALESCE(NULLIF(pg_catalog.right({x}, 4), {x}), '') END",
        MaskKind.HASH: "pg_catalog.encode(pg_catalog.sha256({outer} || pg_catalog.sha256({inner} || "
        "pg_catalog.convert_to({x}, 'UTF8'))), 'hex')",
    },
    "duckdb": {
        MaskKind.EMAIL: "CASE WHEN contains({x}, '@') THEN left({x}, 1) || '***@' || split_part({x}, '@', -1) "
        "WHEN {x} IS NOT NULL THEN '***' END",
        MaskKind.LAST4: "'***' || CASE WHEN length({x}) <= 4 THEN '' ELSE right({x}, 4) END",
        MaskKind.HASH: "sha256({outer} || unhex(sha256({inner} || encode({x}))))",
    },
}
# The key lives in the engine's session, so that no statement's text, and so no log, holds it.
_PAD = {
    "postgres": "pg_catalog.decode(pg_catalog.current_setting('govern.hash_{}'), 'hex')",
    "duckdb": "getvariable('govern.hash_{}')",
}
_MOST_DIGITS = 2500
_INTEGER_BITS = {"tinyint": 8, "smallint": 16, "integer": 32, "bigint": 64}


def mask_sql(mask: Mask, raw: str, column: Column, dialect: Dialect) -> str:
    """For every mask but `clear` and `sql`. `raw` is the column's SQL; the result is still to be cast to its type."""
    if not mask.kind.fits(column.kind) or mask.kind in (MaskKind.NULLIFY, MaskKind.DENY):
        return "NULL"
    if dialect.is_trino:
        return trino.mask_sql(mask, raw, column)
    if mask.kind is MaskKind.REDACT:
        return f"CASE WHEN {raw} IS NOT NULL THEN '***' END"
    text = raw if dialect.is_duckdb else f'CAST({raw} AS pg_catalog.text) COLLATE pg_catalog."C"'
    if mask.pattern is not None:
        matches = "~" if dialect.is_duckdb else "OPERATOR(pg_catalog.~)"
        return f"CASE WHEN {text} {matches} {quote(mask.pattern)} THEN {raw} END"
    if mask.kind is MaskKind.YEAR:
        return _year(raw, column, dialect)
    if mask.size is not None:
        return _bucket(raw, mask.size, column, dialect)
    pad = _PAD[dialect.name]
    return _TEXT[dialect.name][mask.kind].format(x=text, inner=pad.format("inner"), outer=pad.format("outer"))


def _year(raw: str, column: Column, dialect: Dialect) -> str:
    truncate = "date_trunc" if dialect.is_duckdb else "pg_catalog.date_trunc"
    if column.kind is Kind.TIMESTAMPTZ:  # in the session's zone, a caller could probe for the hour by changing it
        return f"{truncate}('year', {raw} AT TIME ZONE 'UTC') AT TIME ZONE 'UTC'"
    if column.kind is Kind.DATE and dialect.is_duckdb:  # so that the raw values' range is never that of the result
        endless = f"WHEN {raw} > DATE '2000-01-01' THEN DATE 'infinity' WHEN {raw} IS NOT NULL THEN DATE '-infinity'"
        return f"CASE WHEN isfinite({raw}) THEN make_date(year({raw}), 1, 1) {endless} END"
    if column.kind is Kind.DATE:  # dates reach further than timestamps
        days = f"CAST(EXTRACT(doy FROM {raw}) AS integer) - 1"
        return f"CASE WHEN pg_catalog.isfinite({raw}) THEN {raw} - ({days}) ELSE {raw} END"
    return f"{truncate}('year', CAST({raw} AS timestamp))"


def _bucket(raw: str, size: Decimal, column: Column, dialect: Dialect) -> str:
    step = f"{size:f}"
    if column.kind is Kind.FLOAT:
        floor, double = ("floor", "DOUBLE") if dialect.is_duckdb else ("pg_catalog.floor", "double precision")
        # Dividing a tiny number would underflow.
        tiny = f"WHEN {raw} BETWEEN -1e-200 AND 1e-200 THEN CASE WHEN {raw} < 0 THEN -{step} ELSE 0 END"
        usual = f"WHEN {raw} BETWEEN -1e37 AND 1e37 THEN {floor}(CAST({raw} AS {double}) / {step}) * {step}"
        return f"CASE {tiny} {usual} END"
    # Exact, by remainders: DuckDB divides decimals as doubles, which would put 0.3 into the bucket of 0.2.
    wide = raw if dialect.is_duckdb and column.kind is Kind.DECIMAL else f"CAST({raw} AS {_wide_type(size, dialect)})"
    rounded = f"{wide} - ({wide} % {step} + {step}) % {step}"
    lowest = _lowest(column)
    if lowest is None:
        return rounded
    # Most values are not negative, and for those there is a quicker way.
    own = raw if size == int(size) else wide
    if column.kind is Kind.DECIMAL and not dialect.is_duckdb:
        usual = f"pg_catalog.div({raw}, {step}) * {step}"
    else:
        usual, rounded = (f"CAST({each} AS {column.type})" for each in (f"{own} - {own} % {step}", rounded))
    # The lowest bucket may start below what the type holds.
    with localcontext(prec=_MOST_DIGITS):
        return f"CASE WHEN {raw} >= 0 THEN {usual} WHEN {wide} >= {lowest // size * size:f} THEN {rounded} END"


def _wide_type(size: Decimal, dialect: Dialect) -> str:
    return "numeric" if not dialect.is_duckdb else "HUGEINT" if size == int(size) else "DECIMAL(38, 12)"


def _lowest(column: Column) -> Decimal | None:
    if bits := _INTEGER_BITS.get(column.type.lower()):
        return Decimal(-(2 ** (bits - 1)))
    if digits := re.search(r"\((\d+), ?(\d+)\)", column.type):
        return Decimal((1, (9,) * int(digits[1]), -int(digits[2])))
    return None
