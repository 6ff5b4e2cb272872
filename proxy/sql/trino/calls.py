"""Knows the calls that cannot fail on Trino, and their types."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from proxy.catalog import Kind
from proxy.sql.dialects import lower
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.nodes import Call, Constant, Phrase, is_words
from proxy.sql.safety import Prover
from proxy.sql.shape import LiteralKind
from proxy.sql.trino.constants import is_short_span, is_string, moment_in
from proxy.sql.trino.types import (
    ARRAYS,
    BIGINT,
    DOUBLE,
    MOST_DIGITS,
    NEAR,
    SHIFTED,
    TEXT,
    common,
    decimal,
    digits,
    is_bounded,
)
from proxy.sql.typed import BOOLEAN, MOMENTS, Typed

_CALENDAR = ("year", "quarter", "month", "day")
_RANKS = ("row_number", "rank", "dense_rank")
_DIGITS_OF_A_COUNT = 19


def call_type(call: Call, prover: Prover, literals: Literals) -> Typed | None:
    """An aggregate or a window function is never part of a condition that is tested early: only its value is."""
    function, arguments = lower(call.name), _arguments(call)
    if not call.meta.get("standard"):
        return None
    if function in _RANKS or (function == "count" and all(isinstance(each, exp.Star) for each in arguments)):
        return BIGINT
    if function == "now":
        return Typed(Kind.TIMESTAMPTZ, NEAR)
    if function == "extract" and arguments:
        function, arguments = lower(arguments[0].name) if lower(arguments[0].name) in _CALENDAR else "", arguments[1:]
    types = [typed for each in arguments if (typed := prover.type_of(each))]
    if not types or len(types) < len(arguments):
        return None
    if function in ("substr", "substring"):  # a start and a length that overflow fail, but only for some texts
        counts = [each.this if isinstance(each, exp.Neg) else each for each in arguments[1:]]
        are_small = all(isinstance(each, Constant) and each.args.get("kind") == LiteralKind.INTEGER for each in counts)
        return TEXT if are_small and types[0].kind is Kind.TEXT else None
    return _of_values(function, types, prover) or _of_moments(function, arguments, types[-1], literals)


def _arguments(call: Call) -> Sequence[exp.Expr]:
    match call.expressions:
        case [Phrase(expressions=parts)] if all(is_words(part, "FROM", "FOR") for part in parts[1::2]):
            return parts[::2]
    return call.expressions


def _of_values(function: str, types: Sequence[Typed], prover: Prover) -> Typed | None:
    first = types[0]
    match function, [typed.kind for typed in types]:
        case "count" | "cardinality", [_]:
            return BIGINT
        case "coalesce", _:
            return common(types)
        case "if", [Kind.BOOLEAN, *_]:
            return common(types[1:])
        case "nullif", [_, _]:
            return first if prover.comparable(*types) else None
        case "min" | "max", [_]:
            return first if prover.comparable(first, first) else None
        case "sum" | "avg", [Kind.INTEGER | Kind.DECIMAL | Kind.FLOAT]:
            return _total(function, first)
        case "abs", [Kind.DECIMAL | Kind.FLOAT]:
            return first
        case ("length", [Kind.TEXT]) | ("strpos", [Kind.TEXT, Kind.TEXT]):
            return BIGINT
        case "starts_with", [Kind.TEXT, Kind.TEXT]:
            return BOOLEAN
        case "contains", [Kind.OTHER, Kind.TEXT | Kind.INTEGER as kind]:
            return BOOLEAN if first.name == ARRAYS[kind].name else None
        case _, [Kind.TEXT] if function in prover.dialect.infallible:
            return TEXT
        case _, [Kind.DATE | Kind.TIMESTAMP | Kind.TIMESTAMPTZ] if function in _CALENDAR:
            return BIGINT
    return None


def _total(function: str, typed: Typed) -> Typed | None:
    if typed.kind is not Kind.DECIMAL:
        return BIGINT if function == "sum" and typed.kind is Kind.INTEGER else DOUBLE
    if function == "avg" or not (size := digits(typed)):
        return typed
    return decimal(min(size.whole + _DIGITS_OF_A_COUNT, MOST_DIGITS - size.scale), size.scale)


def _of_moments(function: str, arguments: Sequence[exp.Expr], last: Typed, literals: Literals) -> Typed | None:
    match function, arguments:
        case "date", [Constant() as string] if is_string(string):
            return moment_in(string, Kind.DATE, literals)
        case "date", [_] if last.kind in (Kind.DATE, Kind.TIMESTAMP) or is_bounded(last):
            return Typed(Kind.DATE, last.name if is_bounded(last) else "")
        case "date_trunc", [Constant() as unit, _] if last.kind in MOMENTS and is_bounded(last):
            return last if lower(literals.value(unit)) in (*_CALENDAR, "week") else None
        case "date_add", [Constant() as unit, (Constant() as amount) | exp.Neg(this=amount), _] if last.name == NEAR:
            is_whole = amount.args.get("kind") == LiteralKind.INTEGER
            is_short = is_whole and is_short_span(literals.value(amount), literals.value(unit).upper(), last)
            return Typed(last.kind, SHIFTED) if is_short else None
    return None
