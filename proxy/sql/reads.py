"""Tells a lake's engine which tables a statement reads, as of when, and which conditions all wanted rows meet."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sqlglot import exp

from proxy.catalog import TableName
from proxy.errors import INSUFFICIENT_PRIVILEGE, NOT_SUPPORTED, Refusal
from proxy.reads import Condition, Moment, Read
from proxy.sql.comparisons import compared
from proxy.sql.fence import conjuncts, where_conditions
from proxy.sql.grammar.nodes import Call, Phrase, Symbol, is_words, name, phrase
from proxy.sql.grammar.writer import write
from proxy.sql.scope import Scan
from proxy.sql.snippets import ROW

_MIRRORED = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_ARITHMETIC = ("+", "-", "*", "/")
_STEADY_FUNCTIONS = frozenset({"now", "today", "date_trunc", "make_date", "make_timestamp", "strptime", "to_timestamp"})
_METADATA = re.compile(
    r"(all_)?((data_|delete_)?files|entries|manifests)|snapshots|history|partitions|refs|properties"
    r"|metadata_log_entries|position_deletes",
    re.IGNORECASE,
)


def read_name(number: int, table: TableName) -> str:
    return f"{table}#{number}"


def stand_in(view: str) -> exp.Table:
    """The view that the engine makes for one read."""
    return exp.Table(this=name(view), db=name("main"), catalog=name("temp"))


def note_conditions(root: exp.Expr) -> None:
    """Only unmasked columns count: a file's bounds are of raw values."""
    for condition in where_conditions(root, is_duckdb=True):
        for column, operator, values in _comparisons(condition):
            if column.meta.get("local") and column.meta.get("certain") and column.meta["output"].raw:
                scan, raw = column.meta["output"].raw
                scan.conditions.append(Condition(raw.name, operator, values))


def note_filter(row_filter: exp.Expr, scan: Scan) -> None:
    """A row filter sees raw values, so any of its columns counts."""
    if any(is_words(node, "->", "->>") for node in row_filter.walk()):
        return
    names = {column.name.lower(): column.name for column in scan.table.columns}
    for condition in conjuncts(row_filter):
        for column, operator, values in _comparisons(condition):
            if column.table in ("", ROW) and not column.db and column.name.lower() in names:
                scan.conditions.append(Condition(names[column.name.lower()], operator, values))


def read_of(scan: Scan) -> Read:
    assert scan.view
    unit, value = scan.moment.expressions if scan.moment else (None, None)
    moment = Moment(unit.name == "VERSION", write(value)) if unit and value else None
    return Read(scan.view, scan.table, tuple(scan.conditions), moment)


def check_moment(moment: exp.Expr, *, is_stored_in_lake: bool) -> None:
    offset = moment.meta.get("start")
    if not is_stored_in_lake:
        raise Refusal(NOT_SUPPORTED, "AT (...) can only follow an Iceberg or Delta table", offset=offset)
    if moment.find(exp.Column, exp.Subquery, exp.Star):
        raise Refusal(NOT_SUPPORTED, "AT (...) takes a constant or a parameter", offset=offset)


def refuse_metadata(node: exp.Table, *, names_database: bool) -> None:
    """Goes by the spelling alone, so that it says nothing of which tables exist."""
    _, mark, suffix = node.name.rpartition("$")
    if (mark or (node.catalog and not names_database)) and _METADATA.fullmatch(suffix):
        raise Refusal(
            INSUFFICIENT_PRIVILEGE,
            "metadata tables cannot be read through Govern",
            hint="Their bounds and partition values are raw data.",
            offset=node.parts[0].meta.get("start"),
        )


def _comparisons(condition: exp.Expr) -> Iterator[tuple[exp.Column, str, tuple[str, ...]]]:
    parts = _with_sums_joined(condition.expressions) if isinstance(condition, Phrase) else []
    if not (operands := compared(parts)):
        return
    operator = parts[1].name
    if len(operands) == 2 and operator in _MIRRORED and operands[1] is parts[2]:
        if isinstance(operands[1], exp.Column):
            operands.reverse()
            operator = _MIRRORED[operator]
    elif operator == "=":
        is_array = len(operands) == 2 and isinstance(operands[1].parent, exp.Tuple)
        operator = "ANY" if is_array else "IN"
    elif operator not in ("IN", "BETWEEN"):
        return
    column, *values = operands
    if isinstance(column, exp.Column) and values and all(map(_is_steady, values)):
        yield column, operator, tuple(map(write, values))


def _with_sums_joined(parts: list[exp.Expr]) -> list[exp.Expr]:
    """A phrase is flat, but in `day > now() - INTERVAL 1 DAY` the arithmetic binds before the comparison."""
    if not all(is_words(part, *_ARITHMETIC, *_MIRRORED, "BETWEEN", "AND") for part in parts[1::2]):
        return parts
    if len(parts) % 2 == 0 or any(isinstance(part, Symbol) or is_words(part, "NOT") for part in parts[::2]):
        return parts
    joined = parts[:1]
    for operator, operand in zip(parts[1::2], parts[2::2], strict=True):
        if is_words(operator, *_ARITHMETIC):
            joined[-1] = phrase(joined[-1].copy(), operator.copy(), operand.copy())
        else:
            joined += [operator, operand]
    return joined


def _is_steady(value: exp.Expr) -> bool:
    """Whether it has one value for the whole statement, and compares as any other value of its type."""
    return not any(
        isinstance(node, exp.Column | exp.Subquery | exp.Star)
        or is_words(node, "COLLATE", "ANY", "ALL", "SOME")
        or (isinstance(node, Call) and node.name.lower() not in _STEADY_FUNCTIONS)
        for node in value.walk()
    )
