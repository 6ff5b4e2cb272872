"""Decides whether filtered scans need a fence, and which of the caller's conditions may be tested inside it.

A fence keeps the engine from evaluating anything of the caller's on a row before the row filter has passed it.
It also keeps the engine from using an index for a join, so it is left out where nothing can fail.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from sqlglot import exp

from proxy.catalog import Column, Kind
from proxy.sql.comparisons import COMPARISONS, PATTERN_TESTS, compared, is_plain_pattern
from proxy.sql.grammar.nodes import (
    Call,
    Compound,
    Constant,
    Phrase,
    Profile,
    Query,
    Reshape,
    Symbol,
    TypedLiteral,
    TypeName,
    Verbatim,
    is_words,
    phrase,
)
from proxy.sql.safety import Prover
from proxy.sql.shape import LiteralKind
from proxy.sql.snippets import raw_column
from proxy.sql.typed import MOMENTS, UNTYPED, cast_target

# Comparisons, which cannot fail on a value of their own type, and operators that give no truth value to estimate.
_TAME = frozenset({*COMPARISONS, "+", "-", "*", "/", "%", "^", "||", "->", "->>", "#>", "#>>"})
_STEADY_FUNCTIONS = frozenset({"now", "date_trunc", "make_date", "make_interval", "to_date", "to_timestamp"})
_STEADY_WORDS = ("+", "-", "*", "/", "CURRENT_DATE", "CURRENT_TIMESTAMP", "LOCALTIMESTAMP", "AT TIME ZONE")


def can_fail_early(root: exp.Expr, prover: Prover, *, is_statement: bool, late: Iterable[exp.Expr] = ()) -> bool:
    """PostgreSQL computes a statement's outermost select list and sort keys only for rows that passed every scan.
    `late` names further values of which that is known."""
    excused = set(map(id, late))
    outermost = set(map(id, _outermost(root))) if is_statement and not prover.dialect.is_duckdb else set()
    return any(_may_fail(node, prover, id(node) in outermost, excused) for node in root.walk())


def can_fail_on_statistics(root: exp.Expr) -> bool:
    """The planner tries operators on values from the table's statistics, which a fence does not keep from it."""
    for node in root.find_all(Phrase):
        parts = node.expressions
        for at, part in enumerate(parts):
            if is_words(part, *PATTERN_TESTS):
                if not (at == len(parts) - 2 and is_plain_pattern(parts[-1])):
                    return True
            elif is_words(part, "SIMILAR TO", "NOT SIMILAR TO") or (
                isinstance(part, Symbol) and part.this not in _TAME
            ):
                return True
    return False


def copy_conditions(root: exp.Expr, prover: Prover) -> None:
    """Gives each scan a copy of the conditions on it that cannot fail, so that its indexes are still used."""
    for condition in where_conditions(root, is_duckdb=prover.dialect.is_duckdb):
        _copy(condition, prover)


def where_conditions(root: exp.Expr, *, is_duckdb: bool) -> Iterator[exp.Expr]:
    """The conditions that the rows of each FROM must all meet."""
    for where in root.find_all(exp.Where):
        if where.parent and where.parent.args.get("sample"):  # it is drawn before WHERE
            continue
        conditions = list(conjuncts(where.this))
        if is_duckdb and any(is_words(part, "->", "->>") for each in conditions for part in each.expressions):
            continue  # these may bind more loosely than AND
        yield from conditions


def _outermost(node: exp.Expr) -> Iterator[exp.Expr]:
    yield node
    if isinstance(node, Query | exp.Subquery):
        yield from _outermost(node.this)
    elif isinstance(node, Compound):
        for term in node.expressions[::2]:
            yield from _outermost(term)


def _may_fail(node: exp.Expr, prover: Prover, is_outermost: bool, excused: set[int]) -> bool:
    if isinstance(node, exp.Where):
        return not prover.is_condition(node.this)
    if isinstance(node, exp.Having):
        late = (
            isinstance(node.parent, exp.Select) and not prover.dialect.is_duckdb and node.parent.meta.get("outermost")
        )
        return not all(prover.is_condition(each) or (late and _tests_aggregate(each)) for each in conjuncts(node.this))
    if isinstance(node, exp.Join):
        return bool(node.meta["fallible"] or (node.args.get("on") and not prover.is_condition(node.args["on"])))
    if is_outermost:
        node.meta["outermost"] = True
        return False
    if isinstance(node, exp.Select):
        grouping = node.args["group"].expressions if node.args.get("group") else []
        values = [each.unalias() for each in node.expressions if "expanded" not in each.meta]
        picks = node.args.get("distinct") and node.args["distinct"].args.get("on")
        return bool(picks or node.args.get("windows") or node.args.get("qualify")) or _any_fails(
            values + grouping, prover, excused
        )
    if isinstance(node, Query):
        keys = [each.this for each in node.args["order"].expressions] if node.args.get("order") else []
        counts = node.args["limit"].expressions if node.args.get("limit") else []
        plain = all(isinstance(each, exp.Var) or each.args.get("kind") == LiteralKind.INTEGER for each in counts)
        return not plain or _any_fails(keys, prover, excused)
    if isinstance(node, exp.With):
        return bool(node.args.get("recursive"))
    return isinstance(node, exp.Values | Reshape | Profile) or bool(node.meta.get("fallible"))


