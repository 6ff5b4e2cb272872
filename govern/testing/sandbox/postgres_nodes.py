"""The parts of PostgreSQL's SQL that mean the same on DuckDB, or can be made to. Any other is refused."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from sqlglot import exp

from govern.testing.sandbox.postgres_families import are_alike, families, family
from govern.testing.sandbox.postgres_types import ANY_NUMERIC

_T = exp.DataType.Type
_EXACT = ("integer", "decimal")
_AS_WRITTEN = (
    *(exp.Select, exp.With, exp.CTE, exp.Subquery, exp.Values, exp.Lateral, exp.From, exp.Join, exp.Group, exp.Order),
    *(exp.Limit, exp.Offset, exp.Fetch, exp.LimitOptions, exp.Distinct, exp.TableAlias, exp.Alias, exp.Identifier),
    *(exp.Column, exp.Star, exp.Var, exp.DataType, exp.Literal, exp.Null, exp.Boolean, exp.Array, exp.Paren),
    *(exp.Interval, exp.Escape, exp.Is, exp.Exists, exp.Case, exp.If, exp.Coalesce),
    *(exp.Add, exp.Sub, exp.Mul, exp.Neg, exp.Abs, exp.Floor, exp.Ceil, exp.CurrentDate, exp.CurrentTimestamp),
    *(exp.Count, exp.Filter, exp.Window, exp.WindowSpec, exp.RowNumber, exp.Rank, exp.DenseRank),
    *(exp.Lower, exp.Upper, exp.Length, exp.Left, exp.Right, exp.StrPosition, exp.Replace, exp.Trim, exp.StartsWith),
    *(exp.Repeat, exp.Pad, exp.MD5, exp.JSONPath, exp.JSONPathRoot, exp.JSONPathKey),
)
_OF_TRUTHS = (exp.And, exp.Or, exp.Not, exp.Where, exp.Having, exp.LogicalAnd, exp.LogicalOr)
_EQUATING = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In, exp.Nullif)
_ORDERING = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between, exp.Min, exp.Max, exp.Greatest, exp.Least, exp.Ordered)
_DATE_PARTS = ("year", "quarter", "month", "day", "hour", "minute", "doy", "dow")
_PLAIN_PATTERN = re.compile(r"(?:[^\\(]|\\[^A-Za-z0-9]|\\[dsw]|\((?!\?))*")
_WHOLE_NUMBER = r"\s*[-+]?[0-9]+\s*"


def orders_text(node: exp.Expr) -> bool:
    """An output's name under ORDER BY has no known type."""
    return isinstance(node, _ORDERING) and family(node.this) in ("text", "array", None)


def in_duckdb(node: exp.Expr) -> exp.Expr | None:
    return node if type(node) in _AS_WRITTEN else _RULES.get(type(node), lambda _: None)(node)


def _compared(node: exp.Expr) -> exp.Expr | None:
    """DuckDB casts where PostgreSQL has no operator, and takes a NULL array for an empty one."""
    operands: list[exp.Expr] = []
    array = None
    for part in node.iter_expressions():
        is_quantified = isinstance(part, exp.Any | exp.All)
        inner = (part.this if is_quantified else part).unnest()
        if isinstance(inner, exp.Query):
            operands += inner.selects
        elif is_quantified and not isinstance(inner, exp.Array):
            array = inner
        else:
            operands += inner.expressions if is_quantified else [part]
    found, strings = families(operands), [each.name for each in operands if each.is_string]
    is_padded = any(each.is_type(_T.BPCHAR, _T.CHAR) for each in operands)
    if (
        not are_alike(operands)
        or "json" in found
        or ("enum" in found and isinstance(node, _ORDERING))
        or (found.intersection(_EXACT) and not all(re.fullmatch(_WHOLE_NUMBER, each) for each in strings))
        or (is_padded and any(each.endswith(" ") for each in strings))
    ):
        return None
    if isinstance(array, exp.Null):
        return exp.cast(exp.Null(), "boolean")
    return exp.Case(ifs=[exp.If(this=array.is_(exp.Null()).not_(), true=node.copy())]) if array else node


def _combined(node: exp.SetOperation) -> exp.Expr | None:
    return node if all(map(are_alike, zip(node.left.selects, node.right.selects, strict=False))) else None


def _matched(node: exp.RegexpLike | exp.RegexpILike) -> exp.Expr | None:
    """Only what both kinds of pattern read alike. PostgreSQL's dot matches a line's end too."""
    if not (node.expression.is_string and _PLAIN_PATTERN.fullmatch(pattern := node.expression.name)):
        return None
    flags = "(?si)" if isinstance(node, exp.RegexpILike) else "(?s)"
    return exp.RegexpLike(this=node.this, expression=exp.Literal.string(flags + pattern))


def _splits_alike(node: exp.SplitPart) -> bool:
    delimiter, index = node.args["delimiter"], node.args["part_index"]
    return bool(delimiter.is_string and delimiter.name and index.is_int and index.to_py())


def _quantified(node: exp.Any | exp.All) -> exp.Expr | None:
    listed = node.this.unnest()
    if listed.is_string and listed.name == "{}":
        listed.replace(exp.Array())
    return None if listed.is_string and listed.name != "{}" else node