def _any_fails(nodes: Iterable[exp.Expr], prover: Prover, excused: set[int]) -> bool:
    return any(id(node) not in excused and prover.type_of(node) is None for node in nodes)


def _tests_aggregate(condition: exp.Expr) -> bool:
    """PostgreSQL moves a condition from HAVING to WHERE if it holds no aggregate. But it first splits BETWEEN and
    folds constants, which can leave a part without one; so no row's value may stand in such a part."""

    def is_aggregate(node: exp.Expr) -> bool:
        return isinstance(node, Call) and bool(node.meta.get("aggregate"))

    parts = condition.expressions if isinstance(condition, Phrase) else []
    if len(parts) == 3 and is_words(parts[1], *COMPARISONS) and any(map(is_aggregate, parts)):
        return True
    return not any(isinstance(node, exp.Column | exp.Subquery) for node in condition.walk(prune=is_aggregate))


def conjuncts(condition: exp.Expr) -> Iterator[exp.Expr]:
    pending = [condition]
    while pending:
        node = pending.pop()
        if isinstance(node, exp.And):
            pending += [node.expression, node.this]
        elif isinstance(node, exp.Tuple) and len(node.expressions) == 1:
            pending += node.expressions
        else:
            yield node


def _copy(condition: exp.Expr, prover: Prover) -> None:
    operands = compared(condition.expressions) if isinstance(condition, Phrase) else None
    columns = [each for each in operands or () if isinstance(each, exp.Column)]
    if not operands or len(columns) != 1 or not columns[0].meta.get("local") or not columns[0].meta["output"].raw:
        return
    node = columns[0]
    values = [each for each in operands if each is not node]
    # A value that is only listed does not make the condition false when it is NULL, as an outer join needs.
    if (node is not operands[0] and len(operands) > 2) or node.parent is not condition:
        return
    if any(each.find(exp.Column, exp.Subquery) for each in values):
        return
    if prover.dialect.is_duckdb and not node.meta["certain"]:  # it may mean a column whose name DuckDB made up
        return
    scan, column = node.meta["output"].raw
    raw = raw_column(column.name)
    raw.meta.update(typed=node.meta["output"].typed, start=node.parts[0].meta.get("start"))
    copied = Phrase(expressions=[raw if part is node else part.copy() for part in condition.expressions])
    if prover.is_condition(copied):
        scan.early.append(copied)
    elif not is_words(condition.expressions[1], *PATTERN_TESTS) and all(each.parent is condition for each in values):
        softened = _try_casts if prover.dialect.is_duckdb else _evaluate_first
        scan.early += softened(copied, raw, column, prover)


def _evaluate_first(copied: Phrase, raw: exp.Expr, column: Column, prover: Prover) -> list[exp.Expr]:
    """For `day > now() - interval '1 day'`. PostgreSQL tests a condition without columns once, before the scan, so
    if the arithmetic fails, it does so whatever the rows are."""
    values = [part for part in copied.expressions[::2] if part is not raw]
    if column.kind not in MOMENTS or not all(_is_steady(value, prover) for value in values):
        return []
    return [*(phrase(exp.Tuple(expressions=[value.copy()]), "IS NOT NULL") for value in values), copied]


def _is_steady(value: exp.Expr, prover: Prover) -> bool:
    return all(
        isinstance(node, Phrase | exp.Tuple | Constant | exp.Neg | exp.Cast | TypedLiteral | exp.Identifier | TypeName)
        or is_words(node, *_STEADY_WORDS)
        or isinstance(node.parent, TypeName)
        or (isinstance(node, Call) and node.meta.get("standard") and node.name in _STEADY_FUNCTIONS)
        for node in value.walk()
    )


def _try_casts(copied: Phrase, raw: exp.Expr, column: Column, prover: Prover) -> list[exp.Expr]:
    """For `day > '2024-01-01'`. DuckDB converts the string only once a row arrives. If it will not convert, the copy
    lets every row through, to fail outside the fence as it would have."""
    failures: list[exp.Expr] = []
    for value in [part for part in copied.expressions[::2] if part is not raw]:
        string = value
        if isinstance(value, exp.Cast | TypedLiteral):
            target = cast_target(value.args["to"])
            string = value.this if target and target.kind is Kind.DATE is column.kind else value
        if (
            (typed := prover.type_of(string)) is None
            or replace(typed, is_day=False) != UNTYPED
            or column.kind is Kind.OTHER
        ):
            return []
        tried = exp.Cast(this=string.copy(), to=Verbatim(this=column.type), safe=True)
        failures += [Verbatim(this="OR"), phrase(value.replace(tried).copy(), "IS NULL")]
    return [exp.Tuple(expressions=[phrase(copied, *failures)])]