def _cast(node: exp.Cast) -> exp.Expr | None:
    value, target = node.this, family(node)
    origin = None if value.is_string else family(value)
    if isinstance(value, exp.Null) and target in (None, "enum", "array"):
        return value
    if target == "array" and not isinstance(value.unnest(), exp.Array | exp.Var) and origin != "array":
        return None
    if target is None or (target == "text" and (node.to.expressions or not _is_written_alike(value))):
        return None
    if target in ("text", "enum"):
        return _padded(value) if node.to.is_type(_T.BPCHAR) else exp.Cast(this=value, to=exp.DataType.build("text"))
    if target == "integer" and (origin == "text" or value.is_string):  # DuckDB would round '1.5'
        fault = exp.not_(exp.func("regexp_full_match", value.copy(), exp.Literal.string(_WHOLE_NUMBER)))
        node.set("this", _unless(fault, "invalid input syntax for an integer", value))
    if target == "decimal" and isinstance(value, exp.Literal) and re.search(r"\.\d{13}", value.name):
        return None
    if target == "json" or (target == "decimal" and not node.to.expressions):
        node.set("to", exp.DataType.build("json" if target == "json" else ANY_NUMERIC))
    return node


def _padded(value: exp.Expr) -> exp.Expr:
    """PostgreSQL overlooks the spaces with which a mask is filled up to character(n)."""
    fault = exp.func("suffix", exp.cast(value.copy(), "text"), exp.Literal.string(" "))
    return _unless(fault, "a value that is padded with spaces cannot be compared faithfully", value)


def _unless(fault: exp.Expr, message: str, value: exp.Expr) -> exp.Expr:
    return exp.Case(ifs=[exp.If(this=fault, true=exp.func("error", exp.Literal.string(message)))], default=value.copy())


def _is_written_alike(value: exp.Expr) -> bool:
    """As text, in both engines."""
    return family(value) in (None, "text", "integer", "date", "uuid", "enum")


def _divided(node: exp.Div) -> exp.Expr | None:
    """DuckDB divides as doubles. By a whole number, that can be off only in the sixteenth digit."""
    operands = family(node.left), family(node.right)
    if operands == ("integer", "integer"):
        is_widened = any(total.this.is_type(_T.BIGINT) for total in node.find_all(exp.Sum))  # to numeric
        return None if is_widened else exp.IntDiv(this=node.left, expression=node.right)
    node.set("typed", False)
    return node if operands == ("decimal", "integer") or "float" in operands else None


def _liked(node: exp.Like | exp.ILike) -> exp.Expr | None:
    """PostgreSQL's escape character is the backslash, and DuckDB has none."""
    pattern = node.expression
    if isinstance(node.parent, exp.Escape) or (pattern.is_string and "\\" not in pattern.name):
        return node
    return (
        None if isinstance(pattern, exp.Any | exp.All) else exp.Escape(this=node.copy(), expression=exp.convert("\\"))
    )


def _only(condition: Callable[[Any], object]) -> Callable[[Any], exp.Expr | None]:
    return lambda node: node if condition(node) else None


def _taking(*allowed: str) -> Callable[[Any], exp.Expr | None]:
    return _only(lambda node: families(node.iter_expressions()).issubset(allowed))


def _is_count(node: exp.Expr | None) -> bool:
    return node is None or (isinstance(node, exp.Literal) and node.is_int and int(node.name) > 0)


_RULES: dict[type[exp.Expr], Callable[[Any], exp.Expr | None]] = {
    **dict.fromkeys((*_EQUATING, *_ORDERING), _compared),
    **dict.fromkeys((exp.Any, exp.All), _quantified),
    **dict.fromkeys((exp.Like, exp.ILike), _liked),
    **dict.fromkeys((exp.DPipe, exp.Concat), _only(lambda node: all(map(_is_written_alike, node.iter_expressions())))),
    **dict.fromkeys((exp.RegexpLike, exp.RegexpILike), _matched),
    **dict.fromkeys((exp.Union, exp.Intersect, exp.Except), _combined),
    **dict.fromkeys(_OF_TRUTHS, _taking("boolean")),
    **dict.fromkeys((exp.Sum, exp.Avg), _taking(*_EXACT, "float")),
    exp.Mod: _taking(*_EXACT),
    exp.Cast: _cast,
    exp.Div: _divided,
    exp.Table: _only(lambda node: not (node.args.get("only") or node.args.get("sample"))),
    exp.Collate: _only(lambda node: node.expression.name in ("C", "POSIX")),
    exp.Round: _only(lambda node: family(node.this) in _EXACT),
    exp.Substring: _only(lambda node: _is_count(node.args.get("start")) and _is_count(node.args.get("length"))),
    exp.Extract: _only(lambda node: node.name.lower() in _DATE_PARTS and family(node.expression) != "interval"),
    exp.TimestampTrunc: _only(lambda node: family(node.this) == "timestamp"),
    exp.SplitPart: _only(_splits_alike),
    exp.Tuple: _only(lambda node: isinstance(node.parent, exp.Values | exp.Distinct)),
    **dict.fromkeys((exp.JSONExtract, exp.JSONExtractScalar), _only(lambda node: node.find(exp.JSONPath))),
}
